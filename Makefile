# Every target does its own set-up. Each part keeps its rules in a rules.mk beside its source.
SHELL := bash
.SHELLFLAGS := -eu -o pipefail -c
.DEFAULT_GOAL := build
.NOTPARALLEL:

ROOT := $(CURDIR)
BUILD := $(ROOT)/build
DIST := $(ROOT)/dist
VENV := $(BUILD)/venv
# The suites run on packages that are installed here, where nothing of the checkout can stand in for them.
INSTALLED ?= $(or $(TMPDIR),/tmp)/onelock-installed-$(firstword $(shell printf %s '$(ROOT)' | cksum))
VERSION := $(shell sed -n 's/^version = "\(.*\)"/\1/p' Cargo.toml)

# Named beside every other package, so that their dependencies are compiled once. See tools/features/Cargo.toml.
SAME_FEATURES := -p onelock-features

# PROFILE=release builds optimised libraries; the benchmark uses it.
PROFILE ?= dev
export CARGO_TARGET_DIR ?= $(ROOT)/target
OUT := $(CARGO_TARGET_DIR)/$(if $(filter dev,$(PROFILE)),debug,$(PROFILE))
CARGO_BUILD := cargo build --profile $(PROFILE) $(SAME_FEATURES)
CARGO_TEST := cargo test --quiet $(SAME_FEATURES)
# Put before an install from source. It shows that the package builds, so nothing is optimised.
FROM_SOURCE := env CARGO_TARGET_DIR=$(CARGO_TARGET_DIR)/from-source CARGO_PROFILE_RELEASE_OPT_LEVEL=0 \
	CARGO_PROFILE_RELEASE_LTO=off CARGO_PROFILE_RELEASE_CODEGEN_UNITS=16

# Packages are linked by zig against glibc 2.17, so that they run on old systems.
DIST_TARGET ?= $(shell uname -m)-unknown-linux-gnu
# DIST_PROFILE=dev makes the same packages unoptimised, for a quicker loop.
DIST_PROFILE ?= release
DIST_OUT := $(CARGO_TARGET_DIR)/$(DIST_TARGET)/$(if $(filter dev,$(DIST_PROFILE)),debug,$(DIST_PROFILE))
DIST_BUILD := $(ROOT)/tools/cargo-zig build --profile $(DIST_PROFILE) --target $(DIST_TARGET) $(SAME_FEATURES)

# Rust links musl statically by default, which rules out a shared library.
ifneq ($(findstring musl,$(DIST_TARGET)),)
export RUSTFLAGS += -C target-feature=-crt-static
endif

export PATH := $(VENV)/bin:$(BUILD)/bin:$(PATH)
export ONELOCK_TESTBED := $(BUILD)/bin/onelock-testbed

PARTS := rust cli c python node java spring

include tools/rules.mk
include core/rules.mk
include $(wildcard bindings-*/rules.mk bindings-java/*/rules.mk cli/rules.mk tests/rules.mk tests/*/rules.mk)
include $(wildcard bench/rules.mk docs/rules.mk examples/rules.mk)

.PHONY: build test lint dist install-test soak clean
build: $(PARTS:%=build-%)
test: $(PARTS:%=test-%) test-languages test-deployments faults-short test-docs
lint: lint-rust lint-c lint-python lint-node lint-java lint-spring lint-bench lint-tools audit
dist: $(PARTS:%=dist-%)
install-test: $(PARTS:%=install-test-%)
soak: soak-rust soak-c soak-python soak-node soak-java soak-spring

clean:
	rm -rf $(BUILD) $(INSTALLED) $(DIST) $(CARGO_TARGET_DIR)

# The last release, taken from the repository's history, for the tests that run it beside today's code.
.PHONY: release-programs

RELEASE_VERSION := 0.1.0
RELEASE_COMMIT := fea2c44b5877b7befa2db7a0a28d7feb2941149a
RELEASE := $(BUILD)/release-$(RELEASE_VERSION)
RELEASE_TREE := $(RELEASE)/tree
# Holds `worker-rust` and `peer`: today's sources of those programs, on the release's engine.
export ONELOCK_RELEASE_BIN := $(RELEASE)/bin

$(RELEASE_TREE)/Cargo.toml: | need-git
	@git cat-file -e $(RELEASE_COMMIT) 2>/dev/null || { \
		echo "The tests build release $(RELEASE_VERSION) from commit $(RELEASE_COMMIT), and this copy lacks it." >&2; \
		echo 'They need a full clone; in a shallow one, run `git fetch --unshallow`.' >&2; exit 1; }
	@rm -rf $(@D) $(@D).new && mkdir -p $(@D).new
	git archive $(RELEASE_COMMIT) | tar -x -C $(@D).new
	@mv $(@D).new $(@D)

release-programs: $(RELEASE_TREE)/Cargo.toml | need-cargo
	tests/release/build-programs $(RELEASE) tests $(ONELOCK_RELEASE_BIN) \
		worker-rust=tests/workers/worker.rs peer=tests/src/bin/peer/main.rs

# Its packages, made by its own rules in its own target folder. RELEASE_DIST=<folder> names ones that are already built.
RELEASE_DIST ?= $(RELEASE_TREE)/dist
RELEASE_INSTALLED := $(INSTALLED)/release-$(RELEASE_VERSION)
release-make = env -u MAKEFLAGS -u CARGO_TARGET_DIR make -C $(RELEASE_TREE)
RELEASE_WHEEL := onelock-$(RELEASE_VERSION)-cp310-abi3-manylinux2014_$(shell uname -m).manylinux_2_17_$(shell uname -m).whl
RELEASE_ARCHIVE := onelock-c-$(RELEASE_VERSION)-$(DIST_TARGET).tar.gz

$(RELEASE_TREE)/dist/$(RELEASE_WHEEL): | $(RELEASE_TREE)/Cargo.toml
	$(release-make) dist-python

$(RELEASE_TREE)/dist/onelock-$(RELEASE_VERSION).tgz: | $(RELEASE_TREE)/Cargo.toml
	$(release-make) dist-node

$(RELEASE_TREE)/dist/$(RELEASE_ARCHIVE): | $(RELEASE_TREE)/Cargo.toml
	$(release-make) dist-c

$(RELEASE_TREE)/dist/onelock-$(RELEASE_VERSION).jar: | $(RELEASE_TREE)/Cargo.toml
	$(release-make) dist-java

# Installing is quick, so it is done each time: RELEASE_DIST may have changed.
.PHONY: $(addprefix release-installed-,python node c java)
release-folder = rm -rf $(RELEASE_INSTALLED)/$1 && mkdir -p $(RELEASE_INSTALLED)/$1

release-installed-python: $(RELEASE_DIST)/$(RELEASE_WHEEL) $(VENV)/pyvenv.cfg
	$(call release-folder,python)
	$(VENV)/bin/pip install --quiet --disable-pip-version-check --no-index --target $(RELEASE_INSTALLED)/python $<

release-installed-node: $(RELEASE_DIST)/onelock-$(RELEASE_VERSION).tgz | need-npm
	$(call release-folder,node)
	npm install --prefix $(RELEASE_INSTALLED)/node --offline --no-audit --no-fund --loglevel=error \
		$(abspath $(RELEASE_DIST))/onelock-*.tgz

release-installed-c: $(RELEASE_DIST)/$(RELEASE_ARCHIVE)
	$(call release-folder,c)
	tar -xzf $< -C $(RELEASE_INSTALLED)/c --strip-components=1

release-installed-java: $(RELEASE_DIST)/onelock-$(RELEASE_VERSION).jar
	$(call release-folder,java)
	cp $< $(RELEASE_INSTALLED)/java/onelock.jar

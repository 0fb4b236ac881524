.PHONY: build-rust test-rust test-languages soak-rust check-long mutants

RUST_TEST := cargo test --quiet -p onelock-tests
# These tests mostly wait, so more of them run at once than there are cores.
SIDE_BY_SIDE := --test-threads 6

build-rust: | need-cargo
	$(CARGO_BUILD) -p onelock-tests --bin worker-rust
	@mkdir -p $(BUILD)/bin
	install $(OUT)/worker-rust $(BUILD)/bin/worker-rust

test-rust: | need-cargo need-redis-server
	cargo test --quiet -p onelock
	$(RUST_TEST) --lib --test engine --test hosts --test checker -- $(SIDE_BY_SIDE)
	for kind in single sentinel cluster tls; do \
		ONELOCK_DEPLOYMENT=$$kind $(RUST_TEST) --test behaviour -- $(SIDE_BY_SIDE); \
	done

test-languages: build-rust build-c build-python build-node build-java | need-redis-server
	$(RUST_TEST) --test engine -- --include-ignored languages::

soak-rust: | need-cargo need-redis-server
	$(RUST_TEST) --test hosts -- --ignored --show-output

# SEEDS is a range, or the one seed that a failure printed.
SEEDS ?= 0..1000
check-long: | need-cargo need-redis-server
	ONELOCK_SEEDS=$(SEEDS) $(RUST_TEST) --test checker -- --nocapture

mutants: | need-cargo need-redis-server need-python3
	python3 tests/mutants.py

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
	tests/release/build-programs $(RELEASE) $(ONELOCK_RELEASE_BIN) \
		worker-rust=tests/workers/worker.rs peer=tests/src/bin/peer/main.rs

.PHONY: testbed

# Copied only when it changed, and then renamed into place, because a running test may be using it.
testbed: | need-cargo need-redis-server
	cargo build --quiet -p onelock-testbed
	@mkdir -p $(BUILD)/bin
	@cmp -s $(CARGO_TARGET_DIR)/debug/onelock-testbed $(ONELOCK_TESTBED) || { \
		cp $(CARGO_TARGET_DIR)/debug/onelock-testbed $(ONELOCK_TESTBED).$$$$ && mv $(ONELOCK_TESTBED).$$$$ $(ONELOCK_TESTBED); }

.PHONY: test-deployments test-failover test-matrix faults faults-short

# These tests mostly wait for servers, so more of them run at once than there are cores.
test-deployments: | need-cargo need-redis-server
	cargo test -p onelock-tests --no-fail-fast --test deployments --test failover -- --test-threads 6

# The double-grant comparison in full, then the pauses one at a time. Lines that start `measured:` give the figures.
test-failover: | need-cargo need-redis-server
	ONELOCK_RUNS=20 cargo test -p onelock-tests --test failover -- --nocapture double_grant
	cargo test -p onelock-tests --test failover -- --nocapture --test-threads 1 pauses

MATRIX ?= redis-server-6.2 redis-server-7.4 redis-server-8 valkey-server-9

$(BUILD)/servers/%/bin/redis-server:
	@command -v micromamba >/dev/null || { echo "test-matrix needs micromamba: https://mamba.readthedocs.io" >&2; exit 1; }
	micromamba create --quiet --yes --prefix $(BUILD)/servers/$* --override-channels --channel conda-forge \
		$(subst server-,server=,$*)

test-matrix: $(MATRIX:%=$(BUILD)/servers/%/bin/redis-server) | need-cargo
	@for server in $^; do for deployment in single sentinel cluster tls; do \
		echo "$$($$server --version | cut -d' ' -f1-3), $$deployment"; \
		ONELOCK_REDIS_SERVER=$$server ONELOCK_DEPLOYMENT=$$deployment \
			cargo test --quiet -p onelock-tests --test behaviour -- --test-threads 6; \
	done; done

SEED ?= 1
FAULT_LANGUAGES ?= rust c python node java
FAULTS := $(CARGO_TARGET_DIR)/debug/faults

faults: FAULT_PLAN := 200 100000
faults-short: FAULT_PLAN := 10 2000
faults faults-short: $(FAULT_LANGUAGES:%=build-%) | need-redis-server
	cargo build --quiet -p onelock-tests --bin faults
	$(FAULTS) $(SEED) $(FAULT_PLAN) $(FAULT_LANGUAGES:%=$(BUILD)/bin/worker-%)

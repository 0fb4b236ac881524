.PHONY: testbed

# Copied only when it changed, and then renamed into place, because a running test may be using it.
testbed: | need-cargo need-redis-server
	cargo build --quiet -p onelock-testbed
	@mkdir -p $(BUILD)/bin
	@cmp -s $(CARGO_TARGET_DIR)/debug/onelock-testbed $(ONELOCK_TESTBED) || { \
		cp $(CARGO_TARGET_DIR)/debug/onelock-testbed $(ONELOCK_TESTBED).$$$$ && mv $(ONELOCK_TESTBED).$$$$ $(ONELOCK_TESTBED); }

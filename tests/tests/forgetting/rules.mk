.PHONY: ready-forgetting run-forgetting test-forgetting long-forgetting

FORGETTING_TESTS = $(CARGO_TEST) -p onelock-tests --test forgetting

ready-forgetting: | need-cargo need-redis-server
	$(FORGETTING_TESTS) --no-run

# These tests mostly wait for a grace to end, so many more of them run at once than there are cores.
run-forgetting:
	$(FORGETTING_TESTS) -- --test-threads 10

test-forgetting: ready-forgetting
	@$(MAKE) --no-print-directory run-forgetting

# Every fault at once, and then how many leases are put back in time. Lines that start `measured:` give the figures.
long-forgetting: ready-forgetting
	ONELOCK_RUNS=$${ONELOCK_RUNS:-100} $(FORGETTING_TESTS) -- --nocapture --test-threads 35 losses::
	$(FORGETTING_TESTS) --release -- --nocapture --ignored

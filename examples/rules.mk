.PHONY: demo

demo: testbed build-rust build-c build-python build-node build-java
	@$(ONELOCK_TESTBED) single --run $(VENV)/bin/python examples/demo/demo.py

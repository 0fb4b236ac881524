.PHONY: demo

demo: installed
	@$(ONELOCK_TESTBED) single --run $(VENV)/bin/python examples/demo/demo.py

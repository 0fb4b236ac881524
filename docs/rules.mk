.PHONY: test-docs docs-node

# PAGES=<files> checks those pages alone. The checker builds the languages that their blocks need.
test-docs: testbed $(VENV)/installed/tools/requirements-docs.txt
	$(VENV)/bin/python tools/check_docs.py $(PAGES)

docs-node: $(NODE_MODULES) build-node

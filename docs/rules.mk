.PHONY: ready-docs run-docs test-docs docs-crate

# PAGES=<files> checks those pages alone, and installs only the packages that their blocks use.
# Gives $2 if a page has a block that is run, in a language that matches $1.
docs-use = $(shell awk '/^ *```($1)$$/ && above !~ /<!-- from:/ { print "$2"; exit } { above = $$0 }' \
	$(wildcard $(or $(PAGES),README.md docs/*.md)) /dev/null)

DOCS_TOOLS := $(VENV)/installed/tools/requirements-docs.txt
CHECK_DOCS := $(foreach name,RELEASE_TREE $(addsuffix _INSTALLED,RUST C NODE JAVA),$(name)='$($(name))') \
	$(VENV)/bin/python tools/check_docs.py

ready-docs: testbed $(DOCS_TOOLS) $(if $(PAGES),,$(RELEASE_TREE)/Cargo.toml)
ready-docs: $(foreach language,c python java,$(call docs-use,$(language),installed-$(language)))
ready-docs: $(call docs-use,js|mjs|ts,installed-node $(NODE_MODULES)) $(call docs-use,sh,installed-cli)
ready-docs: $(call docs-use,rust,docs-crate)

docs-crate: $(RUST_INSTALLED)/Cargo.toml $(DOCS_TOOLS)
	$(CHECK_DOCS) --compile-crate

run-docs:
	$(CHECK_DOCS) $(PAGES)

test-docs: ready-docs
	@$(MAKE) --no-print-directory run-docs

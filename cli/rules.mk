.PHONY: build-cli test-cli dist-cli install-test-cli

CLI_ARCHIVE := $(DIST)/onelock-cli-$(VERSION)-$(DIST_TARGET).tar.gz

# The program is renamed into place, because the old one may be running.
build-cli: | need-cargo
	$(CARGO_BUILD) -p onelock-cli
	@mkdir -p $(BUILD)/bin
	@program=$(BUILD)/bin/onelock; cmp -s $(OUT)/onelock $$program || \
		{ cp $(OUT)/onelock $$program.$$$$ && mv $$program.$$$$ $$program; }

test-cli: | need-cargo need-redis-server need-ps
	cargo test -p onelock-cli

dist-cli: dist-tools
	$(DIST_BUILD) -p onelock-cli
	tar -czf $(CLI_ARCHIVE) LICENSE-* -C $(DIST_OUT) onelock$(if $(findstring windows,$(DIST_TARGET)),.exe)

install-test-cli: dist-cli testbed
	$(ONELOCK_TESTBED) single --run cli/tests/install $(CLI_ARCHIVE)

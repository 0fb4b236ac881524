.PHONY: lint-rust dist-rust install-test-rust

lint-rust: | need-cargo
	cargo fmt --all --check
	cargo clippy --quiet --workspace --all-targets --all-features -- -D warnings
	RUSTDOCFLAGS='-D warnings' cargo doc --quiet --no-deps --all-features -p onelock

dist-rust: | need-cargo
	cargo package --quiet --allow-dirty --no-verify -p onelock
	@mkdir -p $(DIST)
	cp $(CARGO_TARGET_DIR)/package/onelock-$(VERSION).crate $(DIST)

install-test-rust: dist-rust testbed
	core/tests/install.sh $(DIST)/onelock-$(VERSION).crate

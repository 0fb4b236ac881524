.PHONY: build-c header-c test-c lint-c soak-c dist-c install-test-c

C_SHARED := $(if $(filter Darwin,$(shell uname -s)),dylib,so)
C_WARNINGS := -Wall -Wextra -Wpedantic -Wshadow -Werror
C_LINK := -L$(BUILD)/lib -lonelock -Wl,-rpath,$(BUILD)/lib -pthread
C_TESTS := $(wildcard bindings-c/tests/*.c)
C_HEADER := cargo run --quiet -p onelock-c --example header
C_ARCHIVE := $(DIST)/onelock-c-$(VERSION)-$(DIST_TARGET).tar.gz

# The library is renamed into place, because a running program may have the old one mapped.
build-c: | need-cargo need-cc
	$(CARGO_BUILD) -p onelock-c
	@mkdir -p $(BUILD)/lib $(BUILD)/bin
	@library=$(BUILD)/lib/libonelock.$(C_SHARED); cmp -s $(OUT)/libonelock_c.$(C_SHARED) $$library || \
		{ cp $(OUT)/libonelock_c.$(C_SHARED) $$library.$$$$ && mv $$library.$$$$ $$library; }
	@$(MAKE) --silent $(BUILD)/bin/worker-c

$(BUILD)/bin/worker-c: tests/workers/worker.c include/onelock.h
	$(CC) -std=c99 -O2 $(C_WARNINGS) -Iinclude $< -o $@ $(C_LINK)

$(BUILD)/c/tests-asan: C_SANITIZE := -fsanitize=address,undefined -fno-sanitize-recover=all
$(BUILD)/c/tests $(BUILD)/c/tests-asan: $(C_TESTS) bindings-c/tests/harness.h include/onelock.h | build-c
	@mkdir -p $(@D)
	$(CC) -std=c11 -D_GNU_SOURCE -g $(C_WARNINGS) $(C_SANITIZE) -Iinclude $(C_TESTS) -o $@ $(C_LINK)

header-c: | need-cargo
	header=$$($(C_HEADER)) && printf '%s\n' "$$header" > include/onelock.h

test-c: testbed $(BUILD)/c/tests $(BUILD)/c/tests-asan
	cargo test --quiet -p onelock-c --lib
	$(BUILD)/c/tests
	CHECKED=1 $(BUILD)/c/tests-asan

# AddressSanitizer sees the library's allocations but not its accesses, and Valgrind sees both.
soak-c: testbed $(BUILD)/c/tests | need-valgrind
	SOAK=1 $(BUILD)/c/tests usage_stays_flat
	CHECKED=1 valgrind --quiet --fair-sched=yes --error-exitcode=1 $(BUILD)/c/tests

lint-c: | need-cargo need-cc need-c++ need-cppcheck
	@$(C_HEADER) | diff -u include/onelock.h - || { echo 'include/onelock.h is out of date; run `make header-c`' >&2; exit 1; }
	$(CC) -std=c99 $(C_WARNINGS) -Wstrict-prototypes -fsyntax-only -x c include/onelock.h
	$(CXX) -std=c++11 $(C_WARNINGS) -fsyntax-only -x c++ include/onelock.h
	cppcheck --quiet --error-exitcode=1 --enable=warning,portability,performance --inline-suppr -Iinclude \
		bindings-c/tests tests/workers/worker.c

dist-c: dist-tools | need-cc
	$(if $(findstring musl,$(DIST_TARGET)),RUSTFLAGS='-C target-feature=-crt-static') $(DIST_BUILD) -p onelock-c
	bindings-c/package/pack $(VERSION) $(DIST_TARGET) $(DIST_OUT) $(C_ARCHIVE)

install-test-c: dist-c testbed | need-c++ need-cmake need-pkg-config
	$(ONELOCK_TESTBED) single --run bindings-c/tests/install/run $(C_ARCHIVE)

.PHONY: bench bench-docs lint-bench $(addprefix bench-driver-,rust c python node java)

BENCH := $(BUILD)/bench
BENCH_PROFILE ?= release
BENCH_PYTHON := PYTHONPATH=$(ROOT)/bench:$(BENCH)/python $(VENV)/bin/python
BENCH_JAVA := $(wildcard bench/drivers/java/*.java)
BENCH_NODE_PEERS := bench/drivers/node/node_modules/.package-lock.json

# ONLY=<regular expression> picks rows, and SCALE=<factor> stretches the rounds. The runner asks for the drivers it needs.
bench: testbed $(BENCH)/python/installed
	@$(BENCH_PYTHON) -m runner --profile $(BENCH_PROFILE) --only="$${ONLY:-}" --scale="$${SCALE:-1}"

bench-docs: $(VENV)/pyvenv.cfg
	$(BENCH_PYTHON) -m runner.page $(BENCH)/results.json docs/performance.md

# The peers are kept out of the shared environment, whose own packages may want other versions.
$(BENCH)/python/installed: bench/requirements.txt $(VENV)/pyvenv.cfg
	rm -rf $(@D)
	$(VENV)/bin/pip install --quiet --disable-pip-version-check --target $(@D) -r $<
	@touch $@

bench-driver-rust: | need-cargo
	$(CARGO_BUILD) -p onelock-bench
	@install $(OUT)/bench-driver $(OUT)/bench-delay $(BENCH)/

bench-driver-c: build-c
	$(CC) -std=c11 -O2 $(C_WARNINGS) -Iinclude bench/drivers/c/driver.c -o $(BENCH)/c-driver $(C_LINK)

bench-driver-python: build-python

bench-driver-node: build-node $(BENCH_NODE_PEERS)

$(BENCH_NODE_PEERS): bench/drivers/node/package-lock.json | need-node need-npm
	cd bench/drivers/node && npm ci --ignore-scripts --no-audit --no-fund --loglevel=error

bench-driver-java: build-java
	@$(MAKE) --silent $(BENCH)/java/arguments

$(BENCH)/java/peers: bench/drivers/java/pom.xml | need-mvn
	$(MVN) -f $< dependency:build-classpath -Dmdep.outputFile=$@
	@touch $@

$(BENCH)/java/arguments: $(BENCH_JAVA) $(BENCH)/java/peers | $(BUILD)/java/classpath
	printf -- '-cp "%s"\n' "$(@D)/classes:$$(cat $(BUILD)/java/classpath):$$(cat $(@D)/peers)" > $@.new
	javac @$@.new -proc:none -Xlint:all,-path,-classfile -Werror -d $(@D)/classes $(BENCH_JAVA)
	@mv $@.new $@

lint: lint-bench
lint-bench: $(LINTERS) $(BENCH)/python/installed $(VENV)/installed/tools/requirements-docs.txt
lint-bench: $(NODE_MODULES) $(BENCH_NODE_PEERS) | need-cppcheck
	PYTHONPATH=$(BENCH)/python mypy --config-file bench/mypy.ini
	node_modules/.bin/prettier --check --log-level warn --print-width 120 bench/drivers/node/*.cjs
	node_modules/.bin/tsc --noEmit --strict --allowJs --checkJs --module node16 --types node bench/drivers/node/*.cjs
	cppcheck --quiet --error-exitcode=1 --enable=warning,portability,performance -Iinclude bench/drivers/c

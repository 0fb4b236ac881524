.PHONY: build-node test-node lint-node soak-node dist-node install-test-node

# The development tools and the libraries that tests run beside; onelock itself depends on nothing.
NODE_MODULES := node_modules/.package-lock.json
NODE_TEST := node --test --test-reporter=spec
NODE_TESTS := bindings-node/tests
NODE_LIBRARY := $(if $(findstring windows,$(DIST_TARGET)),onelock_node.dll,libonelock_node.$(if $(findstring apple,$(DIST_TARGET)),dylib,so))

$(NODE_MODULES): package-lock.json | need-node need-npm
	npm ci --ignore-scripts --no-audit --no-fund --loglevel=error
	@ln -sfn .. node_modules/onelock

# The link lets folders with a package.json of their own find the package too.
build-node: | need-cargo need-node
	node bindings-node/scripts/build.js $(PROFILE)
	@mkdir -p node_modules $(BUILD)/bin && ln -sfn .. node_modules/onelock
	@printf '#!/bin/sh\nexec node "$$(dirname "$$0")/../../tests/workers/worker.js" "$$@"\n' > $(BUILD)/bin/worker-node
	@chmod +x $(BUILD)/bin/worker-node

# The second run takes the path that Windows does.
test-node: $(NODE_MODULES) build-node testbed
	$(NODE_TEST) $(NODE_TESTS)/*.test.js
	ONELOCK_NODE_IO=thread $(NODE_TEST) $(NODE_TESTS)/{behaviour,cancellation,exit,threads}*.test.js

lint-node: $(NODE_MODULES)
	node_modules/.bin/eslint --max-warnings 0 .
	node_modules/.bin/prettier --check --log-level warn --print-width 120 \
		bindings-node examples/node-cron tests/workers/worker.js eslint.config.js
	node_modules/.bin/tsc -p bindings-node

soak-node: build-node testbed
	ONELOCK_SOAK=1 $(NODE_TEST) $(NODE_TESTS)/resources.test.js

dist-node: dist-tools | need-node need-npm
	$(DIST_BUILD) -p onelock-node
	node bindings-node/scripts/pack.js $(DIST) $(DIST_TARGET) $(DIST_OUT)/$(NODE_LIBRARY)

install-test-node: $(NODE_MODULES) dist-node testbed | need-git
	$(NODE_TEST) $(NODE_TESTS)/install.js

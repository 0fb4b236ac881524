.PHONY: build-python test-python lint-python soak-python soak-python-free-threaded dist-python install-test-python

# The stable ABI needs no interpreter to build against. Without this PyO3 is rebuilt whenever PATH differs.
export PYO3_NO_PYTHON := 1

PYTHON_SOURCE := $(ROOT)/bindings-python/python
PYTHON_NATIVE := $(PYTHON_SOURCE)/onelock/_native.abi3.so
PYTHON_BUILT := $(OUT)/libonelock_python.$(if $(filter Darwin,$(shell uname -s)),dylib,so)
PYTHON_TEST_TOOLS := $(VENV)/installed/bindings-python/requirements-test.txt
PYTEST := $(VENV)/bin/pytest -q

$(VENV)/installed/onelock.pth: $(VENV)/pyvenv.cfg
	echo '$(PYTHON_SOURCE)' > "$$($(VENV)/bin/python -c 'import site; print(site.getsitepackages()[0])')/onelock.pth"
	@mkdir -p $(@D) && touch $@

$(BUILD)/bin/worker-python: bindings-python/rules.mk
	@mkdir -p $(@D)
	printf '#!/bin/sh\nexec "%s" "%s" "$$@"\n' '$(VENV)/bin/python' '$(ROOT)/tests/workers/worker.py' > $@
	@chmod +x $@

# The library is renamed into place, because overwriting it would crash the processes that have it loaded.
build-python: $(VENV)/installed/onelock.pth $(BUILD)/bin/worker-python | need-cargo need-cc
	$(CARGO_BUILD) -p onelock-python
	@cmp -s $(PYTHON_BUILT) $(PYTHON_NATIVE) || { cp $(PYTHON_BUILT) $(BUILD)/native.$$$$ && mv $(BUILD)/native.$$$$ $(PYTHON_NATIVE); }

test-python: build-python testbed $(PYTHON_TEST_TOOLS) | need-redis-server
	$(PYTEST) bindings-python/tests

lint-python: $(LINTERS) $(PYTHON_TEST_TOOLS)
	mypy --config-file bindings-python/mypy.ini

soak-python: build-python testbed $(PYTHON_TEST_TOOLS) | need-redis-server
	ONELOCK_SOAK=1 $(PYTEST) -s bindings-python/tests/test_growth.py

# Give FREE_THREADED_PYTHON=python3.14t to use an interpreter of your own in place of conda-forge's.
FREE_THREADED := $(BUILD)/free-threaded
FREE_THREADED_PYTHON ?= $(FREE_THREADED)/conda/bin/python

$(FREE_THREADED)/conda/bin/python: | need-micromamba
	micromamba create --yes --quiet --prefix $(FREE_THREADED)/conda --channel conda-forge 'python-freethreading=3.14'

# The stable ABI does not cover this interpreter, so it has a build and a target folder of its own.
soak-python-free-threaded: testbed $(filter $(FREE_THREADED)/%,$(FREE_THREADED_PYTHON)) | need-cargo need-redis-server
	$(FREE_THREADED_PYTHON) -m venv $(FREE_THREADED)/venv
	env -u PYO3_NO_PYTHON CARGO_TARGET_DIR=$(FREE_THREADED)/target MATURIN_PEP517_ARGS=--profile=$(PROFILE) \
		$(FREE_THREADED)/venv/bin/pip install --quiet --disable-pip-version-check . pytest pytest-timeout redis uvloop
	$(FREE_THREADED)/venv/bin/python -c 'import onelock, sys; assert not sys._is_gil_enabled()'
	$(FREE_THREADED)/venv/bin/pytest -q -k 'not gevent' bindings-python/tests/test_{behaviour,blocking,interrupts,asyncio,decorator,reentrant,process}.py

# maturin calls zig through wrappers of its own, so in a shared folder it and $(DIST_BUILD) would undo each other.
dist-python: dist-tools $(VENV)/installed/bindings-python/requirements-dist.txt
	maturin build --release --zig --target $(DIST_TARGET) --target-dir $(CARGO_TARGET_DIR)/wheel --out $(DIST) \
		$(if $(filter %-linux-gnu,$(DIST_TARGET)),--compatibility manylinux2014)
	maturin sdist --out $(DIST)

install-test-python: dist-python build-python testbed $(PYTHON_TEST_TOOLS) | need-git need-redis-server
	$(PYTEST) -s bindings-python/tests/install/packages.py

PYTHON ?= python3
VENV ?= .venv
LOWEST ?= .venv-lowest
NEWEST ?= .venv-newest
NEWEST_PYTHON ?= python3

BIN := $(VENV)/bin
UV := $(BIN)/uv --quiet
LOCK := requirements.lock
INSTALL_LOCKED := $(UV) pip install --python $(BIN)/python --constraints $(LOCK) --build-constraints $(LOCK)
PYTEST := pytest --numprocesses auto --dist worksteal

# Many tests start Python, which would otherwise compile every module again.
unexport PYTHONDONTWRITEBYTECODE
# Each core runs tests of its own, so the idle threads of OpenBLAS would only spin.
test test-%: export OPENBLAS_NUM_THREADS = 1

.PHONY: demo test test-slow test-engines test-lowest test-newest lock bench coverage
.PRECIOUS: $(VENV)/has-extra-%

$(VENV)/has-uv: $(LOCK)
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --constraint $(LOCK) uv
	touch $@

$(VENV)/has-package: pyproject.toml $(VENV)/has-uv
	$(INSTALL_LOCKED) --editable .
	touch $@

$(VENV)/has-extra-%: pyproject.toml $(VENV)/has-uv
	$(INSTALL_LOCKED) --editable '.[$*]'
	touch $@

demo: $(VENV)/has-package
	$(BIN)/sensspec report examples/breast_cancer.csv --truth diagnosis --positive malignant \
		--score logistic --threshold 0.5 --out report.html

test: $(VENV)/has-extra-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports
	$(BIN)/mypy
	$(BIN)/$(PYTEST)

# Simulations, large inputs, and the page in Chromium and Firefox.
test-slow: $(VENV)/has-extra-test
	$(BIN)/$(PYTEST) -m '(slow or browser) and not cluster'

# Spark in local mode, which needs Java 17 or later, and a Dask cluster of two processes.
test-engines: $(VENV)/has-extra-engines
	$(BIN)/$(PYTEST) -m cluster

$(LOWEST)/ready: pyproject.toml $(VENV)/has-uv
	$(UV) venv --clear --python $(BIN)/python $(LOWEST)
	$(UV) pip install --python $(LOWEST) --resolution lowest-direct --editable '.[test]'
	touch $@

test-lowest: $(LOWEST)/ready
	$(LOWEST)/bin/$(PYTEST)

$(NEWEST)/ready: pyproject.toml $(VENV)/has-uv
	$(UV) venv --clear --python $(NEWEST_PYTHON) $(NEWEST)
	$(UV) pip install --python $(NEWEST) --editable '.[test]'
	touch $@

test-newest: $(NEWEST)/ready
	$(NEWEST)/bin/$(PYTEST)

# Locks what pyproject.toml has gained. With UPGRADE=--upgrade, takes the newest of everything.
lock: $(VENV)/has-uv
	$(UV) pip compile pyproject.toml --extra engines --group tools --universal \
		--python-version 3.11 --no-annotate --custom-compile-command 'make lock' \
		--output-file $(LOCK) $(UPGRADE)

# The peers are measured at their newest versions, so they are not locked.
bench: $(VENV)/has-package
	$(UV) pip install --python $(BIN)/python --editable '.[bench]'
	$(BIN)/python -m benchmarks.speed

# How often the intervals cover the true value, by simulation.
coverage: $(VENV)/has-package
	$(BIN)/python -m benchmarks.coverage

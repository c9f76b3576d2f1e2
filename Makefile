PYTHON ?= python3
VENV ?= .venv
LOWEST ?= .venv-lowest
NEWEST ?= .venv-newest
BIN := $(VENV)/bin

.PHONY: demo test test-engines test-lowest test-newest bench coverage
.PRECIOUS: $(VENV)/has-extra-%

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/has-package: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable .
	touch $@

$(VENV)/has-extra-%: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable '.[$*]'
	touch $@

demo: $(VENV)/has-package
	$(BIN)/sensspec report examples/breast_cancer.csv --truth diagnosis --positive malignant \
		--score logistic --threshold 0.5 --out report.html

test: $(VENV)/has-extra-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest --numprocesses auto

# Spark in local mode, which needs Java 17 or later, and a Dask cluster of two processes.
test-engines: $(VENV)/has-extra-engines
	$(BIN)/pytest tests/engines -m cluster

$(LOWEST)/ready: pyproject.toml
	$(PYTHON) -m venv $(LOWEST)
	$(PYTHON) .ci/lowest.py > $(LOWEST)/constraints.txt
	$(LOWEST)/bin/pip install --quiet --constraint $(LOWEST)/constraints.txt --editable '.[test]'
	touch $@

test-lowest: $(LOWEST)/ready
	$(LOWEST)/bin/pytest --numprocesses auto

# With PYTHON set to the newest release of Python.
$(NEWEST)/ready: pyproject.toml
	$(PYTHON) -m venv $(NEWEST)
	$(NEWEST)/bin/pip install --quiet --editable '.[test]'
	touch $@

# A browser is sent the same page by any Python.
test-newest: $(NEWEST)/ready
	$(NEWEST)/bin/pytest --numprocesses auto \
		--ignore tests/output/test_browser.py --ignore tests/output/test_controls.py

bench: $(VENV)/has-extra-bench
	$(BIN)/python -m benchmarks.speed

# How often the intervals cover the true value, by simulation.
coverage: $(VENV)/has-package
	$(BIN)/python -m benchmarks.coverage

PYTHON ?= python3
BIN := .venv/bin
COMMA := ,
PYTEST := OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest

# Each set of extras is installed once, and again when a requirement changes.
.venv/with-%: pyproject.toml constraints.txt
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[$(subst +,$(COMMA),$*)]"
	touch $@

.PHONY: run test lint test-engines bench

run: .venv/with-report
	$(BIN)/dbt build
	$(BIN)/riv report --database riv_demo.duckdb --output report.html
	$(BIN)/dbt --quiet run-operation riv_demo_summary

test: .venv/with-dev+report
	$(PYTEST) --numprocesses 2 --dist loadfile

lint: .venv/with-dev+report
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/sqlfmt --check --no-progressbar .

test-engines: .venv/with-dev+report+postgres+spark
	tests/engines/install.sh
	$(PYTEST) tests/engines

bench: .venv/with-bench
	$(BIN)/python -m benchmarks.accuracy
	$(BIN)/python -m benchmarks.decisions
	$(BIN)/python -m benchmarks.exposures
	$(BIN)/python -m benchmarks.fit_scale
	$(BIN)/python -m benchmarks.published
	$(BIN)/python -m benchmarks.segments
	$(BIN)/python -m benchmarks.selection
	$(BIN)/python -m benchmarks.speed

PYTHON ?= python3
BIN := .venv/bin

.PHONY: lint test-sqlite test-postgresql run setup doctor support-desk test test-installs faults upgrade-fixture picture eval bench

run: .venv/.run
	@$(BIN)/moim

setup doctor: .venv/.run
	@$(BIN)/moim $@

support-desk: .venv/.run
	@$(BIN)/python docs/examples/support-desk/start.py

# The tests start Moim hundreds of times, and it should not be compiled anew for each.
unexport PYTHONDONTWRITEBYTECODE

test: .venv/.dev
	@$(MAKE) --no-print-directory -j3 lint test-sqlite test-postgresql

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

test-sqlite: .venv/.dev
	$(BIN)/pytest -q -n auto -rsfE

test-postgresql: .venv/.dev
	$(BIN)/pytest -q -rsfE --postgresql each tests/behaviour

test-installs: .venv/.dev
	$(BIN)/python -m pip install -q 'uv>=0.9'
	$(BIN)/python -m tests.installs

faults: .venv/.dev
	$(BIN)/python -m tests.faults takeover
	$(BIN)/python -m tests.faults boundaries
	$(BIN)/python -m tests.faults boundaries --discord --postgresql
	$(BIN)/python -m tests.faults sqlite
	$(BIN)/python -m tests.faults replicas
	$(BIN)/python -m tests.faults replicas --discord --turns 1000

upgrade-fixture: .venv/.dev
	$(BIN)/pytest -q --keep-dump tests/storage/test_upgrades.py::test_a_dump_is_made

picture: .venv/.dev
	$(BIN)/python -m tests.picture

eval: .venv/.dev
	$(BIN)/python -m tests.evals $(EVAL)

bench: .venv/.dev
	$(BIN)/python -m tests.benchmarks.phrases
	$(BIN)/python -m tests.benchmarks.slots
	$(BIN)/python -m tests.benchmarks.documents
	$(BIN)/python -m tests.benchmarks.calendars
	$(BIN)/python -m tests.benchmarks.reads
	$(BIN)/python -m tests.benchmarks.wide
	$(BIN)/python -m tests.benchmarks.turns $(if $(PEERS),--peers $(PEERS))

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.run: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -e .
	@touch $@

.venv/.dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q --no-compile -e '.[dev]'
	@touch $@ .venv/.run

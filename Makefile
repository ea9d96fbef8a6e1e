PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test check lint install

# Options go in ARGS, as in: make run ARGS="--trials 8 --data path/to/multiwoz"
run: install
	$(BIN)/ppo-tuner run $(ARGS)

test: install
	$(BIN)/pytest --numprocesses 2 --dist worksteal $(ARGS)

# The checks for every change: lint, and the tests that are not marked slow.
check: lint
	$(BIN)/pytest --numprocesses 2 --dist worksteal -m "not slow" $(ARGS)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt setup.py ppo_tuner/integrations/nni/hook.py
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --requirement constraints.txt
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@

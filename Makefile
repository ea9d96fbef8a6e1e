PYTHON ?= python3
BIN := .venv/bin
# Tests and trials start hundreds of processes, each of which would compile our modules again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run test check lint kernels install

# Options go in ARGS, as in: make run ARGS="--trials 8 --data path/to/multiwoz"
run: install
	$(BIN)/ppo-tuner run $(ARGS)

# Many tests wait for NNI, so four at a time keep two cores busy.
test: kernels
	$(BIN)/pytest --numprocesses 4 --dist worksteal $(ARGS)

# The checks for every change: lint, and the tests that are not marked slow.
check: lint kernels
	$(BIN)/pytest --numprocesses 2 --dist worksteal -m "not slow" $(ARGS)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Compiles the simulators once, and not in every test process.
kernels: install
	$(BIN)/python tests/support/warm_up.py convlab & $(BIN)/python tests/support/warm_up.py simulation && wait $$!

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt setup.py ppo_tuner/integrations/nni/hook.py
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --requirement constraints.txt
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@

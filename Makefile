PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: run test lint

run: $(VENV)/.app
	$(BIN)/python app.py $(ARGS)

# Idle threads sleep at once. Spinning, they would take the other worker's core.
test: export OMP_WAIT_POLICY = PASSIVE
test: export OPENBLAS_THREAD_TIMEOUT = 4
test: $(VENV)/.dev
	$(BIN)/python -m pytest -n 2 --dist loadfile --no-loadscope-reorder $(ARGS)

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

$(VENV)/.app: requirements.txt pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install -r requirements.txt
	touch $@

$(VENV)/.dev: $(VENV)/.app
	$(BIN)/python -m pip install -e ".[dev]"
	touch $@

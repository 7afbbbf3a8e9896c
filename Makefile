PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
# On Linux, PyPI's torch brings several GB for CUDA. `make run TORCH_INDEX=` takes that one, for a GPU.
TORCH_INDEX ?= https://download.pytorch.org/whl/cpu

# These build many data sets or drive a browser, and take as long again as all the others.
SLOW = app* ageing other_generator cluster review

.PHONY: run test test-slow lint

run: $(VENV)/.app
	$(BIN)/python app.py $(ARGS)

# Idle threads sleep at once. Spinning, they would take the other worker's core.
test test-slow: export OMP_WAIT_POLICY = PASSIVE
test test-slow: export OPENBLAS_THREAD_TIMEOUT = 4
PYTEST = $(BIN)/python -m pytest -n 2 --dist loadfile --no-loadscope-reorder
test: $(VENV)/.dev
	$(PYTEST) $(SLOW:%=--ignore-glob='tests/test_%.py') $(ARGS)

test-slow: $(VENV)/.dev
	$(PYTEST) $(SLOW:%=tests/test_%.py) $(ARGS)

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

$(VENV)/.app: requirements.txt pyproject.toml
	$(PYTHON) -m venv $(VENV)
ifneq ($(TORCH_INDEX),)
# A torch that is already here, or among pip's find-links, comes first.
	$(BIN)/python -m pip install --no-deps --no-index torch 2>/dev/null \
	  || $(BIN)/python -m pip install --no-deps --index-url $(TORCH_INDEX) --retries 1 torch \
	  || echo "PyTorch's CPU build could not be had, so the usual, larger one is installed."
endif
	$(BIN)/python -m pip install -r requirements.txt
	touch $@

$(VENV)/.dev: $(VENV)/.app
	$(BIN)/python -m pip install -e ".[dev]"
	touch $@

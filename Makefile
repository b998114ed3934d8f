# Each target first sets up .venv, so a fresh machine needs only Python 3.15 or later and make.

PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: compare test lint test-generic bench format

# A real comparison: is a third ply of search worth its time?
compare: $(VENV)/.installed
	$(BIN)/drop7 compare fair:depth=3 fair:depth=2 --games 100

test: lint
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 -ra

lint: $(VENV)/.installed-dev
	$(BIN)/ruff format --check
	$(BIN)/ruff check
	$(BIN)/mypy
	$(BIN)/lint-imports

# The tests of the kernels' results again, compiled for a generic CPU, without SIMD extensions.
KERNEL_TESTS := $(addprefix tests/,jit/test_simd.py game evaluators search solver \
	compatibility/test_signature.py policies/test_clone.py policies/test_cvar.py \
	training/test_clone_trainer.py)

test-generic: $(VENV)/.installed-dev
	NUMBA_CPU_NAME=generic $(BIN)/pytest --numprocesses auto --maxprocesses 4 -m "not process" \
		$(KERNEL_TESTS)

bench: $(VENV)/.installed
	$(BIN)/drop7 bench

format: $(VENV)/.installed-dev
	$(BIN)/ruff check --fix-only
	$(BIN)/ruff format

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 15) and \
		"drop7 requires Python 3.15 or later, got " + sys.version.split()[0] + "; set PYTHON")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check --editable .
	@touch $@

$(VENV)/.installed-dev: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check --editable ".[dev]"
	@touch $@ $(VENV)/.installed

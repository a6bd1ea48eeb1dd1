PYTHON ?= python3
export PATH := $(CURDIR)/.venv/bin:$(PATH)
export DVC_NO_ANALYTICS := 1
BIN := .venv/bin

.PHONY: run test lint

run: .venv/installed
	$(BIN)/dvc repro

test: .venv/installed-for-development
	$(BIN)/pytest -q -n auto --maxprocesses 4

lint: .venv/installed-for-development
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy src
	for code in examples/*/src; do MYPYPATH=$$code $(BIN)/mypy $$code || exit 1; done
	$(BIN)/lint-imports

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet -c constraints.txt -e .
	touch $@

.venv/installed-for-development: .venv/installed
	$(BIN)/pip install --quiet -c constraints.txt -e '.[dev]'
	touch $@

PYTHON ?= python3
BIN := .venv/bin
# Most installed modules are never imported, so compiling them all would only take time.
# The rest must keep their bytecode, or each new process compiles them again.
unexport PYTHONDONTWRITEBYTECODE
INSTALL := $(BIN)/python -m pip install --quiet --no-compile --constraint constraints.txt --editable

.PHONY: demo test lint soak bench

demo: .venv/local.stamp
	@$(BIN)/manyturn demo

test: .venv/dev.stamp
	$(BIN)/pytest --numprocesses auto --dist loadgroup -m "not slow"

lint: .venv/dev.stamp
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

soak: .venv/dev.stamp
	$(BIN)/pytest --numprocesses auto tests/soak.py
	$(BIN)/pytest --numprocesses auto --dist loadgroup -m slow

bench: .venv/local.stamp .rivals/stamp
	$(BIN)/python benchmarks/throughput.py

.rivals/stamp:
	$(PYTHON) -m venv .rivals
	.rivals/bin/python -m pip install --quiet inspect-ai openai
	@touch $@

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit("manyturn needs Python 3.11 or later. Try: make PYTHON=python3.12" if sys.version_info < (3, 11) else 0)'
	$(PYTHON) -m venv .venv

.venv/local.stamp: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) '.[local,bleu]'
	@touch $@

.venv/dev.stamp: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) '.[local,dev]'
	@touch $@ .venv/local.stamp

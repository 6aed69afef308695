PYTHON ?= python3
BIN := .venv/bin
export OPENBLAS_NUM_THREADS ?= 1

BENCHMARKS := history baselines planning tours monitoring relay emulator station input commands

.PHONY: demo test lint bench

demo: .venv/installed
	$(BIN)/sensorplan demo

test: .venv/installed
	$(BIN)/pytest -n 2

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/installed
	$(if $(DATA),,$(error Name the folder of public data: make bench DATA=folder))
	set -e; for name in $(BENCHMARKS); do $(BIN)/python -m benchmarks.$$name "$(DATA)"; done

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --editable '.[dev]'
	touch $@

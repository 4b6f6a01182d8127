PYTHON ?= python3
PORT ?= 8000
BIN := .venv/bin

.PHONY: run test test-system lint lock openapi

run: .venv/.installed
	exec $(BIN)/densitas serve --port $(PORT)

test: .venv/.installed
	$(BIN)/pytest -n 2

test-system: .venv/.installed
	$(BIN)/pytest -m system

lint: .venv/.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

openapi: .venv/.installed
	$(BIN)/python -m densitas_service.http.openapi > openapi/openapi.json

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet uv

.venv/.installed: pyproject.toml requirements-dev.lock | $(BIN)/uv
	$(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python --requirements requirements-dev.lock --editable .
	$(BIN)/python -m compileall -q core service
	$(BIN)/python -c "from densitas.fitting.pipeline import warm_up; warm_up()"
	touch $@

LOCK := $(BIN)/uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate pyproject.toml

lock: | $(BIN)/uv
	$(LOCK) --output-file requirements.lock
	$(LOCK) --extra dev --constraints requirements.lock --output-file requirements-dev.lock

PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-slow lint bench docs

demo: .venv/installed  ## Train the animat, and show it at work.
	out=runs/demo-$$(date +%Y%m%d-%H%M%S); \
	$(BIN)/evoyard run forage-best --out $$out && $(BIN)/evoyard replay $$out

test: .venv/installed-dev
	$(BIN)/pytest -n auto --dist worksteal

test-slow: .venv/installed-dev  ## The statistical checks, over many seeds.
	$(BIN)/pytest -m slow -s

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/installed-bench
	$(BIN)/python benchmarks/speed.py

docs: .venv/installed  ## Write the reference pages from the code.
	$(BIN)/python docs/generate.py

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/installed-%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable ".[$*]"
	touch $@ .venv/installed

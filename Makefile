PYTHON ?= python3
BIN := .venv/bin

.PHONY: install demo test check bench

install: .venv/installed

.venv/installed: pyproject.toml
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@

demo: install
	$(BIN)/mpoxray demo

test: install
	$(BIN)/pytest -q

check: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# mafese pins libraries that ours have outgrown, so the peers live apart.
.venv-peers/installed: benchmarks/peers.txt
	test -x .venv-peers/bin/python || $(PYTHON) -m venv .venv-peers
	.venv-peers/bin/pip install --quiet --requirement $<
	touch $@

# DATA is a table, or a folder of images such as MSID; without it, a generated table stands in.
bench: install .venv-peers/installed
	$(BIN)/python benchmarks/selection_speed.py $(DATA)
	$(BIN)/python benchmarks/tuning_speed.py $(DATA)
	$(BIN)/python benchmarks/searcher_cost.py

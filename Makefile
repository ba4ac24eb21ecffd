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

# The tests on Ray spend much of their time waiting for processes to start, so two files run at once.
test: install
	$(BIN)/pytest -q --numprocesses=2 --dist=loadfile --no-loadscope-reorder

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

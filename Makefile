PYTHON ?= python3
BIN := .venv/bin

.PHONY: install test lint oracles

install: .venv/installed

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable ".[dev,dis]"
	touch $@

# LHAPDF and Pythia, which the tests compare with. Without micromamba those tests are skipped.
oracles:
	@if [ ! -f .oracles/installed ] && command -v micromamba >/dev/null; then \
		rm -rf .oracles && \
		micromamba create --yes --quiet --prefix "$(CURDIR)/.oracles" --override-channels --channel conda-forge \
			python=3.11 numpy "lhapdf=6.5" pythia8 && \
		touch .oracles/installed; \
	fi

test: install oracles
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

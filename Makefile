# Each target sets up what it needs in .venv. `make PYTHON=python3.13 test` picks the interpreter.
PYTHON ?= python3
WORKERS ?= 2
export PATH := $(CURDIR)/.venv/bin:$(PATH)

.PHONY: demo test test-lengthy lint format clean

demo: .venv/installed
	.venv/bin/fdt demo

# A file's tests stay on one worker, so that its costly fixtures are made once.
PYTEST = .venv/bin/pytest --numprocesses $(WORKERS) --dist loadfile -ra

test: .venv/installed-dev
	$(PYTEST) -m "not lengthy" $(ARGS)

test-lengthy: .venv/installed-dev
	$(PYTEST) -m lengthy $(ARGS)

lint: .venv/installed-dev
	.venv/bin/ruff check
	.venv/bin/ruff format --check
	.venv/bin/mypy
	.venv/bin/lint-imports

format: .venv/installed-dev
	.venv/bin/ruff check --fix-only
	.venv/bin/ruff format

clean:
	rm -rf .venv build dist *.egg-info .*_cache .hypothesis

.venv/bin/pip:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("fdt needs Python 3.11 or newer. Name one, as in: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | .venv/bin/pip
	@echo "Installing fdt in .venv. This takes a minute or two, once."
	.venv/bin/pip install --quiet --disable-pip-version-check --editable .
	@touch $@

.venv/installed-dev: pyproject.toml | .venv/bin/pip
	@echo "Installing fdt and its checks in .venv. This takes a few minutes, once."
	.venv/bin/pip install --quiet --disable-pip-version-check --editable ".[dev]"
	@# It works with NumPy 2, but asks for NumPy 1, so it cannot be listed with the others.
	.venv/bin/pip install --quiet --disable-pip-version-check --no-deps pyfuzzylite==8.0.6
	@touch $@ .venv/installed

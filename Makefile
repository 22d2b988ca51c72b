PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin
INSTALL = $(BIN)/python -m pip install --quiet --constraint constraints.txt

.PHONY: run test lint bench constraints

run: $(VENV)/installed-run
	$(BIN)/treeserve serve $(ARGS)

test: $(VENV)/installed-test
	$(BIN)/pytest --numprocesses=2 --dist=loadfile --no-loadscope-reorder $(ARGS)

lint: $(VENV)/installed-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The peers hold back NumPy and others, so they get an environment of their own, without the pins.
bench: .venv-bench/installed
	.venv-bench/bin/python -m benchmarks $(ARGS)

# Pin the newest releases that work together, for every platform and Python.
constraints: $(VENV)/installed-lint
	$(BIN)/uv pip compile pyproject.toml --all-extras --group test --group lint --universal --python-version 3.11 \
		--upgrade --no-header --no-annotate --quiet --output-file constraints.txt

%/created:
	$(PYTHON) -m venv $*
	$*/bin/python -m pip install --quiet "pip>=25.1"
	@touch $@

$(VENV)/installed-run: pyproject.toml constraints.txt | $(VENV)/created
	$(INSTALL) --editable .
	@touch $@

$(VENV)/installed-test $(VENV)/installed-lint: $(VENV)/installed-%: $(VENV)/installed-run
	$(INSTALL) --group $*
	@touch $@

.venv-bench/installed: pyproject.toml | .venv-bench/created
	.venv-bench/bin/python -m pip install --quiet --editable . --group bench
	@touch $@

.PRECIOUS: %/created

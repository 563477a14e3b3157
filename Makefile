# Every target makes the virtual environment that it needs. Choose another interpreter with PYTHON=python3.15.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: help install demo test lint docs benchmark figures

help:
	@echo "make install                  install stillwatch into $(VENV)"
	@echo "make demo                     watch 30 s of a generated scene, in the dashboard and as MQTT messages"
	@echo "make test                     run the tests"
	@echo "make lint                     check style, types and package boundaries"
	@echo "make docs                     regenerate the manual's tables of settings and topics"
	@echo "make benchmark DATASET=PATH   measure accuracy and speed beside MOG2"
	@echo "make figures DATA=PATH        regenerate the figures in docs/benchmarks"

install: $(VENV)/.installed

demo: $(VENV)/.installed
	$(BIN)/stillwatch demo --seconds 30 $(ARGS)

# More processes than a small machine has cores, since many tests wait for a broker or a stream.
test: $(VENV)/.installed-dev
	$(BIN)/python -m pytest --numprocesses 4 --dist worksteal $(ARGS)

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: $(VENV)/.installed
	$(BIN)/python -m docs.generate

benchmark: $(VENV)/.installed
	$(BIN)/python -m benchmarks "$(or $(DATASET),$(error name a data set: make benchmark DATASET=PATH))" $(ARGS)

figures: $(VENV)/.installed-dev
	$(BIN)/pip install --disable-pip-version-check --quiet --editable ".[benchmarks]"
	$(BIN)/python -m benchmarks.figures "$(or $(DATA),$(error name the data folder: make figures DATA=PATH))" $(ARGS)

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 15) and "stillwatch needs Python 3.15 or later; name one with PYTHON=PROGRAM")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --disable-pip-version-check --editable .
	@touch $@

$(VENV)/.installed-dev: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --disable-pip-version-check --editable ".[dev]"
	@touch $(VENV)/.installed $@

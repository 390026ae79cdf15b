PYTHON ?= python3
VENV := .venv
INSTALLED := $(VENV)/.installed
PORT ?= 5000
PRESETS ?= bert minilm small

# DVC's stages call `python`, also from the copies in which queued experiments run.
export PATH := $(CURDIR)/$(VENV)/bin:$(PATH)
export MLFLOW_DISABLE_TELEMETRY := true

.PHONY: run fewrel reproduce table ui test lint pytest fuzz

run: $(INSTALLED)
	$(VENV)/bin/dvc repro

fewrel: $(INSTALLED)
	$(VENV)/bin/dvc exp run -S dataset=fewrel -S "data_dir=$(or $(DATA_DIR),data/demo)" -S encoder=bert-base-uncased -S 'tasks=$${schedules.k10}' -S track.record=true $(ARGS)

reproduce: $(INSTALLED)
	$(VENV)/bin/python -m reproduce $(PRESETS) --data-dir "$(or $(DATA_DIR),data/demo)" $(ARGS)

# Only the settings that differ, without the columns of file hashes. Markdown is never cut to fit.
table: $(INSTALLED)
	$(VENV)/bin/dvc exp show --only-changed --md --keep 'final_accuracy|forgetting' --drop 'Created|accuracy\.|backward|macro|tasks\.prev|pretrained|.*/|lgrp$$|stages$$' $(ARGS)

ui: $(INSTALLED)
	$(VENV)/bin/lgrp ui --port $(PORT)

test: $(INSTALLED)
	$(MAKE) --jobs 2 lint pytest

lint: $(INSTALLED)
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/mypy

# Most of the time goes on starting processes, and on waiting for them, so workers get one thread.
pytest: $(INSTALLED)
	OMP_NUM_THREADS=1 $(VENV)/bin/pytest --numprocesses 3 --dist loadfile --no-loadscope-reorder

fuzz: $(INSTALLED)
	LGRP_TEST_CASES=10000 $(VENV)/bin/pytest tests/test_reading_properties.py

$(INSTALLED): pyproject.toml constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(VENV)/bin/pip install --quiet --constraint constraints.txt --editable '.[test]'
	touch $@

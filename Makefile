# Each target sets up all that it needs, in .venv and out/.

PYTHON ?= python3
THREADS ?= $(shell $(BIN)/python -c "from fw2v.machine import usable_cores; print(usable_cores())")
QUESTIONS ?= out/questions-words.txt

BIN := .venv/bin
READY := .venv/installed

.DELETE_ON_ERROR:
.PHONY: help demo test lint bench

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z0-9]+:.*## / { printf "  make %-9s %s\n", $$1, $$2 }' Makefile

$(READY): pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable ".[dev]"
	touch $@

out/demo.txt out/questions-words.txt: | $(READY)
	@mkdir -p out
	$(BIN)/python scripts/sample_data.py $@

demo: $(READY) out/demo.txt out/questions-words.txt ## Train on a little Wikipedia, and score it
	$(BIN)/fw2v train -train out/demo.txt -output out/demo-vectors.txt -sigma2 100 -iter 20
	$(BIN)/fw2v eval-analogy out/demo-vectors.txt -questions out/questions-words.txt -restrict 3000

test: $(READY) ## Run the tests
	$(BIN)/python -m pytest

lint: $(READY) ## Run ruff and mypy
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: $(READY) out/questions-words.txt ## Time fw2v beside gensim on CORPUS=FILE
	$(if $(CORPUS),,$(error Name a corpus: make bench CORPUS=corpus.txt))
	$(BIN)/python scripts/bench.py "$(CORPUS)" "$(QUESTIONS)" --threads $(THREADS) $(MODELS:%=--models %)
	$(if $(MODELS),,$(BIN)/python scripts/bench_tools.py "$(CORPUS)" "$(QUESTIONS)")

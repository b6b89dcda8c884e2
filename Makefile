# Each target sets up all that it needs, in .venv and out/.

PYTHON ?= python3
CORPUS ?= out/text8
QUESTIONS ?= out/questions-words.txt
RUNS ?= out/runs-$(notdir $(patsubst %/,%,$(subst $() ,_,$(CORPUS))))

BIN := .venv/bin
READY := .venv/installed
USABLE := .venv/usable
CORE := .venv/core
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --editable
PYTEST := --numprocesses auto --maxprocesses 8 --dist load --maxschedchunk 1
QUICK := evaluation formats runs settings sgd subwords sweep vectors word2vec/test_plan.py \
	tokens/test_tokenizer.py tokens/test_words.py sources/test_sources.py \
	test_api.py test_cli.py test_io.py test_kernels.py test_released_formats.py
CORPORA := text8 1bw wiki17m wiki17m-articles
# Only what is ours to make is a prerequisite, so that other paths may hold spaces.
INPUTS := $(CORE) $(filter $(CORPORA:%=out/%) out/demo.txt out/questions-words.txt,$(CORPUS) $(QUESTIONS))
COUNTS := $(THREADS:%=--threads %) $(SEEDS:%=--seeds %)
TABLE = @$(BIN)/python scripts/bench/paper.py $@ --corpus "$(CORPUS)" --questions "$(QUESTIONS)" \
	--dir "$(RUNS)" $(COUNTS) $(FORMAT:%=--format %)

.DELETE_ON_ERROR:
.NOTPARALLEL:
.PHONY: help demo quick test wine qemu dist lint bench compare pages $(CORPORA) paper figure5 claim controls \
	table1 table2 table3 table4 table5 table6

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z0-9]+:.*## / { printf "  make %-9s %s\n", $$1, $$2 }' Makefile
	@echo "Set CORPUS, QUESTIONS, SEEDS and THREADS to override, as in: make table2 SEEDS=3"

$(BIN)/python:
	$(PYTHON) -m venv .venv

$(CORE): pyproject.toml | $(BIN)/python
	$(INSTALL) .
	touch $@

$(USABLE): pyproject.toml | $(BIN)/python
	$(INSTALL) ".[plot]"
	touch $(CORE) $@

$(READY): pyproject.toml | $(BIN)/python
	$(INSTALL) ".[dev]"
	$(BIN)/python scripts/data/sample_data.py
	touch $(CORE) $(USABLE) $@

out/articles: | $(USABLE)
out/demo.txt out/articles out/questions-words.txt: | $(CORE)
	@mkdir -p out
	$(BIN)/python scripts/data/sample_data.py $@

demo: $(USABLE) ## From a little Wikipedia to neighbours, a misspelt word, a map and a page
	@$(BIN)/python scripts/demo.py

quick: $(READY) ## Run the tests that take under a minute, once the kernels are compiled
	$(BIN)/python -m pytest $(PYTEST) $(QUICK:%=tests/%)

test: $(READY) ## Run the tests
	$(BIN)/python -m pytest $(PYTEST)

wine: $(READY) ## Run them with Windows' Python
	scripts/checks/emulate.sh wine $(PYTEST)

qemu: $(READY) ## Hold every model to its reference on ARM
	scripts/checks/emulate.sh qemu -m lanes

dist: $(READY) ## Build the sdist and the wheel
	$(BIN)/python -m build

lint: $(READY) ## Run ruff, mypy and import-linter
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(READY) $(INPUTS) ## Time fw2v beside gensim
	$(BIN)/python scripts/bench/models.py "$(CORPUS)" "$(QUESTIONS)" $(COUNTS) $(MODELS:%=--models %)

compare: $(INPUTS) ## Score and time every method
	@$(BIN)/python scripts/bench/compare.py "$(CORPUS)" "$(QUESTIONS)" $(COUNTS) $(FORMAT:%=--format %)

pages: $(READY) ## Fill the manual's tables from docs/results
	$(BIN)/python scripts/manual/pages.py

$(CORPORA:%=out/%): | $(CORE)
	$(BIN)/python scripts/data/fetch_corpus.py $@ $(MIRROR:%=--address %)

text8: out/text8 ## Download text8, the default corpus
1bw: out/1bw ## Download the One Billion Word benchmark, the paper's corpus
wiki17m: out/wiki17m ## Download the corpus of the benchmarks

paper: table1 figure5 table2 table3 table4 table5 table6 ## All the paper's tables, and its Figure 5

table1: $(CORE) ## The weights
	$(TABLE)
table2: $(INPUTS) ## Accuracy by window
	$(TABLE)
table3: $(INPUTS) ## Accuracy by size
	$(TABLE)
table4: $(INPUTS) ## Accuracy by sigma2
	$(TABLE)
table5: $(CORE) ## This machine
	$(TABLE)
table6: $(INPUTS) ## Accuracy and time by window and sigma2
	$(TABLE)
claim: $(INPUTS) ## The gain from weights, over five seeds
	$(TABLE)
controls: $(INPUTS) ## What else could explain that gain
	$(TABLE)

figure5: $(USABLE) ## Draw the weights in out/figure5.png
	@mkdir -p out
	$(BIN)/fw2v weights -window 5 -sigma2 10 -output out/figure5.png

# `make test-real` traces programs built on other people's libraries. The first run downloads distilgpt2.
# The leaks in tests/real/leaks/torch_2.5 need that release, whose environment is made with micromamba.
REAL_OLD_TORCH := conda-2.5.1-py3.12

.PHONY: setup-real test-real
setup-real: setup-test
	@mk/scripts/make-venv $(VENV) tests/real/requirements.txt $(OWN_PYTHON)

# Each program loads a whole framework, so they run one at a time unless PYTEST_FLAGS says otherwise.
test-real: PYTEST_FLAGS :=
test-real: setup-real
	@$(MAKE) --no-print-directory all
	@mk/scripts/matrix-environment $(MATRIX_HOME) $(REAL_OLD_TORCH)
	LEAKTRACE_BUILD=$(abspath $(BUILD)) LEAKTRACE_TORCH_2_5_PYTHON=$(MATRIX_HOME)/$(REAL_OLD_TORCH)/bin/python \
		$(TEST_PYTHON) -m pytest tests/real $(PYTEST_FLAGS)

# Every program with a known answer, and every leak in every shape of program. `make test` runs a sample.
.PHONY: test-cases
test-cases: setup-real
	@$(MAKE) --no-print-directory all
	LEAKTRACE_BUILD=$(abspath $(BUILD)) $(TEST_PYTHON) -m pytest tests/acceptance $(PYTEST_FLAGS)

# Traces are kept, so after the first time this takes seconds. CORPUS_FLAGS=--again records them afresh.
.PHONY: corpus
corpus: setup-real
	@$(MAKE) --no-print-directory all
	$(TEST_PYTHON) tests/acceptance/corpus.py --build $(BUILD) --python $(TEST_PYTHON) $(BUILD)/corpus $(CORPUS_FLAGS)

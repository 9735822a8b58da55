# `make test-matrix` runs the cases on each supported PyTorch and CPython. It needs micromamba, and about 30 GB.
# An entry is SOURCE-TORCH-pyPYTHON; `make test-matrix MATRIX=conda-2.5.1-py3.12` runs one. A `t` is a free-threaded build.
MATRIX ?= conda-2.1.2-py3.10 conda-2.5.1-py3.12 conda-2.10.0-py3.13 conda-2.14.1-py3.13 pypi-2.1.2-py3.11 \
	pypi-latest-py3.14 pypi-latest-py3.14t pypi-latest-py3.15
MATRIX_HOME ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/leaktrace/matrix

.PHONY: test-matrix
test-matrix: setup-test all
	@failed=; for entry in $(MATRIX); do \
		echo "== $$entry"; \
		mk/scripts/matrix-environment $(MATRIX_HOME) $$entry && \
		LEAKTRACE_BUILD=$(abspath $(BUILD)) LEAKTRACE_CASE_PYTHON=$(MATRIX_HOME)/$$entry/bin/python \
			$(TEST_PYTHON) -m pytest -q tests/acceptance -k test_case_is $(PYTEST_FLAGS) || failed="$$failed $$entry"; \
	done; test -z "$$failed" || { echo "failed on:$$failed"; exit 1; }

# `make bench` measures what tracing costs, beside other tools. BENCH_FLAGS=--help lists its options.
BENCH_PACKAGES := $(BUILD_PACKAGES) heaptrack libjemalloc2 util-linux

.PHONY: bench setup-bench
bench: setup-bench
	@$(MAKE) --no-print-directory --silent all
	@$(TEST_PYTHON) -m bench --build $(BUILD) $(BENCH_FLAGS)

# Standard output is kept for the tables.
setup-bench:
	@mk/scripts/install-packages $(BENCH_PACKAGES) >&2
	@mk/scripts/make-venv $(VENV) bench/requirements.txt $(OWN_PYTHON) >&2

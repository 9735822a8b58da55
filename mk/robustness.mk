# The ring's property test, the fuzzer, and the comparisons with real software that are too slow for `make test`.
RING_TEST_SOURCES := tests/robustness/ring_properties.c \
	$(patsubst %,preload/core/%.c,clock files forks generations ledger loaded log memory peak settings space symbols text) \
	$(wildcard analyzer/base/*.c analyzer/trace/*.c)
FUZZ_SECONDS ?= 60
FUZZ_OUT := $(BUILD)/fuzz

.PHONY: test-ring test-robustness test-cgroup2 fuzz
test: test-ring

# Older ThreadSanitizers cannot start with as much address randomisation as newer kernels use.
test-ring: $(BUILD)/tests/ring_properties
	$$(setarch -R true 2>/dev/null && echo setarch -R) $<

$(BUILD)/tests/ring_properties: $(RING_TEST_SOURCES) $(wildcard preload/core/*.h analyzer/trace/*.h schemas/*.h) | setup-test
	@mkdir -p $(@D)
	$(CC) $(COMMON_FLAGS) -O1 -g -fno-strict-aliasing -fsanitize=thread -o $@ $(RING_TEST_SOURCES) -ljansson -lm -pthread

test-robustness: setup-test all
	LEAKTRACE_BUILD=$(abspath $(BUILD)) $(TEST_PYTHON) -m pytest tests/robustness -m slow $(PYTEST_FLAGS)

# For a machine that has only version 1, or that delegates no memory controller. Emulation is too slow for PyTorch.
test-cgroup2: setup-test all
	@mk/scripts/install-packages qemu-system-x86 busybox-static
	mk/scripts/run-in-qemu $(CACHE)/kernel env LEAKTRACE_BUILD=$(abspath $(BUILD)) \
		$(TEST_PYTHON) -B -m pytest -p no:cacheprovider --color=no tests/robustness/test_memory_watch.py -k 'not training'

# What it finds is left in $(FUZZ_OUT); run the fuzzer with that file as its argument to see it again.
fuzz: setup-test all
	@$(MAKE) --no-print-directory BUILD=$(FUZZ_OUT) CC=clang CFLAGS='$(SANITIZE) -fsanitize=fuzzer-no-link' \
		$(FUZZ_OUT)/fuzz_trace
	LEAKTRACE_BUILD=$(abspath $(BUILD)) $(TEST_PYTHON) -m tests.fuzz.seeds $(FUZZ_OUT)/corpus
	$(FUZZ_OUT)/fuzz_trace -max_total_time=$(FUZZ_SECONDS) -timeout=30 -rss_limit_mb=2048 \
		-artifact_prefix=$(FUZZ_OUT)/ $(FUZZ_OUT)/corpus

$(BUILD)/fuzz_trace: tests/fuzz/fuzz_trace.c $(filter-out %/cli/main.c.o,$(ANALYZER_OBJECTS))
	$(CC) $(COMMON_FLAGS) $(CFLAGS) -fsanitize=fuzzer -o $@ $^ $(ANALYZER_LIBS)

# `make test` runs the C unit tests, plain and under sanitizers, and then the end-to-end tests.
UNIT_SOURCES := $(wildcard tests/unit/test_*.c)
UNIT_PROGRAMS := $(UNIT_SOURCES:%.c=$(BUILD)/%)
UNIT_SUPPORT := $(patsubst %,$(BUILD)/obj/%.o,$(wildcard tests/unit/support/*.c))
UNIT_OBJECTS := $(UNIT_SOURCES:%=$(BUILD)/obj/%.o) $(UNIT_SUPPORT)
SANITIZE := -O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
PYTEST_FLAGS ?= -n auto --dist worksteal

.PHONY: test test-unit run-unit-programs
test: setup-test all test-unit
	LEAKTRACE_BUILD=$(abspath $(BUILD)) $(TEST_PYTHON) -m pytest --ignore tests/real -m 'not slow and not gpu' $(PYTEST_FLAGS)

test-unit: setup-test run-unit-programs
	@$(MAKE) --no-print-directory BUILD=$(BUILD)/sanitize CFLAGS='$(SANITIZE)' run-unit-programs

run-unit-programs: $(UNIT_PROGRAMS)
	@failed=0; for program in $^; do echo "$$program"; $$program || failed=1; done; exit $$failed

$(UNIT_PROGRAMS): $(BUILD)/%: $(BUILD)/obj/%.c.o $(UNIT_SUPPORT) $(filter-out %/cli/main.c.o,$(ANALYZER_OBJECTS))
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(ANALYZER_LIBS) -lcmocka -pthread

$(UNIT_OBJECTS): $(BUILD)/obj/%.o: % | $(SETUP)
	@mkdir -p $(@D)
	$(CC) $(COMMON_FLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

-include $(UNIT_OBJECTS:.o=.d)

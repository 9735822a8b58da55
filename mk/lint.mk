# `make lint` checks every source file; `make format` mends what a tool can mend.
LINT_FOLDERS := $(wildcard analyzer arch bench examples include preload schemas tests)
FORMATTED := $(shell find $(LINT_FOLDERS) -name '*.[ch]' -o -name '*.cpp' -o -name '*.cu')
TYPED := $(wildcard python bench)

# A file that needs more to compile adds to TIDY_FLAGS; one that cannot compile on this machine, to TIDY_SKIP.
TIDY_SKIP += $(filter-out arch/$(ARCH)/%,$(wildcard arch/*/*.c))
TIDY_STAMPS := $(patsubst %,$(BUILD)/tidy/%.ok,$(filter-out $(TIDY_SKIP),$(filter %.c,$(FORMATTED))))

# How far the static analyzer follows each function. Its own default, 225000, takes three times as long.
TIDY_NODES ?= 75000
TIDY_DEPTH = -Xclang -analyzer-config -Xclang max-nodes=$(TIDY_NODES)

.PHONY: lint lint-c lint-python tidy format
lint: lint-c lint-python

lint-c: setup-lint-c
	@clang-format --dry-run --Werror $(FORMATTED)
	@$(MAKE) --no-print-directory --keep-going --output-sync $(if $(filter -j%,$(MAKEFLAGS)),,-j$$(nproc)) tidy

lint-python: setup-lint
	$(TEST_PYTHON) -m ruff check .
	$(TEST_PYTHON) -m ruff format --check .
	$(if $(shell find $(TYPED) -name '*.py'),$(TEST_PYTHON) -m mypy $(TYPED))

format: setup-lint
	@clang-format -i $(FORMATTED)
	$(TEST_PYTHON) -m ruff check --fix-only .
	$(TEST_PYTHON) -m ruff format .

tidy: $(TIDY_STAMPS)
	@:

# A stamp for each file, so that only what changed is checked again. Standard error only counts hidden warnings.
$(BUILD)/tidy/%.ok: % .clang-tidy
	@mkdir -p $(@D)
	@echo clang-tidy $<
	@clang-tidy --quiet $< -- $(COMMON_FLAGS) $(TIDY_FLAGS) $(TIDY_DEPTH) 2>$@.log || { cat $@.log >&2; exit 1; }
	@clang $(COMMON_FLAGS) $(TIDY_FLAGS) -MM -MP -MT $@ -MF $@.d $<
	@touch $@

-include $(TIDY_STAMPS:=.d)

# `make` only builds. The other targets are in mk/, one file for each job.
BUILD ?= build
VERSION := $(shell cat VERSION)
CFLAGS ?= -O2 -g
WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wformat=2 -Wno-format-nonliteral -Werror
COMMON_FLAGS := -std=c11 -fsigned-char -D_GNU_SOURCE -DLEAKTRACE_VERSION='"$(VERSION)"' -I. -Iinclude $(WARNINGS)

ARCH := $(firstword $(subst -, ,$(shell $(CC) -dumpmachine 2>/dev/null)))

PRELOAD_SOURCES := $(wildcard preload/*/*.c arch/$(ARCH)/*.S)
PRELOAD_OBJECTS := $(PRELOAD_SOURCES:%=$(BUILD)/obj/%.o)
PRELOAD_FLAGS := -fPIC -fno-plt -fvisibility=hidden -ftls-model=initial-exec -fno-strict-aliasing -U_FORTIFY_SOURCE
# Two words that were stored apart stall the processor when they are loaded as one vector.
PRELOAD_FLAGS += -fno-tree-slp-vectorize

PRELOAD_LIBS := -Wl,-z,now,-z,nodelete,-z,noexecstack,-z,defs -pthread -ldl

ANALYZER_SOURCES := $(wildcard analyzer/*/*.c arch/$(ARCH)/*.c)
ANALYZER_OBJECTS := $(ANALYZER_SOURCES:%=$(BUILD)/obj/%.o)
ANALYZER_LIBS ?= -ljansson -ldw -lelf -liberty -lm -pthread

.PHONY: all clean
all: $(BUILD)/libleaktrace.so $(BUILD)/leaktrace

$(BUILD)/libleaktrace.so: $(PRELOAD_OBJECTS)
	$(CC) $(CFLAGS) $(LDFLAGS) -shared -o $@ $^ $(PRELOAD_LIBS)

$(BUILD)/leaktrace: $(ANALYZER_OBJECTS)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(ANALYZER_LIBS)

$(PRELOAD_OBJECTS): $(BUILD)/obj/%.o: %
	@mkdir -p $(@D)
	$(CC) $(COMMON_FLAGS) $(PRELOAD_FLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

$(ANALYZER_OBJECTS): $(BUILD)/obj/%.o: %
	@mkdir -p $(@D)
	$(CC) $(COMMON_FLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

clean:
	rm -rf $(BUILD)

-include $(PRELOAD_OBJECTS:.o=.d) $(ANALYZER_OBJECTS:.o=.d)
include $(sort $(wildcard mk/*.mk))

// Where in the source a process's stacks and sites are, and what stands there.
#pragma once

#include "analyzer/symbols/symbols.h"

#include <jansson.h>

struct source {
    LIST(const char *) lines; // from line 1, as they are in the file
};

// One for each process; its results last as long as the process does.
struct places {
    struct process *process;
    struct symbols *symbols;
    struct map by_file;
    LIST(struct source) sources;
};

// The innermost frame of the user's own code. Failing that, `is_user` is false, and it is the innermost frame
// outside PyTorch and the standard library, or else just the innermost.
struct place place_of_stack(struct places *places, uint32_t stack, bool *is_user);
struct place place_of_site(struct places *places, uint32_t site, bool *is_user);

// The function that called the allocator, whoever's it is.
struct place place_of_caller(struct places *places, const struct site *site);

// The process's module at that path, or one that stands for it.
struct module places_module(const struct places *places, const char *path);

// No lines if the file is not at hand.
struct source places_source(struct places *places, const char *file);

// The line without its indentation, or null.
const char *places_line(struct places *places, struct place place);

bool place_is_known(struct place place);
uint64_t place_hash(struct place place);

// An object with file, line, function and source.
json_t *place_json(struct places *places, struct place place);
json_t *place_json_or_null(struct places *places, struct place place);

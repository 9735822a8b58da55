// Where in the source a process's stacks and sites are, and what stands there.
#pragma once

#include "analyzer/source/syntax.h"
#include "analyzer/symbols/packages.h"
#include "analyzer/symbols/symbols.h"

#include <jansson.h>

struct source {
    LIST(const char *) lines; // from line 1, as they are in the file
    const char *python;       // its text, if it is in that language
    struct syntax *syntax;    // once it is needed
};

// One for each process; its results last as long as the process does.
struct places {
    struct process *process;
    struct symbols *symbols;
    struct packages packages;
    bool show_values, keep_hidden_names; // as in analysis_options
    struct map by_file;
    LIST(struct source) sources;
};

struct place place_of_frame(struct places *places, uint32_t stack);

// The innermost frame of the user's own code. Failing that, `is_user` is false, and it is the innermost frame
// outside the platform, or else just the innermost.
struct place place_of_stack(struct places *places, uint32_t stack, bool *is_user);

// The innermost frame outside the platform, in whatever package; unknown if there is none.
struct place place_of_statement(struct places *places, uint32_t stack);

// The same for a site. If there is none, `is_code` is false, and it is the innermost frame.
struct place place_of_site(struct places *places, uint32_t site, bool *is_code);

// The statement that called a library's; unknown from the user's own code.
struct place place_outer(struct places *places, struct place place);

// A site's stack, or one that stands for it.
uint32_t site_stack(const struct process *process, uint32_t site);

// The user's lines among a stack's native frames, inlined ones too, from the innermost on. Returns how many.
size_t places_of_native_calls(struct places *places, uint32_t stack, struct place *calls, size_t most);

struct provenance place_provenance(struct places *places, struct place place);

// Whether the recorder found it in no installed package.
bool place_is_loose(const struct places *places, struct place place);

// The function that called the allocator, whoever's it is.
struct place place_of_caller(struct places *places, const struct site *site);

// The process's module at that path, or one that stands for it.
struct module places_module(const struct places *places, const char *path);

// No lines if the file is not at hand.
struct source places_source(struct places *places, const char *file);

// The whole text, in `pool`; empty if the file is not at hand.
const char *places_read(struct places *places, struct pool *pool, const char *file);

// Empty unless it is a Python file that is at hand.
const struct syntax *places_syntax(struct places *places, const char *file);

// The line without its indentation, or null.
const char *places_line(struct places *places, struct place place);

bool place_is_known(struct place place);
uint64_t place_hash(struct place place);

// An object with file, line, function, source, package and called_from.
json_t *place_json(struct places *places, struct place place);
json_t *place_json_or_null(struct places *places, struct place place);

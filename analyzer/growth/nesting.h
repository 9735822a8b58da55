// Which loops of its function enclose a line, from Python's syntax or from C's indentation.
#pragma once

#include "analyzer/symbols/places.h"

struct nesting {
    int depth;             // 1 without the source, since the line may be in a loop
    bool is_comprehension; // that adds nothing to `depth`, and nor does a `for` to that of its own header
    bool is_header;
    bool adds;                         // to a container, so it may allocate only when that is full
    const struct statement *statement; // null unless it is Python's
};

struct nesting nesting_of(struct places *places, struct place place);

// Whether each run of a statement comes with one of `other`, as far as the source shows.
bool always_runs_with(const struct statement *statement, const struct statement *other);

// The header of the innermost `for` round a statement in its function, or null.
const struct statement *enclosing_for(const struct statement *statement);

// What the rules that find a culprit share. Each names its evidence, and without any there is no culprit.
#pragma once

#include "analyzer/culprit/explanation.h"
#include "analyzer/culprit/statements.h"

struct inquiry {
    struct heap *heap;
    const struct graph *graph;
    struct explanation *explanation;
    struct route *route;
};

// Returns whether the place is known.
bool blame(const struct inquiry *inquiry, struct place place, const char *evidence);

// Blames a single match, and makes suspects of a few. `action` completes "it is a statement that".
bool blame_one_of(const struct inquiry *inquiry, struct matches matches, const char *action);

// Searches the functions that made the things on the route, from the memory backwards; then their files.
bool blame_nearby(const struct inquiry *inquiry, action_test *test, const void *wanted, const char *action);

// The newest block in which a container keeps its items, or null.
const struct object *newest_store(const struct graph *graph, uint32_t container);

// The statement that adds the items that stay.
bool blame_adder(const struct inquiry *inquiry);

// The statement that was seen to start the threads that pile up.
bool blame_thread_start(const struct inquiry *inquiry);

// These two take an explanation that has its culprit. If they know better, they move that and the edge to
// break, and return true.
bool blame_unfinished(const struct inquiry *inquiry);
bool blame_heavy_field(const struct inquiry *inquiry, const struct grouping *grouping);

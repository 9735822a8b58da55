// Why each node is alive: the path to it that a person would want to read, and which kind of reference it
// hangs on.
#pragma once

#include "analyzer/graph/graph.h"

enum reach {
    REACH_ROOTED,
    REACH_UNSEEN_HOLDER,
    REACH_UNCOLLECTABLE,
    REACH_AWAITING_GC,
    REACH_UNREACHABLE,
    REACH_UNKNOWN
};

enum { NEVER_RELEASED = EDGE_FIRST_UNCUT };

struct ownership {
    // A forest. Its tops are roots, nodes with an unseen holder, one node of each cycle that nothing else
    // holds, and nodes that nothing points at.
    uint32_t *via;   // the edge that leads to the node, or NO_INDEX for a top
    uint32_t *order; // parents before children
    uint8_t *reach;
    uint32_t *component; // of nodes that no root reaches; otherwise NO_INDEX
    // Cut the kinds of edge in their order, each on top of the last: this is the kind that lets the node go.
    uint8_t *released_by;
};

// Leaves `released_by` to ownership_cut.
struct ownership ownership_find(struct pool *pool, const struct graph *graph);

// Like `via`, if only the outermost `depth` calls of each thread were under way. It leads only from those,
// from globals and from static data.
uint32_t *ownership_outside_calls(struct pool *pool, const struct graph *graph, uint64_t depth);

static inline uint32_t ownership_parent(const struct graph *graph, const uint32_t *via, uint32_t node)
{
    return via[node] == NO_INDEX ? NO_INDEX : graph->edges[via[node]].from;
}

static inline bool reach_is_cycle(enum reach reach)
{
    return reach == REACH_UNCOLLECTABLE || reach == REACH_AWAITING_GC;
}

// Whether a node is a library's call under way, or one so deep that it only borrows what others hold too.
bool frame_borrows(const struct graph *graph, uint32_t node);

// By node: a large block of no type that several Python objects point into. It is a library's arena, which
// stays because the results that were cut from it do.
bool *ownership_arenas(struct pool *pool, const struct graph *graph);

// Fills in `released_by` from the rest.
void ownership_cut(struct pool *pool, const struct graph *graph, struct ownership *ownership);

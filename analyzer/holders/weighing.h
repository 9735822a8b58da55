// How much weight lies below each node, when it came, and so which containers gain items.
#pragma once

#include "analyzer/holders/groups.h"

// Of what has weight at or below a node.
struct births {
    double sum, squares; // weighted
    uint32_t oldest;     // NO_INDEX if there is none
    bool is_certain;     // the oldest is not a recycled object's
    double collected;    // the weight in containers that gain items
    double spread;       // the variance of births within those, times their weight
};

struct weighing {
    struct heap *heap;
    const struct graph *graph;
    struct grouping *grouping; // gets `below`, `items` and `accumulates`
    uint32_t *birth;           // of each node, as far as can be told
    struct births *held;
    bool *is_settled; // by node: it has been judged with its level
    bool has_history; // known only once all has been weighed
};

// `order` has parents before children. It may be run again once nodes have moved.
void weighing_run(struct weighing *weighing, const uint32_t *order);

// Each container below an index has few items, and chance may make it look like either kind. So those of one
// level go by their majority.
void weighing_settle_levels(struct weighing *weighing);

bool holds_as_item(const struct graph *graph, const struct edge *edge);

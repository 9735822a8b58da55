// A node dominates another if every path to that one goes through it. What it dominates is what it retains.
#pragma once

#include "analyzer/graph/ownership.h"

struct dominators {
    uint32_t *of;    // each node's immediate dominator, or NO_INDEX if it has none
    uint32_t *order; // dominators before what they dominate
};

struct dominators dominators_find(struct pool *pool, const struct graph *graph,
                                  const struct ownership *ownership);

// Adds to each node's weight the weights of all that it dominates.
void dominators_accumulate(const struct dominators *dominators, uint32_t count, double *weights);

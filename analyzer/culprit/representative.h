// What holds a group's memory, and which of its nodes a path should lead to. `weights` are by node.
#pragma once

#include "analyzer/culprit/explanation.h"

struct hold {
    enum held_by held_by; // of most of its weight; HELD_BY_PYTHON stands for "none of the cuts"
    bool keeps_graphs;    // outputs may outweigh what their graphs have saved, which makes those no less of a
                          // leak
};

struct hold hold_on(const struct heap *heap, const struct group *group, const double *weights);

struct choice {
    uint32_t best, rival; // the second is as good, by other names; or NO_INDEX
};

struct choice representative(const struct heap *heap, const struct grouping *grouping,
                             const struct group *group, const double *weights, enum held_by held_by);

// How the memory at the end of one route comes to stay, and which reference on it to break.
#pragma once

#include "analyzer/culprit/explanation.h"
#include "analyzer/culprit/representative.h"

// As explain(), for the route to one node of the group.
struct explanation explain_node(struct heap *heap, const struct grouping *grouping, const struct group *group,
                                const double *weights, const struct growth_seen *growth, struct hold hold,
                                uint32_t node);

// The first of two like attributes in a row, or NO_HOP.
size_t link_of_chain(const struct graph *graph, const struct explanation *explanation);

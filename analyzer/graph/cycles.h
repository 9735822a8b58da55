#pragma once

#include "analyzer/graph/graph.h"

// Strongly connected components among the nodes that are `included`, using only edges of `first_kind` and
// later kinds. They are numbered so that every edge between two goes to the lower number. Others get
// NO_INDEX.
uint32_t *components_find(struct pool *pool, const struct graph *graph, const bool *included,
                          enum edge_kind first_kind);

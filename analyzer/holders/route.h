// The chain of references that explains one node.
#pragma once

#include "analyzer/holders/heap.h"

#define NO_HOP SIZE_MAX

struct route {
    uint32_t start;
    LIST(const struct edge *) edges;
    size_t cycle_length; // if not 0, this many edges lead from `start` back to it
    size_t to_break;     // an index in `edges`, or NO_HOP
};

// From the top of its tree in `via`; or, if that is in a cycle, once round the cycle first.
struct route route_to(struct pool *pool, const struct heap *heap, const uint32_t *via, uint32_t node);

// The node after that many edges.
static inline uint32_t route_node(const struct route *route, size_t hops)
{
    return hops ? route->edges.items[hops - 1]->to : route->start;
}

// The first edge of a kind, from index `from` on, or NO_HOP.
size_t route_find(const struct route *route, enum edge_kind kind, size_t from);

// How likely an edge in a cycle is to be the mistake; higher is likelier.
int edge_suspicion(const struct graph *graph, const struct edge *edge);

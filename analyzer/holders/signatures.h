// Hashes of the names on a path. Paths with one signature are one holder's.
#pragma once

#include "analyzer/holders/groups.h"

// A hop's name and type, without the numbers that tell one layer or item from the next.
uint64_t hop_hash(const struct graph *graph, uint64_t hash, const struct edge *edge);

// Of a node that has no parent.
uint64_t top_signature(const struct heap *heap, uint32_t node);

// Of any other node, given its parent's.
uint64_t hop_signature(struct heap *heap, const struct grouping *grouping, uint64_t signature, uint32_t node);

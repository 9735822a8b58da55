// Sorts weighted nodes into groups, one for each reference that holds them.
//
// A path belongs to one group from the first hop that stands for many: the items of a container that gains
// some each step, a tensor's history, or an object that the loop itself made. Paths with the same names up to
// there are the same group. Where groups share nodes, the one that reaches the most takes them.
#pragma once

#include "analyzer/diagnosis/scene.h"

struct group {
    uint64_t signature;
    double weight;
    LIST(uint32_t) anchors; // the nodes at which it begins
    LIST(uint32_t) members; // its nodes that have weight
};

struct grouping {
    const double *weights; // by node
    uint32_t *via, *depth; // the ownership forest, with each group's nodes hung from its own anchors
    bool *accumulates;     // by node: a container with items from several steps
    bool *carried;         // by site: it makes autograd nodes that later steps build on
    LIST(struct group) groups;
};

struct grouping groups_find(struct pool *pool, const struct scene *scene, const double *weights);

// A hop's name and type, without the numbers that tell one layer or item from the next.
uint64_t hop_hash(const struct graph *graph, uint64_t hash, const struct edge *edge);

// Sorts weighted nodes into groups, one for each reference that holds them.
//
// A path belongs to one group from the first hop that stands for many: the items of a container that gains
// one after another, a tensor's history, or an object with weight that is newer than what it holds. Paths
// with the same names up to there are the same group. Where groups share nodes, the one that reaches the most
// takes them.
#pragma once

#include "analyzer/holders/heap.h"

// The share of some weight that makes one part stand for the whole.
static const double BULK = 0.7;

struct group {
    uint64_t signature;
    double weight;
    uint32_t oldest;        // the birth of the first thing with weight under its anchors
    bool is_borrowed;       // it is local to a call under way, and is no container
    bool is_passing;        // it hangs from a value on a stack, which has no name yet
    bool is_per_call;       // each anchor is a variable of another call under way, and no container
    bool only_swells;       // its anchors have weight of their own, and stand for nothing else
    LIST(uint32_t) anchors; // the nodes at which it begins
    LIST(uint32_t) members; // its nodes that have weight
};

// The items of a node that have weight.
struct items {
    uint32_t count;
    bool are_even;      // none stands for many, as the link to the next node of a chain does
    bool is_index;      // they are there for good, and it is containers within them that gain
    struct span filled; // from the mean birth of the first to that of the last
};

struct grouping {
    const double *weights; // by node
    uint32_t *via, *depth; // the ownership forest, with each group's nodes hung from its own anchors
    double *below;         // by node: its weight and that of its descendants
    bool *accumulates;     // by node: a container with items that came one after another
    struct items *items;   // by node
    bool *carried;         // by producer: it makes autograd nodes that later steps build on
    LIST(struct group) groups;
};

struct grouping groups_find(struct pool *pool, struct heap *heap, const double *weights);

// Whether a NumPy array has the data of some of its tensors.
bool group_is_aliased(const struct graph *graph, const struct group *group);

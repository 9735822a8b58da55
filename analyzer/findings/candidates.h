// Turns the groups that were credited with piles into findings, each with its path, culprit and advice.
#pragma once

#include "analyzer/findings/finding.h"

struct candidate {
    struct finding finding;
    uint32_t group;
    struct span births;
};

struct candidates {
    struct heap *heap;
    const struct grouping *grouping;
    const struct pile *piles; // by producer
    struct candidate *items;  // one for each group
};

// Sorts the items, and moves their findings to `findings`.
void candidates_explain(const struct candidates *all, struct findings *findings);

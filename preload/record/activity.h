// Counts of the work done so far. Races lose a few.
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct activity {
    uint64_t tensors, backwards;
    uint64_t bytes;       // allocated with a stack
    int64_t live_at_step; // bytes, as an optimizer last stepped
    bool has_computed;    // an nn.Module has made a tensor, or autograd a node
};
extern struct activity activity;

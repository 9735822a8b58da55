// Whether a pile's tensors are read again, and its graphs used by a backward pass, after their own repeat.
#pragma once

#include "analyzer/findings/finding.h"

struct reading_of_pile {
    enum { READ_UNKNOWN, READ_NEVER, READ_WHILE_GROWING, READ_WHEN_COMPLETE } tensors;
    uint32_t reader; // a stack, or 0
    bool backward_uses_it;
};

// `repeats` are its own, and `span` has its births. `piles` is by producer.
struct reading_of_pile use_of_pile(const struct timeline *timeline, const struct pile *piles,
                                   const struct finding *finding, struct series repeats, struct span span);

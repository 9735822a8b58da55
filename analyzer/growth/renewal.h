// Whether a producer grows although its items die. Its level rises between their deaths in any case, so only
// its troughs can tell: what is alive once some have died.
#pragma once

#include "analyzer/growth/history.h"

struct renewal {
    bool grows;
    bool swells;           // its items get larger, rather than more
    bool has_no_more;      // its troughs have the same number of blocks all along, and no trend
    size_t end;            // the troughs tell nothing of the points from here on
    struct amount *floors; // if it grows, before each point up to that: the least alive from then on
};

// Up to the point `last`. `life` is the most runs that a replaced item lasted.
struct renewal renewal_of(struct history *history, size_t last, int64_t life);

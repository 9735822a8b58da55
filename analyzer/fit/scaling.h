// Pairs each block of the largest run with the same block in the others, to learn how it grows with the size.
#pragma once

#include "analyzer/fit/curve.h"
#include "analyzer/fit/run.h"

// Memory that the windows do not follow. Nothing says whether it is alive at the peak.
struct extra {
    uint32_t site;
    struct range range;
};

// An origin whose number of blocks depends on the size. Its blocks stay as they are, and the difference is
// added while it holds half of its most or more.
struct repeated {
    const struct origin *origin;
    struct range range; // of its `most_alive`
};

struct scaling {
    struct range *blocks; // by block of the largest run
    LIST(struct extra) extras;
    LIST(struct repeated) repeated;
};

// `runs` are in the order of their sizes.
struct scaling scaling_find(struct pool *pool, struct run *runs, size_t count);

// Growth of private resident memory that no event explains.
#pragma once

#include "analyzer/growth/steps.h"

struct resident_growth {
    struct span span;
    double gain, per_step, per_second;
};

// All 0 unless it keeps rising through the later steps of the loop.
struct resident_growth resident_growth_in(const struct timeline *timeline, const struct loop *loop);

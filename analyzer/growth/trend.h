// The one test of whether a level keeps rising, for what is replaced as it grows and for resident memory.
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct level {
    double at, value; // `at` is a count of runs, and falls only in a damaged trace
};

struct trend {
    bool rises;
    int slices;
    double first, last; // the least values of the first slice and of the last
    double slope;       // for each run, without the largest jump
};

// Cuts the runs into up to eight slices. It rises if their least values never fall, and nearly always rise.
struct trend trend_of(const struct level *levels, size_t count);

// The one test of whether a level keeps rising, for what is replaced as it grows and for resident memory.
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct level {
    double at, value; // `at` is a count of runs, and falls only in a damaged trace
};

// Of the least values in up to eight slices of the runs.
struct trend {
    bool is_level;  // they are all the same
    bool goes_on;   // they gained, and have not levelled off
    bool rises;     // besides, most are new highs, and they gained far more than they ever fell
    bool is_steady; // besides, they never fell, and seldom paused
    int slices;
    struct level first, last;
    double slope; // for each run, without the largest jump
};

struct trend trend_of(const struct level *levels, size_t count);

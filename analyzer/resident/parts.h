// Resident memory, shared out by what it is used for.
#pragma once

#include "analyzer/timeline/timeline.h"

struct parts {
    int64_t sample;              // -1 if resident memory was never read
    double bytes, highest;       // then, and at any sample
    double of[CENSUS_PARTS];     // they add up to `bytes`
    const struct census *census; // that they were brought up to date from; may be null
};

// At the last sample that was within a twentieth of the highest. A program lets go of everything as it ends,
// so one after `end_of_work` counts only if there is no other.
struct parts parts_near_highest(const struct timeline *timeline, int64_t end_of_work);

// What the process alone has resident at a sample, with its share of shared segments; and the mapped files
// that others may have too. Both are as of the last reading or census.
struct footprint {
    double own, files;
};
struct footprint footprint_at(const struct process *process, int64_t sample);

// What a series gained and never gave back, and when.
#pragma once

#include "analyzer/timeline/timeline.h"

struct rise {
    int64_t sample;
    double bytes;
};

struct stairs {
    LIST(struct rise) rises; // in the order of their samples
    double gain;             // all together
    double let_go;           // how much of that it let go at once, with work still to come
    double given_back;       // likewise, with a good deal of work on tensors
    struct amount top;       // of one series: what it held after its last rise, and kept
};

// Within the period. Letting go of everything after the last allocation is how a program or a phase ends, so
// that does not undo a climb.
struct stairs stairs_of_series(struct pool *pool, const struct timeline *timeline, struct series series);

// For these two, `stairs` must own its rises, in `pool`. A single rise must be later than the others.
void stairs_add_rise(struct pool *pool, struct stairs *stairs, int64_t sample, double bytes);
void stairs_add(struct pool *pool, struct stairs *stairs, const struct stairs *more);

double stairs_gain_by(const struct stairs *stairs, int64_t sample);

// The sample by which it had this share of its gain.
int64_t stairs_reaching(const struct stairs *stairs, double share);

// The third largest rise, which one or two jumps do not move; with fewer, the smallest.
double stairs_typical_rise(const struct stairs *stairs);

// From the first rise to the last, of those that are not negligible beside the typical one.
struct span stairs_extent(const struct stairs *stairs);

// The part within a span. It shares the rises.
struct stairs stairs_in(const struct stairs *stairs, struct span span);

// The part of the climb that had come by a sample. It shares the rises.
struct stairs stairs_seen_by(const struct timeline *timeline, const struct stairs *stairs, int64_t sample);

// What a series lost for good, as steadily in the first half of a span as in the second.
double series_decline(struct series series, struct span span);

// What was alive on one device at one moment: its peak, or a sample.
#pragma once

#include "analyzer/timeline/timeline.h"

struct moment {
    int device;
    bool is_exact;  // as a peak: it is the recorder's, not just the highest of the samples
    int64_t sample; // the first at or after it, or else the last
    double seconds, bytes;
    uint32_t site;                 // that last allocated tensor data, or 0
    struct peak_holding *holdings; // by site. Mappings count only as far as they were touched
};

// The highest within the period. `holdings` is null if nothing was alive.
struct moment moment_of_peak(struct pool *pool, const struct timeline *timeline, int device);

struct moment moment_of_sample(struct pool *pool, const struct timeline *timeline, int device,
                               int64_t sample);

// A device's live bytes, by sample.
double *live_by_sample(struct pool *pool, const struct process *process, int device);

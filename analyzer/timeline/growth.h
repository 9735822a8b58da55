// Tells growth from warm-up, saw-teeth and noise, for each site and each device.
#pragma once

#include "analyzer/timeline/steps.h"

// Rates are in bytes for each unit of the axis: a step, or a second.

struct site_growth {
    double rate;          // 0 unless it grows or shrinks steadily
    int64_t early;        // its bytes once the loop had warmed up
    struct amount latest; // at the last step; or at the end, if the process was cut off
};

struct device_growth {
    int device;
    double gross, net; // the sum of the sites that grow; and that less those that shrink, or 0
    int64_t *bytes;    // at each point
};

struct growth {
    struct site_growth *sites;
    LIST(struct device_growth) devices; // the host first
    double untracked;                   // resident memory that no event explains
    double units_per_second;
};

struct growth growth_measure(struct pool *pool, const struct process *process, const struct axis *axis);

// The steady rate of a series: the lesser of the rises of its minimum and of its maximum, from the middle
// third of the axis to the last. 0 unless that stands out from the ups and downs within each third.
double growth_of_series(const struct axis *axis, const int64_t *values);

// What the given share of each site (by number) adds up to at each point.
int64_t *growth_series_of(struct pool *pool, const struct process *process, const struct axis *axis,
                          const double *shares);

// The least that each site held at any point after a sample; null if there is no such point.
int64_t *growth_least_after(struct pool *pool, const struct process *process, const struct axis *axis,
                            uint32_t sample);

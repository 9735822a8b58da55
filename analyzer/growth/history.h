// When each of a producer's generations was born, and when its parts died.
#pragma once

#include "analyzer/growth/steps.h"

// A part of one generation that died.
struct death {
    size_t born, died; // points
    int64_t run;       // how many had surely begun
    bool is_exact;     // and no more
    struct amount amount;
};

// A producer's generations, one for each point of its series.
struct history {
    struct pool pool;
    const struct timeline *timeline;
    struct series level, runs; // without runs, each sample counts as one
    bool has_own_runs;
    bool sites_fall_together; // rather than take turns, so a point's `low` was reached
    int64_t highest;          // of its bytes
    size_t births_end;        // the points from here on have none
    struct amount *born;
    LIST(struct death) deaths; // in order
};

// `steps` count the runs if its statement is not counted. The caller releases the pool.
struct history history_of(const struct timeline *timeline, const struct loop *steps,
                          const struct producer *producer);

static inline struct amount level_before(const struct history *history, size_t point)
{
    return point ? history->level.points[point - 1].amount : (struct amount){0};
}

static inline int64_t runs_by(const struct history *history, int64_t sample)
{
    return history->runs.count ? series_at(history->runs, sample).blocks : sample + 1;
}

// That began in the interval that ends there, or 1.
static inline int64_t runs_at_point(const struct history *history, size_t point)
{
    int64_t sample = history->level.points[point].sample;
    int64_t runs = runs_by(history, sample) - runs_by(history, sample - 1);
    return runs > 1 ? runs : 1;
}

// How many runs surely began between a generation's birth and the interval that ends at a later point.
static inline int64_t runs_between(const struct history *history, size_t born, size_t later)
{
    return runs_by(history, history->level.points[later].sample - 1) -
           runs_by(history, history->level.points[born].sample);
}

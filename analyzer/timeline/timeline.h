// What each site held at each sample, and the clocks of work.
#pragma once

#include "analyzer/symbols/places.h"

// Samples from `first` to `last`, each standing for the time since the one before. Empty if first > last.
struct span {
    int64_t first, last;
};

#define SPAN_NONE ((struct span){INT64_MAX, -1})

static inline void span_widen(struct span *span, int64_t sample)
{
    *span =
        (struct span){sample < span->first ? sample : span->first, sample > span->last ? sample : span->last};
}

static inline bool span_has(struct span span, int64_t sample)
{
    return sample >= span.first && sample <= span.last;
}

// From the most telling to the least. Allocations stand in for work that makes no tensors.
enum clock { CLOCK_BACKWARDS, CLOCK_TENSORS, CLOCK_ALLOCATIONS, CLOCK_SECONDS };

struct point {
    int64_t sample;
    struct amount amount;
    int64_t low, high;    // of its bytes since the sample before
    int64_t widest_swing; // of any one of its sites meanwhile, so it surely fell that far below `high`
};

struct series {
    const struct point *points; // where it changed
    size_t count;
};

struct fates {
    struct fate *items; // in order
    size_t count;
};

// The sites that allocate in the same way from the same statement, whoever called that. Work that is repeated
// by hand, or by one test after another, comes from another site each time.
struct producer {
    uint32_t site;      // the first
    uint32_t statement; // a stack of it whose runs are counted, or 0
    struct series series;
    struct fates deaths, reads, collected;
};

struct timeline {
    struct pool *pool;
    const struct process *process;
    struct places *places;
    struct span period; // what is judged
    int64_t script_end; // the first sample after the script returned, or else the period's last
    struct series *sites;
    // In the order that they first allocated. 0 has the sites that cannot grow.
    LIST(struct producer) producers;
    uint32_t *producer_of;     // by site
    uint32_t *counted;         // by stack: itself or its nearest caller whose runs are counted, or 0
    bool *presents;            // by stack: it is within a library that draws or writes out results
    struct frame_runs *frames; // by stack; see growth/runs.h
    bool hides_reads;          // some code ran that takes tensors' data without an operator
};

// The period is in seconds since the process began.
struct timeline timeline_open(struct pool *pool, struct places *places, double from, double to);

// The same, but its producers are those of threads, processes and descriptors.
struct timeline timeline_of_handles(const struct timeline *timeline);

// Just after a sample; nothing before the first.
struct amount series_at(struct series series, int64_t sample);
double timeline_clock(const struct timeline *timeline, enum clock clock, int64_t sample);

// What the private pools of all devices keep beside their tensors.
int64_t timeline_idle_in_pools(const struct timeline *timeline, int64_t sample);

// The points within a span.
struct series series_in(struct series series, struct span span);

double timeline_work(const struct timeline *timeline, enum clock clock, struct span span);

// By work.
struct span timeline_second_half(const struct timeline *timeline, enum clock clock, struct span span);

// The most telling clock that runs during a span.
enum clock timeline_clock_for(const struct timeline *timeline, struct span span);

// Whether the innermost frame is of the user's own code.
bool stack_is_users(const struct process *process, uint32_t stack);

// Adds a stack's innermost frame to a hash.
uint64_t frame_hash(const struct process *process, uint64_t hash, uint32_t stack);

// Whether a site's bytes are the program's own live memory: not a cache's reserve, and not an import's.
static inline bool site_can_grow(const struct process *process, const struct site *site)
{
    return site_is_live_memory(site) && !site_is_old(process, site);
}

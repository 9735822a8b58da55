#include "analyzer/resident/growth.h"

#include "analyzer/growth/trend.h"
#include "analyzer/timeline/thresholds.h"

// Resident memory does not fall when a block is freed, so it is set against the most that has been live. It
// also lags when a large block is allocated, and catches up as that is first written. So only what rises
// above its highest value before the loop is unexplained. The tracer's own tables are left out.
static struct series excess_in(struct pool *pool, const struct process *process, struct span span,
                               int64_t *swing)
{
    LIST(struct point) points = {0};
    int64_t live = 0;
    int64_t most_live = 0;
    int64_t highest = -(int64_t)LARGEST_AMOUNT;
    for (size_t sample = 0, at = 0; (int64_t)sample <= span.last; sample++) {
        for (; at < process->samples.items[sample].deltas_end; at++) {
            const struct site *site = &process->sites.items[process->deltas.items[at].site];
            if (site_is_live_memory(site) && site->device == HOST_DEVICE)
                live += (int64_t)site_private(site, (double)process->deltas.items[at].bytes);
        }
        most_live = live > most_live || (int64_t)sample < span.first ? live : most_live;
        *swing = most_live - live > *swing && (int64_t)sample < span.last ? most_live - live : *swing;
        int64_t resident = process->samples.items[sample].resident;
        int64_t excess = resident - process->samples.items[sample].reading.tracer - most_live;
        if (resident && excess > highest &&
            ((int64_t)sample < span.first || highest == -(int64_t)LARGEST_AMOUNT))
            highest = excess;
        if (resident && (int64_t)sample >= span.first)
            LIST_ADD(pool, points,
                     (struct point){(int64_t)sample, .amount = {excess > highest ? excess - highest : 0, 1}});
    }
    return (struct series){points.items, points.count};
}

struct resident_growth resident_growth_in(const struct timeline *timeline, const struct loop *loop)
{
    if (loop->steps < DOZEN)
        return (struct resident_growth){0};
    struct pool pool = {0};
    int64_t swing = 0; // the most that live memory fell
    struct series excess = excess_in(&pool, timeline->process, loop->span, &swing);
    // The heap takes a while to find its size, so the last two thirds of the steps must show it.
    struct span late = loop->span;
    while (3 * loop_step_at(timeline, loop, late.first) < loop->steps)
        late.first++;
    // The last sample may also have what came after the loop.
    excess = series_in(excess, (struct span){late.first, late.last - 1});
    struct level *levels = POOL_NEW(&pool, struct level, excess.count);
    for (size_t i = 0; i < excess.count; i++)
        levels[i] = (struct level){(double)loop_step_at(timeline, loop, excess.points[i].sample),
                                   (double)excess.points[i].amount.bytes};
    struct trend trend = trend_of(levels, excess.count);
    pool_release(&pool);
    // A heap of large blocks settles at a few times what they need.
    if (!trend.is_steady || trend.slices < REPEATS_TO_PASS ||
        trend.last.value - trend.first.value <= 4 * (double)swing)
        return (struct resident_growth){0};
    double seconds = timeline_work(timeline, CLOCK_SECONDS, late);
    return (struct resident_growth){late, trend.last.value - trend.first.value, trend.slope,
                                    seconds > 0 ? trend.slope * (double)runs_in(loop->runs, late) / seconds
                                                : 0};
}

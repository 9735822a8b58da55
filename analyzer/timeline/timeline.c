#include "analyzer/timeline/timeline.h"

#include "analyzer/base/text.h"
#include "analyzer/timeline/thresholds.h"
#include "schemas/library_paths.h"

bool stack_is_users(const struct process *process, uint32_t number)
{
    const struct stack *stack = &process->stacks.items[number];
    if (stack->kind == FRAME_PYTHON)
        return process->functions.items[stack->code].user;
    return !process_runs_python(process) && stack->code &&
           !path_is_library(process->modules.items[stack->code].path);
}

// `series_of` is by site; without it, each site has its own.
static struct series *sort_deltas(struct pool *pool, const struct process *process, const uint32_t *series_of)
{
    struct series *all = POOL_NEW(pool, struct series, process->sites.count + 1);
    const struct delta *deltas = process->deltas.items;
    size_t count = process->samples.count ? process->samples.items[process->samples.count - 1].deltas_end : 0;
    for (size_t i = 0; i < count; i++)
        all[series_of ? series_of[deltas[i].site] : deltas[i].site].count++;
    struct point *room = POOL_NEW(pool, struct point, count);
    for (size_t i = 0; i < process->sites.count; i++) {
        all[i].points = room;
        room += all[i].count;
        all[i].count = 0;
    }
    for (size_t sample = 0, at = 0; sample < process->samples.count; sample++) {
        for (; at < process->samples.items[sample].deltas_end; at++) {
            struct series *series = &all[series_of ? series_of[deltas[at].site] : deltas[at].site];
            struct point *points = (struct point *)series->points;
            struct point last = series->count ? points[series->count - 1] : (struct point){.sample = -1};
            series->count += last.sample != (int64_t)sample;
            points[series->count - 1] =
                (struct point){(int64_t)sample,
                               {last.amount.bytes + deltas[at].bytes, last.amount.blocks + deltas[at].blocks},
                               (last.sample == (int64_t)sample ? last.regained : 0) + deltas[at].regained};
        }
    }
    return all;
}

static void find_strands(struct timeline *timeline)
{
    const struct process *process = timeline->process;
    struct pool pool = {0};
    struct map numbers = {0};
    uint64_t *inner = POOL_NEW(&pool, uint64_t, process->stacks.count); // from the user's innermost frame on
    for (uint32_t i = 1; i < process->stacks.count; i++) {
        const struct stack *frame = &process->stacks.items[i];
        uint64_t outer = stack_is_users(process, i) ? 0 : inner[frame->parent];
        // Each run of a cell, or of other text given to exec, is a new function in a file that does not
        // exist.
        bool is_generated = frame->kind == FRAME_PYTHON &&
                            starts_with(process->functions.items[frame->code].file, "<") &&
                            !stack_is_users(process, i);
        uint64_t code =
            is_generated ? hash_string(0, process->functions.items[frame->code].name) : frame->code;
        inner[i] = hash_mix(hash_mix(hash_mix(outer, frame->kind + 1), code), frame->place);
    }
    timeline->strand_of = POOL_NEW(timeline->pool, uint32_t, process->sites.count + 1);
    LIST_ADD(timeline->pool, timeline->strands, (struct strand){0});
    for (uint32_t i = 1; i < process->sites.count; i++) {
        const struct site *site = &process->sites.items[i];
        if (!site_can_grow(process, site))
            continue;
        uint64_t key = hash_mix(hash_mix(inner[site->stack], site->kind), (uint64_t)site->device + 2);
        // PyTorch's allocator reports a cached block from one place, and a new segment's from another.
        uint64_t caller =
            site->kind == SITE_DEVICE_BLOCK ? 0 : hash_mix(hash_mix(1, site->module), site->offset);
        timeline->strand_of[i] = 1 + map_number(&pool, &numbers, hash_mix(key, caller));
        if (timeline->strand_of[i] == timeline->strands.count)
            LIST_ADD(timeline->pool, timeline->strands, (struct strand){.site = i});
    }
    struct series *series = sort_deltas(timeline->pool, process, timeline->strand_of);
    for (size_t i = 1; i < timeline->strands.count; i++)
        timeline->strands.items[i].series = series[i];
    pool_release(&pool);
}

struct timeline timeline_open(struct pool *pool, struct places *places, double from, double to)
{
    const struct process *process = places->process;
    struct span period = {0, -1};
    for (size_t i = 0; i < process->samples.count && process->samples.items[i].seconds <= to; i++) {
        // The first sample after a period begins still has what came before.
        period.first += from > 0 && (!i || process->samples.items[i - 1].seconds < from);
        period.last++;
    }
    struct timeline timeline = {pool, process, places, period, .sites = sort_deltas(pool, process, NULL)};
    find_strands(&timeline);
    return timeline;
}

static size_t points_up_to(struct series series, int64_t sample)
{
    size_t low = 0;
    for (size_t high = series.count; low < high;) {
        size_t middle = (low + high) / 2;
        if (series.points[middle].sample > sample)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

struct amount series_at(struct series series, int64_t sample)
{
    size_t count = points_up_to(series, sample);
    return count ? series.points[count - 1].amount : (struct amount){0};
}

struct series series_in(struct series series, struct span span)
{
    size_t first = points_up_to(series, span.first - 1);
    size_t end = points_up_to(series, span.last);
    return (struct series){series.points + first, end > first ? end - first : 0};
}

int64_t timeline_idle_in_pools(const struct timeline *timeline, int64_t sample)
{
    int64_t bytes = 0;
    for (size_t site = 1; site < timeline->process->sites.count; site++)
        if (timeline->process->sites.items[site].kind == SITE_DEVICE_POOL)
            bytes += series_at(timeline->sites[site], sample).bytes;
    return bytes;
}

double timeline_clock(const struct timeline *timeline, enum clock clock, int64_t sample)
{
    int64_t count = (int64_t)timeline->process->samples.count;
    if (sample < 0 || !count)
        return 0;
    const struct sample *at = &timeline->process->samples.items[sample < count ? sample : count - 1];
    const double clocks[] = {(double)at->backwards, (double)at->tensors, at->allocations, at->seconds};
    return clocks[clock];
}

double timeline_work(const struct timeline *timeline, enum clock clock, struct span span)
{
    return span.first > span.last
               ? 0
               : timeline_clock(timeline, clock, span.last) - timeline_clock(timeline, clock, span.first - 1);
}

struct span timeline_second_half(const struct timeline *timeline, enum clock clock, struct span span)
{
    double middle =
        timeline_clock(timeline, clock, span.first - 1) + timeline_work(timeline, clock, span) / 2;
    for (int64_t high = span.last; span.first < high;) {
        int64_t sample = (span.first + high) / 2;
        if (timeline_clock(timeline, clock, sample) < middle)
            span.first = sample + 1;
        else
            high = sample;
    }
    return span;
}

enum clock timeline_clock_for(const struct timeline *timeline, struct span span)
{
    enum clock clock = CLOCK_BACKWARDS;
    while (clock < CLOCK_SECONDS && timeline_work(timeline, clock, span) < REPEATS_TO_FAIL)
        clock++;
    return clock;
}

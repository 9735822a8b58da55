#include "analyzer/timeline/timeline.h"

#include "analyzer/base/text.h"
#include "analyzer/knowledge/roles.h"
#include "analyzer/timeline/thresholds.h"
#include "schemas/library_paths.h"

#include <stdlib.h>

bool stack_is_users(const struct process *process, uint32_t number)
{
    const struct stack *stack = &process->stacks.items[number];
    if (stack->kind == FRAME_PYTHON)
        return process->functions.items[stack->code].user;
    return !process_runs_python(process) && stack->code &&
           !path_is_library(process->modules.items[stack->code].path);
}

// Each run of a cell, or of other text given to exec, is a new function in a file that does not exist.
uint64_t frame_hash(const struct process *process, uint64_t hash, uint32_t stack)
{
    const struct stack *frame = &process->stacks.items[stack];
    bool is_generated =
        frame_file(process, stack) && *frame_file(process, stack) == '<' && !stack_is_users(process, stack);
    uint64_t code = is_generated ? hash_string(0, process->functions.items[frame->code].name) : frame->code;
    return hash_mix(hash_mix(hash_mix(hash_mix(hash, frame->kind + 1), code), frame->place),
                    frame->expression);
}

// Sites that share a series may have been at their lowest at different times, so its bounds are wide.
static void apply(struct series *series, int64_t sample, struct delta delta)
{
    struct point *points = (struct point *)series->points;
    struct point point = series->count ? points[series->count - 1] : (struct point){.sample = -1};
    if (point.sample != sample) {
        point = (struct point){sample, point.amount, point.amount.bytes, .high = point.amount.bytes};
        series->count++;
    }
    point.amount = (struct amount){point.amount.bytes + delta.bytes, point.amount.blocks + delta.blocks};
    point.low += (delta.bytes < 0 ? delta.bytes : 0) - delta.below;
    point.high += (delta.bytes > 0 ? delta.bytes : 0) + delta.above;
    int64_t swing = llabs(delta.bytes) + delta.below + delta.above;
    point.widest_swing = swing > point.widest_swing ? swing : point.widest_swing;
    points[series->count - 1] = point;
}

// `series_of` is by site; without it, each site has its own. With it, a death makes a point even if a birth
// made up for it.
static struct series *sort_deltas(struct pool *pool, const struct process *process, const uint32_t *series_of)
{
    struct series *all = POOL_NEW(pool, struct series, process->sites.count + 1);
    const struct delta *deltas = process->deltas.items;
    const struct fate *deaths = process->deaths.items;
    size_t count = process->samples.count ? process->samples.items[process->samples.count - 1].deltas_end : 0;
    size_t death_count = series_of ? process->deaths.count : 0;
    for (size_t i = 0; i < count; i++)
        all[series_of ? series_of[deltas[i].site] : deltas[i].site].count++;
    for (size_t i = 0; i < death_count; i++)
        all[series_of[deaths[i].site]].count++;
    struct point *room = POOL_NEW(pool, struct point, count + death_count);
    for (size_t i = 0; i < process->sites.count; i++) {
        all[i].points = room;
        room += all[i].count;
        all[i].count = 0;
    }
    for (size_t sample = 0, at = 0, death = 0; sample < process->samples.count; sample++) {
        for (; at < process->samples.items[sample].deltas_end; at++)
            apply(&all[series_of ? series_of[deltas[at].site] : deltas[at].site], (int64_t)sample,
                  deltas[at]);
        for (; death < death_count && deaths[death].sample == sample; death++)
            apply(&all[series_of[deaths[death].site]], (int64_t)sample, (struct delta){0});
    }
    return all;
}

// Returns them by producer.
static struct fates *sort_fates(const struct timeline *timeline, const struct fate *fates, size_t count)
{
    struct fates *all = POOL_NEW(timeline->pool, struct fates, timeline->producers.count);
    struct fate *room = POOL_NEW(timeline->pool, struct fate, count);
    for (size_t i = 0; i < count; i++)
        all[timeline->producer_of[fates[i].site]].count++;
    for (size_t i = 0; i < timeline->producers.count; i++) {
        all[i].items = room;
        room += all[i].count;
        all[i].count = 0;
    }
    for (size_t i = 0; i < count; i++) {
        struct fates *own = &all[timeline->producer_of[fates[i].site]];
        own->items[own->count++] = fates[i];
    }
    return all;
}

// Before version 3, the frames within PyTorch and within a model were counted too. The loops by which a
// library draws a figure or writes a table are parts of one result, and no repeats of the program's.
static void find_counted(struct timeline *timeline)
{
    const struct process *process = timeline->process;
    uint32_t *counted = timeline->counted = POOL_NEW(timeline->pool, uint32_t, process->stacks.count);
    for (const struct site *site = process->sites.items; site < process->sites.items + process->sites.count;
         site++)
        if (site->kind == SITE_RUNS && (process->version > 2 || stack_is_users(process, site->stack)))
            counted[site->stack] = site->stack;
    bool *presents = timeline->presents = POOL_NEW(timeline->pool, bool, process->stacks.count);
    for (uint32_t i = 1; i < process->stacks.count; i++) {
        uint32_t parent = process->stacks.items[i].parent;
        const char *file = frame_file(process, i);
        presents[i] = stack_is_users(process, i)
                          ? presents[parent] && file && *file == '<' // a compiled template
                          : presents[parent] || (counted[i] && has_role(file, ROLE_PRESENTS));
        counted[i] = counted[i] && !presents[i] ? i : counted[parent];
    }
}

static bool hides_reads(struct places *places)
{
    const struct process *process = places->process;
    for (size_t i = 1; i < process->functions.count; i++) {
        const struct function *function = &process->functions.items[i];
        const char *text = function->user ? places_source(places, function->file).python : NULL;
        if (has_role(function->file, ROLE_HIDES_READS) || (text && strstr(text, "data_ptr")))
            return true;
    }
    return false;
}

static void find_producers(struct timeline *timeline, bool of_handles)
{
    const struct process *process = timeline->process;
    struct pool pool = {0};
    struct map numbers = {0};
    uint64_t *inner = POOL_NEW(&pool, uint64_t, process->stacks.count); // from the statement on
    for (uint32_t i = 1; i < process->stacks.count; i++)
        inner[i] =
            frame_hash(process, timeline->counted[i] == i ? 0 : inner[process->stacks.items[i].parent], i);
    timeline->producer_of = POOL_NEW(timeline->pool, uint32_t, process->sites.count + 1);
    LIST_ADD(timeline->pool, timeline->producers, (struct producer){0});
    for (uint32_t i = 1; i < process->sites.count; i++) {
        const struct site *site = &process->sites.items[i];
        if (of_handles ? !site_is_handle(site) : !site_can_grow(process, site))
            continue;
        uint64_t key = hash_mix(hash_mix(inner[site->stack], site->kind), (uint64_t)site->device + 2);
        // PyTorch's allocator reports a cached block from one place, and a new segment's from another.
        uint64_t caller =
            site->kind == SITE_DEVICE_BLOCK ? 0 : hash_mix(hash_mix(1, site->module), site->offset);
        timeline->producer_of[i] = 1 + map_number(&pool, &numbers, hash_mix(key, caller));
        if (timeline->producer_of[i] == timeline->producers.count)
            LIST_ADD(timeline->pool, timeline->producers,
                     (struct producer){i, .statement = timeline->counted[site->stack]});
    }
    struct series *series = sort_deltas(timeline->pool, process, timeline->producer_of);
    const struct fates *deaths = sort_fates(timeline, process->deaths.items, process->deaths.count);
    const struct fates *reads = sort_fates(timeline, process->reads.items, process->reads.count);
    const struct fates *collected = sort_fates(timeline, process->collected.items, process->collected.count);
    for (size_t i = 1; i < timeline->producers.count; i++) {
        struct producer *producer = &timeline->producers.items[i];
        *producer = (struct producer){producer->site, producer->statement, series[i], deaths[i],
                                      reads[i],       collected[i]};
    }
    pool_release(&pool);
}

static int64_t end_of_script(const struct timeline *timeline)
{
    for (size_t i = 1; i < timeline->process->sites.count; i++)
        if (timeline->process->sites.items[i].kind == SITE_SCRIPT_END && timeline->sites[i].count)
            return timeline->sites[i].points[timeline->sites[i].count - 1].sample;
    return timeline->period.last;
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
    timeline.script_end = end_of_script(&timeline);
    find_counted(&timeline);
    find_producers(&timeline, false);
    timeline.hides_reads = process->version > 2 && hides_reads(places);
    return timeline;
}

struct timeline timeline_of_handles(const struct timeline *timeline)
{
    struct timeline handles = *timeline;
    memset(&handles.producers, 0, sizeof handles.producers);
    find_producers(&handles, true);
    return handles;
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
    return end > first ? (struct series){series.points + first, end - first} : (struct series){0};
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

#include "analyzer/peak/replay.h"

#include <stdlib.h>

// The recorder opens a window for a rise of one part in 32.
static bool is_about_as_high(int64_t bytes, int64_t other)
{
    return bytes >= other - other / 20;
}

static bool is_mapping(const struct site *site)
{
    return site->kind == SITE_MAPPING || site->is_mapped;
}

// What is in no window, by the number of samples before it. Mappings are as the samples on either side have
// them, and small tensors stay as they were at the peak.
static int64_t *bytes_outside_windows(struct pool *pool, const struct process *process,
                                      const struct moment *peak)
{
    int64_t *bytes = POOL_NEW(pool, int64_t, process->samples.count + 1), small = 0;
    for (size_t i = 1; i < process->sites.count; i++) {
        const struct site *site = &process->sites.items[i];
        struct amount amount = peak->holdings[i].amount;
        if (site_is_tensor_data(site) && !is_mapping(site) && amount.bytes / WINDOW_BLOCK < amount.blocks)
            small += amount.bytes;
    }
    double mapped = 0;
    for (size_t sample = 0, at = 0; sample <= process->samples.count; sample++) {
        double before = mapped;
        for (; sample < process->samples.count && at < process->samples.items[sample].deltas_end; at++) {
            const struct site *site = &process->sites.items[process->deltas.items[at].site];
            if (is_mapping(site) && site->device == peak->device)
                mapped += site_touched(site, (double)process->deltas.items[at].bytes);
        }
        bytes[sample] = small + (int64_t)(mapped > before ? mapped : before);
    }
    return bytes;
}

static void find_points(struct peak_replay *replay, const int64_t *outside, int64_t requested)
{
    struct pool scratch = {0};
    const struct windows *windows = replay->windows;
    int64_t *steps = POOL_NEW(&scratch, int64_t, windows->events.count + 1);
    EACH_BLOCK (replay, number) {
        const struct window_block *block = &windows->blocks.items[number];
        steps[block->born] += block->bytes;
        steps[block->died < windows->events.count ? block->died : windows->events.count] -= block->bytes;
    }
    int64_t tensors = 0, rest = 0;
    size_t sample = 0, samples = replay->usages->process->samples.count;
    size_t failure = windows->events.count;
    while (requested && failure-- && windows->events.items[failure].kind != WINDOW_FAILURE)
        continue;
    for (uint32_t time = 0; time < windows->events.count; time++) {
        const struct event *event = &windows->events.items[time];
        bool is_rest = event->kind == WINDOW_REST && (int)event->block == replay->device + 1;
        replay->point_from[time] = (uint32_t)replay->points.count;
        tensors += steps[time];
        if (event->kind == WINDOW_BIRTH || event->kind == WINDOW_OPEN)
            sample =
                event->block ? windows->blocks.items[event->block].sample : windows_at(windows, time)->sample;
        rest = is_rest ? event->amount : event->kind == WINDOW_OPEN ? 0 : rest;
        int64_t more = time == failure ? requested : 0;
        if (is_rest || more || (event->kind == WINDOW_BIRTH && steps[time] > 0))
            LIST_ADD(replay->pool, replay->points,
                     (struct rise){time, event->op,
                                   tensors + rest + outside[sample < samples ? sample : samples] + more,
                                   tensors, .requested = more});
    }
    replay->point_from[windows->events.count] = (uint32_t)replay->points.count;
    pool_release(&scratch);
}

static int64_t highest_between(const struct peak_replay *replay, uint32_t from, uint32_t to)
{
    int64_t highest = 0;
    for (size_t i = replay->point_from[from]; i < replay->point_from[to]; i++)
        highest = replay->points.items[i].bytes > highest ? replay->points.items[i].bytes : highest;
    return highest;
}

static void mark_partial(struct peak_replay *replay, uint32_t from, uint32_t to, int64_t whole)
{
    bool says_more = !is_about_as_high(whole, highest_between(replay, from, to));
    for (size_t i = replay->point_from[from]; !says_more && i < replay->point_from[to]; i++)
        replay->points.items[i].is_partial = !replay->points.items[i].requested;
}

// A change cannot be tried on a step whose start or end is missing. So that is left out, if the window's
// whole steps come as high.
static void find_partial_repeats(struct peak_replay *replay, const struct window *window)
{
    const struct windows *windows = replay->windows;
    uint32_t first = 0, last = 0;
    bool begins_within = false;
    for (uint32_t time = window->first; time < window->end; time++) {
        const struct event *event = &windows->events.items[time];
        const struct window_operator *entry = &windows->operators.items[event->op];
        if (event->kind != WINDOW_OPERATOR)
            continue;
        bool is_first = time == window->first + 1;
        begins_within |= is_first && replay->usages->works[event->op].phase != PHASE_OTHER;
        first = !first && entry->begins_call && !is_first ? time : first;
        last = entry->begins_call ? time : last;
    }
    bool ends_within = window->is_closed || replay->usages->process->ending != ENDING_EXIT;
    uint32_t from = begins_within && window != windows->all.items && first ? first : window->first;
    uint32_t to = ends_within && last > from ? last : window->end;
    int64_t whole = highest_between(replay, from, to);
    mark_partial(replay, window->first, from, whole);
    mark_partial(replay, to, window->end, whole);
}

static void find_top(struct peak_replay *replay, const struct moment *peak)
{
    const struct rise *points = replay->points.items;
    for (size_t i = 0; i < replay->points.count; i++) {
        if (!points[i].is_partial && points[i].bytes >= replay->highest) {
            replay->highest = points[i].bytes;
            replay->top = i;
        }
    }
    int64_t best = replay->highest - replay->highest / 100;
    for (size_t i = 0; i < replay->points.count; i++) {
        const struct event *event = &replay->windows->events.items[points[i].time];
        if (event->kind == WINDOW_BIRTH && replay->windows->blocks.items[event->block].site == peak->site &&
            !points[i].is_partial && points[i].bytes >= best) {
            best = points[i].bytes;
            replay->top = i;
        }
    }
    int64_t held = replay->highest - points[replay->top].requested;
    replay->has_peak =
        is_about_as_high(held, (int64_t)peak->bytes) && is_about_as_high((int64_t)peak->bytes, held);
}

struct peak_replay replay_of_peak(struct pool *pool, struct heap *heap, const struct usages *usages,
                                  const struct moment *peak, int64_t requested)
{
    struct peak_replay replay = {pool, heap, usages, &usages->windows, .device = peak->device};
    replay.point_from = POOL_NEW(pool, uint32_t, replay.windows->events.count + 1);
    find_points(&replay, bytes_outside_windows(pool, usages->process, peak), requested);
    for (size_t i = 0; replay.points.count && i < replay.windows->all.count; i++)
        find_partial_repeats(&replay, &replay.windows->all.items[i]);
    if (replay.points.count)
        find_top(&replay, peak);
    return replay;
}

static uint32_t point_from(const struct peak_replay *replay, uint32_t time)
{
    return replay->point_from[time < replay->windows->events.count ? time : replay->windows->events.count];
}

void change_shrink(const struct peak_replay *replay, struct change *change, uint32_t block, uint32_t from,
                   uint32_t to, int64_t bytes)
{
    const struct window_block *own = &replay->windows->blocks.items[block];
    struct edit edit = {block, from > own->born ? from : own->born, to < own->died ? to : own->died, bytes};
    if (own->device == replay->device && point_from(replay, edit.from) < point_from(replay, edit.to))
        LIST_ADD(replay->pool, change->edits, edit);
}

void change_add(const struct peak_replay *replay, struct change *change, uint32_t from, uint32_t to,
                int64_t bytes)
{
    if (from < to && bytes > 0)
        LIST_ADD(replay->pool, change->edits, (struct edit){0, from, to, bytes});
}

int64_t change_reaches(const struct peak_replay *replay, const struct change *change, uint32_t time)
{
    int64_t bytes = 0;
    for (size_t i = 0; i < change->edits.count; i++) {
        const struct edit *edit = &change->edits.items[i];
        if (edit->block && edit->from <= time && time < edit->to)
            bytes += replay->windows->blocks.items[edit->block].bytes - edit->bytes;
    }
    return bytes;
}

static int by_block(const void *a, const void *b)
{
    return DESCENDING(((const struct edit *)b)->block, ((const struct edit *)a)->block);
}

// Where several changes shrink one block, the smallest size counts.
static void apply_to_block(const struct peak_replay *replay, int64_t *steps, const struct edit *edits,
                           size_t count)
{
    const struct window_block *block = &replay->windows->blocks.items[edits->block];
    for (uint32_t from = block->born, to = 0; from < block->died; from = to) {
        int64_t bytes = block->bytes;
        to = block->died;
        for (const struct edit *edit = edits; edit < edits + count; edit++) {
            bytes = edit->from <= from && from < edit->to && edit->bytes < bytes ? edit->bytes : bytes;
            uint32_t next = edit->from > from ? edit->from : edit->to;
            to = next > from && next < to ? next : to;
        }
        steps[point_from(replay, from)] -= block->bytes - bytes;
        steps[point_from(replay, to)] += block->bytes - bytes;
    }
}

struct outcome_of_changes replay_with(const struct peak_replay *replay, const struct change *const *list,
                                      size_t count, size_t watched)
{
    struct pool scratch = {0};
    int64_t *steps = POOL_NEW(&scratch, int64_t, replay->points.count + 1);
    LIST(struct edit) edits = {0};
    for (size_t i = 0; i < count; i++) {
        for (const struct edit *edit = list[i]->edits.items;
             edit && edit < list[i]->edits.items + list[i]->edits.count; edit++) {
            if (edit->block)
                LIST_ADD(&scratch, edits, *edit);
            steps[point_from(replay, edit->from)] += edit->block ? 0 : edit->bytes;
            steps[point_from(replay, edit->to)] -= edit->block ? 0 : edit->bytes;
        }
    }
    LIST_SORT(edits, by_block);
    for (size_t first = 0, end = 0; first < edits.count; first = end) {
        while (end < edits.count && edits.items[end].block == edits.items[first].block)
            end++;
        apply_to_block(replay, steps, edits.items + first, end - first);
    }
    struct outcome_of_changes outcome = {0};
    int64_t difference = 0;
    for (size_t i = 0; i < replay->points.count; i++) {
        int64_t bytes = replay->points.items[i].bytes + (difference += steps[i]);
        outcome.watched = i == watched ? bytes : outcome.watched;
        if (bytes > outcome.highest && !replay->points.items[i].is_partial) {
            outcome.highest = bytes;
            outcome.top = i;
        }
    }
    pool_release(&scratch);
    return outcome;
}

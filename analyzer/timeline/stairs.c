#include "analyzer/timeline/stairs.h"

#include "analyzer/timeline/thresholds.h"

#include <math.h>
#include <stdlib.h>

static int64_t bytes_at(struct series series, size_t index)
{
    return series.points[index].amount.bytes;
}

static enum clock main_clock(const struct timeline *timeline)
{
    return process_made_tensors(timeline->process) ? CLOCK_TENSORS : CLOCK_ALLOCATIONS;
}

static double work_after(const struct timeline *timeline, int64_t sample)
{
    return timeline_work(timeline, main_clock(timeline), (struct span){sample + 1, timeline->period.last});
}

// Leaves out the falls, in consecutive samples after the last allocation, that take away most of it; or, once
// all work is done, more than it ever gave back before.
static struct series before_letting_go(const struct timeline *timeline, struct series series, int64_t base)
{
    size_t top = series.count;
    while (top && bytes_at(series, top - 1) <= (top > 1 ? bytes_at(series, top - 2) : base))
        top--;
    if (!top)
        return (struct series){series.points, 0};
    // Falls that take away only the last rise end a tooth, however tall.
    size_t low = top;
    while (low < series.count && 2 * bytes_at(series, low) > bytes_at(series, top - 1))
        low++;
    if (top > 1 && low < series.count && bytes_at(series, low) >= bytes_at(series, top - 2))
        top = low + 1;
    int64_t tallest = 0;
    for (int64_t i = 0, peak = 0; i < (int64_t)top; i++) {
        peak = bytes_at(series, i) > peak ? bytes_at(series, i) : peak;
        tallest = peak - bytes_at(series, i) > tallest ? peak - bytes_at(series, i) : tallest;
    }
    size_t end = top;
    for (; end < series.count && 2 * bytes_at(series, end) > bytes_at(series, top - 1); end++)
        if (work_after(timeline, series.points[end].sample) < REPEATS_TO_PASS &&
            bytes_at(series, top - 1) - bytes_at(series, end) > PATIENCE * tallest)
            break;
    while (end < series.count && end > top && series.points[end].sample == series.points[end - 1].sample + 1)
        end--;
    return (struct series){series.points, end};
}

// The floor at a point is the least that the series holds from there on.
static const int64_t *floors_of(struct pool *pool, struct series series)
{
    int64_t *floors = POOL_NEW(pool, int64_t, series.count);
    for (size_t i = series.count; i--;)
        floors[i] = i + 1 == series.count || bytes_at(series, i) < floors[i + 1] ? bytes_at(series, i)
                                                                                 : floors[i + 1];
    return floors;
}

// The tallest and the widest of the teeth that it has given back.
struct teeth {
    double height, width;
};

static struct teeth teeth_of(const struct timeline *timeline, struct series series, const int64_t *floors)
{
    struct teeth teeth = {0};
    int64_t peak = INT64_MIN;
    int64_t start = -1;
    for (size_t i = 0; i < series.count; i++) {
        peak = bytes_at(series, i) > peak ? bytes_at(series, i) : peak;
        teeth.height = fmax(teeth.height, (double)(peak - bytes_at(series, i)));
        if (start < 0 && bytes_at(series, i) > floors[i]) {
            start = series.points[i].sample;
        } else if (start >= 0 && bytes_at(series, i) == floors[i]) {
            struct span tooth = {start, series.points[i].sample};
            teeth.width = fmax(teeth.width, timeline_work(timeline, CLOCK_ALLOCATIONS, tooth));
            start = -1;
        }
    }
    return teeth;
}

void stairs_add_rise(struct pool *pool, struct stairs *stairs, int64_t sample, double bytes)
{
    if (bytes > 0)
        LIST_ADD(pool, stairs->rises, (struct rise){sample, bytes});
    stairs->gain += bytes;
}

// Shares some gain among the new highs that a series has reached in the work since its last rise. A level
// that wanders, as a full cache's does, has new highs too, so each counts only as far as it raised the floor.
// Samples may miss the falls between highs, so those of an unbroken ascent share what it raised.
static void add_at_highs(struct pool *pool, const struct timeline *timeline, struct stairs *stairs,
                         struct series series, double level, double bytes)
{
    int64_t last_rise = stairs->rises.items[stairs->rises.count - 1].sample;
    int64_t peak = series_at(series, last_rise).bytes;
    enum clock clock =
        timeline_clock_for(timeline, (struct span){last_rise + 1, series.points[series.count - 1].sample});
    LIST(struct rise) highs = {0};
    double all = 0;
    series = series_in(series, (struct span){last_rise + 1, INT64_MAX});
    struct pool scratch = {0};
    const int64_t *floors = floors_of(&scratch, series);
    for (size_t i = 0, top = 0; i < series.count; i++) {
        while (top < i || (top + 1 < series.count && bytes_at(series, top + 1) > bytes_at(series, top)))
            top++;
        if (bytes_at(series, i) <= peak ||
            !timeline_work(timeline, clock, (struct span){last_rise + 1, series.points[i].sample}))
            continue;
        double share = fmax((double)floors[top] - level, 0) / (double)(bytes_at(series, top) - peak);
        double gain = (double)(bytes_at(series, i) - peak) * fmin(share, 1);
        LIST_ADD(&scratch, highs, (struct rise){series.points[i].sample, gain});
        all += gain;
        peak = bytes_at(series, i);
        level = i == top ? fmax(level, (double)floors[i]) : level + gain;
    }
    // One small high is no evidence for a large gain.
    for (size_t i = 0; i < highs.count && all > 0; i++)
        stairs_add_rise(pool, stairs, highs.items[i].sample,
                        highs.items[i].bytes * fmin(bytes / all, PATIENCE));
    if (!highs.count && series.count)
        stairs_add_rise(pool, stairs, series.points[series.count - 1].sample, bytes);
    pool_release(&scratch);
}

// What it holds at the very end may be a tooth or more gain. It is gain as far as that carries on the climb.
static double gain_of_trend(const struct timeline *timeline, const struct stairs *stairs,
                            struct series series, double level)
{
    struct point end = series.points[series.count - 1];
    double unsure = (double)end.amount.bytes - level;
    struct stairs climb = stairs_in(stairs, stairs_extent(stairs));
    if (unsure <= 0 || climb.rises.count < 2 || !stairs->rises.items ||
        stairs->rises.items[stairs->rises.count - 1].sample >= end.sample)
        return 0;
    enum clock clock = timeline_clock_for(timeline, stairs_extent(stairs));
    const struct rise *rises = climb.rises.items;
    double begun = 0; // of the last repeat
    while (
        climb.rises.count > 2 &&
        !timeline_work(timeline, clock, (struct span){rises[climb.rises.count - 1].sample + 1, end.sample}))
        begun += rises[--climb.rises.count].bytes;
    struct span span = {rises[0].sample + 1, rises[climb.rises.count - 1].sample};
    double gap = 0;
    for (size_t i = 1; i < climb.rises.count; i++)
        gap = fmax(gap,
                   timeline_work(timeline, clock, (struct span){rises[i - 1].sample + 1, rises[i].sample}));
    double rate = (climb.gain - begun - rises[0].bytes) / timeline_work(timeline, clock, span);
    double since = timeline_work(timeline, clock, (struct span){span.last + 1, end.sample});
    double bytes = fmin(unsure, rate * since - begun);
    return !(bytes > 0) || since - fmin(unsure / rate, since / PATIENCE) > PATIENCE * gap ? 0 : bytes;
}

static void continue_trend(struct pool *pool, const struct timeline *timeline, struct stairs *stairs,
                           struct series series, double level)
{
    struct point end = series.points[series.count - 1];
    double bytes = gain_of_trend(timeline, stairs, series, level);
    if (bytes <= 0 || !stairs->rises.items)
        return;
    add_at_highs(pool, timeline, stairs, series, level, bytes);
    double blocks = (double)end.amount.blocks * (level + bytes) / (double)end.amount.bytes;
    stairs->top = (struct amount){(int64_t)(level + bytes), (int64_t)ceil(blocks)};
}

// Towards the end, the floor climbs the last tooth of a saw, which had no time to fall. So there it counts
// only as far as it is well above any tooth.
static struct stairs stairs_of_floor(struct pool *pool, const struct timeline *timeline, struct series series,
                                     int64_t base)
{
    struct stairs stairs = {0};
    if (!series.count)
        return stairs;
    struct pool scratch = {0};
    const int64_t *floors = floors_of(&scratch, series);
    size_t last = series.count - 1;
    struct teeth teeth = teeth_of(timeline, series, floors);
    double horizon =
        timeline_clock(timeline, CLOCK_ALLOCATIONS, series.points[last].sample) - PATIENCE * teeth.width;
    bool ends_rising = !last || bytes_at(series, last) > bytes_at(series, last - 1);
    double level = fmax((double)(base < floors[0] ? base : floors[0]), 0);
    for (size_t i = 0; i < series.count; i++) {
        double stayed = (double)floors[i];
        if (i == last)
            stayed -= ends_rising ? teeth.height : 0;
        else if (timeline_clock(timeline, CLOCK_ALLOCATIONS, series.points[i].sample) > horizon)
            stayed -= PATIENCE * teeth.height;
        // A small rise at the very end would otherwise take the place of the trend's.
        if (stayed <= level ||
            (i == last && stayed - level < gain_of_trend(timeline, &stairs, series, level)))
            continue;
        // What is seen to have stayed only when a tooth falls came with that tooth.
        size_t came = i;
        while (came && (double)bytes_at(series, came - 1) >= stayed &&
               (!stairs.rises.count ||
                series.points[came - 1].sample > stairs.rises.items[stairs.rises.count - 1].sample))
            came--;
        if (i == last && stairs.rises.count &&
            series.points[came].sample > stairs.rises.items[stairs.rises.count - 1].sample)
            add_at_highs(pool, timeline, &stairs, series, level, stayed - level);
        else
            stairs_add_rise(pool, &stairs, series.points[came].sample, stayed - level);
        level = stayed;
        double blocks = (double)series.points[i].amount.blocks * stayed / (double)bytes_at(series, i);
        stairs.top = (struct amount){(int64_t)stayed, (int64_t)ceil(blocks)};
    }
    continue_trend(pool, timeline, &stairs, series, level);
    pool_release(&scratch);
    return stairs;
}

// As if each fall had been sampled at its bottom. Samples get further apart, so otherwise a saw's later teeth
// would seem to start ever higher.
static struct series with_whole_falls(struct pool *pool, struct series series)
{
    struct point *points = POOL_NEW(pool, struct point, series.count);
    for (size_t i = 0; i < series.count; i++) {
        struct amount *amount = &points[i].amount;
        points[i] = series.points[i];
        if (!points[i].regained || amount->bytes <= 0)
            continue;
        double left = fmax(1 - (double)points[i].regained / (double)amount->bytes, 0);
        *amount =
            (struct amount){llround(left * (double)amount->bytes), llround(left * (double)amount->blocks)};
    }
    return (struct series){points, series.count};
}

static struct stairs stairs_from(struct pool *pool, const struct timeline *timeline, struct series series,
                                 int64_t base)
{
    struct series held = before_letting_go(timeline, series, base);
    struct stairs stairs = stairs_of_floor(pool, timeline, held, base);
    if (held.count == series.count || !stairs.rises.count)
        return stairs;
    enum clock clock = main_clock(timeline);
    struct span climb = {stairs.rises.items[0].sample, series.points[held.count].sample};
    double later = work_after(timeline, climb.last);
    if (later < REPEATS_TO_PASS)
        return stairs;
    if (stairs.rises.count < REPEATS_TO_FAIL)
        return stairs_of_floor(pool, timeline, series, base);
    stairs.let_go = stairs.gain;
    stairs.given_back =
        clock == CLOCK_TENSORS && PATIENCE * later >= timeline_work(timeline, clock, climb) ? stairs.gain : 0;
    return stairs;
}

struct stairs stairs_of_series(struct pool *pool, const struct timeline *timeline, struct series series)
{
    struct pool scratch = {0};
    struct stairs stairs =
        stairs_from(pool, timeline, with_whole_falls(&scratch, series_in(series, timeline->period)),
                    series_at(series, timeline->period.first - 1).bytes);
    pool_release(&scratch);
    return stairs;
}

void stairs_add(struct pool *pool, struct stairs *stairs, const struct stairs *more)
{
    size_t own = stairs->rises.count;
    size_t other = more->rises.count;
    for (size_t i = 0; i < other; i++)
        LIST_ADD(pool, stairs->rises, (struct rise){0});
    // Merges from the back, and then closes the gap that rises in the same sample leave.
    struct rise *rises = stairs->rises.items;
    size_t at = own + other;
    while (other) {
        const struct rise *next = &more->rises.items[other - 1];
        struct rise rise =
            own && rises[own - 1].sample >= next->sample ? rises[--own] : (struct rise){next->sample, 0};
        if (rise.sample == next->sample)
            rise.bytes += more->rises.items[--other].bytes;
        rises[--at] = rise;
    }
    if (at > own)
        memmove(rises + own, rises + at, (stairs->rises.count - at) * sizeof *rises);
    stairs->rises.count -= at - own;
    stairs->gain += more->gain;
    stairs->let_go += more->let_go;
    stairs->given_back += more->given_back;
}

double stairs_gain_by(const struct stairs *stairs, int64_t sample)
{
    return stairs_in(stairs, (struct span){0, sample}).gain;
}

int64_t stairs_reaching(const struct stairs *stairs, double share)
{
    size_t i = 0;
    for (double sum = 0;
         i + 1 < stairs->rises.count && (sum += stairs->rises.items[i].bytes) < share * stairs->gain;)
        i++;
    return stairs->rises.count ? stairs->rises.items[i].sample : 0;
}

double stairs_typical_rise(const struct stairs *stairs)
{
    double largest[REPEATS_TO_FAIL] = {0};
    for (size_t i = 0; i < stairs->rises.count; i++) {
        double bytes = stairs->rises.items[i].bytes;
        for (size_t place = 0; place < REPEATS_TO_FAIL; place++) {
            double smaller = fmin(bytes, largest[place]);
            largest[place] = fmax(bytes, largest[place]);
            bytes = smaller;
        }
    }
    size_t count = stairs->rises.count;
    return largest[count >= REPEATS_TO_FAIL ? REPEATS_TO_FAIL - 1 : count ? count - 1 : 0];
}

struct span stairs_extent(const struct stairs *stairs)
{
    double least = stairs_typical_rise(stairs) / NEGLIGIBLE;
    struct span extent = {0, -1};
    for (size_t i = 0; i < stairs->rises.count; i++) {
        const struct rise *rise = &stairs->rises.items[i];
        if (rise->bytes >= least)
            extent = (struct span){extent.last < 0 ? rise->sample : extent.first, rise->sample};
    }
    return extent;
}

struct stairs stairs_in(const struct stairs *stairs, struct span span)
{
    struct stairs part = {0};
    for (size_t i = 0; i < stairs->rises.count && stairs->rises.items[i].sample <= span.last; i++) {
        if (stairs->rises.items[i].sample < span.first)
            continue;
        part.rises.items = part.rises.items ? part.rises.items : stairs->rises.items + i;
        part.rises.count++;
        part.gain += stairs->rises.items[i].bytes;
    }
    return part;
}

// Samples thin out, so the first rises of a long climb are negligible beside its later ones. They are told
// from what came before the climb by their pace.
struct stairs stairs_seen_by(const struct timeline *timeline, const struct stairs *stairs, int64_t sample)
{
    struct span whole = stairs_extent(stairs);
    struct stairs so_far = stairs_in(stairs, (struct span){0, sample});
    struct span early = {stairs_extent(&so_far).first + 1, sample};
    enum clock clock = timeline_clock_for(timeline, whole);
    double work = timeline_work(timeline, clock, early);
    bool keeps_pace =
        work > 0 && NEGLIGIBLE * stairs_in(stairs, early).gain * timeline_work(timeline, clock, whole) >=
                        stairs->gain * work;
    return stairs_in(
        stairs,
        (struct span){keeps_pace && early.first <= whole.first ? early.first - 1 : whole.first, sample});
}

struct range {
    double least, most;
};

static struct range range_of(struct series series, struct span span)
{
    double before = (double)series_at(series, span.first - 1).bytes;
    struct range range = {before, before};
    series = series_in(series, span);
    for (size_t i = 0; i < series.count; i++)
        range = (struct range){fmin(range.least, (double)bytes_at(series, i)),
                               fmax(range.most, (double)bytes_at(series, i))};
    return range;
}

// Both the least and the most must fall, which neither a single drop nor noise does.
double series_decline(struct series series, struct span span)
{
    int64_t middle = (span.first + span.last) / 2;
    struct range early = range_of(series, (struct span){span.first, middle});
    struct range late = range_of(series, (struct span){middle + 1, span.last});
    double first_half = early.most - late.most;
    double second_half = early.least - late.least;
    // Samples thin out, so the halves may be far from equal.
    return first_half > 0 && second_half > 0
               ? fmin(first_half + second_half, NEGLIGIBLE * fmin(first_half, second_half))
               : 0;
}

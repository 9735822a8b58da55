#include "analyzer/growth/renewal.h"

#include "analyzer/growth/trend.h"
#include "analyzer/timeline/thresholds.h"

#include <math.h>

struct trough {
    size_t point;
    struct amount amount;
};

// What died between two births. It is at the point of the last death.
struct fall {
    double bytes;
    bool is_of_buffer; // most of the level, in a few blocks of one generation
};

struct troughs {
    struct history *history;
    struct fall *falls; // by point
    double died, died_as_buffer;
    struct trough *items;
    size_t count;
};

// The least that was surely reached since the point before. A buffer is also gone for a moment when it is
// made anew, or another statement resizes it.
static struct amount least_at(const struct troughs *troughs, size_t index)
{
    const struct point *point = &troughs->history->level.points[index];
    struct amount before = level_before(troughs->history, index);
    struct amount lower = before.bytes < point->amount.bytes ? before : point->amount;
    int64_t least = troughs->history->sites_fall_together ? point->low : point->high - point->widest_swing;
    bool is_buffer = before.blocks < REPEATS_TO_FAIL ||
                     (troughs->falls[index].is_of_buffer && point->amount.bytes >= before.bytes);
    if (is_buffer && 4 * least <= point->amount.bytes)
        return point->amount;
    double share = fmin(1, (double)least / fmax((double)lower.bytes, 1));
    return (struct amount){llround(share * (double)lower.bytes), llround(share * (double)lower.blocks)};
}

// Where new items came before the old ones died, the level never fell. The sample may then have caught the
// next ones beside those, which the following point shows.
static struct amount trough_at(const struct troughs *troughs, size_t index)
{
    const struct history *history = troughs->history;
    struct amount least = least_at(troughs, index);
    if (least.bytes < level_before(history, index).bytes)
        return least;
    struct amount own = history->level.points[index].amount;
    struct amount next = index + 1 < history->level.count ? least_at(troughs, index + 1) : own;
    return next.bytes >= least.bytes && next.bytes < own.bytes ? next : own;
}

// What the first deaths began from counts too, if they cause no fall or come at once.
static void add_start(struct troughs *troughs, size_t first, int64_t life)
{
    const struct point *points = troughs->history->level.points;
    size_t start = first - 1;
    if (points[first].low < points[start].amount.bytes && (life >= REPEATS_TO_FAIL || !start--))
        return;
    troughs->items[troughs->count++] = (struct trough){start, points[start].amount};
}

static struct fall *falls_of(struct history *history, size_t end)
{
    struct fall *falls = POOL_NEW(&history->pool, struct fall, history->level.count);
    for (size_t i = 0; i < history->deaths.count; i++) {
        const struct death *death = &history->deaths.items[i];
        falls[death->died].bytes += (double)death->amount.bytes;
        falls[death->died].is_of_buffer |= death->amount.blocks < DOZEN &&
                                           2 * death->amount.bytes > level_before(history, death->died).bytes;
    }
    for (size_t i = 1; i < end; i++) {
        if (falls[i].bytes && !history->born[i].bytes) {
            falls[i].bytes += falls[i - 1].bytes;
            falls[i - 1].bytes = 0;
        }
    }
    return falls;
}

// Leaves out the deaths of a statement's temporaries.
static struct troughs find_troughs(struct history *history, size_t end, int64_t life)
{
    struct fall *falls = falls_of(history, end);
    struct troughs troughs = {history, falls, .items = POOL_NEW(&history->pool, struct trough, end)};
    double squares = 0;
    for (size_t i = 0; i < end; i++) {
        troughs.died += falls[i].bytes;
        troughs.died_as_buffer += falls[i].is_of_buffer ? falls[i].bytes : 0;
        squares += falls[i].bytes * falls[i].bytes;
    }
    double odd = squares / fmax(troughs.died, 1) / 8; // of the fall in which the average byte died
    for (size_t i = 1; i < end; i++) {
        if (falls[i].bytes <= odd || history->level.points[i - 1].sample < history->timeline->period.first)
            continue;
        if (!troughs.count)
            add_start(&troughs, i, life);
        troughs.items[troughs.count++] = (struct trough){i, trough_at(&troughs, i)};
    }
    return troughs;
}

static struct trend trend_in(struct history *history, struct troughs troughs, bool of_blocks)
{
    struct level *levels = POOL_NEW(&history->pool, struct level, troughs.count);
    for (size_t i = 0; i < troughs.count; i++) {
        struct trough trough = troughs.items[i];
        levels[i] = (struct level){(double)runs_by(history, history->level.points[trough.point].sample),
                                   (double)(of_blocks ? trough.amount.blocks : trough.amount.bytes)};
    }
    return trend_of(levels, troughs.count);
}

// It gains about as fast as it was filled.
static bool keeps_its_pace(const struct history *history, struct trend bytes)
{
    double gain = bytes.last.value - bytes.first.value;
    double all_runs = bytes.last.at -
                      (double)(runs_by(history, history->level.points[0].sample) - runs_at_point(history, 0));
    return 3 * gain * all_runs > 2 * bytes.last.value * (bytes.last.at - bytes.first.at) &&
           8 * gain > (double)history->highest;
}

static struct amount *floors_of(struct history *history, struct troughs troughs, size_t end)
{
    struct amount *floors = POOL_NEW(&history->pool, struct amount, end + 1);
    for (size_t i = 0; i < end; i++)
        floors[i + 1] = history->level.points[i].amount;
    for (size_t i = 0; i < troughs.count; i++)
        floors[troughs.items[i].point + 1] = troughs.items[i].amount;
    for (size_t i = end; --i;)
        floors[i] = floors[i].bytes < floors[i + 1].bytes ? floors[i] : floors[i + 1];
    return floors;
}

struct renewal renewal_of(struct history *history, size_t last, int64_t life)
{
    size_t end = last + (history->level.points[last].amount.bytes > level_before(history, last).bytes);
    struct troughs troughs = find_troughs(history, end, life);
    struct trend bytes = trend_in(history, troughs, false);
    struct trend blocks = trend_in(history, troughs, true);
    if (!bytes.slices)
        return (struct renewal){0};
    while ((double)troughs.items[troughs.count - 1].amount.bytes > bytes.last.value)
        troughs.count--;
    struct renewal renewal = {.has_no_more = blocks.is_level && !bytes.rises,
                              .end = troughs.items[troughs.count - 1].point + 1};
    // Uneven items blur the trend of their bytes, but not of their number.
    if (!(bytes.rises || (bytes.goes_on && blocks.is_steady && blocks.last.value >= DOZEN)) ||
        !keeps_its_pace(history, bytes))
        return renewal;
    // A buffer's statement may leave ever more small blocks beside it.
    renewal.swells =
        blocks.last.value - blocks.first.value < REPEATS_TO_FAIL || 2 * troughs.died_as_buffer > troughs.died;
    renewal.grows = true;
    renewal.floors = floors_of(history, troughs, renewal.end);
    return renewal;
}

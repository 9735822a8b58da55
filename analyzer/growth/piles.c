#include "analyzer/growth/piles.h"

#include "analyzer/growth/renewal.h"
#include "analyzer/timeline/thresholds.h"

#include <math.h>

void pile_add(struct pool *pool, struct pile *pile, struct generation generation)
{
    if (generation.bytes <= 0)
        return;
    size_t at = pile->generations.count;
    while (at && pile->generations.items[at - 1].birth >= generation.birth)
        at--;
    pile->bytes += generation.bytes;
    if (at < pile->generations.count && pile->generations.items[at].birth == generation.birth) {
        pile->generations.items[at].bytes += generation.bytes;
        pile->generations.items[at].blocks += generation.blocks;
        return;
    }
    LIST_ADD(pool, pile->generations, generation);
    memmove(pile->generations.items + at + 1, pile->generations.items + at,
            (pile->generations.count - 1 - at) * sizeof generation);
    pile->generations.items[at] = generation;
}

struct pile pile_in(const struct pile *pile, struct span span)
{
    struct pile part = {pile->turnover, .swells = pile->swells};
    for (size_t i = 0; i < pile->generations.count; i++) {
        if (!span_has(span, pile->generations.items[i].birth))
            continue;
        part.generations.items =
            part.generations.count++ ? part.generations.items : pile->generations.items + i;
        part.bytes += pile->generations.items[i].bytes;
    }
    return part;
}

int64_t pile_reaching(const struct pile *pile, double share)
{
    double bytes = 0;
    for (size_t i = 0; i < pile->generations.count; i++)
        if ((bytes += pile->generations.items[i].bytes) >= share * pile->bytes)
            return pile->generations.items[i].birth;
    return pile_span(pile).last;
}

static int64_t life_of(const struct history *history, const struct death *death)
{
    return death->run - runs_by(history, history->level.points[death->born].sample);
}

// Whether it died before the last run of the interval that ends at a point; or in that run, after earlier
// ones, with as much taking its place.
static bool was_replaced(const struct history *history, const struct death *death, size_t point)
{
    if (death->died != point || !death->is_exact)
        return death->died < point;
    const struct point *at = &history->level.points[point];
    return death->run < runs_by(history, at->sample) ||
           (life_of(history, death) > 0 && at->amount.bytes >= level_before(history, point).bytes);
}

// What is alive of the generations before a point, as the interval that ends there begins, or as its last run
// does.
static struct amount *alive_before(struct history *history, size_t point, bool until_last_run)
{
    struct amount *alive = POOL_NEW(&history->pool, struct amount, point + 1);
    memcpy(alive, history->born, point * sizeof *alive);
    for (const struct death *death = history->deaths.items;
         death < history->deaths.items + history->deaths.count; death++) {
        if (until_last_run ? was_replaced(history, death, point) : death->died < point) {
            alive[death->born].bytes -= death->amount.bytes;
            alive[death->born].blocks -= death->amount.blocks;
        }
    }
    for (size_t i = 0; i < point && history->level.points[i].sample < history->timeline->period.first; i++)
        alive[i] = (struct amount){0};
    return alive;
}

static void add_up_to(struct pool *pool, struct pile *pile, const struct history *history, size_t point,
                      struct amount amount, double most)
{
    double share = fmin(1, most / fmax((double)amount.bytes, 1));
    if (history->level.points[point].sample >= history->timeline->period.first)
        pile_add(pool, pile,
                 (struct generation){history->level.points[point].sample, share * (double)amount.bytes,
                                     share * (double)amount.blocks});
}

// The most runs that began in the life of a block that was replaced by a point; -1 if none was.
static int64_t longest_life(const struct history *history, size_t point)
{
    int64_t longest = -1;
    for (const struct death *death = history->deaths.items;
         death < history->deaths.items + history->deaths.count; death++)
        if (was_replaced(history, death, point) && life_of(history, death) > longest)
            longest = life_of(history, death);
    return longest;
}

// A total may be negative, where one thread's free was logged before another's allocation.
static double blocks_per_byte(struct amount amount)
{
    return amount.blocks > 0 ? (double)amount.blocks / fmax((double)amount.bytes, (double)amount.blocks) : 0;
}

// The survivors that are over twice as old as any block that has died. Younger ones count as far as those
// set the pace. What dies from the last birth on was not replaced, so the end of a program undoes nothing.
static struct pile survivors(struct pool *pool, struct history *history, size_t last, int64_t life)
{
    const struct point *points = history->level.points;
    struct amount *alive = alive_before(history, last, true);
    struct pile pile = {.turnover = TURNOVER_KEEPS};
    size_t young = 0;
    for (; young < last && (life <= 0 || runs_between(history, young, last) > 2 * life); young++)
        add_up_to(pool, &pile, history, young, alive[young], INFINITY);
    size_t oldest = series_in(history->level, (struct span){0, pile_span(&pile).first}).count - 1;
    if (pile.generations.count < (life < 0 ? 1U : 2U) ||
        (life >= 0 && runs_between(history, oldest, last) < 1))
        return (struct pile){0};
    int64_t begun = runs_by(history, pile_span(&pile).first - 1);
    int64_t ended = runs_by(history, points[young].sample - 1);
    size_t middle = 0;
    while (2 * runs_by(history, points[middle].sample) <= begun + ended && middle + 1 < young)
        middle++;
    double pace = pile_in(&pile, (struct span){points[middle].sample, INT64_MAX}).bytes /
                  fmax((double)(ended - runs_by(history, points[middle].sample - 1)), 1);
    for (; young < last; young++)
        add_up_to(pool, &pile, history, young, alive[young], pace * (double)runs_at_point(history, young));
    // The last generation may have been born and freed between two samples.
    struct amount newest = history->born[last];
    bool is_whole = points[last].amount.bytes >= level_before(history, last).bytes;
    double most = life < 0 && is_whole ? INFINITY : pace * (double)runs_at_point(history, last);
    if (!is_whole && points[last].high - level_before(history, last).bytes > newest.bytes) {
        newest.bytes = points[last].high - level_before(history, last).bytes;
        newest.blocks = llround((double)newest.bytes * blocks_per_byte(level_before(history, last)));
    }
    add_up_to(pool, &pile, history, last, newest, most);
    return runs_by(history, pile_span(&pile).last) > runs_by(history, pile_span(&pile).first)
               ? pile
               : (struct pile){0};
}

// Whether, before a point, it lost half or so of its items with no run in between; or all of many,
// when it had little of its most. One buffer is also gone for a moment whenever it is resized.
static bool was_emptied(const struct history *history, size_t last)
{
    struct amount full = {0};
    for (size_t i = 1; i < last; i++) {
        if (i < 2 || history->born[i - 1].bytes || runs_between(history, i - 2, i - 1))
            full = level_before(history, i);
        int64_t low = history->level.points[i].low;
        if (4 * full.bytes >= history->highest ? full.blocks >= REPEATS_TO_FAIL && 5 * low < 3 * full.bytes
                                               : full.blocks >= DOZEN && NEGLIGIBLE * low < full.bytes)
            return true;
    }
    return false;
}

// What each generation added to the least that was alive from then on.
static struct pile rises_of_floor(struct pool *pool, struct history *history, size_t last,
                                  struct renewal renewal)
{
    const struct point *points = history->level.points;
    const struct amount *floors = renewal.floors;
    size_t end = renewal.end;
    struct pile pile = {TURNOVER_RENEWS, .swells = renewal.swells};
    size_t absences = 0;
    for (size_t i = 0; i < end; i++)
        absences += NEGLIGIBLE * points[i].low < points[i].high;
    pile.is_temporary = pile.swells && 2 * absences > end;
    for (size_t i = 0; i < end; i++)
        add_up_to(
            pool, &pile, history, i,
            (struct amount){floors[i + 1].bytes - floors[i].bytes, floors[i + 1].blocks - floors[i].blocks},
            INFINITY);
    // Later generations count at no more than the pace since the first run, which may have filled a cache.
    int64_t first_run = runs_by(history, pile_span(&pile).first);
    int64_t runs = runs_by(history, points[end < last ? end : last].sample - 1) - first_run;
    double pace = 0;
    for (size_t i = 0; i < pile.generations.count; i++)
        if (runs_by(history, pile.generations.items[i].birth) > first_run)
            pace += pile.generations.items[i].bytes / fmax((double)runs, 1);
    for (size_t i = end; i <= last; i++)
        add_up_to(pool, &pile, history, i, (struct amount){points[i].high - llround(pile.bytes), 0},
                  pace * (double)runs_at_point(history, i));
    return pile;
}

// At the high where its oldest items had outlived the most runs.
static struct pile fullest(struct pool *pool, struct history *history, size_t last, enum turnover turnover)
{
    const struct point *points = history->level.points;
    struct pile pile = {.turnover = turnover};
    struct amount *alive = POOL_NEW(&history->pool, struct amount, last + 1);
    const struct death *death = history->deaths.items;
    size_t best = 0;
    int64_t oldest_age = -1;
    for (size_t i = 0, oldest = 0; i <= last; i++) {
        for (alive[i] = history->born[i];
             death < history->deaths.items + history->deaths.count && death->died == i; death++)
            alive[death->born].bytes -= death->amount.bytes;
        while (oldest < i && NEGLIGIBLE * alive[oldest].bytes <= history->born[oldest].bytes)
            oldest++;
        int64_t age = runs_by(history, points[i].sample) - runs_by(history, points[oldest].sample);
        if (2 * points[i].amount.bytes >= history->highest && age > oldest_age) {
            best = i;
            oldest_age = age;
        }
    }
    alive = alive_before(history, best + 1, false);
    for (size_t i = 0; i <= best; i++)
        add_up_to(pool, &pile, history, i, alive[i], INFINITY);
    return pile;
}

// Blocks that were born and freed between two samples show only in the high of a point at which it ran.
static bool has_birth(const struct history *history, size_t point)
{
    const struct point *at = &history->level.points[point];
    return history->born[point].bytes || (at->high > level_before(history, point).bytes &&
                                          runs_by(history, at->sample) > runs_by(history, at->sample - 1));
}

// The last point with a birth after which it had at least so much; 0 if there is none.
static size_t last_birth(const struct history *history, int64_t least)
{
    size_t point = history->births_end;
    while (--point && (history->level.points[point].amount.bytes < least || !has_birth(history, point)))
        continue;
    return point;
}

static struct pile growth_until(struct pool *pool, struct history *history, size_t last)
{
    int64_t life = longest_life(history, last);
    struct pile pile = survivors(pool, history, last, life);
    struct renewal renewal = renewal_of(history, last, life);
    if (renewal.grows && 2 * pile.bytes < (double)renewal.floors[renewal.end].bytes)
        return rises_of_floor(pool, history, last, renewal);
    // The best few so far last ever longer, but each took another's place.
    bool took_places = life >= REPEATS_TO_FAIL && renewal.has_no_more &&
                       pile_reaching(&pile, 0.5) <= history->level.points[renewal.end - 1].sample;
    return took_places ? (struct pile){0} : pile;
}

// Whether a generation died whole by a sample, and left the older ones alive.
static bool died_alone(const struct history *history, int64_t birth, int64_t until)
{
    size_t born = series_in(history->level, (struct span){0, birth}).count - 1;
    size_t from =
        born + (history->born[born].bytes > 0); // one that shows only in a high died at its own point
    int64_t own = 0;
    int64_t older = 0;
    for (size_t i = 0; i < history->deaths.count; i++) {
        const struct death *death = &history->deaths.items[i];
        if (death->born <= born && death->died >= from && history->level.points[death->died].sample <= until)
            *(death->born == born ? &own : &older) += death->amount.bytes;
    }
    return own == history->born[born].bytes && birth <= until && !older &&
           level_before(history, born).bytes > 0;
}

static double freed_before(const struct history *history, const struct pile *pile, int64_t sample)
{
    return turnover_grows(pile->turnover) && pile_span(pile).last < sample
               ? fmax(pile->bytes - (double)series_at(history->level, sample - 1).bytes, 0)
               : 0;
}

struct pile pile_of_producer(struct pool *pool, const struct timeline *timeline, const struct loop *steps,
                             uint32_t number)
{
    const struct producer *producer = &timeline->producers.items[number];
    if (series_in(producer->series, timeline->period).count < 2)
        return (struct pile){0};
    struct history history = history_of(timeline, steps, producer);
    // The same code may run a little more once its pile is gone.
    size_t last = last_birth(&history, INT64_MIN);
    size_t last_high = last_birth(&history, history.highest / 2);
    struct pile pile = growth_until(pool, &history, last);
    while (pile.turnover == TURNOVER_KEEPS && pile.generations.count > 1 &&
           died_alone(&history, pile_span(&pile).last, steps->span.last))
        pile.bytes -= pile.generations.items[--pile.generations.count].bytes;
    if (last_high < last && NEGLIGIBLE * pile.bytes < (double)history.highest) {
        struct pile earlier = growth_until(pool, &history, last_high);
        pile = NEGLIGIBLE * earlier.bytes >= (double)history.highest ? earlier : pile;
    }
    if (!pile.turnover && longest_life(&history, last_high) >= REPEATS_TO_FAIL)
        pile = fullest(pool, &history, last_high,
                       was_emptied(&history, last) ? TURNOVER_EMPTIES : TURNOVER_REPLACES);
    pile.was_emptied = pile.turnover && was_emptied(&history, last);
    // A test runner outlives its last test.
    pile.let_go = fmax(freed_before(&history, &pile, steps->span.last),
                       steps->is_of_tests ? freed_before(&history, &pile, timeline->script_end + 1) : 0);
    if (pile.turnover == TURNOVER_KEEPS && pile.was_emptied && 4 * pile.let_go >= 3 * pile.bytes &&
        steps->kind >= LOOP_OPTIMIZER)
        pile.turnover = TURNOVER_EMPTIES;
    for (size_t i = 0; i < producer->collected.count; i++)
        if (span_has(pile_span(&pile), producer->collected.items[i].birth))
            pile.collected =
                fmin(pile.bytes, pile.collected + (double)producer->collected.items[i].amount.bytes);
    pool_release(&history.pool);
    return pile;
}

struct pile pile_of_leftovers(struct pool *pool, const struct timeline *timeline, const struct loop *steps,
                              uint32_t number)
{
    const struct producer *producer = &timeline->producers.items[number];
    struct span span = steps->kind ? steps->span : timeline->period;
    struct pile pile = {.turnover = TURNOVER_KEEPS};
    if (!series_in(producer->series, span).count)
        return (struct pile){0};
    struct history history = history_of(timeline, steps, producer);
    size_t end = series_in(history.level, (struct span){0, span.last}).count;
    const struct amount *alive = alive_before(&history, end, false);
    for (size_t i = 0; i < end && longest_life(&history, end - 1) < 0; i++)
        if (history.level.points[i].sample >= span.first)
            add_up_to(pool, &pile, &history, i, alive[i], INFINITY);
    pool_release(&history.pool);
    return pile.generations.count ? pile : (struct pile){0};
}

int64_t pile_repeats(const struct pile *pile, struct series runs)
{
    const struct generation *all = pile->generations.items;
    int64_t repeats = pile->generations.count > 0;
    for (size_t i = 1; i < pile->generations.count; i++)
        repeats += !runs.count || runs_in(runs, (struct span){all[i - 1].birth + 1, all[i].birth});
    return repeats;
}

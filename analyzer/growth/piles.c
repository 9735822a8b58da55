#include "analyzer/growth/piles.h"

#include "analyzer/growth/history.h"
#include "analyzer/growth/trend.h"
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

// Whether it died before the last run of the interval that ends at a point.
static bool was_replaced(const struct history *history, const struct death *death, size_t point)
{
    return death->died < point || (death->died == point && death->is_exact &&
                                   death->run < runs_by(history, history->level.points[point].sample));
}

static int64_t life_of(const struct history *history, const struct death *death)
{
    return death->run - runs_by(history, history->level.points[death->born].sample);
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

static int64_t runs_at_point(const struct history *history, size_t point)
{
    int64_t sample = history->level.points[point].sample;
    int64_t runs = runs_by(history, sample) - runs_by(history, sample - 1);
    return runs > 1 ? runs : 1;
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

static struct trend trend_between(struct history *history, size_t first, size_t end, bool of_lows)
{
    LIST(struct level) levels = {0};
    for (const struct point *point = history->level.points + first; point < history->level.points + end;
         point++) {
        // A sample may catch a value beside its successor, and a block that moves between sites is gone for a
        // moment.
        int64_t bytes = of_lows || 4 * point->low > point->amount.bytes ? point->low : point->amount.bytes;
        if (point->sample >= history->timeline->period.first)
            LIST_ADD(&history->pool, levels,
                     (struct level){(double)runs_by(history, point->sample), (double)bytes});
    }
    return trend_of(levels.items, levels.count);
}

// Whether, before a point, it lost half or so of its items with no run in between, when it had a good share
// of its most. One buffer is also gone for a moment whenever it is resized.
static bool was_emptied(const struct history *history, size_t last)
{
    struct amount full = {0};
    for (size_t i = 1; i < last; i++) {
        if (i < 2 || history->born[i - 1].bytes || runs_between(history, i - 2, i - 1))
            full = level_before(history, i);
        if (4 * full.bytes >= history->highest && full.blocks >= REPEATS_TO_FAIL &&
            5 * history->level.points[i].low < 3 * full.bytes)
            return true;
    }
    return false;
}

// The point at which its items began to be replaced.
static size_t first_replacement(const struct history *history, size_t last, int64_t life)
{
    for (size_t i = 0; i < history->deaths.count; i++)
        if (history->deaths.items[i].died < last && 2 * life_of(history, &history->deaths.items[i]) >= life)
            return history->deaths.items[i].died;
    return last;
}

// Since its items began to be replaced, it has gained about as fast as before, and never lost half.
static bool keeps_its_pace(const struct history *history, size_t first, size_t last)
{
    const struct point *points = history->level.points;
    int64_t before = level_before(history, first).bytes;
    int64_t turned = runs_by(history, points[first].sample - 1);
    int64_t runs = runs_by(history, points[last].sample - 1) - turned;
    for (size_t i = first; i < last; i++)
        if (2 * points[i].low < before)
            return false;
    double earlier = (double)before / fmax((double)(turned - runs_by(history, points[0].sample - 1)), 1);
    double later = (double)(level_before(history, last).bytes - before) / fmax((double)runs, 1);
    return runs >= REPEATS_TO_FAIL && 2 * later > earlier && later < 2 * earlier;
}

// In the last quarter of the points before `end`.
static int64_t fewest_items(const struct history *history, size_t end)
{
    int64_t items = INT64_MAX;
    for (size_t i = end - end / 4; i && i <= end; i++)
        items = level_before(history, i).blocks < items ? level_before(history, i).blocks : items;
    return items;
}

// Since it first had as many items as at the end. A few sizes may rise by chance, but hardly as far.
static bool size_keeps_rising(struct history *history, size_t last)
{
    size_t end = last + (history->level.points[last].amount.bytes > level_before(history, last).bytes);
    int64_t items = fewest_items(history, end);
    size_t full = 0;
    while (full < end && history->level.points[full].amount.blocks < items)
        full++;
    struct trend sizes = trend_between(history, full, end, false);
    if (!sizes.rises)
        return false;
    // Samples may also catch ever larger temporaries, but not in run after run.
    bool doubles = sizes.first > 0 && sizes.last >= 2 * sizes.first &&
                   runs_between(history, full, end - 1) < 2 * (int64_t)sizes.slices;
    return (sizes.slices > REPEATS_TO_PASS + 1 || doubles) &&
           blocks_per_byte(level_before(history, end)) < blocks_per_byte(history->level.points[full].amount);
}

// What each generation added to the least that was alive from then on.
static struct pile rises_of_floor(struct pool *pool, struct history *history, size_t last, bool is_copied)
{
    const struct point *points = history->level.points;
    size_t end = last + (points[last].amount.bytes > level_before(history, last).bytes);
    // The last samples may have caught a value beside its successor.
    for (int64_t items = fewest_items(history, end); is_copied && level_before(history, end).blocks > items;)
        end--;
    struct amount *floors = POOL_NEW(&history->pool, struct amount, end + 1);
    for (size_t i = end; i--;)
        floors[i + 1] =
            i + 1 == end || points[i].amount.bytes < floors[i + 2].bytes ? points[i].amount : floors[i + 2];
    struct pile pile = {TURNOVER_RENEWS, .swells = is_copied};
    for (size_t i = 0; i < end; i++)
        add_up_to(
            pool, &pile, history, i,
            (struct amount){floors[i + 1].bytes - floors[i].bytes, floors[i + 1].blocks - floors[i].blocks},
            INFINITY);
    // Those generations count at the earlier pace, as does one that was freed before the next sample.
    int64_t runs = runs_by(history, points[end < last ? end : last].sample - 1) -
                   runs_by(history, pile_span(&pile).first - 1);
    double pace = pile.bytes / fmax((double)runs, 1);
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

// What was freed between two samples in the later half of its points, if that was most of it, as when a
// buffer is resized or copied; or nothing.
static struct amount replaced_whole(const struct history *history, size_t last)
{
    struct amount died = {0};
    for (size_t i = 0; i < history->deaths.count; i++) {
        const struct death *death = &history->deaths.items[i];
        died = i && death[-1].died == death->died ? died : (struct amount){0};
        died = (struct amount){died.bytes + death->amount.bytes, died.blocks + death->amount.blocks};
        if (2 * death->died >= last && death->died < last &&
            2 * died.bytes > level_before(history, death->died).bytes)
            return died;
    }
    return (struct amount){0};
}

// The least that a sample saw, from the end of a quarter of its runs up to a point.
static double floor_from(const struct history *history, int quarter, size_t last)
{
    double least = INFINITY;
    for (size_t i = last;
         i-- && 4 * runs_between(history, 0, i + 1) >= quarter * runs_between(history, 0, last);)
        least = fmin(least, (double)history->level.points[i].amount.bytes);
    return least;
}

static bool lows_rise(struct history *history, size_t first, size_t last)
{
    struct trend lows = trend_between(history, first, last, true);
    return lows.rises && lows.slices > REPEATS_TO_PASS;
}

// That rose in each of two quarters. With few points a full ring's may too, by chance, so those must rise
// further, and their lows have a trend.
static bool rose_all_along(struct history *history, size_t last)
{
    enum { MANY_POINTS = 64 };
    double middle = floor_from(history, 2, last);
    double factor = last >= MANY_POINTS ? 1.15 : 1.3;
    return (last >= MANY_POINTS || lows_rise(history, 0, last)) &&
           middle > factor * fmax(floor_from(history, 1, last), 1) &&
           floor_from(history, 3, last) > factor * middle;
}

static struct pile growth_until(struct pool *pool, struct history *history, size_t last)
{
    int64_t life = longest_life(history, last);
    struct pile pile = survivors(pool, history, last, life);
    if (life < 0 || (pile.turnover && 2 * pile.bytes > (double)level_before(history, last).bytes))
        return pile;
    // Whatever else comes and goes at the same statement, a buffer that grows raises its low points.
    struct amount copied = history->has_mixed_blocks ? replaced_whole(history, last) : (struct amount){0};
    if (copied.bytes && rose_all_along(history, last)) {
        pile = rises_of_floor(pool, history, last, true);
        pile.swells = copied.blocks < DOZEN;
    }
    if (pile.turnover)
        return pile;
    if (life > REPEATS_TO_FAIL && was_emptied(history, last))
        return pile;
    size_t first = first_replacement(history, last, life);
    bool goes_on = life > 1 && keeps_its_pace(history, first, last);
    bool are_more =
        level_before(history, last).blocks - level_before(history, first).blocks >= REPEATS_TO_FAIL &&
        (goes_on || lows_rise(history, first, last));
    return are_more || goes_on || size_keeps_rising(history, last)
               ? rises_of_floor(pool, history, last, !are_more)
               : pile;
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
    if (turnover_grows(pile.turnover) && pile_span(&pile).last < steps->span.last)
        pile.let_go = fmax(pile.bytes - (double)series_at(history.level, steps->span.last - 1).bytes, 0);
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

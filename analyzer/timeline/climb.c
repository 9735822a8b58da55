#include "analyzer/timeline/climb.h"

#include "analyzer/timeline/thresholds.h"

#include <math.h>
#include <stdlib.h>

// Work is measured by a loop's steps where there is one, and otherwise by a clock.
struct ruler {
    const struct timeline *timeline;
    const struct loop *loop;
    enum clock clock;
};

static double position(struct ruler ruler, int64_t sample)
{
    return ruler.loop && ruler.loop->kind ? (double)loop_step_at(ruler.timeline, ruler.loop, sample)
                                          : timeline_clock(ruler.timeline, ruler.clock, sample);
}

// A rise came at some time since the sample before it. A pause is the least work that can lie between two
// rises, and a gap the most.
struct spacing {
    double longest_pause, longest_gap;
};

static double pause_before(struct ruler ruler, const struct rise *rise, int64_t previous)
{
    return position(ruler, rise->sample - 1) - position(ruler, previous);
}

static struct spacing spacing_of(struct ruler ruler, const struct stairs *stairs)
{
    struct spacing spacing = {0};
    double least = stairs_typical_rise(stairs) / NEGLIGIBLE;
    for (int64_t i = 0, previous = -1; i < (int64_t)stairs->rises.count; i++) {
        const struct rise *rise = &stairs->rises.items[i];
        if (rise->bytes < least)
            continue;
        double pause = previous < 0 ? 0 : pause_before(ruler, rise, previous);
        spacing.longest_pause = fmax(spacing.longest_pause, pause);
        spacing.longest_gap =
            fmax(spacing.longest_gap,
                 position(ruler, rise->sample) - position(ruler, previous < 0 ? rise->sample : previous));
        previous = rise->sample;
    }
    return spacing;
}

// The bytes gained after the first rise, up to a position, as if each rise were spread over the gap before
// it.
static double gained_by(struct ruler ruler, const struct stairs *stairs, double until)
{
    double bytes = 0;
    double to = position(ruler, stairs->rises.items[0].sample);
    double from = to;
    for (size_t i = 1; i < stairs->rises.count; i++) {
        from = position(ruler, stairs->rises.items[i].sample) > to ? to : from;
        to = position(ruler, stairs->rises.items[i].sample);
        bytes += stairs->rises.items[i].bytes * (to <= until    ? 1
                                                 : from < until ? (until - from) / (to - from)
                                                                : 0);
    }
    return bytes;
}

// The rest of the first repeat may come in several samples, and is no growth yet.
static struct stairs from_first_repeat(struct ruler ruler, struct stairs stairs)
{
    while (stairs.rises.count > 1 &&
           position(ruler, stairs.rises.items[1].sample) <= position(ruler, stairs.rises.items[0].sample))
        stairs = stairs_in(&stairs, (struct span){stairs.rises.items[1].sample, INT64_MAX});
    return stairs;
}

// A warm-up slows down, so the second half sets the rate. A late jump is no rate either, so the first half
// must bear it out.
static void measure_rate(struct ruler ruler, const struct stairs *whole, struct climb *climb)
{
    struct stairs stairs = from_first_repeat(ruler, stairs_in(whole, climb->span));
    if (stairs.rises.count < 2)
        return;
    struct span span = {stairs.rises.items[0].sample + 1, climb->span.last};
    double from = position(ruler, span.first - 1);
    double to = position(ruler, span.last);
    double all = gained_by(ruler, &stairs, to);
    double early = gained_by(ruler, &stairs, (from + to) / 2);
    double steady = fmin(all, 2 * fmin(all - early, PATIENCE * PATIENCE * early));
    double seconds = timeline_work(ruler.timeline, CLOCK_SECONDS, span);
    climb->per_step = climb->loop.kind ? steady / (to - from) : 0;
    climb->per_second = seconds > 0 ? steady / seconds : 0;
    climb->gain = steady;
}

static double work_per_step(const struct timeline *timeline, enum clock clock, const struct loop *loop,
                            struct span span)
{
    double steps = position((struct ruler){timeline, loop, clock}, span.last) -
                   position((struct ruler){timeline, loop, clock}, span.first - 1);
    return timeline_work(timeline, clock, span) / fmax(loop->kind ? steps : 1, 1);
}

// A lighter loop only sums up the results, unless it dwarfs the climb in all. Replaying a CUDA graph makes no
// tensors, so there only the steps can be compared.
static bool outweighs(const struct timeline *timeline, enum clock clock, const struct loop *later,
                      const struct climb *climb)
{
    struct span after = {climb->span.last + 1, later->span.last};
    return work_per_step(timeline, clock, later, after) >
               work_per_step(timeline, clock, &climb->loop, climb->span) ||
           timeline_work(timeline, clock, after) > NEGLIGIBLE * timeline_work(timeline, clock, climb->span) ||
           (later->steps > PATIENCE * climb->loop.steps && timeline_idle_in_pools(timeline, after.last) > 0);
}

// Building a model or loading a data set grows by design. What gives it away is that the real work follows:
// training, or a loop that does more.
static bool was_set_up(const struct timeline *timeline, const struct climb *climb,
                       const struct stairs *stairs)
{
    struct span after = {climb->span.last + 1, timeline->period.last};
    struct ruler during = {timeline, NULL, timeline_clock_for(timeline, climb->span)};
    enum clock clock = timeline_clock_for(timeline, after);
    struct loop later = loop_find(timeline, after);
    if (later.kind == LOOP_MARKED && climb->loop.kind != LOOP_MARKED)
        return true;
    if (during.clock == CLOCK_BACKWARDS || clock > during.clock)
        return false;
    if (clock < during.clock)
        return true;
    if (timeline_work(timeline, clock, after) <= PATIENCE * spacing_of(during, stairs).longest_pause)
        return false;
    if (later.steps < REPEATS_TO_PASS)
        return clock == CLOCK_TENSORS &&
               PATIENCE * timeline_work(timeline, clock, after) >=
                   timeline_work(timeline, clock, climb->span) &&
               timeline_work(timeline, clock, after) >=
                   REPEATS_TO_PASS * work_per_step(timeline, clock, &climb->loop, climb->span);
    return later.runs.points != climb->loop.runs.points && outweighs(timeline, clock, &later, climb);
}

// One or two rises long after the others are chance, if they amount to a far lower rate.
static struct span without_strays(const struct timeline *timeline, const struct stairs *stairs)
{
    struct span span = stairs_extent(stairs);
    struct ruler ruler = {timeline, NULL, timeline_clock_for(timeline, span)};
    struct stairs all = stairs_in(stairs, span);
    LIST(struct rise) ends = {0};
    struct pool pool = {0};
    double least = stairs_typical_rise(stairs) / NEGLIGIBLE;
    for (size_t i = 0; i < all.rises.count; i++)
        if (all.rises.items[i].bytes >= least)
            LIST_ADD(&pool, ends, all.rises.items[i]);
    for (size_t strays = 1; strays < REPEATS_TO_FAIL && ends.count > strays + REPEATS_TO_PASS; strays++) {
        struct span body = {span.first, ends.items[ends.count - 1 - strays].sample};
        double gain = stairs_in(&all, body).gain;
        double work = position(ruler, body.last) - position(ruler, body.first);
        double tail = position(ruler, span.last - 1) - position(ruler, body.last);
        if (NEGLIGIBLE * stairs_in(&all, (struct span){body.last + 1, span.last}).gain * work < gain * tail &&
            work > 0)
            span.last = body.last;
    }
    pool_release(&pool);
    return span;
}

struct climb climb_measure_at(const struct timeline *timeline, const struct stairs *whole, uint32_t stack)
{
    struct climb climb = {.span = without_strays(timeline, whole)};
    struct stairs body = stairs_in(whole, (struct span){0, climb.span.last});
    const struct stairs *stairs = &body;
    climb.loop = loop_find(timeline, climb.span);
    climb.loop = loop_of_handler(timeline, &climb.loop, stack, climb.span);
    struct ruler ruler = {timeline, &climb.loop, timeline_clock_for(timeline, climb.span)};
    measure_rate(ruler, whole, &climb);
    double since = position(ruler, timeline->period.last) - position(ruler, climb.span.last);
    if (since > PATIENCE * spacing_of(ruler, stairs).longest_gap &&
        (climb.loop.kind || ruler.clock <= CLOCK_TENSORS))
        climb.end = CLIMB_LEVELLED;
    else if (was_set_up(timeline, &climb, stairs))
        climb.end = CLIMB_WAS_SET_UP;
    struct span before = {timeline->period.first, climb.span.first - 1};
    climb.after_training = ruler.clock != CLOCK_BACKWARDS && climb.loop.kind != LOOP_MARKED &&
                           timeline_work(timeline, CLOCK_BACKWARDS, before) >= REPEATS_TO_PASS;
    return climb;
}

struct climb climb_measure(const struct timeline *timeline, const struct stairs *stairs)
{
    return climb_measure_at(timeline, stairs, 0);
}

struct flights flights_of(const struct timeline *timeline, const struct stairs *stairs)
{
    struct span extent = stairs_extent(stairs);
    struct ruler ruler = {timeline, NULL, timeline_clock_for(timeline, extent)};
    struct spacing spacing = spacing_of(ruler, stairs);
    struct flights flights = {0};
    double paused = 0;
    double least = stairs_typical_rise(stairs) / NEGLIGIBLE;
    for (int64_t i = 0, previous = -1; i < (int64_t)stairs->rises.count; i++) {
        const struct rise *rise = &stairs->rises.items[i];
        if (rise->bytes < least)
            continue;
        double pause = previous < 0 ? 0 : pause_before(ruler, rise, previous);
        if (previous < 0 || PATIENCE * PATIENCE * pause > spacing.longest_pause) {
            paused += pause;
            flights.count++;
            flights.last_start = rise->sample;
        }
        previous = rise->sample;
    }
    flights.are_brief =
        paused > PATIENCE * (position(ruler, extent.last) - position(ruler, extent.first) - paused);
    return flights;
}

// Of the frames that ran so often, the one that ran least, or the outermost; and the user's before a
// library's.
static struct repeats frame_that_ran(const struct timeline *timeline, uint32_t stack, struct span span,
                                     int64_t least, int64_t most)
{
    struct repeats found = {0};
    struct span late = timeline_second_half(timeline, timeline_clock_for(timeline, span), span);
    for (; stack; stack = timeline->process->stacks.items[stack].parent) {
        int64_t runs = statement_runs(timeline, stack, span);
        bool is_user = stack_is_users(timeline->process, stack);
        if (runs >= least && runs <= most &&
            (is_user ? !found.stack || runs <= found.count + 1 : !found.stack) &&
            runs_are_spread(runs, statement_runs(timeline, stack, late)))
            found = (struct repeats){runs, is_user ? stack : 0};
    }
    return found;
}

// Any statement of the user's that ran just so often, in turn with the rises.
static uint32_t statement_that_ran(const struct timeline *timeline, const struct flights *flights)
{
    for (uint32_t stack = 1; stack < timeline->process->stacks.count; stack++)
        if (stack_is_users(timeline->process, stack) &&
            statement_runs(timeline, stack, timeline->period) == flights->count &&
            statement_runs(timeline, stack, (struct span){flights->last_start, timeline->period.last}) == 1)
            return stack;
    return 0;
}

struct repeats repeats_of(const struct timeline *timeline, const struct stairs *whole,
                          const struct loop *loop, uint32_t stack)
{
    struct stairs extent = stairs_in(whole, stairs_extent(whole));
    const struct stairs *stairs = &extent;
    if (!stairs->rises.count)
        return (struct repeats){0};
    // The first rise may come well after the statement that leads to it began.
    struct span span = {timeline->period.first, stairs->rises.items[stairs->rises.count - 1].sample};
    struct span since_first = {stairs->rises.items[0].sample + 1, span.last};
    uint32_t call = stack_model_call(timeline, stack);
    stack = call ? call : stack;
    struct flights flights = flights_of(timeline, stairs);
    int64_t least = flights.are_brief || flights.count > REPEATS_TO_FAIL ? flights.count : REPEATS_TO_FAIL;
    struct ruler ruler = {timeline, loop, CLOCK_SECONDS};
    double steps = position(ruler, span.last) - position(ruler, since_first.first - 1);
    bool is_unbroken =
        loop->kind && !flights.are_brief && spacing_of(ruler, stairs).longest_pause <= 1 + steps / NEGLIGIBLE;
    least = is_unbroken ? (int64_t)fmax((double)least, steps / PATIENCE) : least;
    int64_t most = flights.are_brief ? REPEATS_TO_FAIL * flights.count : INT64_MAX;
    struct repeats repeats = frame_that_ran(timeline, stack, since_first, least - 1, most - 1);
    // The frames round a handler serve other handlers too.
    if (repeats.count && (repeats.stack || !loop->is_handler)) {
        // Its runs up to the first rise count as one, unless they cannot be told from those in that sample.
        struct span first = {since_first.first - 1, since_first.first - 1};
        int64_t with_first = repeats.stack ? statement_runs(timeline, repeats.stack, first) : 1;
        bool all_rose = (double)with_first * (stairs->gain - stairs->rises.items[0].bytes) <=
                        PATIENCE * stairs->rises.items[0].bytes * (double)repeats.count;
        bool had_begun =
            !repeats.stack || statement_runs(timeline, repeats.stack, (struct span){span.first, first.last});
        repeats.count += with_first && all_rose ? with_first : had_begun;
        // Samples thin out, so the first rises of a long climb seem negligible.
        repeats.count +=
            (int64_t)((double)repeats.count * stairs_gain_by(whole, first.first - 1) / stairs->gain);
        return repeats;
    }
    if (is_unbroken && steps >= LEAST_STEPS)
        return (struct repeats){(int64_t)steps + 1,
                                stack_is_users(timeline->process, loop->stack) ? loop->stack : 0};
    repeats.count = flights.are_brief ? flights.count : (int64_t)stairs->rises.count;
    if (call && statement_runs(timeline, call, since_first) < repeats.count)
        return (struct repeats){statement_runs(timeline, call, since_first) + 1, 0};
    repeats.stack = flights.are_brief ? statement_that_ran(timeline, &flights) : 0;
    return repeats;
}

uint32_t repeats_place(const struct timeline *timeline, const struct stairs *stairs, uint32_t stack,
                       double count)
{
    return frame_that_ran(timeline, stack, stairs_extent(stairs), (int64_t)(count / PATIENCE) + 1,
                          (int64_t)(count * PATIENCE) - 1)
        .stack;
}

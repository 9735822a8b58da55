#include "analyzer/growth/steps.h"

#include "analyzer/knowledge/roles.h"
#include "analyzer/timeline/thresholds.h"

#include <math.h>
#include <stdlib.h>

int64_t loop_step_at(const struct timeline *timeline, const struct loop *loop, int64_t sample)
{
    return runs_in(loop->runs, (struct span){timeline->period.first, sample});
}

static struct loop loop_of(int kind, uint32_t stack, struct series runs, struct span span)
{
    struct series within = series_in(runs, span);
    if (!within.count)
        return (struct loop){.span = {0, -1}};
    return (struct loop){kind,
                         stack,
                         runs,
                         {within.points[0].sample, within.points[within.count - 1].sample},
                         .steps = runs_in(runs, span)};
}

// Its place is that of the statement that made the most.
static struct loop counted_steps(const struct timeline *timeline, enum site_kind counter, int kind)
{
    const struct process *process = timeline->process;
    struct pool pool = {0};
    LIST(struct series) all = {0};
    uint32_t busiest = 0;
    for (uint32_t site = 1; site < process->sites.count; site++) {
        if (process->sites.items[site].kind != counter)
            continue;
        LIST_ADD(&pool, all, timeline->sites[site]);
        if (runs_in(timeline->sites[site], timeline->period) >
            runs_in(timeline->sites[busiest], timeline->period))
            busiest = site;
    }
    struct loop loop = loop_of(kind, kind == LOOP_MARKED ? 0 : process->sites.items[busiest].stack,
                               runs_sum(timeline, all.items, all.count), timeline->period);
    pool_release(&pool);
    return loop;
}

// As they were recorded, without repeats or what the functions that it calls would add.
static struct series entries_of(const struct timeline *timeline, uint32_t statement)
{
    const struct process *process = timeline->process;
    struct pool pool = {0};
    LIST(struct series) all = {0};
    for (uint32_t site = 1; site < process->sites.count; site++)
        if (process->sites.items[site].kind == SITE_RUNS &&
            timeline->frames[process->sites.items[site].stack].statement == statement)
            LIST_ADD(&pool, all, timeline->sites[site]);
    struct series entries = runs_sum(timeline, all.items, all.count);
    pool_release(&pool);
    return entries;
}

// A forked worker's stacks have those of its parent, whose loops do not run in it. The last statement of
// fetch() allocates in every run, so its own count is right whatever the function that it calls repeats.
static struct loop worker_batches(const struct timeline *timeline)
{
    const struct process *process = timeline->process;
    const struct stack *stacks = process->stacks.items;
    uint32_t last = 0;
    for (uint32_t i = 1; i < process->stacks.count; i++)
        if (timeline->frames[i].runs.count && has_role(frame_file(process, i), ROLE_FETCHES_BATCH) &&
            has_role(frame_file(process, stacks[i].parent), ROLE_LOADER_WORKER) &&
            stacks[i].place >= stacks[last].place)
            last = i;
    struct series runs = last ? entries_of(timeline, timeline->frames[last].statement) : (struct series){0};
    return loop_of(LOOP_OPTIMIZER, last, runs, timeline->period);
}

// Of the statements in the test runner's function, the one that makes tensors calls the test. The runner
// allocates between any two tests, so each is seen to be entered. pytest comes before the unittest that it
// calls.
static struct loop test_runs(const struct timeline *timeline)
{
    const struct process *process = timeline->process;
    struct loop tests = {.span = {0, -1}};
    for (uint32_t i = 1; i < process->stacks.count; i++) {
        if (timeline->frames[i].statement != i || !has_role(frame_file(process, i), ROLE_TEST_RUNNER) ||
            !has_role(process->functions.items[process->stacks.items[i].code].name, ROLE_RUNS_TEST))
            continue;
        struct loop loop = loop_of(LOOP_INFERRED, i, entries_of(timeline, i), timeline->period);
        if (loop.kind &&
            (!tests.kind || timeline->frames[i].makes_tensors > timeline->frames[tests.stack].makes_tensors))
            tests = loop;
    }
    tests.is_of_tests = tests.kind;
    return tests;
}

struct candidate {
    struct loop loop;
    double work; // from its first run to its last
    int depth;   // of the loops round it, in all its frames
    bool loops_itself;
};

static int rank_of(const struct candidate *candidate, enum clock clock)
{
    bool is_epoch = clock == CLOCK_BACKWARDS &&
                    candidate->work >= BACKWARDS_IN_AN_EPOCH * (double)(candidate->loop.steps - 1);
    return (candidate->loop.steps >= REPEATS_TO_PASS) + (candidate->loop.steps >= DOZEN && !is_epoch);
}

// Positive if the first is the better, and 0 if they may be statements of one loop.
static int compare(const struct timeline *timeline, const struct candidate *one,
                   const struct candidate *other, enum clock clock)
{
    if (rank_of(one, clock) != rank_of(other, clock))
        return rank_of(one, clock) - rank_of(other, clock);
    if (one->depth != other->depth)
        return other->depth - one->depth;
    if (one->loops_itself != other->loops_itself)
        return other->loops_itself - one->loops_itself;
    return stack_is_users(timeline->process, one->loop.stack) -
           stack_is_users(timeline->process, other->loop.stack);
}

static int by_steps(const void *a, const void *b)
{
    const struct loop *first = &((const struct candidate *)a)->loop;
    const struct loop *second = &((const struct candidate *)b)->loop;
    int order = DESCENDING(first->steps, second->steps);
    return order ? order : DESCENDING(second->stack, first->stack);
}

// In one loop, some statements are skipped now and then, or allocate only at times, and a few are counted
// twice. So the count is the highest that two agree on.
static struct loop agreed_loop(const struct candidate *equals, size_t count)
{
    for (size_t i = 1; i < count; i++)
        if (equals[i - 1].loop.steps == equals[i].loop.steps &&
            2 * equals[i].loop.steps >= equals[0].loop.steps)
            return equals[i - 1].loop;
    return count ? equals[0].loop : (struct loop){.span = {0, -1}};
}

// A library's loop without tensors is its own business, unless that is all that the command does for a while.
static bool is_programs_loop(const struct timeline *timeline, const struct loop *loop, enum clock clock)
{
    const struct process *process = timeline->process;
    bool is_user = stack_is_users(process, loop->stack);
    if (clock <= CLOCK_TENSORS && timeline->frames[0].makes_tensors)
        return timeline->frames[is_user ? process->stacks.items[loop->stack].parent : loop->stack]
                   .makes_tensors ||
               process->version == 1;
    return is_user ||
           (!process->parent && 2 * timeline_work(timeline, CLOCK_SECONDS, loop->span) > LEAST_SECONDS);
}

// Without tensors, what comes before the last loop of work prepares for it, and what follows sums up.
static struct loop last_work(const struct timeline *timeline, const struct candidate *all, size_t count)
{
    struct loop last = {0};
    for (size_t i = 0; i < count; i++) {
        const struct loop *loop = &all[i].loop;
        if (loop->span.last > last.span.last && runs_are_work(timeline, loop->stack, loop->runs, loop->span))
            last = *loop;
    }
    return last;
}

// A run is counted as it begins, so the last one's share of an inner loop comes after it, and may be large.
static bool ends_with(const struct loop *loop, const struct loop *last)
{
    int64_t later = runs_in(last->runs, (struct span){loop->span.last + 1, last->span.last});
    return loop->steps >= REPEATS_TO_PASS && loop->span.first <= last->span.last &&
           (loop->span.last + 1 >= last->span.last || later * loop->steps <= 4 * last->steps);
}

static bool is_recursive(const struct timeline *timeline, uint32_t stack)
{
    return timeline->frames[timeline->frames[stack].statement].is_recursive;
}

// Work that is repeated by hand, by one test after another or by recursion has other callers each time.
static struct loop widest_loop(const struct timeline *timeline, enum clock clock, bool by_hand)
{
    struct pool pool = {0};
    LIST(struct candidate) all = {0};
    for (uint32_t stack = 1; stack < timeline->process->stacks.count; stack++) {
        bool has_any_callers = by_hand || is_recursive(timeline, stack);
        if (!timeline->frames[stack].runs.count ||
            (has_any_callers && timeline->frames[stack].statement != stack))
            continue;
        struct loop loop =
            loop_of(LOOP_INFERRED, stack,
                    has_any_callers ? runs_of_statement(timeline, stack) : timeline->frames[stack].runs,
                    timeline->period);
        if (loop.steps < 2 || !is_programs_loop(timeline, &loop, clock))
            continue;
        double bytes = (double)(series_at(loop.runs, loop.span.last).bytes -
                                series_at(loop.runs, loop.span.first - 1).bytes);
        LIST_ADD(&pool, all,
                 (struct candidate){loop, .work = clock > CLOCK_TENSORS && bytes > 0
                                                      ? bytes
                                                      : timeline_work(timeline, clock, loop.span)});
    }
    struct loop last = clock > CLOCK_TENSORS ? last_work(timeline, all.items, all.count) : (struct loop){0};
    double widest = clock <= CLOCK_TENSORS ? timeline_work(timeline, clock, timeline->period) / 2 : 0;
    for (size_t i = 0; i < all.count; i++) {
        const struct loop *loop = &all.items[i].loop;
        all.items[i].work *= !last.kind || (ends_with(loop, &last) &&
                                            runs_are_work(timeline, loop->stack, loop->runs, loop->span));
        widest = fmax(widest, all.items[i].work);
    }
    LIST_SORT(all, by_steps);
    size_t equals = 0;
    for (size_t i = 0; i < all.count; i++) {
        struct candidate each = all.items[i];
        if (2 * each.work < widest)
            continue;
        each.loops_itself = runs_in_own_loop(timeline, each.loop.stack);
        each.depth = runs_depth(timeline, each.loop.stack) + is_recursive(timeline, each.loop.stack);
        int order = equals ? compare(timeline, &each, all.items, clock) : 1;
        equals = order > 0 ? 0 : equals;
        if (order >= 0)
            all.items[equals++] = each;
    }
    struct loop best = agreed_loop(all.items, equals);
    pool_release(&pool);
    return best;
}

struct loop main_loop(const struct timeline *timeline)
{
    enum clock clock = timeline_clock_for(timeline, timeline->period);
    struct loop loop = widest_loop(timeline, clock, false);
    struct loop by_hand = loop.steps < REPEATS_TO_PASS ? widest_loop(timeline, clock, true) : loop;
    return by_hand.steps > loop.steps ? by_hand : loop;
}

struct loop steps_of_process(const struct timeline *timeline)
{
    struct loop steps = counted_steps(timeline, SITE_MARKED_STEP, LOOP_MARKED);
    steps = steps.kind ? steps : worker_batches(timeline);
    if (steps.kind)
        return steps;
    steps = counted_steps(timeline, SITE_OPTIMIZER_STEPS, LOOP_OPTIMIZER);
    if (steps.steps >= REPEATS_TO_FAIL)
        return steps;
    struct loop loop = test_runs(timeline);
    loop = loop.steps >= REPEATS_TO_FAIL ? loop : main_loop(timeline);
    return steps.kind && runs_in(loop.runs, (struct span){steps.span.last + 1, timeline->period.last}) <
                             REPEATS_TO_PASS
               ? steps
               : loop;
}

struct search {
    const struct timeline *timeline;
    struct span span;
    double bytes, most;
    struct series inner; // the runs of its own statement
    struct pile_loops found;
};

// A statement is seen only when it allocates, and in low detail only when it makes a tensor. So one that
// is missing for a long stretch has been undercounted.
static bool is_seen_throughout(const struct search *search, const struct loop *loop)
{
    struct series within = series_in(loop->runs, search->span);
    double usual = (double)runs_during(search->inner, search->span) / (double)loop->steps;
    int64_t from = search->span.first;
    for (size_t i = 0; i <= within.count; i++) {
        int64_t until = i < within.count ? within.points[i].sample : search->span.last;
        double runs = i < within.count ? (double)runs_in(loop->runs, (struct span){until, until}) : 0;
        if ((double)runs_in(search->inner, (struct span){from + 1, until}) > 3 * (runs + 1) * usual)
            return false;
        from = until;
    }
    return true;
}

// Offers come from the innermost loop outwards. Of two that ran as often, the user's outer one says more. One
// may seem a run short, as a sample can fall between a run's first expression and the rest.
static void offer(struct search *search, uint32_t stack)
{
    const struct timeline *timeline = search->timeline;
    struct loop loop = loop_of(LOOP_INFERRED, stack, runs_of_statement(timeline, stack), search->span);
    loop.steps = runs_during(loop.runs, search->span);
    if (!stack || loop.steps < 2 || (double)loop.steps > search->most || !is_seen_throughout(search, &loop))
        return;
    struct loop *step = &search->found.step;
    struct loop *repeat = &search->found.repeat;
    bool is_clearer = stack_is_users(timeline->process, stack) && !runs_nesting(timeline, stack)->is_header;
    if (loop.steps == step->steps ? is_clearer
        : step->steps < DOZEN     ? loop.steps > step->steps
                                  : loop.steps >= DOZEN && loop.steps + 1 < step->steps)
        *step = loop;
    if (search->bytes > DEFAULT_MAX_BYTES_PER_STEP * (double)loop.steps &&
        (loop.steps > repeat->steps || (loop.steps == repeat->steps && is_clearer)))
        *repeat = loop;
}

// In low detail a header goes unseen, unlike a statement before it in its block that makes tensors. 0 if none
// does.
static uint32_t tensor_maker_before(const struct timeline *timeline, uint32_t stack,
                                    const struct statement *header)
{
    const struct frame_runs *frames = timeline->frames;
    for (const struct statement *before = header->previous; before; before = before->previous) {
        uint32_t entry = runs_entry_of(timeline, stack, before);
        if (entry && frames[entry].makes_tensors && always_runs_with(before, header) &&
            !runs_in_own_loop(timeline, entry))
            return entry;
    }
    return 0;
}

struct pile_loops loops_of_pile(const struct timeline *timeline, uint32_t stack, struct span span,
                                double bytes, double most)
{
    const struct process *process = timeline->process;
    struct search search = {timeline, span, bytes, most,
                            .inner = runs_of_statement(timeline, timeline->counted[stack])};
    bool is_outside = false; // of a comprehension's own frame
    for (stack = timeline->counted[stack]; stack;
         stack = timeline->counted[process->stacks.items[stack].parent]) {
        const struct statement *statement = runs_nesting(timeline, stack)->statement;
        // A comprehension, which has a frame of its own before Python 3.12, is one run of a statement that
        // repeats.
        uint32_t entry = stack;
        while (runs_nesting(timeline, stack)->is_comprehension && process->stacks.items[entry].parent &&
               runs_nesting(timeline, process->stacks.items[entry].parent)->statement == statement)
            entry = process->stacks.items[entry].parent;
        if (entry == stack)
            entry = runs_nesting(timeline, stack)->is_comprehension && !is_outside
                        ? runs_entry_of(timeline, stack, statement)
                        : 0;
        is_outside =
            entry && runs_nesting(timeline, process->stacks.items[stack].parent)->statement == statement;
        offer(&search, entry && runs_during(runs_of_statement(timeline, entry), span) >= REPEATS_TO_FAIL
                           ? entry
                           : stack);
        // An inner loop's header runs once in each round of the loop outside it.
        while (statement && (statement = enclosing_for(statement))) {
            offer(&search, runs_entry_of(timeline, stack, statement));
            offer(&search, tensor_maker_before(timeline, stack, statement));
        }
    }
    if (search.found.repeat.steps < search.found.step.steps)
        search.found.repeat = search.found.step;
    return search.found;
}

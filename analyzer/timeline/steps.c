#include "analyzer/timeline/steps.h"

#include "analyzer/base/map.h"

#include <stdlib.h>

enum {
    // An iteration with this many backward passes is an epoch, not a step. Few iterations are likelier to be
    // epochs.
    BACKWARDS_IN_AN_EPOCH = 16,
    BACKWARDS_IN_ONE_OF_FEW = 4,
    FEW_ITERATIONS = 20,
    // So is one in which the same function loops this often; less often, if its head makes no tensor, as a
    // log line.
    INNER_LOOP_RATIO = 100,
    INNER_LOOP_RATIO_AFTER_CHORE = 8,
    LONG_LIVED_SECONDS = 30
};

struct loop {
    struct axis axis;
    const struct site *site;
    const struct sample *first, *last;
    int64_t step_before; // its count when the period judged began
    bool user, candidate;
};

struct search {
    struct pool *pool;
    const struct process *process;
    struct step_options options;
    LIST(struct loop) loops;
    bool *makes_tensors;      // by stack
    const struct sample *end; // the last sample in the period
};

static int64_t tensors_in(const struct loop *loop)
{
    return loop->last->tensors - loop->first->tensors;
}

static int64_t backwards_in(const struct loop *loop)
{
    return loop->last->backwards - loop->first->backwards;
}

static double seconds_in(const struct loop *loop)
{
    return loop->last->seconds - loop->first->seconds;
}

static double per_step(const struct loop *loop, int64_t count)
{
    return (double)count /
           (double)(loop->last->step > loop->first->step ? loop->last->step - loop->first->step : 1);
}

static bool is_users(const struct process *process, uint32_t number)
{
    const struct stack *stack = &process->stacks.items[number];
    if (stack->kind == FRAME_PYTHON)
        return process->functions.items[stack->code].user;
    return !process_runs_python(process) && stack->code &&
           !path_is_library(process->modules.items[stack->code].path);
}

static void add_point(struct search *search, struct loop *loop, const struct sample *sample)
{
    if (loop->last && sample->step <= loop->last->step)
        return;
    loop->first = loop->first ? loop->first : sample;
    loop->last = sample;
    loop->axis.steps = sample->step - loop->step_before;
    struct point point = {(uint32_t)(sample - search->process->samples.items), (double)loop->axis.steps};
    LIST_ADD(search->pool, loop->axis.points, point);
}

static void gather_loops(struct search *search)
{
    const struct process *process = search->process;
    struct map by_site = {0};
    size_t count = 0;
    for (; count < process->samples.count && process->samples.items[count].seconds <= search->options.to;
         count++) {
        const struct sample *sample = search->end = &process->samples.items[count];
        const struct site *site = &process->sites.items[sample->loop];
        if (!sample->loop)
            continue;
        uint32_t number = map_number(search->pool, &by_site, sample->loop);
        if (number >= search->loops.count)
            LIST_ADD(
                search->pool, search->loops,
                (struct loop){.axis = {.kind = site->kind == SITE_MARKED_STEP ? AXIS_MARKED : AXIS_INFERRED,
                                       .loop = sample->loop},
                              .site = site,
                              .user = is_users(process, site->stack)});
        if (sample->seconds < search->options.from)
            search->loops.items[number].step_before = sample->step;
        else
            add_point(search, &search->loops.items[number], sample);
    }
    // Samples thin out, but the count goes on to the last step.
    for (size_t i = 0; count == process->samples.count && i < search->loops.count; i++) {
        struct loop *loop = &search->loops.items[i];
        if (loop->last && loop->site->at_end.blocks > loop->last->step)
            loop->axis.steps = loop->site->at_end.blocks - loop->step_before;
    }
}

bool axis_can_judge(const struct axis *axis)
{
    return axis->points.count >= axis->first_judged + LEAST_STEPS - 1; // step 1 is never sampled
}

// A loop that builds a model or a data set grows by design. What gives it away is that the real work follows.
static bool is_set_up(const struct search *search, const struct loop *loop)
{
    if (backwards_in(loop))
        return false;
    if (search->end->backwards > loop->last->backwards + (loop->first->backwards > 0))
        return true;
    double tensors_after = (double)(search->end->tensors - loop->last->tensors);
    for (size_t i = 0; i < search->loops.count; i++) {
        const struct loop *other = &search->loops.items[i];
        if (!other->last || !other->user || other->site->kind != SITE_STEP || other->first < loop->last)
            continue;
        if (axis_can_judge(&other->axis) &&
            (!loop->user || per_step(other, tensors_in(other)) > per_step(loop, tensors_in(loop))))
            return true;
        if (axis_can_judge(&other->axis)) // a lighter loop, which sums up this one's results
            tensors_after -= (double)tensors_in(other);
    }
    return tensors_after > 2 * (double)tensors_in(loop) + 16;
}

// A library's loop is the program's only if it trains, or takes most of the run. The same goes for a
// statement that merely repeats one allocation, as any long operation does.
static bool is_central(const struct search *search, const struct loop *loop)
{
    if (backwards_in(loop) || (loop->user && loop->site->kind == SITE_STEP))
        return true;
    if (tensors_in(loop))
        return 2 * tensors_in(loop) >= search->end->tensors - search->process->samples.items[0].tensors ||
               loop->user;
    bool python = process_runs_python(search->process);
    if (loop->user)
        return !python || !search->end->tensors;
    return !search->process->parent && seconds_in(loop) > 0.5 &&
           2 * seconds_in(loop) > search->end->seconds - search->options.from;
}

enum measure { BY_BACKWARDS, BY_TENSORS, BY_TIME };

static double coverage(const struct loop *loop, enum measure measure)
{
    return measure == BY_BACKWARDS ? (double)backwards_in(loop)
           : measure == BY_TENSORS ? (double)tensors_in(loop)
                                   : seconds_in(loop);
}

// Leaves as candidates those that span most of the work: the loops of one nest.
static void keep_widest(struct search *search)
{
    for (enum measure measure = BY_BACKWARDS; measure <= BY_TIME; measure++) {
        double widest = 0;
        for (size_t i = 0; i < search->loops.count; i++)
            if (search->loops.items[i].candidate && coverage(&search->loops.items[i], measure) > widest)
                widest = coverage(&search->loops.items[i], measure);
        for (size_t i = 0; widest > 0 && i < search->loops.count; i++)
            search->loops.items[i].candidate &=
                search->loops.items[i].last && coverage(&search->loops.items[i], measure) >= 0.7 * widest;
        if (widest > 0)
            return;
    }
}

static size_t depth_of(const struct search *search, const struct loop *loop)
{
    size_t depth = 0;
    for (uint32_t stack = loop->site->stack; stack; stack = search->process->stacks.items[stack].parent)
        depth++;
    return depth;
}

// A loop with fewer iterations than one further out does not contain it, but runs now and then: to evaluate,
// say.
static void drop_side_loops(struct search *search)
{
    size_t least_depth = SIZE_MAX;
    int64_t steps_there = 0;
    for (int pass = 0; pass < 2; pass++) {
        for (size_t i = 0; i < search->loops.count; i++) {
            struct loop *loop = &search->loops.items[i];
            size_t depth = loop->candidate ? depth_of(search, loop) : SIZE_MAX;
            if (pass) {
                loop->candidate &= depth == least_depth || loop->axis.steps >= steps_there;
            } else if (loop->candidate &&
                       (depth < least_depth || (depth == least_depth && loop->axis.steps < steps_there))) {
                least_depth = depth;
                steps_there = loop->axis.steps;
            }
        }
    }
}

static bool in_same_call(const struct search *search, const struct loop *one, const struct loop *other)
{
    const struct stack *stacks = search->process->stacks.items;
    return stacks[one->site->stack].parent == stacks[other->site->stack].parent;
}

static bool is_better_step(const struct search *search, const struct loop *inner, const struct loop *outer)
{
    double backwards = per_step(inner, backwards_in(inner));
    int epoch = outer->axis.steps < FEW_ITERATIONS ? BACKWARDS_IN_ONE_OF_FEW : BACKWARDS_IN_AN_EPOCH;
    if (backwards_in(outer) && per_step(outer, backwards_in(outer)) >= epoch)
        return backwards >= 0.75 && (inner->user || backwards < 1.5);
    int ratio = search->makes_tensors[outer->site->stack] ? INNER_LOOP_RATIO : INNER_LOOP_RATIO_AFTER_CHORE;
    return in_same_call(search, inner, outer) && inner->axis.steps / ratio >= outer->axis.steps &&
           (!backwards_in(outer) || backwards >= 0.75);
}

// Of two statements of one loop. An iterator is asked once more than the body runs, and a statement without
// tensors is noticed only from the second iteration on.
static bool counts_better(const struct search *search, const struct loop *loop, const struct loop *best)
{
    bool exact = search->makes_tensors[loop->site->stack];
    if (llabs(loop->axis.steps - best->axis.steps) > 1)
        return loop->axis.steps > best->axis.steps;
    if (exact != search->makes_tensors[best->site->stack])
        return exact;
    return loop->axis.steps != best->axis.steps ? loop->axis.steps < best->axis.steps
                                                : loop->user && !best->user;
}

// The candidate with the fewest steps, among those that would be a better step than `outer`, if that is
// given.
static const struct loop *outermost(const struct search *search, const struct loop *outer)
{
    const struct loop *best = NULL;
    for (size_t i = 0; i < search->loops.count; i++) {
        const struct loop *loop = &search->loops.items[i];
        if (!loop->candidate ||
            (outer && (loop->axis.steps <= outer->axis.steps || !is_better_step(search, loop, outer))))
            continue;
        // A statement that is skipped now and then belongs to the same loop, and undercounts it.
        bool same_loop = best && (in_same_call(search, loop, best) || loop->axis.steps == best->axis.steps) &&
                         loop->axis.steps < 1.5 * (double)best->axis.steps &&
                         best->axis.steps < 1.5 * (double)loop->axis.steps;
        if (!best || (same_loop ? counts_better(search, loop, best) : loop->axis.steps < best->axis.steps))
            best = loop;
    }
    return best;
}

// `after`, if given, limits the choice to loops that start later.
static const struct loop *choose(struct search *search, enum site_kind kind, size_t least_points,
                                 const struct sample *after)
{
    for (size_t i = 0; i < search->loops.count; i++) {
        struct loop *loop = &search->loops.items[i];
        loop->candidate =
            loop->site->kind == kind && loop->axis.points.count >= least_points &&
            (!after || loop->first > after) &&
            (kind == SITE_MARKED_STEP || (is_central(search, loop) && !is_set_up(search, loop)));
    }
    keep_widest(search);
    drop_side_loops(search);
    const struct loop *chosen = outermost(search, NULL);
    for (const struct loop *inner = NULL; chosen && (inner = outermost(search, chosen));)
        chosen = inner;
    return chosen;
}

static struct axis time_axis(const struct search *search)
{
    const struct process *process = search->process;
    struct axis axis = {.kind = AXIS_TIME};
    // The last sample of a process that exited comes after it has cleaned up.
    size_t count = search->end - process->samples.items +
                   !(process->compacted && search->end->seconds == process_seconds(process));
    double span = count ? process->samples.items[count - 1].seconds - search->options.from : 0;
    double next = search->options.from;
    for (size_t i = 0; i < count; i++) {
        if (process->samples.items[i].seconds >= next) {
            LIST_ADD(search->pool, axis.points,
                     (struct point){(uint32_t)i, process->samples.items[i].seconds});
            next = process->samples.items[i].seconds + span / 200;
        }
    }
    // A helper, such as the compiler that PyTorch starts, grows until it is done. So does a script that is
    // still setting up.
    for (const struct process *ancestor = process->parent; ancestor && !search->end->tensors;
         ancestor = ancestor->parent)
        if (ancestor->samples.count && ancestor->samples.items[ancestor->samples.count - 1].tensors)
            return (struct axis){0};
    double least = process->parent || search->end->tensors ? LONG_LIVED_SECONDS : 1;
    return span >= least && axis_can_judge(&axis) ? axis : (struct axis){0};
}

static struct axis axis_of(const struct loop *loop, uint64_t warmup)
{
    struct axis axis = loop ? loop->axis : (struct axis){0};
    while (axis.first_judged < axis.points.count &&
           axis.points.items[axis.first_judged].position <= (double)warmup)
        axis.first_judged++;
    return axis;
}

static bool *find_tensor_stacks(struct pool *pool, const struct process *process)
{
    bool *marked = POOL_NEW(pool, bool, process->stacks.count);
    for (size_t i = 1; i < process->sites.count; i++)
        marked[process->sites.items[i].stack] |= process->sites.items[i].kind == SITE_TENSOR;
    for (size_t i = process->stacks.count; i-- > 1;)
        marked[process->stacks.items[i].parent] |= marked[i];
    return marked;
}

struct axes steps_find(struct pool *pool, const struct process *process, struct step_options options)
{
    struct search search = {pool, process, options, .makes_tensors = find_tensor_stacks(pool, process)};
    gather_loops(&search);
    if (!search.end)
        return (struct axes){0};
    const struct loop *loop = choose(&search, SITE_MARKED_STEP, 1, NULL);
    if (loop)
        return (struct axes){.main = axis_of(loop, options.warmup)};

    loop = choose(&search, SITE_STEP, LEAST_STEPS - 1, NULL);
    const struct loop *short_loop = loop ? NULL : choose(&search, SITE_STEP, 2, NULL);
    if (!loop && !(short_loop && (backwards_in(short_loop) || tensors_in(short_loop))))
        loop = choose(&search, SITE_REPEAT_STEP, LEAST_STEPS - 1, NULL);
    struct axis by_time = time_axis(&search);
    // A loop that stopped showing in the allocations early on says little about the run.
    bool ended_early = loop && by_time.kind && !tensors_in(loop) &&
                       by_time.points.items[by_time.points.count / 4].position > loop->last->seconds;
    if (by_time.kind && (ended_early || (!loop && !(short_loop && backwards_in(short_loop)))))
        return (struct axes){.main = by_time};
    if (!loop)
        return (struct axes){.main = axis_of(short_loop, options.warmup)};
    const struct loop *later = choose(&search, SITE_STEP, LEAST_STEPS - 1, loop->last);
    return (struct axes){axis_of(loop, options.warmup),
                         axis_of(later && tensors_in(later) ? later : NULL, 0)};
}

uint32_t axis_epoch_of(const struct axis *axis, uint32_t sample)
{
    size_t low = 0;
    for (size_t high = axis->points.count; low < high;) {
        size_t middle = (low + high) / 2;
        if (axis->points.items[middle].sample > sample)
            high = middle;
        else
            low = middle + 1;
    }
    return (uint32_t)low;
}

int64_t axis_step_at(const struct axis *axis, uint32_t sample)
{
    uint32_t epoch = axis_has_steps(axis) ? axis_epoch_of(axis, sample) : 0;
    return epoch ? (int64_t)axis->points.items[epoch - 1].position : 0;
}

#include "analyzer/growth/repeats.h"

#include "analyzer/timeline/thresholds.h"

#include <stdlib.h>

// Had the statement run again, its first expression would have too, for as long as that was seen at all.
static bool repeats_within_statement(const struct timeline *timeline, uint32_t stack, struct series repeats)
{
    const struct nesting *nesting = runs_nesting(timeline, stack);
    uint32_t entry = nesting->statement && !(nesting->is_comprehension && runs_in_own_loop(timeline, stack))
                         ? runs_entry_of(timeline, stack, nesting->statement)
                         : stack;
    struct series runs = timeline->frames[entry].runs;
    return entry != stack && runs_total(runs) > 1 &&
           2 * series_at(repeats, runs.points[runs.count - 1].sample).blocks > runs_total(repeats);
}

// Whether a dozen repeats never went by without one of `runs`.
static bool keeps_pace(struct series runs, struct series repeats)
{
    struct span since = {0, 0};
    for (const struct point *point = runs.points; point < runs.points + runs.count; point++) {
        since = (struct span){since.last + 1, point->sample};
        if (runs_in(repeats, since) > DOZEN * runs_in(runs, since))
            return false;
    }
    return runs_in(repeats, (struct span){since.last + 1, INT64_MAX}) <= DOZEN;
}

// What only adds to containers is seen only when they are full.
// NOLINTNEXTLINE(misc-no-recursion): as deep as a recorded stack
static bool only_adds(const struct timeline *timeline, uint32_t stack)
{
    const struct frame_runs *frames = timeline->frames;
    bool has_callee = false;
    for (uint32_t callee = frames[stack].first_child; callee; callee = frames[callee].sibling) {
        bool is_busy = 2 * runs_total(frames[callee].runs) > runs_total(frames[stack].runs);
        if (is_busy && !only_adds(timeline, callee))
            return false;
        has_callee |= is_busy;
    }
    return has_callee || runs_nesting(timeline, stack)->adds;
}

bool repeats_without_neighbour(const struct timeline *timeline, uint32_t stack, struct series repeats)
{
    const struct stack *stacks = timeline->process->stacks.items;
    const struct frame_runs *frames = timeline->frames;
    const struct nesting *own = runs_nesting(timeline, stack);
    if (!own->statement || runs_in_own_loop(timeline, stack) ||
        runs_total(frames[stack].runs) < REPEATS_TO_FAIL)
        return false;
    for (uint32_t other = frames[stacks[stack].parent].first_child; other; other = frames[other].sibling) {
        if (stacks[other].code != stacks[stack].code || stacks[other].kind != FRAME_PYTHON ||
            runs_total(frames[other].runs) + 1 < runs_total(frames[stack].runs))
            continue;
        const struct nesting *neighbour = runs_nesting(timeline, other);
        if (neighbour->statement && other != stack && !only_adds(timeline, other) &&
            always_runs_with(own->statement, neighbour->statement) && keeps_pace(frames[other].runs, repeats))
            return true;
    }
    return false;
}

// Outside any loop of its function, it runs no more often than its caller.
static bool repeats_within_call(const struct timeline *timeline, uint32_t stack, struct series repeats)
{
    for (; stack; stack = timeline->counted[timeline->process->stacks.items[stack].parent]) {
        if (repeats_without_neighbour(timeline, stack, repeats))
            return true;
        if (!runs_once_in_a_call(timeline, stack))
            break;
    }
    return false;
}

// In its first runs, each return of a callback, such as a csv reader's, looks like the end of its call. If it
// later runs just as often as the expression before it in its statement, it always did.
static void count_as_expression_before(const struct timeline *timeline, uint32_t stack)
{
    const struct stack *stacks = timeline->process->stacks.items;
    uint32_t sibling = timeline->frames[stack].sibling;
    struct series *runs = &timeline->frames[stack].runs;
    struct series before = timeline->frames[sibling].runs;
    if (before.count < REPEATS_TO_FAIL || runs_total(before) >= runs_total(*runs) ||
        stacks[sibling].code != stacks[stack].code)
        return;
    struct span later = {before.points[before.count / 2].sample + 1, INT64_MAX};
    if (runs_in(before, later) < REPEATS_TO_FAIL ||
        llabs(runs_in(*runs, later) - runs_in(before, later)) > 1 ||
        series_at(*runs, before.points->sample - 1).blocks)
        return;
    const struct statement *statement = runs_nesting(timeline, stack)->statement;
    if (statement && statement == runs_nesting(timeline, sibling)->statement)
        *runs = before;
}

// A statement that lies in no loop cannot have run again, so its repeats are of a loop inside the call.
void repeats_add(const struct timeline *timeline)
{
    const struct process *process = timeline->process;
    struct pool pool = {0};
    bool *loops_inside = POOL_NEW(&pool, bool, process->stacks.count); // under any caller
    for (uint32_t i = 1; i < process->sites.count; i++)
        loops_inside[timeline->frames[process->sites.items[i].stack].statement] |=
            process->sites.items[i].kind == SITE_INNER_LOOP;
    LIST(uint32_t) sites = {0}; // whose repeats are runs
    for (uint32_t i = 1; i < process->sites.count; i++) {
        uint32_t stack = process->sites.items[i].stack;
        struct series runs = timeline->frames[stack].runs;
        if (process->sites.items[i].kind == SITE_REPEATS && runs.count &&
            !loops_inside[timeline->frames[stack].statement] &&
            (process->version > 2 || runs_total(runs) == 1) && runs_depth(timeline, stack) &&
            !repeats_within_statement(timeline, stack, timeline->sites[i]) &&
            !repeats_within_call(timeline, stack, timeline->sites[i]))
            LIST_ADD(&pool, sites, i);
    }
    for (size_t i = 0; i < sites.count; i++) {
        struct series *runs = &timeline->frames[process->sites.items[sites.items[i]].stack].runs;
        *runs = runs_sum(timeline, (struct series[]){*runs, timeline->sites[sites.items[i]]}, 2);
    }
    for (uint32_t i = 1; i < process->stacks.count; i++)
        count_as_expression_before(timeline, i);
    pool_release(&pool);
}

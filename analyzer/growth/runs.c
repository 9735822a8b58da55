#include "analyzer/growth/runs.h"

#include "analyzer/growth/repeats.h"
#include "analyzer/knowledge/roles.h"
#include "analyzer/timeline/thresholds.h"
#include "analyzer/trace/outline.h"

#include <math.h>
#include <stdlib.h>

const struct nesting *runs_nesting(const struct timeline *timeline, uint32_t stack)
{
    struct frame_runs *first = &timeline->frames[timeline->frames[stack].statement];
    if (!first->has_nesting) {
        bool is_user = stack_is_users(timeline->process, stack);
        first->nesting =
            nesting_of(timeline->places, is_user ? place_of_stack(timeline->places, stack, &is_user)
                                         : timeline->process->stacks.items[stack].kind == FRAME_PYTHON
                                             ? place_of_frame(timeline->places, stack)
                                             : (struct place){0});
        first->has_nesting = true;
    }
    return &first->nesting;
}

// Otherwise it may be called by a loop in C, as map() has, or by one of the platform's. A decorator's frames
// may lie between.
static bool is_called_by_name(const struct timeline *timeline, uint32_t stack)
{
    const struct process *process = timeline->process;
    const struct stack *frame = &process->stacks.items[stack];
    uint32_t caller = timeline->counted[frame->parent];
    const struct statement *call = caller ? runs_nesting(timeline, caller)->statement : NULL;
    if (!call || frame->kind != FRAME_PYTHON || *process->functions.items[frame->code].name == '<')
        return caller == frame->parent;
    for (const struct token *token = call->tokens.first; token + 1 < call->tokens.end; token++)
        if (token_is(token, process->functions.items[frame->code].name) && token_is(token + 1, "("))
            return true;
    return false;
}

int runs_depth(const struct timeline *timeline, uint32_t stack)
{
    const struct stack *stacks = timeline->process->stacks.items;
    int depth = 0;
    for (; stack; stack = timeline->counted[stacks[stack].parent]) {
        depth += runs_nesting(timeline, stack)->depth + runs_in_own_loop(timeline, stack) +
                 !is_called_by_name(timeline, stack);
    }
    return depth;
}

uint32_t runs_entry_of(const struct timeline *timeline, uint32_t stack, const struct statement *statement)
{
    const struct stack *stacks = timeline->process->stacks.items;
    uint32_t entry = 0;
    for (uint32_t other = timeline->frames[stacks[stack].parent].first_child; other;
         other = timeline->frames[other].sibling)
        if (timeline->frames[other].runs.count && stacks[other].kind == FRAME_PYTHON &&
            stacks[other].code == stacks[stack].code && (int)stacks[other].place >= statement->first_line &&
            (int)stacks[other].place <= statement->last_line)
            entry = other;
    return entry;
}

static bool is_of_statement(const struct timeline *timeline, uint32_t stack,
                            const struct statement *statement)
{
    return stack && runs_nesting(timeline, stack)->statement == statement;
}

// A comprehension has a frame of its own before Python 3.12, and a generator expression always. Otherwise
// the loop shows in an expression that ran far more often than the statement's first.
bool runs_in_own_loop(const struct timeline *timeline, uint32_t stack)
{
    const struct frame_runs *frames = timeline->frames;
    const struct stack *stacks = timeline->process->stacks.items;
    const struct nesting *nesting = runs_nesting(timeline, stack);
    const struct statement *statement = nesting->statement;
    bool loops = nesting->is_header || nesting->is_comprehension;
    if (!loops || !statement || is_of_statement(timeline, stacks[stack].parent, statement))
        return loops;
    bool is_first = runs_entry_of(timeline, stack, statement) == stack;
    for (uint32_t other = frames[stacks[stack].parent].first_child; other; other = frames[other].sibling) {
        if (stacks[other].code != stacks[stack].code || !is_of_statement(timeline, other, statement))
            continue;
        if (is_first && runs_total(frames[other].runs) >= 2 * runs_total(frames[stack].runs))
            return false;
        for (uint32_t callee = frames[other].first_child; callee; callee = frames[callee].sibling)
            if (is_of_statement(timeline, callee, statement))
                return false;
    }
    return true;
}

bool runs_once_in_a_call(const struct timeline *timeline, uint32_t stack)
{
    const struct process *process = timeline->process;
    const struct nesting *nesting = runs_nesting(timeline, stack);
    const struct stack *frame = &process->stacks.items[stack];
    if (nesting->depth || (frame->kind == FRAME_PYTHON && *process->functions.items[frame->code].name == '<'))
        return false;
    return !(nesting->is_comprehension || nesting->is_header) ||
           (nesting->statement && runs_entry_of(timeline, stack, nesting->statement) == stack);
}

static int by_total(const void *a, const void *b)
{
    return DESCENDING(runs_total(*(const struct series *)a), runs_total(*(const struct series *)b));
}

struct callees {
    struct pool pool;
    LIST(uint32_t) stacks;
};

// The statements of the function that `caller` calls, also from behind a decorator such as torch.no_grad().
static struct callees callees_of(const struct timeline *timeline, uint32_t caller)
{
    const struct frame_runs *frames = timeline->frames;
    struct callees callees = {0};
    LIST(uint32_t) above = {0};
    LIST_ADD(&callees.pool, above, caller);
    for (size_t i = 0; i < above.count; i++) {
        for (uint32_t each = frames[above.items[i]].first_child; each; each = frames[each].sibling) {
            if (timeline->counted[each] != each)
                LIST_ADD(&callees.pool, above, each);
            else if (runs_total(frames[each].runs) > 1 && (!i || is_called_by_name(timeline, each)))
                LIST_ADD(&callees.pool, callees.stacks, each);
        }
    }
    return callees;
}

// A call that allocates nothing itself is seen only through the statements of the function that it calls.
static void count_calls(const struct timeline *timeline, uint32_t caller)
{
    struct frame_runs *frames = timeline->frames;
    struct callees callees = callees_of(timeline, caller);
    int64_t most = 0;
    for (size_t i = 0; i < callees.stacks.count; i++)
        if (runs_total(frames[callees.stacks.items[i]].runs) > most)
            most = runs_total(frames[callees.stacks.items[i]].runs);
    LIST(struct series) once = {0};
    for (size_t i = 0; most > runs_total(frames[caller].runs) && i < callees.stacks.count; i++)
        if (runs_once_in_a_call(timeline, callees.stacks.items[i]))
            LIST_ADD(&callees.pool, once, frames[callees.stacks.items[i]].runs);
    LIST_SORT(once, by_total);
    size_t chosen = once.count > 2; // many may be skipped, and one may have been counted twice
    if (once.count && runs_total(once.items[chosen]) > runs_total(frames[caller].runs) &&
        !repeats_without_neighbour(timeline, caller, once.items[chosen]))
        frames[caller].runs = once.items[chosen];
    pool_release(&callees.pool);
}

// A coroutine comes back to its `await` each time that it is resumed, but only once to the call that it
// awaits.
static void leave_out_resumptions(const struct timeline *timeline, uint32_t stack)
{
    struct frame_runs *frames = timeline->frames;
    const struct nesting *nesting = runs_total(frames[stack].runs) > 1 ? runs_nesting(timeline, stack) : NULL;
    if (!nesting || !nesting->statement || nesting->is_comprehension || nesting->is_header ||
        !tokens_mention(nesting->statement->tokens, "await"))
        return;
    uint32_t entry = runs_entry_of(timeline, stack, nesting->statement);
    if (entry && runs_total(frames[entry].runs) < runs_total(frames[stack].runs))
        frames[stack].runs = frames[entry].runs;
}

// So that every loop round it is in the source. A lambda is often there to be called by a loop in C.
static bool is_called_from_script(const struct process *process, uint32_t stack)
{
    const char *name = "";
    for (; stack && strcmp(name, "<lambda>") != 0; stack = process->stacks.items[stack].parent)
        name = frame_file(process, stack) ? process->functions.items[process->stacks.items[stack].code].name
                                          : "";
    return !strcmp(name, "<module>");
}

// A compiled function may call back into Python many times, and each return looks like the end of its
// statement.
static void count_once_outside_loops(const struct timeline *timeline, uint32_t stack)
{
    struct series *runs = &timeline->frames[stack].runs;
    if (runs_total(*runs) <= 1 || !is_called_from_script(timeline->process, stack) ||
        runs_depth(timeline, stack))
        return;
    struct point *once = POOL_NEW(timeline->pool, struct point, 1);
    *once = (struct point){runs->points[0].sample, .amount = {.blocks = 1}};
    *runs = (struct series){once, 1};
}

static bool has_caller_in_own_function(const struct timeline *timeline, uint32_t stack)
{
    const struct stack *stacks = timeline->process->stacks.items;
    uint32_t caller = stacks[stack].kind == FRAME_PYTHON ? stacks[stack].parent : 0;
    while (caller && (stacks[caller].kind != FRAME_PYTHON || stacks[caller].code != stacks[stack].code))
        caller = stacks[caller].parent;
    return caller;
}

void runs_prepare(struct timeline *timeline)
{
    const struct process *process = timeline->process;
    struct frame_runs *frames = timeline->frames =
        POOL_NEW(timeline->pool, struct frame_runs, process->stacks.count);
    // Cancelling the tasks that are left is an exit handler's work.
    for (uint32_t i = 1; i < process->stacks.count; i++) {
        const struct stack *frame = &process->stacks.items[i];
        frames[i].is_of_exit = frames[frame->parent].is_of_exit ||
                               (frame->kind == FRAME_PYTHON &&
                                has_role(process->functions.items[frame->code].name, ROLE_CANCELS_TASKS));
    }
    for (uint32_t i = 1; i < process->sites.count; i++) {
        const struct site *site = &process->sites.items[i];
        frames[site->stack].makes_tensors |= site->kind == SITE_TENSOR;
        frames[site->stack].calls_model |= site->layer != 0;
        if (site->kind == SITE_RUNS && timeline->counted[site->stack] == site->stack &&
            !frames[site->stack].is_of_exit)
            frames[site->stack].runs = timeline->sites[i];
    }
    struct pool pool = {0};
    struct map expressions = {0};
    uint32_t *firsts = POOL_NEW(&pool, uint32_t, process->stacks.count);
    for (uint32_t i = 1; i < process->stacks.count; i++) {
        uint32_t *first = &firsts[map_number(&pool, &expressions, frame_hash(process, 0, i))];
        frames[i].statement = *first ? *first : (*first = i);
        if (*first != i) {
            frames[i].next_alike = frames[*first].next_alike;
            frames[*first].next_alike = i;
        }
        frames[*first].is_recursive |= frames[i].runs.count && has_caller_in_own_function(timeline, i);
        frames[i].sibling = frames[process->stacks.items[i].parent].first_child;
        frames[process->stacks.items[i].parent].first_child = i;
    }
    pool_release(&pool);
    repeats_add(timeline);
    for (uint32_t i = process->stacks.count; i-- > 1;) {
        frames[process->stacks.items[i].parent].makes_tensors |= frames[i].makes_tensors;
        frames[process->stacks.items[i].parent].calls_model |= frames[i].calls_model;
        leave_out_resumptions(timeline, i);
        if (frames[i].runs.count)
            count_calls(timeline, i);
        count_once_outside_loops(timeline, i);
    }
}

static int by_sample(const void *a, const void *b)
{
    return DESCENDING(((const struct point *)b)->sample, ((const struct point *)a)->sample);
}

struct series runs_sum(const struct timeline *timeline, const struct series *all, size_t count)
{
    if (count <= 1)
        return count ? all[0] : (struct series){0};
    struct pool pool = {0};
    LIST(struct point) changes = {0};
    for (const struct series *runs = all; runs < all + count; runs++) {
        struct amount before = {0};
        for (const struct point *point = runs->points; point && point < runs->points + runs->count;
             before = point++->amount)
            LIST_ADD(&pool, changes,
                     (struct point){point->sample, .amount = {point->amount.bytes - before.bytes,
                                                              point->amount.blocks - before.blocks}});
    }
    LIST_SORT(changes, by_sample);
    LIST(struct point) points = {0};
    struct amount total = {0};
    for (size_t i = 0; i < changes.count; i++) {
        total = (struct amount){total.bytes + changes.items[i].amount.bytes,
                                total.blocks + changes.items[i].amount.blocks};
        if (i + 1 == changes.count || changes.items[i + 1].sample != changes.items[i].sample)
            LIST_ADD(timeline->pool, points, (struct point){changes.items[i].sample, .amount = total});
    }
    pool_release(&pool);
    return (struct series){points.items, points.count};
}

struct series runs_of_statement(const struct timeline *timeline, uint32_t stack)
{
    struct frame_runs *first = &timeline->frames[timeline->frames[stack].statement];
    if (!first->has_all_runs) {
        struct pool pool = {0};
        LIST(struct series) all = {0};
        for (uint32_t each = timeline->frames[stack].statement; each;
             each = timeline->frames[each].next_alike)
            if (timeline->frames[each].runs.count)
                LIST_ADD(&pool, all, timeline->frames[each].runs);
        first->all_runs = runs_sum(timeline, all.items, all.count);
        first->has_all_runs = true;
        pool_release(&pool);
    }
    return first->all_runs;
}

// Its busiest expression shows its rounds.
int64_t runs_of_plain_comprehension(const struct timeline *timeline, uint32_t stack, struct span span)
{
    const struct frame_runs *frames = timeline->frames;
    const struct stack *stacks = timeline->process->stacks.items;
    const struct nesting *nesting = runs_nesting(timeline, stack);
    int64_t rounds = 0;
    for (uint32_t each = frames[stacks[stack].parent].first_child; nesting->is_comprehension && each;
         each = frames[each].sibling) {
        if (!frames[each].runs.count || stacks[each].code != stacks[stack].code ||
            runs_nesting(timeline, each)->statement != nesting->statement)
            continue;
        for (uint32_t callee = frames[each].first_child; callee; callee = frames[callee].sibling)
            if (frames[callee].runs.count)
                return 0;
        if (frames[each].calls_model)
            return 0;
        rounds = runs_in(frames[each].runs, span) > rounds ? runs_in(frames[each].runs, span) : rounds;
    }
    return rounds;
}

bool runs_are_work(const struct timeline *timeline, uint32_t stack, struct series runs, struct span span)
{
    enum { LIGHT = 1024 }; // bytes a round of a comprehension that only builds its statement's one result
    // A run has the bytes since the one before, so an idle server's first tick has those of the last
    // requests. The runs of the first sample therefore count at the pace of the rest.
    struct series within = series_in(runs, span);
    struct amount before = series_at(runs, span.first - 1);
    struct amount from = before.blocks && within.count > 1 ? within.points->amount : before;
    struct amount end = series_at(runs, span.last);
    double share = (double)(end.blocks - before.blocks) / fmax((double)(end.blocks - from.blocks), 1);
    int64_t bytes =
        llround(fmin(share * (double)(end.bytes - from.bytes), (double)(end.bytes - before.bytes)));
    bool has_no_bytes = timeline->process->version < 3;
    return runs_in(runs, span) >= REPEATS_TO_PASS &&
           (has_no_bytes || timeline->frames[stack].makes_tensors ||
            (bytes >= LEAST_WORK && bytes >= LIGHT * runs_of_plain_comprehension(timeline, stack, span)));
}

static bool any_are_work(const struct process *process)
{
    struct pool pool = {0};
    struct amount *runs = POOL_NEW(&pool, struct amount, process->sites.count);
    bool are_work = false;
    for (size_t i = 0; i < process->deltas.count && !are_work; i++) {
        const struct delta *delta = &process->deltas.items[i];
        struct amount *total = &runs[delta->site];
        *total = (struct amount){total->bytes + delta->bytes, total->blocks + delta->blocks};
        are_work = process->sites.items[delta->site].kind == SITE_RUNS && total->blocks >= REPEATS_TO_PASS &&
                   (total->bytes >= LEAST_WORK || process_made_tensors(process));
    }
    pool_release(&pool);
    return are_work;
}

bool runs_of_process_are_work(struct process *outline)
{
    if (!outline->did_work) {
        struct process process;
        outline_expand(outline, &process);
        outline->did_work = any_are_work(&process) ? 1 : -1;
        pool_release(&process.pool);
    }
    return outline->did_work > 0;
}

#include "preload/record/runs.h"

#include "preload/core/log.h"
#include "preload/python/frames.h"
#include "preload/record/activity.h"
#include "preload/record/detail.h"
#include "preload/record/piles.h"

enum { SETTLED = 64, LONG_ROW = 12, INNER_LOOP = 2 };

static void count(struct thread *thread, struct stack *stack, uint32_t *site, enum site_kind kind)
{
    if (UNLIKELY(!ACQUIRE(*site)))
        RELEASE(*site, site_of(stack, kind, -1, 0));
    uint64_t now = LOAD(activity.bytes);
    // In a recursion each run may have a stack of its own.
    uint64_t *at_run = stack->is_recursive ? &stack->statement->bytes_at_run : &stack->bytes_at_run;
    uint64_t before = LOAD(*at_run);
    STORE(*at_run, now);
    if (LIKELY(LOAD(*site)))
        thread_push(thread, LOAD(*site), before && before < now ? (uint32_t)(now - before) : 0, false);
}

// Begins a run of `statement`, and of its callers below `outer`. A sample that one of them calls for must
// come before any is counted.
static void enter(struct thread *thread, struct stack *statement, const struct stack *outer, uint64_t place)
{
    for (struct stack *each = statement; each != outer; each = each->parent->counted)
        piles_note_run(thread, each->statement);
    for (struct stack *each = statement; each != outer; each = each->parent->counted) {
        count(thread, each, &each->runs_site, SITE_RUNS);
        STORE(each->first_place, each == statement ? place : 1);
    }
    struct statement *own = statement->statement;
    if (UNLIKELY(LOAD(own->entries) < SETTLED) && !LOAD(detail_is_low))
        STORE(own->entries, LOAD(own->entries) + 1);
    thread->running = statement;
    thread->first_place = place;
    thread->progress = PROGRESS_WITHIN;
    self.has_result = thread->has_pair = false;
    thread->repeats = 0;
    self.checks_frees =
        thread->python.depth && (LOAD(statement->inner_loops) ||
                                 (LOAD(detail_is_low) ? LOAD(own->runs) : LOAD(own->entries)) < SETTLED);
}

void runs_move(struct thread *thread, struct stack *statement, uint64_t place)
{
    const struct stack *shared = statement;
    for (const struct stack *old = thread->running; shared && shared != old;) {
        if (old && old->depth > shared->depth)
            old = old->parent->counted;
        else
            shared = shared->parent->counted;
    }
    if (shared != statement) {
        enter(thread, statement, shared, place);
        return;
    }
    // It has come back from a call, and the run goes on.
    thread->running = statement;
    thread->first_place = statement ? LOAD(statement->first_place) : 1;
    thread->progress = PROGRESS_WITHIN;
    self.checks_frees = false;
    thread->repeats = 0;
    if (place == thread->first_place)
        runs_again(thread, place);
}

// One operator may allocate in the same way many times, but makes a Python object only for its result. In low
// detail a loop over layers or parameters looks the same, so a statement that calls Python code may repeat
// only if it was seen to.
static bool is_repeat(const struct thread *thread, const struct stack *statement)
{
    const struct statement *own = statement->statement;
    return (!thread->had_frames || (self.has_result && !self.within_operation)) &&
           LOAD(statement->inner_loops) < INNER_LOOP &&
           (!LOAD(detail_is_low) || LOAD(own->repeats_alone) || LOAD(own->entries) < 2 ||
            thread->python.depth == statement->depth);
}

// If frees show where a statement ends, then what repeats many times without any is a loop inside it, as in
// str.split().
static void note_end_of_row(struct thread *thread, struct stack *statement)
{
    if (thread->repeats >= LONG_ROW && statement->inner_loops < INNER_LOOP &&
        ++statement->inner_loops == INNER_LOOP)
        site_of(statement, SITE_INNER_LOOP, -1, 0);
    thread->repeats = 0;
}

// That one instruction allocates twice in the same way.
static bool is_entering_with(const struct python_walker *walker)
{
    const struct python_level *top = walker->depth ? &walker->levels[walker->depth - 1] : NULL;
    return top && code_binds_two_methods(top->code, top->position);
}

// From 3.12 a call's locals are destroyed in its caller's frame, and their destructors may allocate.
static bool is_ending_call(const struct thread *thread, uint64_t place)
{
    return thread->progress == PROGRESS_RETURNED && thread->python.depth == thread->running->depth &&
           place != thread->first_place;
}

void runs_again(struct thread *thread, uint64_t place)
{
    struct stack *statement = thread->running;
    if (!statement || is_ending_call(thread, place))
        return;
    if (thread->progress != PROGRESS_WITHIN) {
        note_end_of_row(thread, statement);
        STORE(statement->statement->repeats_alone, true);
        enter(thread, statement, statement->parent->counted, place);
    } else if (!thread->has_pair && is_entering_with(&thread->python)) {
        thread->has_pair = true;
    } else if (is_repeat(thread, statement)) {
        piles_note_run(thread, statement->statement);
        count(thread, statement, &statement->repeats_site, SITE_REPEATS);
        STORE(statement->statement->repeats_alone, true);
        thread->repeats++;
        self.has_result = thread->has_pair = false;
    }
}

void runs_note_free(void)
{
    struct thread *thread = thread_enter();
    if (!thread)
        return;
    struct stack *left = thread->running;
    enum progress progress = left ? python_progress(&thread->python, left) : PROGRESS_LEFT;
    if (progress != PROGRESS_WITHIN) {
        thread->progress = progress;
        self.checks_frees = progress == PROGRESS_RETURNED;
        // A free on the statement's own line would have come in every run.
        if (left && thread->repeats >= LONG_ROW && thread->python.depth == left->depth &&
            python_stack(&thread->python, left->depth - 1)->line == left->line)
            note_end_of_row(thread, left);
    }
    thread_leave(thread);
}

static struct {
    struct table steps; // the latest of each, by its address
    uint64_t step, backwards;
    uintptr_t last;
    const struct stack *first_use; // where a new one began the step
    const struct stack *alone_at;  // where the last one stepped twice in a row
} optimizers;

void runs_start(void)
{
    optimizers = (__typeof__(optimizers)){0};
}

// Several optimizers may share a step. The next begins when one of them steps again. A new one begins it only
// with gradients of its own, unless another line has only just stepped its own for the first time. One that
// steps again and again shares with no other on its line.
static bool begins_step(uintptr_t optimizer, const struct stack *caller)
{
    lock_take(&log_lock);
    uint64_t known = (uintptr_t)table_find(&optimizers.steps, optimizer, 0);
    uint64_t backwards = LOAD(activity.backwards);
    bool has_gradients = !backwards || backwards != optimizers.backwards;
    bool begins = known ? known == optimizers.step
                        : has_gradients && (!optimizers.first_use || optimizers.first_use == caller);
    begins |= caller && caller == optimizers.alone_at;
    optimizers.alone_at = optimizer == optimizers.last ? caller : NULL;
    optimizers.last = optimizer;
    optimizers.backwards = backwards;
    optimizers.first_use = !begins ? optimizers.first_use : known ? NULL : caller;
    optimizers.step += begins;
    table_put(&optimizers.steps, optimizer, 0, (void *)optimizers.step);
    lock_drop(&log_lock);
    return begins;
}

void runs_note_optimizer_step(struct thread *thread, struct stack *stack, uintptr_t optimizer)
{
    uint32_t site = begins_step(optimizer, stack->counted)
                        ? site_of(stack->counted ? stack->counted : stack, SITE_OPTIMIZER_STEPS, -1, 0)
                        : 0;
    if (site)
        thread_push(thread, site, 0, false);
    STORE(activity.live_at_step, LOAD(ledger.bytes));
    // A module whose forward() is the whole training loop repeats with each step.
    if (stack->in_model && thread->progress == PROGRESS_WITHIN)
        thread->progress = PROGRESS_LEFT;
    runs_note(thread, stack, site);
}

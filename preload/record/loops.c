#include "preload/record/loops.h"

#include "preload/core/lock.h"
#include "preload/core/memory.h"
#include "preload/record/schedule.h"

enum {
    OUTER_LOOP_CALLS = 12, // a loop that has been started this often is part of a step, not their source
    DENSE_STEPS = 64,      // every step is sampled up to here, and then ever fewer
    SPARE_SAMPLES = 1500,  // for loops that may be a library's own business; refilled slowly
    SPARE_SAMPLE_TIME = 50 * MILLISECOND
};

struct loop {
    struct lock lock;
    enum site_kind kind;
    uint32_t site, section;
    uint32_t counted, next_sample;
    uint32_t user_frames_entered;
    uint32_t tensors_at_entry, tensors_at_exit; // the thread's count, at the head's latest visit
    uint32_t tensors_in_step, phase;            // of the latest step; the second is growth_phase
    bool shows_in_tensors;                      // that step would have been seen from its tensors alone
    bool lost_count;
    struct growth_watch watch;
};

static struct {
    uint32_t section;
    struct loop marked;
    uint32_t marks;
    int64_t spare_samples_used;
} loops;

static void restart(struct loop *loop, uint32_t step)
{
    loop->section = LOAD(loops.section);
    loop->counted = loop->next_sample = loop->tensors_in_step = 0;
    loop->lost_count = false;
    growth_restart(&loop->watch, step);
}

static bool take_spare_sample(void)
{
    int64_t allowed = SPARE_SAMPLES + schedule_elapsed() / SPARE_SAMPLE_TIME;
    return LOAD(loops.spare_samples_used) < allowed &&
           __atomic_add_fetch(&loops.spare_samples_used, 1, __ATOMIC_RELAXED);
}

// A step shows in tensors if some were made under the head, and some elsewhere. One that does not may go
// unseen while memory is steady, and the loop's count is then worth nothing.
static void measure_step(const struct thread *thread, struct loop *loop, const struct stack *head)
{
    uint32_t in_head = LOAD(loop->tensors_at_exit) - loop->tensors_at_entry;
    uint32_t in_step = loop->watch.steps ? thread->tensors - loop->tensors_at_entry : 0;
    bool was_steady = growth_is_steady() || loop->phase != LOAD(growth_phase);
    loop->lost_count |= loop->kind == SITE_STEP && was_steady && !loop->shows_in_tensors &&
                        loop->tensors_in_step && in_step / 2 >= loop->tensors_in_step;
    loop->shows_in_tensors =
        loop->kind == SITE_STEP ? in_head && in_head < in_step : LOAD(head->visits.has_tensors);
    loop->tensors_at_entry = thread->tensors;
    loop->tensors_in_step = in_step;
    loop->phase = LOAD(growth_phase);
}

static void step_locked(struct thread *thread, struct loop *loop, struct stack *head, uint32_t step)
{
    if (loop->section != LOAD(loops.section) || !loop->watch.start_time)
        restart(loop, step);
    measure_step(thread, loop, head);
    if (loop->lost_count)
        return;
    loop->watch.steps = step;
    bool marked = loop->kind == SITE_MARKED_STEP;
    bool calls_user = loop->user_frames_entered != thread->user_frames_entered;
    loop->user_frames_entered = thread->user_frames_entered;
    uint64_t backwards = activity.backwards - loop->watch.start.backwards;
    bool trains = backwards && 4 * (backwards + 2) >= 3 * (uint64_t)step;
    uint32_t calls = LOAD(head->visits.calls);
    bool central =
        marked || trains || (loop->kind == SITE_STEP && (head->user || (calls_user && calls <= 1)));
    if (!marked && !trains && (LOAD(loops.marks) || calls >= (central ? OUTER_LOOP_CALLS : 2)))
        return;

    if (!loop->site && !(loop->site = site_of(head, loop->kind, -1, 0)))
        return;
    for (int pushed = 0; loop->counted < step && pushed < 16; pushed++, loop->counted++)
        thread_push(thread, loop->site, 0, false);
    thread_make_room(thread);
    if (step < loop->next_sample)
        return;
    loop->next_sample = step + 1 + step / DENSE_STEPS;
    if (!central && !take_spare_sample())
        return;
    schedule_sample(loop->site);
    if (!marked && LOAD(loops.marks))
        return;
    bool paces_tensors = marked || (loop->shows_in_tensors && (trains || (central && calls <= 1)));
    growth_judge(thread, &loop->watch,
                 (struct nature){trains, central, calls > 1, paces_tensors, head->user});
}

// Threads that run the same loop at once lose the odd sample, and no steps.
static void take_step(struct thread *thread, struct loop *loop, struct stack *head, uint32_t step)
{
    if (lock_try(&loop->lock)) {
        step_locked(thread, loop, head, step);
        lock_drop(&loop->lock);
    }
}

static struct loop *loop_at(struct stack *head, enum site_kind kind)
{
    struct loop *loop = ACQUIRE(head->visits.loop);
    if ((!loop || loop->kind != kind) && !code_tables_full(head->user) &&
        (loop = memory_keep(sizeof *loop))) {
        loop->kind = kind;
        RELEASE(head->visits.loop, loop);
    }
    return loop;
}

// A thread's first event finds it somewhere, and is no sign that it came there again.
static void enter(struct thread *thread, struct stack *stack, bool again)
{
    struct visits *visits = &stack->visits;
    if (LOAD(visits->section) != thread->section) {
        STORE(visits->count, 0);
        STORE(visits->calls, 0);
        STORE(visits->section, thread->section);
    }
    uint32_t count = LOAD(visits->count);
    uint32_t parent_count = LOAD(stack->parent->visits.count);
    if (!count || (again && LOAD(visits->parent_count) != parent_count))
        STORE(visits->calls, LOAD(visits->calls) + 1);
    STORE(visits->parent_count, parent_count);
    STORE(visits->count, count + (again || !count));
    thread->user_frames_entered += stack->user;
}

static void note_exit(const struct thread *thread, const struct stack *stack)
{
    struct loop *loop = ACQUIRE(stack->visits.loop);
    if (loop)
        STORE(loop->tensors_at_exit, thread->tensors);
}

void loops_move(struct thread *thread, struct stack *statement, uint32_t site, enum weight weight)
{
    if (UNLIKELY(thread->section != LOAD(loops.section))) {
        thread->section = LOAD(loops.section);
        thread->visited = NULL;
    }
    bool again = thread->visited;
    struct stack *old = again ? thread->visited : &stack_root;
    const struct stack *left = NULL;
    struct stack *entered[PYTHON_DEPTH];
    int count = 0;
    for (struct stack *new = statement; new != old;) {
        if (new->depth >= old->depth) {
            entered[count++] = new;
            new = new->parent;
        } else {
            left = old;
            old = old->parent;
        }
    }
    if (!count) // a caller of where it was: only less of the stack was read
        return;
    if (weight == EVENT_MINOR && (!LOAD(old->visits.forks) || LOAD(entered[count - 1]->visits.has_tensors)))
        return;
    if (weight == EVENT_MAJOR && !thread->since_tensor)
        STORE(entered[count - 1]->visits.has_tensors, true);
    if (weight == EVENT_MAJOR && left && !thread->since_tensor)
        STORE(old->visits.forks, true);
    for (const struct stack *each = thread->visited; again && each != old; each = each->parent)
        note_exit(thread, each);
    thread->visited = statement;
    STORE(statement->visits.first_site, LOAD(statement->visits.count) ? 0 : site);
    for (int level = count - 1; level >= 0; level--) {
        struct stack *stack = entered[level];
        enter(thread, stack, again);
        bool went_back = level == count - 1 && left && stack->id < left->id && LOAD(stack->visits.count) > 1;
        struct loop *loop = went_back ? loop_at(stack, SITE_STEP) : ACQUIRE(stack->visits.loop);
        if (loop && again && loop->kind == SITE_STEP)
            take_step(thread, loop, stack, LOAD(stack->visits.count));
    }
}

// A loop whose body is one statement never leaves it.
void loops_repeat(struct thread *thread, struct stack *statement)
{
    struct loop *loop =
        statement->user || !thread->since_tensor ? loop_at(statement, SITE_REPEAT_STEP) : NULL;
    if (loop && loop->kind == SITE_REPEAT_STEP)
        take_step(thread, loop, statement,
                  loop->watch.steps && loop->section == LOAD(loops.section) ? loop->watch.steps + 1 : 2);
}

void loops_mark(struct thread *thread)
{
    loops.marked.kind = SITE_MARKED_STEP;
    take_step(thread, &loops.marked, &stack_root, __atomic_add_fetch(&loops.marks, 1, __ATOMIC_RELAXED));
}

void loops_new_section(void)
{
    STORE(loops.marks, 0);
    growth_set_steady(false);
    STORE(loops.spare_samples_used, 0);
    __atomic_add_fetch(&loops.section, 1, __ATOMIC_RELAXED);
}

void loops_after_fork(void)
{
    loops = (__typeof__(loops)){0};
    activity = (struct activity){0};
    growth_phase = 0;
}

#include "preload/record/loops.h"

#include "preload/core/clock.h"
#include "preload/core/lock.h"
#include "preload/core/memory.h"
#include "preload/record/schedule.h"

enum {
    OUTER_LOOP_CALLS =
        12, // a loop that has been started this often is part of a step, not the source of steps
    LEAST_BUILDING_GROWTH = 2048, // a step, for a loop that frees no tensor
    MOST_STEADY_MARGIN = 256 * 1024,
    FIRST_CHECK = 5,                // growth is checked at step 5, 10, 20...
    DENSE_STEPS = 64,               // every step is sampled up to here, and then ever fewer
    LEAST_GROWTH = 1024,            // between two checks, of a loop with tensors
    LEAST_PLAIN_GROWTH = 48 * 1024, // of one without
    LEAST_STEADY_GROWTH = 512, // a step, for a loop that has had its snapshot; free lists fill more slowly
    SPARE_SAMPLES = 1500,      // for loops that may be a library's own business; refilled slowly
    SPARE_SAMPLE_TIME = 50 * MILLISECOND
};

struct loop {
    struct lock lock;
    enum site_kind kind;
    uint32_t site, section;
    uint32_t steps, counted, next_sample, next_check;
    uint32_t user_frames_entered;
    int64_t start_time, bytes_at_check;
    struct activity start;
    uint32_t snapshots_at_check, snapshots_taken;
};

struct activity activity;
bool loops_steady;

static struct {
    uint32_t section;
    struct loop marked;
    uint32_t marks;
    int64_t spare_samples_used;
    int64_t steady_limit; // live bytes at which loops_steady ends
} loops;

static void restart(struct loop *loop, uint32_t step)
{
    loop->section = LOAD(loops.section);
    loop->counted = loop->next_sample = loop->snapshots_taken = 0;
    loop->next_check = step > FIRST_CHECK ? step : FIRST_CHECK;
    loop->start_time = clock_now();
    loop->start = activity;
    loop->bytes_at_check = -1;
}

static bool take_spare_sample(void)
{
    int64_t allowed = SPARE_SAMPLES + schedule_elapsed() / SPARE_SAMPLE_TIME;
    return LOAD(loops.spare_samples_used) < allowed &&
           __atomic_add_fetch(&loops.spare_samples_used, 1, __ATOMIC_RELAXED);
}

// What kind of loop it seems to be.
struct nature {
    bool trains;        // it runs a backward pass in about every step
    bool central;       // it trains, is marked, is in the user's code or calls that
    bool nested;        // it has been started more than once
    bool paces_tensors; // its steps can be counted from tensors alone, and it is not part of a larger step
    bool users;         // its head is in the user's code
};

static bool has_grown(const struct loop *loop, int64_t rise, bool first)
{
    if (rise < (activity.tensors != loop->start.tensors ? LEAST_GROWTH : LEAST_PLAIN_GROWTH))
        return false;
    // A snapshot from before the loop says nothing about it, even if the process was larger then.
    return first || (rise >= (int64_t)LEAST_STEADY_GROWTH * (loop->steps / 2) &&
                     schedule_grown_since_snapshot(rise / 4));
}

// Loops that build a model or a data set grow too, and are many. They get one snapshot at most, as does
// a library's loop over layers.
static bool deserves_snapshot(const struct loop *loop, struct nature nature, int64_t rise)
{
    bool only_builds = activity.nodes == loop->start.nodes && activity.data_freed == loop->start.data_freed;
    if (clock_now() - loop->start_time > SECOND / 2 || (!only_builds && nature.central))
        return true;
    if (loop->snapshots_taken)
        return false;
    if (only_builds && activity.tensors != loop->start.tensors &&
        rise < (int64_t)LEAST_BUILDING_GROWTH * (loop->steps / 2)) // far from failing the gate
        return false;
    return nature.central || nature.users ||
           (!nature.nested && (!only_builds || rise >= MIB) && !activity.backwards &&
            schedule_snapshots() < 2);
}

static void check_growth(struct thread *thread, struct loop *loop, struct nature nature)
{
    int64_t before = loop->bytes_at_check;
    loop->next_check = loop->steps > UINT32_MAX / 2 ? UINT32_MAX : 2 * loop->steps;
    loop->bytes_at_check = LOAD(ledger.bytes);
    if (before < 0) {
        loop->snapshots_at_check = schedule_snapshots();
        return;
    }
    int64_t rise = loop->bytes_at_check - before;
    if (nature.paces_tensors && rise < (int64_t)LEAST_STEADY_GROWTH * (loop->steps / 2)) {
        int64_t margin = (int64_t)LEAST_STEADY_GROWTH * loop->steps;
        STORE(loops.steady_limit,
              loop->bytes_at_check + (margin < MOST_STEADY_MARGIN ? margin : MOST_STEADY_MARGIN));
        STORE(loops_steady, true);
    }
    bool first = !loop->snapshots_taken && schedule_snapshots() == loop->snapshots_at_check;
    if (first && activity.nodes != loop->start.nodes && nature.central && (nature.trains || !nature.nested))
        schedule_first_snapshot(thread, nature.trains); // a pinned graph does not grow
    else if (has_grown(loop, rise, first && nature.central) && deserves_snapshot(loop, nature, rise))
        schedule_request(thread, REASON_LOOP);
    else
        return;
    loop->snapshots_taken++;
}

static void step_locked(struct thread *thread, struct loop *loop, struct stack *head, uint32_t step)
{
    if (loop->section != LOAD(loops.section) || !loop->start_time)
        restart(loop, step);
    loop->steps = step;
    bool marked = loop->kind == SITE_MARKED_STEP;
    bool calls_user = loop->user_frames_entered != thread->user_frames_entered;
    loop->user_frames_entered = thread->user_frames_entered;
    uint64_t backwards = activity.backwards - loop->start.backwards;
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
    if (LOAD(ledger.bytes) > LOAD(loops.steady_limit))
        STORE(loops_steady, false);
    bool paces_tensors = marked || (LOAD(head->visits.has_tensors) && (trains || (central && calls <= 1)));
    if (step >= loop->next_check)
        check_growth(thread, loop, (struct nature){trains, central, calls > 1, paces_tensors, head->user});
    else if (step > 2 * FIRST_CHECK && central)
        schedule_check_surge(thread);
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
                  loop->steps && loop->section == LOAD(loops.section) ? loop->steps + 1 : 2);
}

void loops_mark(struct thread *thread)
{
    loops.marked.kind = SITE_MARKED_STEP;
    take_step(thread, &loops.marked, &stack_root, __atomic_add_fetch(&loops.marks, 1, __ATOMIC_RELAXED));
}

void loops_new_section(void)
{
    STORE(loops.marks, 0);
    STORE(loops_steady, false);
    STORE(loops.spare_samples_used, 0);
    __atomic_add_fetch(&loops.section, 1, __ATOMIC_RELAXED);
}

void loops_after_fork(void)
{
    loops = (__typeof__(loops)){0};
    activity = (struct activity){0};
    loops_steady = false;
}

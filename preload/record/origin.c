#include "preload/record/origin.h"

#include "preload/core/clock.h"
#include "preload/core/log.h"
#include "preload/record/process.h"
#include "preload/record/snapshots.h"

#include <sys/auxv.h>

enum {
    HOT_CALLS = 4096, // within HOT_WINDOW
    HOT_WINDOW = 40 * MILLISECOND,
    MOST_HOT_WINDOWS = 5,
    UNWIND_EVERY = 1024 * 1024,
    MOST_SKIPPED_WALKS = 512,
    HELPER_LIFETIME = 20 * MILLISECOND
};

struct stack *origin_of_backward;

// Imports make millions of objects under deep stacks, and none of them is growth. The longer one has been
// running, the more events are charged to it unchecked.
__attribute__((noinline)) static struct origin old_origin(struct thread *thread, struct stack *parent,
                                                          enum frame_kind kind)
{
    struct stack *stack = thread->old_stack = stack_old(parent, kind);
    thread->in_set_up = true;
    self.allowance = (struct allowance){0};
    thread->old_site = kind == FRAME_IMPORT ? site_of(stack, SITE_MALLOC, -1, 0) : 0;
    if (kind == FRAME_IMPORT && thread->old_streak < 16 * MOST_SKIPPED_WALKS)
        thread->old_streak += thread->old_streak / 16 + 1;
    self.skip_walks = thread->old_site && stack->old ? thread->old_streak / 16 : 0;
    return (struct origin){.stack = stack};
}

// The clock of work starts here.
static void end_set_up(struct thread *thread)
{
    if (UNLIKELY(thread->in_set_up))
        thread->until_poll = thread->in_set_up = false;
}

// The thread is seen in the program's own Python code, and was not before.
__attribute__((noinline)) static void begin_work(struct thread *thread)
{
    const struct function *outermost = thread->python.levels[0].function;
    end_set_up(thread);
    thread->had_frames = true;
    self.runs_script = python.is_program && thread->identity.id == SYS(SYS_getpid);
    if (thread->is_exiting && outermost)
        thread->is_exiting = !outermost->starts_script;
    self.skip_walks = thread->old_streak = 0;
}

ALWAYS_INLINE struct origin python_origin(struct thread *thread, enum origin_need need, int depth)
{
    struct python_walker *walker = &thread->python;
    const struct python_level *top = &walker->levels[depth - 1];
    // What our own package keeps is not the program's growth, and its loops are not the program's steps.
    if (UNLIKELY(!top->is_work))
        return top->import >= 0 ? old_origin(thread, python_stack(walker, top->user), FRAME_IMPORT)
                                : (struct origin){.stack = stack_old(&stack_root, FRAME_STARTUP)};
    if (UNLIKELY(!origin_is_at_work(thread)))
        begin_work(thread);
    int level = need == NEED_TENSOR ? depth - 1 : top->caller;
    struct stack *stack = level >= 0 ? python_stack(walker, level) : python_leaf(walker);
    if (UNLIKELY(need == NEED_LARGE_BLOCK))
        stack = native_stack(&thread->native, stack);
    return (struct origin){stack, !thread->runs_backward && !thread->is_exiting};
}

// Returns whether the caller is hot, in which case its stacks are only a sample, and show no runs.
static bool count_call(struct thread *thread, uintptr_t caller)
{
    struct address *address = address_of(caller);
    if (!address)
        return false;
    if (LOAD(address->hot_site)) {
        if (thread->until_unwind <= 0)
            thread->until_unwind = UNWIND_EVERY;
        return true;
    }
    uint32_t calls = LOAD(address->calls);
    STORE(address->calls, calls + 1);
    if (calls % HOT_CALLS == 0) {
        int64_t now = clock_read(CLOCK_PROCESS_CPUTIME_ID);
        // Unwinding slows a caller down, which may keep it just short of hot. So one that persists gets
        // longer.
        int64_t windows = calls / HOT_CALLS < MOST_HOT_WINDOWS ? calls / HOT_CALLS : MOST_HOT_WINDOWS;
        if (now - LOAD(address->window_start) < windows * HOT_WINDOW && calls)
            STORE(address->hot_site, site_of(&stack_root, SITE_MALLOC, -1, caller));
        STORE(address->window_start, now);
    }
    return false;
}

bool origin_is_system_program(void)
{
    const struct address *entry = python.object ? NULL : address_of(getauxval(AT_ENTRY));
    return entry && !entry->user;
}

// Scripts start the system's programs by the thousand, and most end before their first stacks would have paid
// for the unwind tables that they need. None that short is judged.
static bool may_be_short_helper(uintptr_t caller)
{
    static bool past;
    if (python.object || LOAD(past))
        return false;
    STORE(past, clock_now() - log_start_time() > HELPER_LIFETIME || !origin_is_system_program());
    const struct address *address = LOAD(past) ? NULL : address_of(caller);
    return address && !address->user;
}

static void end_frames(struct thread *thread)
{
    if (thread->had_frames)
        snapshots_python_returned(thread);
    thread->had_frames = self.runs_script = false;
    self.allowance = (struct allowance){0};
}

void origin_note_script_end(void)
{
    struct thread *thread = thread_enter();
    self.runs_script = false;
    if (thread) {
        end_frames(thread);
        thread_leave(thread);
    }
}

__attribute__((noinline)) static struct origin native_origin(struct thread *thread, enum origin_need need,
                                                             uintptr_t caller)
{
    bool interpreter_idle = python.is_program && python.layout && !python.is_initialized();
    if (!LOAD(process_started) || interpreter_idle)
        return old_origin(thread, &stack_root, FRAME_STARTUP);
    end_set_up(thread);
    struct stack *backward = thread->runs_backward ? LOAD(origin_of_backward) : NULL;
    if (backward)
        return (struct origin){.stack = backward};
    if (need == NEED_PYTHON_OBJECT) {
        end_frames(thread);
        return (struct origin){.stack = &stack_root};
    }
    if (need != NEED_TENSOR && may_be_short_helper(caller))
        return (struct origin){.stack = &stack_root};
    bool hot = need != NEED_TENSOR && count_call(thread, caller);
    struct stack *stack = native_stack(&thread->native, &stack_root);
    return (struct origin){stack, !hot && !python.is_program && !thread->is_exiting};
}

struct origin origin_find(struct thread *thread, enum origin_need need, uintptr_t caller)
{
    int depth = !python.layout               ? 0
                : need == NEED_PYTHON_OBJECT ? python_walk_lazily(&thread->python)
                                             : python_walk(&thread->python);
    return depth ? python_origin(thread, need, depth) : native_origin(thread, need, caller);
}

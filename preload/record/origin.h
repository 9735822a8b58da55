// Decides which stack an event is charged to, and how much of it is worth reading.
#pragma once

#include "preload/record/thread.h"

enum origin_need {
    NEED_PYTHON_OBJECT, // the user's frames
    NEED_SMALL_BLOCK,   // the user's frames; without Python, a native stack unless the caller is hot
    NEED_LARGE_BLOCK,   // the user's frames, then native ones
    NEED_TENSOR         // every Python frame, or else every native one
};
enum { LARGE_BLOCK = 32 * 1024 };

struct origin {
    struct stack *stack;
    bool shows_run; // the thread itself stands there, and each of its allocations is seen
};

// The stack that called backward, for threads that run it on that one's behalf.
extern struct stack *origin_of_backward;

// Whether a block may be charged to the running import without a look at the stack. So the first dozen or
// so after an import may be taken for its own.
ALWAYS_INLINE bool origin_skips_check(size_t size)
{
    enum { CHECK_EVERY = 16, LARGEST_UNCHECKED = 512 };
    if (!(self.skip_walks % CHECK_EVERY) || size > LARGEST_UNCHECKED)
        return false;
    self.skip_walks--;
    return true;
}

// The same without a walk.
ALWAYS_INLINE bool origin_is_still_old(struct thread *thread, size_t size)
{
    if (!self.skip_walks)
        return false;
    if (origin_skips_check(size))
        return true;
    bool is_importing = python_is_importing(&thread->python);
    self.skip_walks = is_importing ? self.skip_walks - 1 : 0;
    return is_importing;
}

// After sys.exit(), the interpreter may only free objects before it shuts down.
void origin_note_script_end(void);

// Whether the executable is one of the system's, such as `ls`, and not Python.
bool origin_is_system_program(void);

struct origin origin_find(struct thread *thread, enum origin_need need, uintptr_t caller);

ALWAYS_INLINE bool origin_is_at_work(const struct thread *thread)
{
    return thread->had_frames && !thread->in_set_up && !thread->is_exiting && !thread->old_streak;
}

// As origin_find with NEED_TENSOR. One operation makes data, a tensor and a node, and only then a Python
// object, so all but the first need no walk.
ALWAYS_INLINE struct origin origin_of_tensor(struct thread *thread, uintptr_t caller)
{
    struct python_walker *walker = &thread->python;
    if (LIKELY(origin_is_at_work(thread))) {
        int depth =
            self.within_operation && python_stands_still(walker) ? walker->depth : python_walk(walker);
        if (LIKELY(depth && walker->levels[depth - 1].is_work))
            return (struct origin){python_stack(walker, depth - 1), !thread->runs_backward};
    }
    return origin_find(thread, NEED_TENSOR, caller);
}

// A caller too busy to unwind has one site with no stack. Returns that site, or 0 if this call should be
// unwound: one is in every so many bytes, which shows who the caller's callers are.
ALWAYS_INLINE uint32_t origin_hot_site(struct thread *thread, uintptr_t caller, size_t size)
{
    if (thread->had_frames)
        return 0;
    const struct address *address = table_find(&code_addresses, 0, caller);
    uint32_t site = address ? LOAD(address->hot_site) : 0;
    return site && (thread->until_unwind -= (int64_t)size + 16) > 0 ? site : 0;
}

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

// Whether a block may be charged to the running import without a walk. The smallest are not all checked, so
// the first dozen or so after an import may be taken for its own.
ALWAYS_INLINE bool origin_is_still_old(struct thread *thread, size_t size)
{
    enum { CHECK_EVERY = 16, LARGEST_UNCHECKED = 512 };
    if (thread->skip_walks <= 0)
        return false;
    if ((thread->skip_walks-- % CHECK_EVERY && size <= LARGEST_UNCHECKED) ||
        python_is_importing(&thread->python))
        return true;
    thread->skip_walks = 0;
    return false;
}

// Whether the executable is one of the system's, such as `ls`, and not Python.
bool origin_is_system_program(void);

struct origin origin_find(struct thread *thread, enum origin_need need, uintptr_t caller);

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

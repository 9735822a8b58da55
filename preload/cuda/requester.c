#include "preload/cuda/requester.h"

#include "preload/core/symbols.h"
#include "preload/core/warn.h"
#include "preload/cuda/libraries.h"
#include "preload/record/thread.h"

#define ALLOCATOR_LIBRARY "libc10_cuda"

// Enough for CUPTI, the driver, the runtime and a pool's functions.
enum { FRAMES_SEARCHED = 48 };

static struct requester search(const struct native_frame *frames, int depth)
{
    const void *caller = NULL;
    for (int i = 0; i < depth && i < FRAMES_SEARCHED; i++) {
        const void *address = (const void *)frames[i].pc;
        const struct link_map *library = library_at(address);
        if (library_is(library, ALLOCATOR_LIBRARY))
            return caller ? (struct requester){REQUESTER_POOL, caller}
                          : (struct requester){REQUESTER_ALLOCATOR, address};
        if (!caller && !library_is_nvidia(library))
            caller = address;
    }
    if (caller || !object_named(ALLOCATOR_LIBRARY))
        return (struct requester){REQUESTER_OUTSIDE, caller};
    warn_incomplete(
        "The stack of a CUDA allocation could not be read, so memory allocated outside PyTorch may be "
        "counted as reserved by it.");
    return (struct requester){REQUESTER_UNKNOWN, NULL};
}

struct requester requester_find(void)
{
    struct thread *thread = thread_enter();
    if (!thread)
        return (struct requester){REQUESTER_UNKNOWN, NULL};
    struct requester requester = search(thread->native.frames, native_walk(&thread->native, false));
    thread_leave(thread);
    return requester;
}

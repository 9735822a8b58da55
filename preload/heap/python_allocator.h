// Wraps Python's object and memory allocators, whose small blocks malloc never sees.
#pragma once

#include "preload/python/runtime.h"

extern bool python_allocator_wrapped;
void python_allocator_try_to_wrap(void);

// Call from malloc: the interpreter must be up, and the thread must hold the GIL.
ALWAYS_INLINE void python_allocator_wrap_when_ready(void)
{
    if (UNLIKELY(python.layout && !LOAD(python_allocator_wrapped)))
        python_allocator_try_to_wrap();
}

// Call for each shared object, before it runs.
void python_allocator_note_object(const char *path);

// For an attach, with the GIL. A wrapper that another has been put round, such as tracemalloc's, stays.
void python_allocator_wrap_again(void);
void python_allocator_unwrap(void);

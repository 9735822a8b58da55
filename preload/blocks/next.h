// The allocator that comes after this library: libc's, or one preloaded or linked later.
#pragma once

#include "preload/blocks/shadow.h"

struct next_allocator {
    void *(*malloc)(size_t);
    void (*free)(void *);
    void *(*calloc)(size_t, size_t);
    void *(*realloc)(void *, size_t);
    size_t least;         // asking for this much keeps any two blocks a granule apart
    uintptr_t start, end; // of its code, whose own mappings would be counted twice
    bool is_glibc;
    bool displaced; // the program's malloc is somebody else's, so calls that reach us are only forwarded
};
extern struct next_allocator next_allocator;

void next_allocator_find(void);

ALWAYS_INLINE const struct next_allocator *heap_next(void)
{
    if (UNLIKELY(!ACQUIRE(next_allocator.malloc)))
        next_allocator_find();
    return &next_allocator;
}

ALWAYS_INLINE size_t heap_padded(size_t size)
{
    return size < next_allocator.least ? next_allocator.least : size;
}

// The malloc family.
#include "preload/blocks/next.h"
#include "preload/core/symbols.h"
#include "preload/heap/python_allocator.h"
#include "preload/record/event.h"

#include <errno.h>
#include <malloc.h>
#include <stdlib.h>

__attribute__((noinline)) static void *note_failure(size_t size, uintptr_t caller)
{
    if (errno == ENOMEM && size < (uint64_t)1
                                      << ARCH_ADDRESS_BITS) // no amount of freeing would help a larger one
        event_out_of_memory(-1, size, caller);
    return NULL;
}

ALWAYS_INLINE void *noted(void *block, size_t size, uintptr_t caller, enum freshness freshness)
{
    return LIKELY(block) ? event_alloc(block, size, caller, freshness) : note_failure(size, caller);
}

EXPORT void *malloc(size_t size)
{
    const struct next_allocator *next = heap_next();
    python_allocator_wrap_when_ready();
    return noted(next->malloc(heap_padded(size)), size, CALLER, FRESH);
}

EXPORT void free(void *block)
{
    event_free_and_release(block);
}

EXPORT void *calloc(size_t count, size_t each)
{
    const struct next_allocator *next = heap_next();
    size_t size = 0;
    if (__builtin_mul_overflow(count, each, &size))
        return next->calloc(count, each);
    return noted(next->calloc(1, heap_padded(size)), size, CALLER, FILLED);
}

ALWAYS_INLINE void *reallocate(void *old, size_t size, uintptr_t caller)
{
    const struct next_allocator *next = heap_next();
    // First, as another thread may be given the address at once.
    struct resize resize = event_begin_resize(old);
    bool frees = old && !size;
    void *block = next->realloc(old, frees ? 0 : heap_padded(size));
    if (UNLIKELY(!block) && !frees) {
        event_cancel_resize(resize);
        return note_failure(size, caller);
    }
    event_end_resize(resize, frees || self.forwarding ? NULL : block, size, caller);
    return block;
}

EXPORT void *realloc(void *old, size_t size)
{
    return reallocate(old, size, CALLER);
}

EXPORT void *reallocarray(void *old, size_t count, size_t each)
{
    size_t size = 0;
    if (heap_next()->displaced || __builtin_mul_overflow(count, each, &size))
        return NEXT(reallocarray)(old, count, each);
    return reallocate(old, size, CALLER);
}

// Aligned blocks are tensor data when c10::alloc_cpu asks for them.
static void *noted_aligned(void *block, size_t size, uintptr_t caller)
{
    bool data = self.next_is_data;
    self.next_is_data = false;
    if (heap_next()->displaced)
        return block;
    if (!data || !block)
        return noted(block, size, caller, data ? FILLED : FRESH);
    event_alloc_data(block, size, caller);
    return block;
}

// Some allocators insist that the size is a multiple of the alignment.
static size_t padded_for(size_t alignment, size_t size)
{
    return alignment < SHADOW_GRANULE && size < SHADOW_GRANULE ? SHADOW_GRANULE : size;
}

EXPORT int posix_memalign(void **block, size_t alignment, size_t size)
{
    int error = NEXT(posix_memalign)(block, alignment, padded_for(alignment, size));
    if (error ? error == ENOMEM : *block != NULL)
        noted_aligned(error ? NULL : *block, size, CALLER);
    return error;
}

EXPORT void *aligned_alloc(size_t alignment, size_t size)
{
    return noted_aligned(NEXT(aligned_alloc)(alignment, padded_for(alignment, size)), size, CALLER);
}

EXPORT void *memalign(size_t alignment, size_t size)
{
    return noted_aligned(NEXT(memalign)(alignment, padded_for(alignment, size)), size, CALLER);
}

EXPORT void *valloc(size_t size)
{
    return noted_aligned(NEXT(valloc)(size), size, CALLER);
}

EXPORT void *pvalloc(size_t size)
{
    return noted_aligned(NEXT(pvalloc)(size), size, CALLER);
}

// C23's sized frees, which an allocator may implement without calling free.
void free_sized(void *block, size_t size);
void free_aligned_sized(void *block, size_t alignment, size_t size);

EXPORT void free_sized(void *block, size_t size)
{
    (void)size;
    free(block);
}

EXPORT void free_aligned_sized(void *block, size_t alignment, size_t size)
{
    (void)alignment, (void)size;
    free(block);
}

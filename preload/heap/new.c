// C++ new and delete. Left to the C++ library they would reach malloc anyway, but all from one caller.
#include "preload/blocks/next.h"
#include "preload/core/symbols.h"
#include "preload/core/text.h"
#include "preload/record/event.h"

#include <stdlib.h>

// Each operator is forwarded with up to three words of arguments; those that it lacks are ignored.
typedef void *cxx_operator(uintptr_t, uintptr_t, uintptr_t);

// The standard operators of one family never call the other's. Old wheels of PyTorch replace one aligned
// form.
enum family { PLAIN, ALIGNED, FAMILIES };

static enum { UNCHECKED, ON_MALLOC, REPLACED } operators[FAMILIES];

static bool is_standard_or_allocator(void *definition)
{
    struct object_extent extent;
    if (!object_at(definition, &extent))
        return true; // no C++ library is loaded yet
    const char *name = text_file_name(extent.object->l_name);
    return extent.object->l_ld == _DYNAMIC || extent.start == next_allocator.start ||
           text_starts_with(name, "libstdc++.so") || text_starts_with(name, "libc++");
}

// A program that replaces some operators relies on the standard ones calling its own.
__attribute__((noinline)) static bool check_operators(enum family family)
{
    static const char *const replaceable[FAMILIES][4] = {
        {"_Znwm", "_Znam", "_ZdlPv", "_ZdaPv"},
        {"_ZnwmSt11align_val_t", "_ZnamSt11align_val_t", "_ZdlPvSt11align_val_t", "_ZdaPvSt11align_val_t"}};
    if (LOAD(operators[family]) == UNCHECKED) {
        bool replaced = heap_next()->displaced;
        for (size_t i = 0; i < COUNT_OF(replaceable[family]); i++)
            replaced |= !is_standard_or_allocator(symbol_first(replaceable[family][i])) ||
                        !is_standard_or_allocator(symbol_next(replaceable[family][i]));
        STORE(operators[family], replaced ? REPLACED : ON_MALLOC);
    }
    return LOAD(operators[family]) == ON_MALLOC;
}

ALWAYS_INLINE bool on_malloc(enum family family)
{
    return LIKELY(LOAD(operators[family]) == ON_MALLOC) || check_operators(family);
}

__attribute__((noinline)) static void *forward(cxx_operator **next, const char *name, uintptr_t first,
                                               uintptr_t second, uintptr_t third)
{
    if (!LOAD(*next))
        STORE(*next, symbol_next(name));
    if (!*next) // only reachable through dlsym, in a process without a C++ library
        abort();
    return (*next)(first, second, third);
}

// On failure the real operator tries again, calls the new handler and throws.
ALWAYS_INLINE void *allocate(size_t size, size_t alignment)
{
    void *block = NULL;
    if (UNLIKELY(!on_malloc(alignment ? ALIGNED : PLAIN)))
        return NULL;
    if (!alignment)
        return next_allocator.malloc(heap_padded(size));
    alignment = alignment < SHADOW_GRANULE ? SHADOW_GRANULE : alignment;
    return NEXT(posix_memalign)(&block, alignment, size ? size : 1) ? NULL : block;
}

// Only the first `words` arguments are kept for forwarding.
#define OPERATOR_NEW(name, words, alignment)                                                                 \
    void *name(uintptr_t size, uintptr_t second, uintptr_t third);                                           \
    EXPORT void *name(uintptr_t size, uintptr_t second, uintptr_t third)                                     \
    {                                                                                                        \
        static cxx_operator *next;                                                                           \
        void *block = allocate(size, alignment);                                                             \
        return LIKELY(block)                                                                                 \
                   ? event_alloc(block, size, CALLER, FRESH)                                                 \
                   : forward(&next, #name, size, (words) > 1 ? second : 0, (words) > 2 ? third : 0);         \
    }

OPERATOR_NEW(_Znwm, 1, 0)
OPERATOR_NEW(_Znam, 1, 0)
OPERATOR_NEW(_ZnwmRKSt9nothrow_t, 2, 0)
OPERATOR_NEW(_ZnamRKSt9nothrow_t, 2, 0)
OPERATOR_NEW(_ZnwmSt11align_val_t, 2, second)
OPERATOR_NEW(_ZnamSt11align_val_t, 2, second)
OPERATOR_NEW(_ZnwmSt11align_val_tRKSt9nothrow_t, 3, second)
OPERATOR_NEW(_ZnamSt11align_val_tRKSt9nothrow_t, 3, second)

__attribute__((noinline)) static void release_unchecked(void *block, uintptr_t second, uintptr_t third,
                                                        enum family family, cxx_operator **next,
                                                        const char *name)
{
    if (check_operators(family))
        event_free_and_release(block);
    else
        forward(next, name, (uintptr_t)block, second, third);
}

#define OPERATOR_DELETE(name, family)                                                                        \
    void name(void *block, uintptr_t second, uintptr_t third);                                               \
    EXPORT void name(void *block, uintptr_t second, uintptr_t third)                                         \
    {                                                                                                        \
        static cxx_operator *next;                                                                           \
        if (LIKELY(LOAD(operators[family]) == ON_MALLOC))                                                    \
            event_free_and_release(block);                                                                   \
        else                                                                                                 \
            release_unchecked(block, second, third, family, &next, #name);                                   \
    }

OPERATOR_DELETE(_ZdlPv, PLAIN)
OPERATOR_DELETE(_ZdaPv, PLAIN)
OPERATOR_DELETE(_ZdlPvm, PLAIN)
OPERATOR_DELETE(_ZdaPvm, PLAIN)
OPERATOR_DELETE(_ZdlPvRKSt9nothrow_t, PLAIN)
OPERATOR_DELETE(_ZdaPvRKSt9nothrow_t, PLAIN)
OPERATOR_DELETE(_ZdlPvSt11align_val_t, ALIGNED)
OPERATOR_DELETE(_ZdaPvSt11align_val_t, ALIGNED)
OPERATOR_DELETE(_ZdlPvmSt11align_val_t, ALIGNED)
OPERATOR_DELETE(_ZdaPvmSt11align_val_t, ALIGNED)
OPERATOR_DELETE(_ZdlPvSt11align_val_tRKSt9nothrow_t, ALIGNED)
OPERATOR_DELETE(_ZdaPvSt11align_val_tRKSt9nothrow_t, ALIGNED)

#include "preload/heap/python_allocator.h"

#include "preload/core/loaded.h"
#include "preload/core/text.h"
#include "preload/record/event.h"
#include "preload/record/runs.h"

enum { DOMAIN_MEMORY = 1, DOMAIN_OBJECT = 2 };

bool python_allocator_wrapped;
static struct py_allocator wrapped[2];
static bool is_in_place[2];

// Python rounds sizes up to 16 bytes; two of its smallest blocks would share a granule, while there
// is a side table.
static size_t padded(size_t size)
{
    return size <= 16 && LOAD(*process_ticket) != TICKET_STOPPED ? 17 : size;
}

ALWAYS_INLINE void *wrapped_malloc(const struct py_allocator *next, size_t size)
{
    bool nested = self.forwarding;
    self.forwarding = true;
    void *block = next->malloc(next->context, padded(size));
    self.forwarding = nested;
    if (UNLIKELY(!block || nested))
        return block;
    return size == ORDERED_NODE && next == &wrapped[0] ? event_alloc_ordered_node(block, CALLER)
                                                       : event_alloc_python(block, size);
}

ALWAYS_INLINE void *wrapped_calloc(const struct py_allocator *next, size_t count, size_t each)
{
    size_t size = count * each; // Python has checked for overflow
    bool nested = self.forwarding;
    self.forwarding = true;
    void *block = next->calloc(next->context, 1, padded(size));
    self.forwarding = nested;
    return LIKELY(block && !nested) ? event_alloc_python(block, size) : block;
}

ALWAYS_INLINE void *wrapped_realloc(const struct py_allocator *next, void *old, size_t size)
{
    struct resize resize = event_begin_resize(old);
    bool nested = self.forwarding;
    self.forwarding = true;
    void *block = next->realloc(next->context, old, padded(size));
    self.forwarding = nested;
    if (UNLIKELY(!block))
        event_cancel_resize(resize);
    else
        event_end_resize(resize, nested ? NULL : block, size, 0);
    return block;
}

static bool has_greenlet;

void python_allocator_note_object(const char *path)
{
    if (text_starts_with(text_file_name(path), "_greenlet"))
        STORE(has_greenlet, true);
}

// Greenlet frees plain memory in the middle of a switch, when the thread's frames cannot be read.
static bool may_switch_stacks(void)
{
    return LOAD(has_greenlet) || loaded_late();
}

ALWAYS_INLINE void release(const struct py_allocator *next, void *block)
{
    bool nested = self.forwarding;
    self.forwarding = true;
    next->free(next->context, block);
    self.forwarding = nested;
}

__attribute__((noinline)) static void free_slowly(const struct py_allocator *next, void *block)
{
    event_free(block);
    if (UNLIKELY(runs_want_frees()) &&
        (next == &wrapped[DOMAIN_OBJECT - DOMAIN_MEMORY] || !may_switch_stacks()))
        runs_note_free();
    if (self.runs_script && !self.skip_walks && !may_switch_stacks() && UNLIKELY(!python_has_frame()))
        origin_note_script_end();
    release(next, block);
}

ALWAYS_INLINE void wrapped_free(const struct py_allocator *next, void *block)
{
    if (!self.checks_frees && young_remove(self.young, (uintptr_t)block))
        release(next, block);
    else
        free_slowly(next, block);
}

// Without a GIL, another thread may call one allocator's function with the other's context while they are
// being exchanged. So the context stays as it was, and each domain has functions of its own.
#define DEFINE_WRAPPERS(name, domain)                                                                        \
    static void *name##_malloc(void *context __attribute__((unused)), size_t size)                           \
    {                                                                                                        \
        return wrapped_malloc(&wrapped[(domain)-DOMAIN_MEMORY], size);                                       \
    }                                                                                                        \
    static void *name##_calloc(void *context __attribute__((unused)), size_t count, size_t each)             \
    {                                                                                                        \
        return wrapped_calloc(&wrapped[(domain)-DOMAIN_MEMORY], count, each);                                \
    }                                                                                                        \
    static void *name##_realloc(void *context __attribute__((unused)), void *old, size_t size)               \
    {                                                                                                        \
        return wrapped_realloc(&wrapped[(domain)-DOMAIN_MEMORY], old, size);                                 \
    }                                                                                                        \
    static void name##_free(void *context __attribute__((unused)), void *block)                              \
    {                                                                                                        \
        wrapped_free(&wrapped[(domain)-DOMAIN_MEMORY], block);                                               \
    }
DEFINE_WRAPPERS(buffer, DOMAIN_MEMORY)
DEFINE_WRAPPERS(object, DOMAIN_OBJECT)

static struct py_allocator wrappers_for(int domain)
{
    void *context = wrapped[domain - DOMAIN_MEMORY].context;
    return domain == DOMAIN_MEMORY
               ? (struct py_allocator){context, buffer_malloc, buffer_calloc, buffer_realloc, buffer_free}
               : (struct py_allocator){context, object_malloc, object_calloc, object_realloc, object_free};
}

void python_allocator_try_to_wrap(void)
{
    if (!python.is_initialized() || !python.thread_state() || !python.holds_gil() ||
        __atomic_exchange_n(&python_allocator_wrapped, true, __ATOMIC_RELAXED))
        return;
    for (int domain = DOMAIN_MEMORY; domain <= DOMAIN_OBJECT; domain++) {
        struct py_allocator *next = &wrapped[domain - DOMAIN_MEMORY];
        if (is_in_place[domain - DOMAIN_MEMORY])
            continue;
        is_in_place[domain - DOMAIN_MEMORY] = true;
        python.get_allocator(domain, next);
        struct py_allocator wrappers = wrappers_for(domain);
        python.set_allocator(domain, &wrappers);
    }
}

void python_allocator_wrap_again(void)
{
    STORE(python_allocator_wrapped, false);
    python_allocator_wrap_when_ready();
}

void python_allocator_unwrap(void)
{
    STORE(python_allocator_wrapped, true);
    for (int domain = DOMAIN_MEMORY; domain <= DOMAIN_OBJECT; domain++) {
        struct py_allocator current = {0};
        if (is_in_place[domain - DOMAIN_MEMORY] && python.is_initialized())
            python.get_allocator(domain, &current);
        if (current.malloc == wrappers_for(domain).malloc) {
            python.set_allocator(domain, &wrapped[domain - DOMAIN_MEMORY]);
            is_in_place[domain - DOMAIN_MEMORY] = false;
        }
    }
}

// The parts of CPython's public structures that the walk reads. They are the same in 3.10 to 3.15, as
// tests/recorder/test_python_layout.py checks.
#pragma once

#include "preload/python/frames.h"
#include "preload/python/types.h"
#include "preload/snapshot/graph.h"

// An object may have its weak references and its dict before it, and with the GIL the collector's links.
enum { PRE_HEADER = 16, GC_LINKS = 16, MOST_BEFORE_OBJECT = PRE_HEADER + GC_LINKS };

// The header of an object in a free-threaded build.
struct py_free_header {
    uintptr_t owner;
    uint16_t flags;
    uint8_t mutex, gc_bits;
    uint32_t local_count;
    int64_t shared_count; // above two bits of state
};
enum { GC_BIT_TRACKED = 1, GC_BIT_FROZEN = 8 };
#define DEFERRED_COUNT (INT64_MAX / 8)

enum { FUNCTION_QUALIFIED_NAME = 40, FUNCTION_CODE = 48, FUNCTION_CLOSURE = 72 }; // in a PyFunctionObject

enum { LIST_ITEMS = 24, DICT_KEYS = 32, DICT_VALUES = 40 };

struct cpython {
    const struct py_type *type, *module, *code, *floating, *function, *method, *frame, *cell, *set;
    const struct py_type *dict, *list, *tuple, *integer, *string;
    const struct py_type *generator, *coroutine, *async_generator;
    uintptr_t *(*dict_place)(uintptr_t object); // see py_dict_of
    int (*dict_next)(uintptr_t dict, ptrdiff_t *position, uintptr_t *key, uintptr_t *value);
    long (*as_long)(uintptr_t number, int *overflow);
};
extern struct cpython cpython;

static inline const struct py_type *py_as_type(uintptr_t object)
{
    return &PY_FIELD(const struct py_type, object, PY_HEADER);
}

static inline uintptr_t py_type_object(const struct py_type *type)
{
    return (uintptr_t)type - python.shift - PY_HEADER;
}

static inline const struct py_type *py_type_of(uintptr_t object)
{
    return py_as_type(PY_FIELD(uintptr_t, object, PY_TYPE));
}

static inline const struct py_type *py_base_of(const struct py_type *type)
{
    return type->base ? py_as_type(type->base) : NULL;
}

static inline size_t py_gc_links(void)
{
    return python.layout->free_threaded ? 0 : GC_LINKS;
}

// 0 if it is dead or being freed. Free-threaded Python adds a huge number to the counts of types, modules,
// functions and the like, and frames then refer to them without counting.
static inline uint64_t py_raw_count(uintptr_t object)
{
    const struct py_free_header *header = (const void *)object;
    return LIKELY(!python.shift) ? FIELD(uint64_t, object, 0)
                                 : header->local_count + (uint64_t)(header->shared_count >> 2);
}

// Without that number. Of a type, code or globals it may be wrong, as each thread counts those for itself.
static inline uint32_t py_count(uintptr_t object)
{
    int64_t count = (int64_t)py_raw_count(object);
    if (LIKELY(!python.shift) || count < DEFERRED_COUNT / 2)
        return (uint32_t)count;
    return count > DEFERRED_COUNT ? (uint32_t)(count - DEFERRED_COUNT) : 0;
}

static inline size_t py_length(uintptr_t object)
{
    return PY_FIELD(size_t, object, PY_HEADER);
}

static inline uintptr_t py_tuple_item(uintptr_t tuple, size_t index)
{
    return FIELD(uintptr_t, tuple, python.layout->tuple_items + 8 * index);
}

// The copy has none of the threads that might have had the object's lock, so it would wait for ever.
void py_break_lock(uintptr_t object);

// Where the object has its dict, which is made if need be; or null.
const uintptr_t *py_dict_of(uintptr_t object);

// Whether the type, or one of its bases, has this tp_name.
bool py_type_is(const struct py_type *type, const char *name);

// A frame's variables: arguments and locals, then cells, then free variables.
size_t py_local_count(const py_object *code);
uintptr_t py_local_name(const py_object *code, size_t index);

// 0 if unset. From 3.14 on a frame may borrow its reference, which `owned` then tells.
uintptr_t py_local(const py_frame *frame, size_t index, bool *owned);

// The frame of a frame object or a generator, or null.
const py_frame *py_frame_in(uintptr_t object);

// Whether a frame object's frame belongs to a thread, not to a generator or to the object itself.
bool py_frame_is_threads(uintptr_t object);

void cpython_find(void);

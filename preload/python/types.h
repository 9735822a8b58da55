// CPython's type objects. They are the same in 3.10 to 3.15, as tests/recorder/test_python_layout.py checks.
#pragma once

#include "preload/python/runtime.h"

typedef int py_visitor(uintptr_t object, void *context);

struct py_member {
    const char *name;
    int type;
    ptrdiff_t offset;
    int flags;
    const char *doc;
};

struct py_getter {
    const char *name;
    uintptr_t (*get)(uintptr_t object, void *closure);
    void *set;
    const char *doc;
    void *closure;
};

// A PyTypeObject, from the end of its header on.
struct py_type {
    size_t unused_size;
    const char *name;
    size_t basic_size, item_size;
    void *unused_slots[15];
    unsigned long flags;
    const char *doc;
    int (*traverse)(uintptr_t object, py_visitor *visit, void *context);
    void *unused_methods[6];
    const struct py_member *members;
    const struct py_getter *getters;
    uintptr_t base;
    void *unused_hooks[8];
    int (*is_gc)(uintptr_t object);
};
_Static_assert(offsetof(struct py_type, flags) + PY_HEADER == 168 &&
                   offsetof(struct py_type, is_gc) + PY_HEADER == 328,
               "PyTypeObject");

enum {
    TYPE_HEAP = 1 << 9,
    TYPE_HAS_GC = 1 << 14,
    TYPE_INT = 1 << 24,
    TYPE_LIST = 1 << 25,
    TYPE_TUPLE = 1 << 26,
    TYPE_BYTES = 1 << 27,
    TYPE_STR = 1 << 28,
    TYPE_DICT = 1 << 29
};
#define TYPE_TYPE 0x80000000UL

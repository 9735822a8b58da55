// Looks symbols up in the loaded objects without the loader's lock, malloc or dlerror, so it is safe in any
// hook. Unlike dlsym, it also sees libraries that were opened with RTLD_LOCAL.
#pragma once

#include "preload/core/sys.h"

#include <link.h>
#include <stdbool.h>
#include <stdint.h>

#define EXPORT __attribute__((visibility("default")))

// The first definition in load order after this library, or null.
void *symbol_next(const char *name);

// The function of that name in the next library that has one, looked up once.
#define NEXT(name)                                                                                           \
    __extension__({                                                                                          \
        static __typeof__(name) *next_;                                                                      \
        if (UNLIKELY(!LOAD(next_)))                                                                          \
            STORE(next_, symbol_next(#name));                                                                \
        next_;                                                                                               \
    })

// The first definition in load order, this library's included, or null.
void *symbol_first(const char *name);

// The definition in one object, or null.
void *symbol_in(const struct link_map *object, const char *name);

// The first object whose file name, without its directory, starts with `prefix`, or null.
const struct link_map *object_named(const char *prefix);

// The object that `address` lies in, and its extent.
struct object_extent {
    const struct link_map *object;
    uintptr_t start, end;
    const void *unwind_index; // its .eh_frame_hdr, or null
};
bool object_at(const void *address, struct object_extent *found);

// An object's program headers, and how many there are.
const ElfW(Phdr) * object_segments(const struct link_map *object, size_t *count);

// The program itself; the others follow through `l_next`.
const struct link_map *object_first(void);

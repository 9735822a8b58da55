// Looks symbols up in the loaded objects without the loader's lock, malloc or dlerror, so it is safe in any
// hook. Unlike dlsym, it also sees libraries that were opened with RTLD_LOCAL.
#pragma once

#include "preload/core/loaded.h"
#include "preload/core/sys.h"

#define EXPORT __attribute__((visibility("default")))

// The first definition in load order after this library, or null. One that was loaded late counts as the
// first.
void *symbol_next(const char *name);

// The function of that name in the next library that has one, looked up once.
#define NEXT(name)                                                                                           \
    __extension__({                                                                                          \
        static __typeof__(name) *next_;                                                                      \
        if (UNLIKELY(!LOAD(next_)))                                                                          \
            STORE(next_, symbol_next(#name));                                                                \
        next_;                                                                                               \
    })

// The first definition in load order, this library's included if it was preloaded; or null.
void *symbol_first(const char *name);

// The definition in a library that `user` is linked against, or null.
void *symbol_linked_to(const struct link_map *user, const char *name);

// The definition in one object, or null.
void *symbol_in(const struct link_map *object, const char *name);
bool symbol_is_function(const struct link_map *object, const char *name);

// What an entry of the object's dynamic section points at, such as DT_SYMTAB; or null.
const void *object_table(const struct link_map *object, long tag);

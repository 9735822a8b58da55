// Tells loaded libraries apart by file name, and remembers their functions.
#pragma once

#include <link.h>
#include <stdbool.h>

#define DRIVER_LIBRARY "libcuda.so"
#define RUNTIME_LIBRARY "libcudart"
#define CUPTI_LIBRARY "libcupti"

// Null if the address is in none. The two tests below accept null.
const struct link_map *library_at(const void *address);
bool library_is(const struct link_map *object, const char *prefix);
bool library_is_nvidia(const struct link_map *object);

// `symbol` in the library that `prefix` names, or null.
void *library_symbol(const char *prefix, const char *symbol);

// The same with a cache. That is checked on each use, because a program may unload the driver.
void *library_function(void *_Atomic *cache, const char *prefix, const char *symbol);

// Finds libleaktrace.so.
#pragma once

#include <limits.h>
#include <stdbool.h>

// Sets `path` to an absolute path of the library that LD_PRELOAD can take. Says why, if there is none.
bool library_find(char path[PATH_MAX]);

#pragma once

#include <link.h>

// What `name` means to `user`: a definition in the global scope, or else its own, or else that of a library
// that it is linked against. Null if there is none. It takes the loader's lock, and clears dlerror.
void *dlsym_for(const struct link_map *user, const char *name);

#pragma once

#include <stddef.h>

// Calls `work` for each index below `count`, on several threads, and returns when all have returned.
void parallel_for(size_t count, void (*work)(void *context, size_t index), void *context);

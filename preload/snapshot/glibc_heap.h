// Reads glibc's heaps in the copy, by their chunks' headers alone.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// For the program itself, shortly before a copy is made: asks malloc what the copy should find. It allocates
// and takes malloc's locks, so it is not for a hook.
void glibc_heap_prepare(void);

// Visits the blocks in use. A freed one that waits in a thread's cache looks the same. Returns false if this
// glibc's layout is not one of those known, so that blocks are missing.
bool glibc_heap_each(void (*visit)(uintptr_t address, uint64_t size));

// The tracer's own memory, which never comes from malloc. All of it starts zeroed; null means none is left.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

void *memory_map(size_t size);
void memory_unmap(void *start, size_t size);

// About how much of it is resident, so that its growth is not taken for the program's. A mapping counts in
// full. The owner of a large one that fills slowly corrects that with memory_count.
int64_t memory_in_use(void);
void memory_count(int64_t bytes);

// Grows a mapping, which may move. `start` may be null.
void *memory_remap(void *start, size_t old_size, size_t new_size);

// Grows the mapping at `*start`, of `*size` bytes, so that it has at least `needed`.
bool memory_fit(void **start, size_t *size, size_t needed);

// For a struct with `items`, their `count`, and the `bytes` that are mapped.
#define MEMORY_FIT_ONE_MORE(list)                                                                            \
    memory_fit((void **)&(list).items, &(list).bytes, ((list).count + 1) * sizeof *(list).items)

// Memory that lasts as long as the recording, aligned to 16 bytes.
void *memory_keep(size_t size);
void memory_release_kept(void);

// Bytes handed out by memory_keep in this process.
size_t memory_kept(void);

void memory_after_fork(void);

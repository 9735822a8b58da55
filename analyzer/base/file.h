#pragma once

#include "analyzer/base/pool.h"

#include <stdbool.h>
#include <stdint.h>

struct bytes {
    const uint8_t *start; // null if the file could not be read; otherwise followed by a zero byte
    size_t size;
};

// Opens a regular file for reading. Anything else, such as a pipe that would block, gives -1.
int file_open(const char *path);

// Reads at most `most` bytes.
struct bytes file_read(struct pool *pool, const char *path, size_t most);

// Whether some process holds an exclusive flock on it.
bool file_is_locked(const char *path);

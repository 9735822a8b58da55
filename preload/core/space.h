// Keeps the trace directory within LEAKTRACE_MAX_SIZE. All processes share the cap, and any of them may
// remove another's snapshots. These need the log's lock, or a process of their own.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// Whether `more` bytes of log fit, after removing snapshots if need be.
bool space_for_log(int64_t more);

// Whether the snapshot that has just been written may stay, in place of the file `previous`. If so, call
// space_thin once it has its name.
bool space_for_snapshot(const char *previous);
void space_thin(void);

// For a new log.
void space_reset(void);

// A running process on this host, as /proc shows it. Nothing here disturbs it.
#pragma once

#include "analyzer/base/pool.h"

#include <stdbool.h>
#include <stdint.h>

enum { TARGET_ERROR_SIZE = 1024 };

// Writes one line into `error`, and returns false.
bool target_fail(char *error, const char *format, ...) __attribute__((format(printf, 2, 3)));

// The text of /proc/PID/NAME; empty if it cannot be read. A thread's id will do for the pid.
const char *target_read(struct pool *pool, int pid, const char *name);
const char *target_read_file(struct pool *pool, const char *path);

// What follows `key` in such a text, without the spaces before it; empty if it is not there.
const char *target_field(const char *text, const char *key);

struct mapping {
    uint64_t start, end, offset;
    const char *path;
};
typedef LIST(struct mapping) mappings;

mappings target_mappings(struct pool *pool, int pid);

// Null if there is none.
const struct mapping *mapping_at(const mappings *all, uint64_t address);

// The path of the log that it writes, or null. Its name tells the process from one with that pid elsewhere.
const char *target_log(struct pool *pool, int pid);

// Whether the process finds the same file under an absolute path as we do.
bool target_sees(int pid, const char *path);

// The numbers in /proc/PID/stat, as proc(5) counts them. -1 if there is no such process.
enum statistic {
    STATISTIC_FLAGS = 9,
    STATISTIC_USER_TICKS = 14,
    STATISTIC_SYSTEM_TICKS,
    STATISTIC_PROCESSOR = 39
};
int64_t target_statistic(int pid, enum statistic which);

// Also while it is still exiting. A thread's id will do for the pid.
bool target_has_ended(int pid);

// Whether it has ended, or called exec, since `memory` was opened on it. If so, `error` says which: whatever
// else failed meanwhile, that is the cause.
bool target_is_gone(int pid, int memory, char *error);

// Clock ticks on a processor so far, or -1 if it has ended.
int64_t target_ticks(int pid);

// Whether it is a live process that a thread may be started in, as far as can be told without trying.
bool target_check(int pid, char *error);

// Says why ptrace was refused, and what to do.
bool target_explain_refusal(int pid, char *error);

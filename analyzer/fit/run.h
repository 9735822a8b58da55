// One traced run of a program at some size, arranged so that it can be compared with another.
#pragma once

#include "analyzer/analysis/study.h"
#include "analyzer/peak/replay.h"

// What is alive from that time on.
struct level {
    uint32_t time;
    double bytes;
};

// The sites on the device that have one stack and one layer. Unlike their numbers, its key is the same in
// every run.
struct origin {
    uint64_t key;
    uint32_t site;             // one of them
    double highest;            // in the whole run
    double at_peak;            // of the run
    double most_alive;         // of its blocks in the windows; 0 if they have none
    LIST(struct level) levels; // of those
    uint32_t most_calls;       // how many operators' results were alive at once
};

struct run {
    double size;
    const char *directory;
    struct trace trace;
    struct study study;
    struct usages usages;
    struct windows windows; // theirs
    struct peak_replay replay;
    struct moment peak; // it has the device
    struct map numbers; // of origins, by key
    LIST(struct origin) origins;
    uint32_t *origin_of; // by site on the device
    uint64_t *stack_keys, *layer_keys;
};

// Opens the process with the highest peak, on a GPU if any was used. Leaves one line in `error` if it has no
// windows. Call run_close either way.
bool run_open(struct run *run, struct symbols *symbols, const struct analysis_options *options, char *error);
void run_close(struct run *run);

// Null if the run has none with that key.
const struct origin *run_origin(struct run *run, uint64_t key);

static inline const struct origin *run_origin_of(const struct run *run, const struct window_block *block)
{
    return &run->origins.items[run->origin_of[block->site]];
}

// Whether it is still there once the operator that made it has returned.
bool run_block_is_result(const struct run *run, const struct window_block *block);

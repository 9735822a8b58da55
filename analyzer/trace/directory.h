// A trace directory: the processes of the latest run in it.
#pragma once

#include "analyzer/trace/process.h"

struct trace {
    struct pool pool;
    LIST(struct process *) processes; // their outlines, in the order that they began
    LIST(const char *) warnings;      // about files that could not be read
    const char *error;                // why trace_open failed
};

struct trace_filter {
    uint64_t pid;           // 0 for all
    uint64_t since;         // leaves out processes that had ended by then, in Unix nanoseconds
    uint64_t command_began; // see runs.h
    uint64_t command_name;  // if not 0, leaves out what other commands started on the same host
    bool with_children;     // of `pid`, and theirs
};

// Call trace_close whether or not it succeeds.
bool trace_open(struct trace *trace, const char *directory, struct trace_filter filter);
void trace_close(struct trace *trace);

// Fills in the paths of the snapshots taken in that time, in seconds since its start. Waits for any that are
// still being written, and checks them all.
void process_find_snapshots(struct process *process, double from, double to);

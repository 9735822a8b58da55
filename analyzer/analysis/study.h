// One process under analysis: what report.c and holders.c both start from.
#pragma once

#include "analyzer/analysis/analysis.h"
#include "analyzer/holders/heap.h"
#include "analyzer/trace/directory.h"

struct study {
    struct pool pool;
    struct process *process;
    struct process expanded; // if it began with an outline
    struct places places;
    struct timeline timeline;
    struct loop loop;         // the main one
    int64_t warm_up;          // its steps that the user had left out of the period
    bool *devices;            // by device + 1: whether it was used
    bool has_untraced_python; // a long-lived child, during the time that was asked about
    void (*progress)(const char *what, double fraction);
    double done, part;  // of the whole analysis: what came before this process, and its own share
    size_t most_points; // of a timeline in the report
    bool with_step_timelines;
    struct heap heap;
};

// Leaves one line in `error` if it fails. Call trace_close either way.
bool study_open_trace(struct trace *trace, const char *directory, const struct analysis_options *options,
                      char *error);

void study_begin(struct study *study, struct process *process, struct symbols *symbols,
                 const struct analysis_options *options);
void study_end(struct study *study);

// `fraction` is of this process's work.
void study_progress(const struct study *study, const char *what, double fraction);

// The step under way at a sample; 0 without steps.
int64_t study_step_at(const struct study *study, int64_t sample);

// The one with the most live memory, or null.
const struct snapshot_note *study_largest_snapshot(const struct study *study);

json_t *process_id_json(const struct process *process);

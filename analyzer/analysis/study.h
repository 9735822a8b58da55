// One process under analysis: what report.c and holders.c both start from.
#pragma once

#include "analyzer/analysis/analysis.h"
#include "analyzer/diagnosis/scene.h"
#include "analyzer/timeline/growth.h"
#include "analyzer/trace/directory.h"

struct study {
    struct pool pool;
    struct process *process;
    struct places places;
    struct step_options period;
    struct axes axes;
    void (*progress)(const char *what, double fraction);
    double done, part;  // of the whole analysis: what came before this process, and its own share
    struct scene scene; // the snapshot that is loaded, if `note` is set
};

// Leaves one line in `error` if it fails. Call trace_close either way.
bool study_open_trace(struct trace *trace, const char *directory, const struct analysis_options *options,
                      char *error);

void study_begin(struct study *study, struct process *process, struct symbols *symbols,
                 const struct analysis_options *options);
void study_end(struct study *study);

// `fraction` is of this process's work.
void study_progress(const struct study *study, const char *what, double fraction);

// Whether a snapshot can be used, and falls in the period judged.
bool study_has(const struct study *study, const struct snapshot_note *note);

// Loads a snapshot in place of the last. Null if `note` is, or if it is damaged.
struct scene *study_scene(struct study *study, const struct snapshot_note *note, const struct axis *axis);

json_t *process_id_json(const struct process *process);

// Decides which of a process's findings fail the default gate.
#pragma once

#include "analyzer/analysis/study.h"

struct judgement {
    struct growth growth;                // on the main axis
    json_t *leaks, *minor, *pinned;      // arrays to add to
    bool grows[MOST_DEVICES + 1];        // by device + 1
    double untracked_leak;               // its rate, if it is among the leaks
    bool *leaking;                       // by site
    const struct snapshot_note *largest; // may be null
};

// The caller sets the three arrays.
void judge_process(struct study *study, struct judgement *judgement);

// [step, seconds, bytes] for each point of an axis, thinned to fit the report.
json_t *timeline_json(const struct study *study, const struct axis *axis, const int64_t *bytes);

// Sets bytes_per_step and bytes_per_second.
void set_rates(json_t *object, const struct axis *axis, const struct growth *growth, double rate);

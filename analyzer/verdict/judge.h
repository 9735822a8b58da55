// Judges one process: sorts its findings into the report's lists, and says whether a lack of them means
// anything.
#pragma once

#include "analyzer/analysis/study.h"

// What prevents a pass though no leak was found.
enum doubt {
    DOUBT_KILLED,
    DOUBT_TWO_REPEATS,
    DOUBT_PYTHON,
    DOUBT_HOLDERS,
    DOUBT_CHILD,
    DOUBT_PYTHON_CHILD,
    DOUBT_HOOK,
    DOUBT_DEVICE,
    DOUBTS
};

struct device_verdict {
    bool grows;                  // it has a leak
    bool fills_store;            // a cache that is known to stop, or results that are used once complete
    double per_step, per_second; // of all that still rises
};

struct judgement {
    json_t *leaks, *minor, *kept, *pinned; // arrays to add to
    const json_t *parents_holder;          // see untracked_copied_holder
    bool job_is_traced;                    // some process of the trace made tensors

    struct device_verdict devices[MOST_DEVICES + 1]; // by device + 1
    bool has_evidence;                               // its work was repeated often enough for a pass
    bool doubts[DOUBTS];
    double untracked_per_step;
    bool *leaking;  // by producer
    double *growth; // by site: the bytes of its leaks, and of what is kept
};

// The caller sets the members down to `job_is_traced`.
void judge_process(struct study *study, struct judgement *judgement);

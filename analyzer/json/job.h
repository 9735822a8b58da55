#pragma once

#include "analyzer/analysis/study.h"

// Empty when zero.
struct job {
    struct pool pool;
    LIST(struct change) changes;
};

// `number` is the process's place in the trace.
void job_add_process(struct job *job, const struct process *process, size_t number);

// The report's `resident`: for each host, the most that its processes had together.
json_t *job_resident_json(struct job *job, const struct trace *trace, const struct analysis_options *options);

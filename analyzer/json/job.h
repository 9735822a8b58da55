#pragma once

#include "analyzer/analysis/study.h"

// The report's `resident`: for each host, the most that its processes had together.
json_t *job_resident_json(const struct trace *trace, const struct analysis_options *options);

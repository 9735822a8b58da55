#pragma once

#include "analyzer/analysis/study.h"

// The largest holders in a process's latest snapshot, as analysis_holders lists them.
json_t *holders_largest(struct study *study, int limit);

#pragma once

#include "analyzer/analysis/study.h"

// A process's `resident`, or null if the trace does not have it.
json_t *resident_json(struct study *study);

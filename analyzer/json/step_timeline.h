#pragma once

#include "analyzer/peak/purposes.h"

// A peak's `timeline`: what was alive through the step that has it, at up to `columns` moments. Null if the
// windows missed the peak.
json_t *step_timeline_json(const struct peak_replay *replay, const struct uses *uses, size_t columns);

// What was alive at a peak, or when an allocation failed. The loaded snapshot, if any, is evidence.
#pragma once

#include "analyzer/verdict/judge.h"

// A process's `peaks`.
json_t *peaks_json(struct study *study, const struct judgement *judgement);

// The same as one of those, for the process's failure.
json_t *peak_json_at_failure(struct study *study, const struct judgement *judgement);

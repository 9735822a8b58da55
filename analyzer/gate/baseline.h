// The growth that an earlier JSON report already had. A baseline is a JSON object: by id, the rates of each
// finding that has it.
#pragma once

#include "analyzer/report/phrase.h"

#include <jansson.h>
#include <stdbool.h>

// Adds the report at `path` to `baseline`, and its peaks to `peaks`.
bool baseline_load(json_t *baseline, json_t *peaks, const char *path, struct phrase *error);

// Whether the baseline has this one of the run's `findings`, and about as fast. `reason` says how they
// compare.
bool baseline_accepts(const json_t *baseline, const json_t *finding, const json_t *findings, bool is_leak,
                      struct phrase *reason);

// A new array of the ids of the baseline's leaks that none of the run's `findings` has.
json_t *baseline_gone(const json_t *baseline, const json_t *findings);

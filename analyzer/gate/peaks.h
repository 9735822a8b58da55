// Holds each device's peak to the gate's limits.
#pragma once

#include "analyzer/gate/gate.h"
#include "analyzer/report/roster.h"

// Adds a report's peaks to `peaks`, which has the highest of each device under its name.
void peaks_add_to_baseline(json_t *peaks, const json_t *report);

// Sets the limits and `over_peak` in the gate's result, and adds to its `doubts`.
void peaks_hold(json_t *result, const struct roster *roster, const struct gate_rules *rules);

// Judges a report: does some process grow, can it not be told, or is the program healthy?
#pragma once

#include "analyzer/gate/limit.h"

#include <jansson.h>

enum gate_exit { GATE_PASS, GATE_FAIL, GATE_CANNOT_TELL };

struct gate_rules {
    struct limit limit;
    bool has_max_peak, has_max_peak_rise, has_max_peak_growth;
    double max_peak, max_peak_rise;
    double max_peak_growth;      // 0.1 for 10%
    json_t *baseline_peaks;      // of peaks.h, or null
    json_t *baseline;            // of baseline.h, or null
    json_t *suppressions;        // of suppressions.h, or null
    const char *command_failure; // "exited with status 3", if the gate ran the command and it failed
};

// A new document of schemas/gate.schema.json. Its `exit_code` is an enum gate_exit.
json_t *gate_judge(const json_t *report, const struct gate_rules *rules);

// The same, when there is no report. `why` says why not.
json_t *gate_without_trace(const char *why, const struct gate_rules *rules);

// A log has many peaks: each rise, and the recorder starts again at a new test or cell, or when a mapping
// that was hardly read has gone.
#pragma once

#include "analyzer/trace/process.h"

// Sets `peaks` and the sites' `at_peak` to each device's highest between two samples. A device that has none
// there keeps its last.
void logged_peaks_choose(struct process *process, int64_t first_sample, int64_t last_sample);

// Where live memory is said to be, whether it leaks or not, and when the work that made it ends.
#pragma once

#include "analyzer/analysis/study.h"

// False if its place is the native function that called the allocator.
bool holding_is_named_by_stack(const struct process *process, const struct site *site);

// Start-up and imports are functions named "<start-up>" and "<import>".
struct place holding_place(struct study *study, uint32_t site);

// Programs let go of their memory as they end, so this is the sample of the last step.
int64_t holding_end_of_work(const struct study *study);

// The recorder sees that a statement repeats its first allocation, but not whether it ran again or has a loop
// inside. Its source and its neighbours tell.
#pragma once

#include "analyzer/growth/runs.h"

// Adds the repeats that were runs to their statements' counts.
void repeats_add(const struct timeline *timeline);

// A statement cannot have run again without its neighbour in the source, if that is seen all along. A few
// repeats are then those of one call, as when print() writes each of its arguments.
bool repeats_without_neighbour(const struct timeline *timeline, uint32_t stack, struct series repeats);

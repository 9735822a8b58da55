// The recorder sees that a statement repeats its first allocation, but not whether it ran again or has a loop
// inside. Its source and its neighbours tell.
#pragma once

#include "analyzer/growth/runs.h"

// Adds the repeats that were runs to their statements' counts.
void repeats_add(const struct timeline *timeline);

// Whether a lack of findings in a process means anything.
#pragma once

#include "analyzer/analysis/study.h"

// A short-lived child that runs none of the user's code and makes no tensors, such as a compiler.
bool evidence_is_of_helper(const struct study *study);

// Its work was repeated often enough for a pass.
bool evidence_suffices(const struct study *study);

// Whether a pile was left behind by calls that raised an exception.
#pragma once

#include "analyzer/verdict/measure.h"

// If so, sets the finding's `left_by_error` and adds to its advice.
void errors_explain(const struct timeline *timeline, const struct finding *finding,
                    const struct measures *measures);

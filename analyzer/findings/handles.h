// Who keeps a pile of threads, processes or descriptors, and which line to change.
#pragma once

#include "analyzer/findings/finding.h"

// In place of finding_explain. `span` is when they were made.
void handles_explain(struct finding *finding, struct heap *heap, struct span span);

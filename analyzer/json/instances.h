// `why --name Net`: an instance is credited with what it is made of, though an optimizer or another variable
// may have a shorter way to some of that.
#pragma once

#include "analyzer/holders/heap.h"

// Changes `via` and `holder_of`, which are by node, so that the parts of each instance of that class hang
// from it. Sets `named` for them.
void instances_claim_parts(struct heap *heap, const char *class_name, uint32_t *via, uint32_t *holder_of,
                           bool *named);

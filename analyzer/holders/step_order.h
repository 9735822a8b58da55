// The order in which a step makes its objects, whichever steps they are from.
#pragma once

#include "analyzer/holders/heap.h"

// False for two objects of one producer.
bool made_earlier_in_step(const struct heap *heap, const struct object *one, const struct object *other);

// The shape of a live tensor.
#pragma once

#include "preload/record/window_log.h"

// `tensor` is a c10::TensorImpl. The result has no dtype if it is not known. `offset` is in elements.
struct shape shape_of(const void *tensor, uint64_t *offset);

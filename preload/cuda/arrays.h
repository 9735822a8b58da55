// The driver does not say how large a CUDA array is. This is its texels alone, without the driver's padding.
#pragma once

#include "preload/cuda/nvidia.h"

uint64_t array_size(struct array_3d array, unsigned levels);

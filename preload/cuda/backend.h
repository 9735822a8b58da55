// A way to learn of the driver's allocations. LEAKTRACE_CUDA picks one for the life of the process.
#pragma once

#include <stdbool.h>

#include "preload/cuda/wrappers.h"

struct backend {
    // Before main. Optional.
    void (*start)(void);

    // The program is looking `function` up in NVIDIA's library. True if it should get a wrapper.
    bool (*wants_wrapper)(const struct cuda_function *function);

    // Makes a call that arrived at a wrapper. Null if there are to be none.
    wrapper_handler *call;

    // PyTorch has device memory, so the driver is at work. Optional.
    void (*device_in_use)(void);
};

extern const struct backend backend_driver, backend_cupti;

const struct backend *backend_chosen(void);

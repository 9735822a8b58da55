// Finds libcupti at run time.
#pragma once

#include <stdbool.h>

#include "preload/cuda/nvidia.h"

struct cupti {
    cupti_subscribe *subscribe;
    cupti_unsubscribe *unsubscribe;
    cupti_enable_callback *enable_callback;
    cupti_get_device_id *get_device_id;
};

// Prefers a copy that is loaded, then LEAKTRACE_CUPTI, then the version of the loaded runtime, then any.
// It may call dlopen, so it is not for hooks.
bool cupti_load(struct cupti *cupti);

// The roles of memory at a peak.
#pragma once

enum use {
    USE_PARAMETERS,
    USE_GRADIENTS,
    USE_OPTIMIZER_STATE,
    USE_SAVED,
    USE_ACTIVATIONS, // results of modules that are not saved for backward
    USE_TEMPORARIES,
    USE_MODEL_CACHE, // what one call of a model leaves for the next, such as keys and values
    USE_COMMUNICATION,
    USE_LEAKS,
    USE_OTHER_TENSORS,
    USE_PRIVATE_POOLS,
    USE_OUTSIDE_PYTORCH,
    USE_IMPORTS,
    USE_PYTHON,
    USE_NATIVE,
    USES
};

static inline const char *use_name(enum use use)
{
    static const char *const names[USES] = {
        "parameters",  "gradients",     "optimizer_state", "saved_for_backward",
        "activations", "temporaries",   "model_cache",     "communication",
        "leaks",       "other_tensors", "private_pools",   "outside_pytorch",
        "imports",     "python",        "native"};
    return names[use];
}

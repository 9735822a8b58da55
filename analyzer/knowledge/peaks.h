// What libraries keep at a peak, and the settings that change it. Patterns are of "file:function", and fit
// any frame of the stack that made a block. Each list ends with an empty row.
#pragma once

#include <stdbool.h>

#define COMPILED_CODE "<eval_with_key>*|*/torchinductor_*"

struct known_buffer {
    const char *made_in;
    const char *holder;
    bool is_parameters; // or else it is for communication
};
extern const struct known_buffer KNOWN_BUFFERS[];

enum effect {
    EFFECT_GRADIENTS_ARE_VIEWS, // of the blocks that fit, once they are accumulated
    EFFECT_NO_TEMPORARIES,      // among the blocks that fit
    EFFECT_ONE_COPY,            // of what the operators that fit copy
    EFFECT_NOT_JOINED,          // the results of torch.cat that fit are not kept
    EFFECT_ALLOCATED_ONCE       // or are filled in place
};

struct known_setting {
    enum effect effect;
    bool keeps_results;
    const char *made_in;
    const char *advice;
};
extern const struct known_setting KNOWN_SETTINGS[];

// Makes a function pointer that stands for one of the driver's, to return from a look-up.
//
// Each real pointer gets a wrapper of its own. One name can have several (linked, from cuGetProcAddress,
// per thread stream, another interposer's), and calling the wrong one would change behaviour or recurse for
// ever.
#pragma once

#define WRAPPER_COUNT 256
#define WRAPPER_BYTES 16

#ifndef __ASSEMBLER__
#include <stdbool.h>

#include "preload/cuda/functions.h"
#include "preload/cuda/nvidia.h"

typedef int wrapper_handler(const struct cuda_function *function, void *real,
                            const union driver_arguments *arguments);

// Calling the result calls `handler`. Returns `real` itself, with a warning, if no wrapper is left.
void *wrapper_for(const struct cuda_function *function, void *real, wrapper_handler *handler);

bool is_wrapper(const void *function);

// Passing six words suits every watched function: those that take fewer ignore the rest.
static inline int call_real(void *real, const union driver_arguments *arguments)
{
    int (*function)(uint64_t, uint64_t, uint64_t, uint64_t, uint64_t, uint64_t) = real;
    const uint64_t *word = arguments->words;
    return function(word[0], word[1], word[2], word[3], word[4], word[5]);
}
#endif

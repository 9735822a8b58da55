// Which kind of work each operator of the windows belongs to, and under which function of the user's.
#pragma once

#include "analyzer/trace/windows.h"

enum phase {
    PHASE_OTHER,
    PHASE_FORWARD, // of a call that builds a graph
    PHASE_BACKWARD,
    PHASE_OPTIMIZER,
    PHASE_EVALUATION,
    PHASE_GENERATION,
    PHASE_LOADING,
    PHASE_SAVING,
    PHASES
};

struct work {
    enum phase phase;
    uint32_t frame; // the user's innermost outside any model; failing that, the innermost
    uint32_t call;  // the operator that began the latest call of a model, or 0
    bool is_aside;  // another thread of Python's ran it, during that work
};

// By operator.
struct work *phases_find(struct pool *pool, const struct process *process, const struct windows *windows);

// "forward", "loading", "other".
const char *phase_name(enum phase phase);

// What a stack alone tells. Any call of a model is PHASE_FORWARD.
enum phase phase_of_stack(const struct process *process, uint32_t stack);

// The frame that called the outermost nn.Module on a stack, or 0.
uint32_t stack_calling_model(const struct process *process, uint32_t stack);

// Whether it is a frame of PyTorch, of NumPy or of the standard library.
bool frame_is_platform(const struct process *process, const struct stack *frame);

// Whether PyTorch's own layers allocate there, with no other code in between.
bool stack_is_made_by_layers(const struct process *process, uint32_t stack);

// The innermost frame that fits a pattern of "file:function", or 0.
uint32_t stack_find(const struct process *process, uint32_t stack, const char *pattern);

// A blank for a frame that is not Python's.
static inline const struct function *frame_function(const struct process *process, const struct stack *frame)
{
    return &process->functions.items[frame->kind == FRAME_PYTHON ? frame->code : 0];
}

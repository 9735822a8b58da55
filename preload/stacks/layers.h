// Names the nn.Module that a thread is running. A layer is a place in a model, such as "blocks.2": every
// model of one class shares it, so building models again and again adds no sites.
#pragma once

#include "preload/stacks/python.h"

// The site for a block of the innermost module of the walker's last walk, which must have found one; or 0.
// `in_backward` says that the thread runs a backward pass for another.
uint32_t layer_site(struct python_walker *walker, struct stack *stack, enum site_kind kind, int device,
                    uintptr_t caller, bool in_backward);

// The number of that module's layer in the log, or 0.
uint32_t layer_running(struct python_walker *walker, bool in_backward);

// The layer whose parameter has its data there, if the model is compiled and so its layers never run. It is
// given once, and is 0 after that. Needs the log's lock.
uint32_t layers_take_owner(uintptr_t data);

void layers_after_fork(void);

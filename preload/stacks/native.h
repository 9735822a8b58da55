// The calling thread's native stack.
#pragma once

#include "preload/stacks/tree.h"

enum { NATIVE_DEPTH = 128 };

struct native_frame {
    const struct address *address;
    uintptr_t pc, sp, cfa; // the frame's memory is from sp to cfa; cfa is 0 if unknown
};

// One for each thread.
struct native_walker {
    uintptr_t readable_start, readable_end; // stack memory that has been tested
    struct native_frame frames[NATIVE_DEPTH];
    struct {
        const struct stack *parent;
        const struct address *address;
        struct stack *stack;
    } previous[NATIVE_DEPTH]; // outermost first: the next stack usually starts the same way
};

// Fills `frames`, innermost first, leaving out the tracer's own. Stops at the interpreter if `inside_python`.
int native_walk(struct native_walker *walker, bool inside_python);

// The native frames, called from `base`.
struct stack *native_stack(struct native_walker *walker, struct stack *base);

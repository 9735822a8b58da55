// The calling thread's Python stack, read without the GIL.
#pragma once

#include "preload/python/frames.h"
#include "preload/stacks/tree.h"

enum { PYTHON_DEPTH = 256 }; // of a deeper stack, only the innermost frames are kept

struct python_level {
    const py_object *code;
    uint32_t position;
    int16_t user;   // the innermost level, up to this one, that is the user's code; or -1
    int16_t caller; // the same for any code but the platform's
    int16_t import; // the outermost level of an import that the user's code is not inside; or -1
    bool is_work;   // neither that, nor a call by leaktrace's own package
    struct function *function;
    struct stack *stack; // made when first needed
};

// One for each thread. It keeps the last stack, outermost first, since the next is mostly the same.
struct python_walker {
    const py_frame *top; // only to compare with
    int depth;
    uint32_t streak;                // of walks that found only the innermost frame's position changed
    uintptr_t module, outer_module; // the innermost and the outermost nn.Module that are running, or 0
    bool left_modules;              // set when the outermost changes
    bool began_call;                // set when a model's call is seen to begin
    bool walking;        // tells a thread that shuts the interpreter down not to unmap these frames yet
    uintptr_t files[64]; // names of libraries' files seen lately, each with its kind in the lowest bits
    struct python_level levels[PYTHON_DEPTH];
    struct {
        const py_object *code;
        uint32_t position;
    } fresh[PYTHON_DEPTH];
};

// Brings the walker up to date, and returns its depth: 0 if the thread runs no Python code.
int python_walk(struct python_walker *walker);

// The same, but once one call has made many objects in a row, its callers are checked only now and then. So
// the first few that the same function makes in its next call may be charged to the earlier one.
int python_walk_lazily(struct python_walker *walker);

// A frame that the last walk found, or null; and one of its variables.
const py_frame *python_frame(struct python_walker *walker, int level);
uintptr_t python_local(struct python_walker *walker, int level, int index);

// How far the thread is seen to have come from the statement at which the last walk found it.
enum progress {
    PROGRESS_WITHIN,
    PROGRESS_RETURNED, // from the statement's call, to the statement itself
    PROGRESS_LEFT
};
enum progress python_progress(struct python_walker *walker, const struct stack *statement);

// The nn.Modules that are running, from the innermost on. Returns how many.
int python_running_modules(struct python_walker *walker, uintptr_t *modules, int most);

// Once the interpreter shuts down, it frees the states of threads that are still running.
ALWAYS_INLINE const py_frame *python_begin_walk(struct python_walker *walker, const struct py_layout *layout)
{
    STORE(walker->walking, true);
    const void *thread = python.is_initialized() ? python_thread_state() : NULL;
    return thread ? thread_top_frame(layout, thread) : NULL;
}

// Whether the innermost frame is where the last walk found it. Its callers are not looked at.
ALWAYS_INLINE bool python_stands_still(struct python_walker *walker)
{
    const struct py_layout *layout = python.layout;
    const py_frame *frame = walker->depth ? python_begin_walk(walker, layout) : NULL;
    bool is_same = frame && frame == walker->top && !frame_is_shim(layout, frame) &&
                   frame_position(layout, frame) == walker->levels[walker->depth - 1].position;
    RELEASE(walker->walking, false);
    return is_same;
}

// Whether a library is being imported. Much cheaper than a walk, as a few inner frames tell.
bool python_is_importing(struct python_walker *walker);

// The stack from the outermost frame to `level`. Level -1 is the root.
struct stack *python_stack_slowly(struct python_walker *walker, int level);

ALWAYS_INLINE struct stack *python_stack(struct python_walker *walker, int level)
{
    return LIKELY(level >= 0 && walker->levels[level].stack) ? walker->levels[level].stack
                                                             : python_stack_slowly(walker, level);
}

// The innermost frame alone, for a stack that has none of the user's.
struct stack *python_leaf(const struct python_walker *walker);

// The caller holds the GIL.
ALWAYS_INLINE bool python_has_frame(void)
{
    const void *thread = python_thread_state();
    return thread && thread_top_frame(python.layout, thread);
}

#include "preload/record/errors.h"

#include "preload/blocks/young.h"
#include "preload/python/frames.h"
#include "preload/record/thread.h"

// The caller has the GIL, so a block that is on record stays alive.
static bool is_traceback(uintptr_t block)
{
    enum { TYPE = 24 }; // after the collector's links and the count, or a free-threaded header
    return block &&
           (shadow_find(block).size == TRACEBACK_BLOCK || young_find(block).size == TRACEBACK_BLOCK) &&
           FIELD(const void *, block, TYPE) == python.traceback_type;
}

static const py_frame *past_shims(const py_frame *frame)
{
    while (frame && frame_is_shim(python.layout, frame))
        frame = frame_previous(python.layout, frame);
    return frame;
}

// The traceback keeps its code alive.
static void count_error(struct thread *thread, const struct traceback_seen *left)
{
    struct function *function = function_of(left->code);
    int depth = function && !function->platform && !function->ours ? python_walk(&thread->python) : 0;
    if (!depth || thread->python.levels[depth - 1].import >= 0)
        return;
    struct stack *caller = python_stack(&thread->python, depth - 1);
    struct stack *stack = stack_python(caller, function, left->code, code_offset(left->code, left->position));
    uint32_t site = stack != caller ? site_of(stack, SITE_ERRORS, -1, 0) : 0;
    if (site)
        thread_push(thread, site, 0, false);
}

void errors_note_block(struct thread *thread, void *block)
{
    struct error_watch *watch = &thread->errors;
    const void *state = python.is_initialized() ? python.thread_state() : NULL;
    const py_frame *frame = state ? past_shims(thread_top_frame(python.layout, state)) : NULL;
    if (!frame)
        return;
    if (watch->latest.block != (uintptr_t)block && is_traceback(watch->latest.block))
        watch->confirmed = watch->latest;
    if (watch->confirmed.block == (uintptr_t)block)
        watch->confirmed.block = 0;
    if (watch->confirmed.block && watch->confirmed.caller == frame) {
        if (is_traceback(watch->confirmed.block))
            count_error(thread, &watch->confirmed);
        watch->confirmed.block = 0;
    }
    watch->latest = (struct traceback_seen){(uintptr_t)block, frame_code(python.layout, frame),
                                            past_shims(frame_previous(python.layout, frame)),
                                            frame_position(python.layout, frame)};
}

// Reads Python frames. A thread may read its own without the GIL: they cannot change while it is here.
#pragma once

#include "preload/python/runtime.h"

ALWAYS_INLINE const py_frame *thread_top_frame(const struct py_layout *layout, const void *thread_state)
{
    const void *frame = FIELD(const void *, thread_state, layout->thread_frame);
    return frame && layout->cframe_frame >= 0 ? FIELD(const py_frame *, frame, layout->cframe_frame) : frame;
}

ALWAYS_INLINE const py_frame *frame_previous(const struct py_layout *layout, const py_frame *frame)
{
    return FIELD(const py_frame *, frame, layout->frame_previous);
}

// From 3.12 on, the interpreter puts frames of its own between those of the program.
ALWAYS_INLINE bool frame_is_shim(const struct py_layout *layout, const py_frame *frame)
{
    enum { FIRST_SHIM_OWNER = 3 };
    return layout->frame_owner && FIELD(uint8_t, frame, layout->frame_owner) >= FIRST_SHIM_OWNER;
}

ALWAYS_INLINE const py_object *frame_code(const struct py_layout *layout, const py_frame *frame)
{
    return (const py_object *)(FIELD(uintptr_t, frame, layout->frame_code) & ~(uintptr_t)3);
}

// The first is a method's `self`. From 3.14 on its lowest bits are a tag.
ALWAYS_INLINE uintptr_t frame_local(const struct py_layout *layout, const py_frame *frame, int index)
{
    return FIELD(uintptr_t, frame, layout->frame_locals + sizeof(uintptr_t) * index) & ~(uintptr_t)3;
}

// Changes when the frame's instruction does; code_offset says which it is.
ALWAYS_INLINE uint32_t frame_position(const struct py_layout *layout, const py_frame *frame)
{
    enum { FIRST_COPY = 8 };
    uint32_t position = FIELD(uint32_t, frame, layout->frame_instruction);
    size_t copy = UNLIKELY(layout->frame_bytecode) ? FIELD(uint32_t, frame, layout->frame_bytecode) : 0;
    if (LIKELY(!copy))
        return position;
    const uintptr_t *copies = &FIELD(
        const uintptr_t, FIELD(uintptr_t, frame_code(layout, frame), layout->code_bytecodes), FIRST_COPY);
    return position - (uint32_t)(copies[copy] - copies[0]);
}

// The instruction's offset in bytes, negative before the first.
ALWAYS_INLINE int code_offset(const py_object *code, uint32_t position)
{
    if (python.layout->minor == 10)
        return 2 * (int)position;
    return (int)(position - (uint32_t)((uintptr_t)code + python.layout->code_instructions));
}

// Whether the instruction enters a `with`, and so binds both __enter__ and __exit__, as it does before 3.14.
bool code_binds_two_methods(const py_object *code, uint32_t position);

// The instructions in a row that come from one piece of source.
struct expression {
    int line;
    int offset; // of the first
};

struct expression code_expression_at(const py_object *code, int offset);

// Small blocks that are made soon after a tensor, while detail is low, get no stack and start out young. They
// are most of a PyTorch program's allocations, so all the conditions are settled once for each tensor: it
// gives its thread an allowance, and a block that fits in that does not enter the recorder at all.
#pragma once

#include "preload/record/detail.h"
#include "preload/record/thread.h"

enum {
    LARGEST_STACKLESS = 2048,
    BLOCKS_IN_AN_OPERATION = 16384, // a convolution makes hundreds
    OBJECTS_BETWEEN_TENSORS = 256   // or blocks with a stack; after that the thread is at other work
};

// Call for each new tensor.
ALWAYS_INLINE void stackless_renew(const struct thread *thread)
{
    bool is_allowed =
        LOAD(detail_is_low) && (thread->had_frames || thread->runs_backward) && !thread->in_set_up;
    self.allowance = is_allowed ? (struct allowance){BLOCKS_IN_AN_OPERATION, OBJECTS_BETWEEN_TENSORS}
                                : (struct allowance){0};
}

ALWAYS_INLINE void stackless_note_other_block(void)
{
    if (self.allowance.objects > 0 && !--self.allowance.objects)
        self.allowance.blocks = 0;
}

ALWAYS_INLINE bool stackless_allows_block(size_t size)
{
    return size <= LARGEST_STACKLESS && self.allowance.blocks > 0;
}

// The last of the allowance is left to stackless_note_other_block. The program's end must not go unnoticed.
ALWAYS_INLINE bool stackless_allows_object(size_t size)
{
    return size <= LARGEST_STACKLESS && self.allowance.objects > 1 && python_has_frame();
}

ALWAYS_INLINE void stackless_note_object(void)
{
    self.allowance.objects--;
    self.within_operation = false;
    self.has_result = true;
}

// `maker` is as in young.h.
void stackless_add(struct thread *thread, void *start, size_t size, uintptr_t maker);

// Counts the thread's young blocks. Call before a sample, with no lock held.
void stackless_place_young(void);

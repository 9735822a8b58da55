// Counts the runs of each statement: an expression outside PyTorch and the standard library, and outside any
// nn.Module's call. Which of them is a loop, and which loop matters, is for the analyzer.
//
// A run begins when a thread comes to the statement from another, or when its first allocation comes again:
// the same instruction, in the same module, at the same depth of the native stack.
#pragma once

#include "preload/record/thread.h"

void runs_start(void);

void runs_move(struct thread *thread, struct stack *statement, uint64_t place);
void runs_again(struct thread *thread, uint64_t place);

// Call for an allocation at `stack`, before its birth is read.
ALWAYS_INLINE void runs_note(struct thread *thread, const struct stack *stack, uint32_t site)
{
    const struct python_walker *walker = &thread->python;
    uint64_t place =
        (uintptr_t)__builtin_frame_address(0) ^ (uint64_t)site << 20 ^ (uint64_t)walker->depth << 56;
    if (walker->depth)
        place ^= walker->module << 24 ^ (uint64_t)walker->levels[walker->depth - 1].position << 32;
    if (stack->counted != thread->running)
        runs_move(thread, stack->counted, place);
    else if (UNLIKELY(place == thread->first_place || thread->progress != PROGRESS_WITHIN))
        runs_again(thread, place);
    else if (UNLIKELY(!thread->first_place))
        thread->first_place = place;
}

// A statement's first runs allocate differently from the rest, as caches fill and Python specialises it. So
// for a while Python's frees count too, which show whether the thread has left it. During an import it has
// not.
ALWAYS_INLINE bool runs_want_frees(void)
{
    return self.checks_frees && !self.skip_walks;
}

void runs_note_free(void);

// Call when the thread's stack is of an optimizer's step(). `optimizer` is only compared.
void runs_note_optimizer_step(struct thread *thread, struct stack *stack, uintptr_t optimizer);

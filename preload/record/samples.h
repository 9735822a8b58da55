// When the totals are logged: as work is done, and ever more rarely, so that a trace grows with the logarithm
// of the run's length. Call these between thread_enter and thread_leave.
#pragma once

#include "preload/record/activity.h"
#include "preload/record/thread.h"

void samples_start(bool forked);

// Starts the clocks afresh, as between two tests.
void samples_new_section(void);

// The second needs the log's lock, and returns false if there was no room.
void samples_take(void);
bool samples_take_locked(void);

// At least so many more allocations may be made before a sample is due.
uint64_t samples_allocations_left(void);
bool samples_are_due(int64_t now);

extern uint64_t samples_next_tensor; // the count of tensors at which one is due

// Call for each tensor. Their clock may run far ahead of the thread's next poll.
ALWAYS_INLINE void samples_note_tensor(struct thread *thread)
{
    uint64_t tensors = LOAD(activity.tensors) + 1;
    STORE(activity.tensors, tensors);
    if (UNLIKELY(tensors == LOAD(samples_next_tensor)))
        thread->until_poll = 0;
}

// Counts a step that the program marked itself.
void samples_mark_step(struct thread *thread);

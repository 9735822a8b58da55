// When snapshots are taken, within one budget of time and memory. Call these between thread_enter and
// thread_leave, with no lock held.
#pragma once

#include "preload/record/piles.h"
#include "preload/record/thread.h"

// One is wanted. Where there is Python, it waits for an allocation of Python's, as that holds the GIL.
extern bool snapshots_pending;

// Starts the budget afresh: in a new process, or between two tests.
void snapshots_start(bool forked);
void snapshots_new_section(void);

// Asks for one if the work and the piles call for it, and the budget allows.
void snapshots_consider(struct thread *thread);

// Asks for one whatever it costs in time.
void snapshots_demand(struct thread *thread, enum snapshot_reason reason);
void snapshots_take_labelled(struct thread *thread, const char *label);
void snapshots_take_requested(struct thread *thread, bool holds_gil);

// Whether live memory is above that of every snapshot so far, by one part in `parts` and by `bytes`.
bool snapshots_outgrown(int parts, int64_t bytes);

// Takes the pending snapshot if this is the place. The caller holds the GIL, and stands at `stack`.
void snapshots_at_python_allocation(struct thread *thread, const struct stack *stack);

// Takes one that has waited too long for such a place.
void snapshots_take_overdue(struct thread *thread, int64_t now);

// The interpreter has left the program's last frame, and is about to shut down.
void snapshots_python_returned(struct thread *thread);

// Waits for the running copy, unless it would add little. Safe in a signal handler, and at any time.
void snapshots_finish(void);

// A program that frees a large heap writes to all its pages, and each would exist twice while a copy runs. So
// it waits for the copy.
void snapshots_hold_back_teardown(void);

// When samples and snapshots are taken. Call these between thread_enter and thread_leave, with no lock held.
#pragma once

#include "preload/record/thread.h"

// A snapshot is wanted. Where there is Python, it waits for an allocation of Python's, as that holds the GIL.
extern bool schedule_pending;

void schedule_start(bool forked);
int64_t schedule_elapsed(void);
uint32_t schedule_snapshots(void);

void schedule_sample(uint32_t step_site);
void schedule_poll(struct thread *thread, int64_t now);

bool schedule_grown_since_snapshot(int64_t bytes);

// Asks for a snapshot, if the time spent on them allows.
void schedule_request(struct thread *thread, enum snapshot_reason reason);

// A loop's first. In training it waits for the next backward pass, when the activations are there to be seen.
void schedule_first_snapshot(struct thread *thread, bool trains);

// Asks for one if memory has grown by half since the largest so far.
void schedule_check_surge(struct thread *thread);

// The interpreter has left the program's last frame, and is about to shut down.
void schedule_python_returned(struct thread *thread);

void schedule_out_of_memory(struct thread *thread, int device, uint64_t size, const struct stack *stack);

// Takes the pending snapshot if this is the place. The caller holds the GIL, and stands at `stack`.
void schedule_at_python_allocation(struct thread *thread, const struct stack *stack);

void schedule_take_now(struct thread *thread, enum snapshot_reason reason, const char *label);

// Starts the budget afresh.
void schedule_new_section(void);

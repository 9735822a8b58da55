// A window is a stretch of the run in which every event of the larger tensors is logged: births, reads and
// deaths, with the operator. One opens for new work, which is a site's first block or a larger one than it
// has had, and for a new high. It closes once the work only repeats, or when it has had its share of the
// cost.
#pragma once

#include "preload/blocks/shadow.h"
#include "preload/record/thread.h"
#include "preload/record/window_log.h"

extern bool windows_open;

void windows_start(void);

// Call before the block is in a side table, with no lock held. `device` is -1 for the host.
void windows_note_birth(struct thread *thread, uintptr_t address, struct block block, int device);

void windows_note_failure(struct thread *thread);

// The process may end. Needs the log's lock.
void windows_finish(void);

// The rest are for when `windows_open` is set.

void windows_note_death(uintptr_t address, struct block block);

// `record` is an at::RecordFunction, and lies on the thread's stack.
void windows_enter_operator(struct thread *thread, const void *record, const char *name);
void windows_leave_operator(struct thread *thread, const void *record);

void windows_note_read(struct thread *thread, uintptr_t address, const struct shape *shape, uint64_t offset);

// For the events that have only an address.
void windows_note(struct thread *thread, enum window_event event, uintptr_t address);

void windows_note_backward(struct thread *thread);

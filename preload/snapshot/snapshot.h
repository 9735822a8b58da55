// Snapshots of who points at whom. The walk runs in a frozen copy of the process, so the program goes on at
// once, a fault in the walk cannot hurt it, and wait() sees nothing.
#pragma once

#include "preload/stacks/native.h"

// Enough to find a thread's stack and its thread-local variables in the copy.
struct snapshot_thread {
    int id;
    uintptr_t stack_address, locals_address;
    struct snapshot_thread *next;
};

// True in a copy, where nothing may be recorded.
extern bool snapshot_in_copy;

// Only a few copies run at once. Returns whether another may, after waiting for one to end if `wait`.
bool snapshot_make_room(bool wait);

// `may_allocate` says that the program itself might have called malloc here, and is not short of memory.
void snapshot_take(uint32_t number, const struct snapshot_thread *threads,
                   const struct snapshot_thread *caller, struct native_walker *walker, bool may_allocate);

// Also reaps those that have ended.
bool snapshot_copies_running(void);

// Safe in a signal handler.
void snapshot_wait_for_copies(void);

// The program keeps this range from its own children, which a snapshot must not undo.
void snapshot_respect_advice(uintptr_t start, size_t length);

// `interrupting` says that the fork is in a signal handler, which may have interrupted a snapshot.
void snapshot_before_fork(bool interrupting);
void snapshot_after_fork_in_parent(void);
void snapshot_after_fork(void);

// Snapshots of who points at whom. The walk runs in a frozen copy of the process, so the program goes on at
// once, a fault in the walk cannot hurt it, and wait() sees nothing.
#pragma once

#include "preload/stacks/native.h"

// Enough to find a thread's stack and its thread-local variables in the copy.
struct snapshot_thread {
    int id;
    uintptr_t stack_address, locals_address;
    uintptr_t descriptor; // pthread_self()
    struct snapshot_thread *next;
};

// True in a copy, where nothing may be recorded.
extern bool snapshot_in_copy;

// One copy runs at a time in a process, and among all those on a host that share the trace. This takes the
// turn, for the snapshot_take or snapshot_give_up_turn that must follow at once on the same thread: the
// program cannot fork meanwhile. Call it with no lock held. With `wait` it waits for this process's copy, and
// a bounded time for those of others; then it goes ahead in spite of them.
bool snapshot_get_turn(bool wait);
void snapshot_give_up_turn(void);

// Uses the turn up, and returns whether a copy was started. `may_allocate` says that the program itself might
// have called malloc here, and is not short of memory.
bool snapshot_take(uint32_t number, const struct snapshot_thread *threads,
                   const struct snapshot_thread *caller, struct native_walker *walker, bool may_allocate);

// Whether this process has a copy at work. Also reaps one that has ended.
bool snapshot_is_running(void);

// Ends the running copy and removes its partial file, which is no loss. Safe in a signal handler.
void snapshot_abandon(void);

// Safe in a signal handler.
void snapshot_wait_for_copies(void);

// Abandons the running copy unless it ends within so many seconds.
void snapshot_wait_at_most(int seconds);

// Nanoseconds of CPU time that this process's copies have cost so far: making them, and their own, whether
// they were finished, abandoned or are still running.
int64_t snapshot_time_spent(void);

// `interrupting` says that the fork is in a signal handler, which may have interrupted a snapshot.
void snapshot_before_fork(bool interrupting);
void snapshot_after_fork_in_parent(void);
void snapshot_after_fork(void);

// Threads, child processes and descriptors. Each is recorded as a block of one byte, at a site of its own
// kind. None of these changes errno.
#pragma once

#include "preload/record/thread.h"

void handles_start(void);

// Any of these three may be called from a signal handler, or in the child of vfork.
void handles_note_open(int fd, uintptr_t caller);
void handles_note_close(int fd); // before it is closed
void handles_note_exec_after_vfork(long pid);

void handles_note_child(long pid, uintptr_t caller);
void handles_note_wait(struct thread *thread, long pid);

// Call before the thread starts. Returns where it must store its id, or -1 if it cannot start; or null.
int *handles_note_thread(uintptr_t caller);

// Finds those that have ended unseen. Call it on `thread`, without the log's lock.
void handles_check(struct thread *thread);

// The program's main script has returned. What ends from now on was left to the exit.
void handles_note_script_end(struct thread *thread);

// A native program has no script, and its last look is as it exits.
void handles_note_exit(void);

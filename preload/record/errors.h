// Notices an exception that leaves a Python function. The interpreter makes a traceback object in each frame
// that it passes through, and so one is made in the caller while the callee's is alive.
#pragma once

#include <stdint.h>

enum { TRACEBACK_BLOCK = 56 }; // bytes, in every version

struct error_watch {
    struct traceback_seen {
        uintptr_t block;
        const void *code, *caller; // of the frame that was running
        uint32_t position;
    } latest, confirmed; // the first may turn out to be any object of that size
};

struct thread;

// Call for each block of that size from Python's allocator.
void errors_note_block(struct thread *thread, void *block);

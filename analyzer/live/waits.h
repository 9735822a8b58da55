// What a stop does to a thread that waits in a system call.
#pragma once

#include "analyzer/live/machine.h"

enum wait_kind {
    WAIT_EXACT,      // it waits for input or for time to pass, and goes on as if nothing had happened
    WAIT_TIMER_ANEW, // likewise, but the kernel starts its time-out again
    WAIT_DESCRIPTOR, // likewise, if the descriptor in its first argument has a time-out
    WAIT_OTHER       // it may hold a lock of libc's, or have done a part of its work
};
enum wait_kind wait_kind_of(long call, const uint64_t arguments[SYSCALL_ARGUMENTS]);

// The time-out of a WAIT_TIMER_ANEW in nanoseconds, or -1 if it cannot be read.
int64_t wait_time_out(int memory, long call, const uint64_t arguments[SYSCALL_ARGUMENTS]);

// Changes it for the call's new start. Only for a call that libc made, as other code may use the register
// again.
void wait_set_time_out(int thread, int memory, struct stopped *stopped, int64_t nanoseconds);

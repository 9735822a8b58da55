// What a borrowed thread runs, and how it is sent there and back. Each processor has its own, in arch/.
#pragma once

#include "schemas/visit.h"

#include <stdbool.h>
#include <stddef.h>
#include <sys/user.h>

enum { SYSCALL_ARGUMENTS = 6, STACK_NEEDED = 32 * 1024 };
enum { SPARE_STACK = 128 }; // below the stack pointer, which the stub leaves alone

// Position-independent code. It saves every register, starts the visit's thread, and puts everything back.
extern const unsigned char STUB_START[], STUB_END[];
bool machine_can_run_stub(void);

// The visit's fork handlers follow it, and may be placed apart. Their last word is for the address of its
// `pid`.
extern const unsigned char BEFORE_FORK[], AFTER_FORK[], FORK_HANDLERS_END[];

struct system_call {
    long number; // or -1
    uint64_t arguments[SYSCALL_ARGUMENTS];
};

struct stopped {
    struct user_regs_struct registers;
    uint64_t instruction, stack, thread_pointer;
    long call; // the system call that it was blocked in, or -1
    uint64_t arguments[SYSCALL_ARGUMENTS];
};

// Reads a thread that ptrace has stopped, and that was seen in the `earlier` call just before. A call that
// the stop has made fail with EINTR is set to start again.
bool machine_read(int thread, const struct system_call *earlier, struct stopped *stopped);

// Whether the stub could put back all that the thread needs here.
bool machine_can_divert(int thread, const struct stopped *stopped, bool is_in_libc);

// Makes the thread run the stub at `stub` once it is let go, and then go on where it was. `memory` is open on
// its process's. Until the last step, which is atomic, nothing that the program uses has changed.
bool machine_divert(int thread, int memory, const struct stopped *stopped, uint64_t stub,
                    const struct visit *visit);

// Changes an argument of the call that is to start again.
void machine_set_argument(int thread, struct stopped *stopped, size_t index, uint64_t value);

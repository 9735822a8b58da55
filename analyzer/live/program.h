// The code that a running process has loaded: where its functions are, and what a stopped thread is in.
#pragma once

#include "analyzer/live/machine.h"
#include "analyzer/live/target.h"

struct program {
    int pid, memory;
    struct Dwfl *modules;
};

// `memory` is open on the process's. Call program_close either way.
bool program_open(struct program *program, int pid, int memory, char *error);
void program_close(struct program *program);

// Fills in the addresses of the functions that a visit calls.
bool program_find_functions(const struct program *program, struct visit *visit, char *error);

// Where `size` bytes of code fit, between the end of an object's code and the end of that page. 0 if nowhere.
uint64_t program_find_room(const struct program *program, size_t size);

bool program_is_in_libc(const struct program *program, uint64_t address);

// Whether a stopped thread could call malloc now: it is in no allocator, nor in the loader or the tracer, and
// in libc only to wait.
bool program_is_at_safe_point(const struct program *program, int thread, const struct stopped *stopped);

// Tells apart the runs that have written to one directory.
//
// A process is in the run of its parent. One whose parent was not traced is a root, and is in the run
//   - that has its LEAKTRACE_RUN, if it has one; or else
//   - of the latest roots without one, if any of those is still alive. On a host that is new to that run, any
//     of its processes will do. On the others that would let a worker left over from one run join two.
//
// Where it is known when a command began, the roots that started on a host since then are one run, and a new
// one.
#pragma once

#include "analyzer/trace/process.h"

// Sets each process's `parent` and `run`, and returns the run of the latest root. They are in order of start.
// `command_began` is in Unix nanoseconds, or 0.
size_t runs_assign(struct process *const *processes, size_t count, uint64_t command_began);

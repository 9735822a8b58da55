// Notices children that run without the tracer, as one does that is given an environment of its own, or is
// static. Their launcher's being steady says nothing about them.
#pragma once

#include "preload/record/thread.h"

void children_start(void);

// A zombie is not.
bool child_is_running(long pid);

// Whether it is still the program `name`, and has started no other. False if that cannot be seen.
bool child_ran_only(long pid, const char *name);

void child_warn_untraced(const char *name);

// Looks at the children of the main thread and of this one. One caller at a time.
void children_check(const struct thread *thread, int64_t now);

// How many children of the main thread are alive, if that is more than `at_least`.
int children_count(int at_least);

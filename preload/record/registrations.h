// Notices hooks that one statement registers again and again. They are a leak at any size, and may be too
// small and too rare for their bytes to call for stacks or a snapshot.
#pragma once

#include "preload/record/thread.h"

// Whether the last walk found the thread within a call such as register_forward_hook().
bool registration_is_under_way(const struct python_walker *walker);

// Call for the entry that such a call adds to a table of hooks, once it is recorded. `stack` is its site's.
void registration_note(struct thread *thread, const struct stack *stack, uintptr_t entry);

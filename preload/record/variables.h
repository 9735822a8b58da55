// Which variables lead to the larger tensors, at one moment of a window. A snapshot would say more, but needs
// the GIL and a fork, and a peak lies within an operator. So this reads a bounded number of objects through
// the kernel, nearest to the thread's own frames first, while other threads go on.
#pragma once

#include "preload/record/thread.h"

void variables_start(void);

// Does nothing if it has taken its share of the time. Call with no lock held.
void variables_log(struct thread *thread);

// The ranges that the program keeps from its own children with MADV_DONTFORK. A snapshot gives the same
// advice for a moment, and must not take the program's back with its own. Callers hold `regions_lock`.
#pragma once

#include "preload/core/ranges.h"

void advice_add(struct range range);
void advice_remove(struct range range);
bool advice_overlaps(struct range range);

// Some advice could not be recorded, so none may be given any more. Needs no lock.
void advice_note_loss(void);
bool advice_is_complete(void);

// Starts afresh from the advice that the kernel has, before an attach begins to record. It takes the lock
// itself.
void advice_read_from_kernel(void);

// Calls madvise on those parts of the range that the program has left alone.
void advice_give_around(struct range range, int advice);

void advice_after_fork(void);

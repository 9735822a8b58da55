// The memory that a copy does without: tensor data and free heap. Copying its page tables would lengthen the
// pause, and the next step would fault on every page.
#pragma once

#include "preload/core/sys.h"

struct spared;

// Null if there is no memory, which the other functions accept. Free heap is found only if `may_allocate`.
struct spared *spared_find(bool may_allocate);

// Keeps it from every child until spared_restore, which also frees `spared`.
void spared_leave_out(const struct spared *spared);
void spared_restore(struct spared *spared);

int64_t spared_data_bytes(const struct spared *spared);

// Decides which ledgers count a request to the driver, and which failures are out-of-memory events.
#pragma once

#include "preload/cuda/ledger.h"

enum request_kind { REQUEST_PLAIN, REQUEST_STREAM_ORDERED, REQUEST_OTHER };

// The driver has answered the calling thread. `ledgers` and `caller` are filled in here.
void accounting_granted(enum request_kind kind, struct allocation allocation);
void accounting_refused(enum request_kind kind, int device, uint64_t size);

// The calling thread asked the driver how much memory is free.
void accounting_memory_queried(void);

// PyTorch's caching allocator is handing out a block on the calling thread.
void accounting_cached_block(uint64_t address);

// Who is asking the driver for memory, read off the calling thread's stack.
#pragma once

enum requester_kind {
    REQUESTER_OUTSIDE,   // not PyTorch's allocator
    REQUESTER_ALLOCATOR, // PyTorch's allocator itself
    REQUESTER_POOL,      // PyTorch's allocator, through the custom functions of a torch.cuda.MemPool
    REQUESTER_UNKNOWN,
};

struct requester {
    enum requester_kind kind;
    const void *caller; // the first return address outside this library, the driver, the runtime and CUPTI
};

struct requester requester_find(void);

// Turns a finished driver call into ledger entries. Both back ends feed it, which is why they agree.
#pragma once

#include <stdbool.h>

#include "preload/cuda/functions.h"
#include "preload/cuda/nvidia.h"

struct current {
    uint64_t context;
    int device;
};

struct driver_call {
    enum action action;
    const union driver_arguments *arguments;
    int result;
    uint64_t began; // set by call_leave

    // The context that the call ran in. Asked only if it matters.
    struct current (*current)(const struct driver_call *call);
    uint64_t context_hint; // for `current`
};

// These two bracket each watched call. One that another library passes on, or that the driver makes to
// itself, nests inside the first: call_leave is true only for the outermost, which is the one to record.
void call_enter(enum action action);
bool call_leave(struct driver_call *call);

void call_record(const struct driver_call *call);

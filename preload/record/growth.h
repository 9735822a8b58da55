// Judges a loop at its sampled steps: whether it needs a snapshot, or has become steady.
#pragma once

#include "preload/record/thread.h"

// Counts of the work done so far, which tell a training loop from a loop that sets things up. Races lose a
// few.
struct activity {
    uint64_t tensors, nodes, backwards, data_freed;
};
extern struct activity activity;

// Rises by one as memory becomes steady, and again as that ends.
extern uint32_t growth_phase;
void growth_set_steady(bool steady);

// A loop of tensor work has not grown between two checks. Until memory rises, the small blocks between its
// tensors are still counted exactly, but by caller alone.
ALWAYS_INLINE bool growth_is_steady(void)
{
    return LOAD(growth_phase) % 2;
}

// What kind of loop it seems to be.
struct nature {
    bool trains;        // it runs a backward pass in about every step
    bool central;       // it trains, is marked, is in the user's code or calls that
    bool nested;        // it has been started more than once
    bool paces_tensors; // its steps can be counted from tensors alone, and it is not part of a larger step
    bool users;         // its head is in the user's code
};

// One for each loop.
struct growth_watch {
    uint32_t steps, next_check;
    uint32_t snapshots_at_check, snapshots_taken;
    int64_t start_time, bytes_at_check;
    int64_t steady_limit; // live bytes that end the steady phase
    uint32_t phase;       // that the limit is for
    struct activity start;
};

void growth_restart(struct growth_watch *loop, uint32_t step);

// Call after the ledger has been sampled at step `loop->steps`.
void growth_judge(struct thread *thread, struct growth_watch *loop, struct nature nature);

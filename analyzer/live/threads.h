// Which thread of a running process may be stopped now, and how a wait that the stop ends still ends on time.
//
// The kernel starts some time-outs afresh after a stop. Such a wait is disturbed only if it has just begun,
// or if it can be given the time that it has left. Times are nanoseconds of CLOCK_MONOTONIC.
#pragma once

#include "analyzer/base/map.h"
#include "analyzer/live/program.h"

// Threads are tried in this order.
enum stop_cost {
    COST_WAITING, // its wait goes on by itself, or has just begun
    COST_RUNNING, // it is seldom at a safe point
    COST_TIMER,   // its time-out has to be shortened
    COST_UNSURE,  // it waits on a socket or terminal that may have a time-out
    COST_NEVER
};

// A thread at the last look.
struct sighting {
    int thread;
    enum stop_cost cost;
    long call;
    uint64_t arguments[SYSCALL_ARGUMENTS];
    int64_t sleeps;                     // how often it has blocked
    int64_t seen_at;                    // 0 before the first look
    int64_t earliest_start, last_start; // its wait began between these
    int64_t running_since;              // 0 if it is blocked
    int64_t rests_until, rest_sleeps;   // it is left alone until then, unless it blocks more often than this
};

// Empty when zero, but for `program`. Release the pool at the end.
struct threads {
    const struct program *program;
    struct pool pool;
    struct map numbers;
    LIST(struct sighting) sightings;
};

typedef LIST(struct sighting) sightings;

int64_t threads_now(void);

// Those that there are now, cheapest first.
sightings threads_look(struct threads *threads, struct pool *pool);

// Takes a last look, since the others have taken time. Null if a stop would now cost more than `dearest`.
// The result is valid until the next look.
struct sighting *threads_prepare_stop(struct threads *threads, int thread, enum stop_cost dearest);

// Just before a thread that was stopped at `stopped_at` is diverted or let go.
void threads_keep_time(const struct threads *threads, struct sighting *before, struct stopped *stopped,
                       int64_t stopped_at);

// One device's live memory through all the windows, as it was and as it would be after some changes.
#pragma once

#include "analyzer/holders/heap.h"
#include "analyzer/peak/moment.h"
#include "analyzer/peak/usage.h"

// A time at which memory rose.
struct rise {
    uint32_t time, op;
    int64_t bytes, tensors; // the second, of the windows' blocks alone
    int64_t requested;      // by an allocation that failed; it is part of `bytes`
    bool is_partial;        // in a repeat that its window has only a part of
};

struct peak_replay {
    struct pool *pool;
    struct heap *heap;
    const struct usages *usages;
    const struct windows *windows;
    int device;
    LIST(struct rise) points;
    uint32_t *point_from; // by time: the first at or after it
    size_t top;           // the point that is most like the real peak
    int64_t highest;
    bool has_peak; // the windows came about as high as the run did
};

// It has no points if the windows have nothing of that device. If `requested` is not 0, `peak` is of the last
// allocation that failed, which the replay takes to have been made.
struct peak_replay replay_of_peak(struct pool *pool, struct heap *heap, const struct usages *usages,
                                  const struct moment *peak, int64_t requested);

// From `from` until just before `to`, a block takes only `bytes`. For block 0, that many more are needed.
struct edit {
    uint32_t block, from, to;
    int64_t bytes;
};

struct change {
    const char *kind, *holder, *advice;
    struct place place;
    bool keeps_results;
    bool is_lead; // it rests on something that was not seen, and gets no figure
    LIST(struct edit) edits;
    int64_t saves;
};

typedef LIST(struct change) changes;

// Ignores a block of another device, and times at which it is not alive.
void change_shrink(const struct peak_replay *replay, struct change *change, uint32_t block, uint32_t from,
                   uint32_t to, int64_t bytes);
void change_add(const struct peak_replay *replay, struct change *change, uint32_t from, uint32_t to,
                int64_t bytes);

// How much it takes from the blocks that are alive at that time.
int64_t change_reaches(const struct peak_replay *replay, const struct change *change, uint32_t time);

struct outcome_of_changes {
    int64_t highest;
    size_t top;      // its point
    int64_t watched; // at the point that was asked about
};

struct outcome_of_changes replay_with(const struct peak_replay *replay, const struct change *const *list,
                                      size_t count, size_t watched);

static inline uint32_t replay_time(const struct peak_replay *replay)
{
    return replay->points.items[replay->top].time;
}

// Less than this is not worth a change.
static inline int64_t replay_least(const struct peak_replay *replay)
{
    enum { LEAST_BYTES = 1 << 20, LEAST_SHARE = 100 };
    int64_t share = (replay->highest - replay->points.items[replay->top].requested) / LEAST_SHARE;
    return share > LEAST_BYTES ? share : LEAST_BYTES;
}

// NOLINTBEGIN(bugprone-macro-parentheses): `number` is a name being declared
#define EACH_BLOCK(replay, number)                                                                           \
    for (uint32_t number = 1; number < (replay)->windows->blocks.count; number++)                            \
        if ((replay)->windows->blocks.items[number].device == (replay)->device)
// NOLINTEND(bugprone-macro-parentheses)

// What the memory of each site is for. The windows show it for the larger tensors. For the rest, and for
// traces without windows, it is inferred from a snapshot, the stacks and the timeline.
#pragma once

#include "analyzer/peak/breakdown.h"
#include "analyzer/peak/replay.h"

struct uses {
    struct heap *heap;
    const struct moment *moment;
    const struct sighting *sightings; // by site; null without a snapshot
    double (*bytes)[USES];            // by site
    double totals[USES];
};

// `leaking` is by producer. The snapshot in the replay's heap, if any, must stay loaded for as long as this
// is used.
struct uses uses_find(struct pool *pool, const struct peak_replay *replay, const struct moment *moment,
                      const bool *leaking, int64_t end_of_work);

// The one that has the most of `bytes`.
enum use use_largest(const double bytes[USES]);

// What the program was doing when it allocated at `stack`.
enum phase uses_phase(const struct uses *uses, uint32_t stack);

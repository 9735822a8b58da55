// Tries each change on the replay, alone and with the best of the others.
#pragma once

#include "analyzer/peak/replay.h"

enum { MOST_TOGETHER = 4 };

struct plan {
    const struct change *changes[MOST_TOGETHER];
    size_t count;
    int64_t saves;
};

struct savings {
    changes all; // by what they save, which may be nothing
    struct plan best, same_results;
};

struct savings savings_find(const struct peak_replay *replay);

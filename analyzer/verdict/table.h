// The verdict on one pile. Nothing after this judges growth; the gate only applies limits.
#pragma once

#include "analyzer/verdict/measure.h"

enum verdict {
    VERDICT_LEAK,
    VERDICT_MINOR, // it would be a leak if it were large
    VERDICT_BOUNDED,
    VERDICT_USED,
    VERDICT_LEVELLED_OFF,
    VERDICT_WOULD_LEAK, // if it had a third repeat
    VERDICT_TOO_FEW_REPEATS,
    VERDICT_NO_PILE
};

// What the pile is set against.
struct surroundings {
    double live_bytes;   // the most that its device held
    double memory_limit; // of the process
    bool collector_is_off;
};

enum verdict verdict_on(const struct finding *finding, const struct measures *measures,
                        const struct surroundings *surroundings);

// The processes of a job say much the same, so equal JSON values are kept once. Whatever lies inside a
// process or a finding of a report may thus be in several places: replace it, or change all alike.
#pragma once

#include <jansson.h>

enum { SHARING_SLOTS = 1 << 14 };

// Recently seen values, by their hash. Empty when zero.
struct sharing {
    json_t *seen[SHARING_SLOTS];
};

// Replaces what is inside the items of `array` by equal values that were seen before.
void sharing_apply(struct sharing *sharing, json_t *array);

void sharing_close(struct sharing *sharing);

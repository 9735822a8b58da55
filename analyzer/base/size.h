#pragma once

#include <stddef.h>

// A size is written in the first of these that it is below, or else in the last.
struct size_scale {
    double below; // bytes
    double unit_bytes;
    int decimals;
    const char *unit;
};

// The HTML page is given them too, for the sums that it makes as it is used.
extern const struct size_scale SIZE_SCALES[];
extern const size_t SIZE_SCALE_COUNT;

struct size_text {
    char text[32];
};

// "2.4 MiB" or "141 MiB".
struct size_text size_text(double bytes);

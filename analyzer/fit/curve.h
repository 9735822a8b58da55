// How a number of bytes depends on a program's size, such as its batch.
#pragma once

#include <stddef.h>

enum { CURVE_TERMS = 4 };

struct curve {
    double terms[CURVE_TERMS]; // by power of the size
};

// The two differ where the runs do not tell.
struct range {
    struct curve least, most;
};

struct measured {
    double size, bytes;
};

// The simplest curve that never falls and fits `points`, each to within `slack` bytes. They are in the order
// of their sizes, and it always goes through the last.
struct curve curve_through(const struct measured *points, size_t count, double slack);

// The same, and beside it a simpler one if chance may have shaped it, as when inputs differ in length.
struct range range_through(const struct measured *points, size_t count, double slack);

struct curve curve_of_power(struct measured point, int power);
struct curve curve_times(struct curve curve, double factor);
double curve_at(const struct curve *curve, double size);

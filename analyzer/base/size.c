#include "analyzer/base/size.h"

#include <math.h>
#include <stdio.h>

// clang-format off
#define SCALES(shift, unit) \
    {9.95 * (1LL << (shift)), 1LL << (shift), 1, unit}, {999.5 * (1LL << (shift)), 1LL << (shift), 0, unit}
// clang-format on

const struct size_scale SIZE_SCALES[] = {{999.5, 1, 0, "B"}, SCALES(10, "KiB"), SCALES(20, "MiB"),
                                         SCALES(30, "GiB"),  SCALES(40, "TiB"), SCALES(50, "PiB"),
                                         SCALES(60, "EiB")};
const size_t SIZE_SCALE_COUNT = sizeof SIZE_SCALES / sizeof *SIZE_SCALES;

struct size_text size_text(double bytes)
{
    const struct size_scale *scale = SIZE_SCALES;
    while (fabs(bytes) >= scale->below && scale + 1 < SIZE_SCALES + SIZE_SCALE_COUNT)
        scale++;
    struct size_text size;
    snprintf(size.text, sizeof size.text, "%.*f %s", scale->decimals, bytes / scale->unit_bytes, scale->unit);
    return size;
}

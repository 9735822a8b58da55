#include "analyzer/growth/trend.h"

#include "analyzer/timeline/thresholds.h"

#include <math.h>

enum { SLICES = 8, NOISE = 256 }; // a fall by one part in so many is some small block's

struct trend trend_of(const struct level *levels, size_t count)
{
    struct level floors[SLICES] = {0};
    int slices = 0;
    double current = -1;
    for (size_t i = 0; i < count; i++) {
        double slice =
            floor(SLICES * (levels[i].at - levels[0].at) / (levels[count - 1].at - levels[0].at + 1));
        if (slice != current && slices < SLICES)
            floors[slices++] = levels[i];
        floors[slices - 1].value = fmin(floors[slices - 1].value, levels[i].value);
        current = slice;
    }
    if (slices < REPEATS_TO_FAIL)
        return (struct trend){0};
    struct trend trend = {.slices = slices, .first = floors[0].value, .last = floors[slices - 1].value};
    int flat = 0;
    int jump = 1;
    for (int i = 1; i < slices; i++) {
        double gain = floors[i].value - floors[i - 1].value;
        flat += gain < -floors[i].value / NOISE ? SLICES : gain <= 0;
        jump = gain > floors[jump].value - floors[jump - 1].value ? i : jump;
    }
    trend.rises = flat <= slices / 4 && trend.last > floors[slices - 3].value;
    trend.slope = (trend.last - trend.first - (floors[jump].value - floors[jump - 1].value)) /
                  (floors[slices - 1].at - floors[0].at - (floors[jump].at - floors[jump - 1].at));
    return trend;
}

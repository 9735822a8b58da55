#include "analyzer/growth/trend.h"

#include "analyzer/timeline/thresholds.h"

#include <math.h>

enum {
    SLICES = 8,
    LEVELLED = 5, // times as slow in the last third
    SETBACK = 6,  // a fall by one part in so many of the gain is no longer small
    NOISE = 256   // and one by such a part of the level is some small block's
};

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
    struct trend trend = {.slices = slices, .first = floors[0], .last = floors[slices - 1]};
    int risen = 0;
    int jump = 1;
    double high = trend.first.value;
    double fall = 0;
    for (int i = 1; i < slices; i++) {
        double gain = floors[i].value - floors[i - 1].value;
        risen += floors[i].value > high;
        high = fmax(high, floors[i].value);
        fall = fmax(fall, high - floors[i].value);
        jump = gain > floors[jump].value - floors[jump - 1].value ? i : jump;
    }
    double gain = trend.last.value - trend.first.value;
    double runs = trend.last.at - trend.first.at;
    struct level late = floors[slices - 1 - slices / 3];
    trend.goes_on =
        gain > 0 && LEVELLED * (trend.last.value - late.value) * runs > gain * (trend.last.at - late.at);
    // The last slice may end before its least value.
    trend.goes_on &= slices < REPEATS_TO_PASS || floors[slices - 2].value > floors[slices - 4].value;
    trend.is_level = !risen && fall <= 0;
    trend.rises = trend.goes_on && gain > SETBACK * fall && 2 * risen >= slices;
    trend.is_steady = trend.rises && NOISE * fall <= trend.last.value && risen >= slices - 1 - slices / 4;
    trend.slope = (gain - (floors[jump].value - floors[jump - 1].value)) /
                  (runs - (floors[jump].at - floors[jump - 1].at));
    return trend;
}

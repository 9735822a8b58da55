#include "analyzer/fit/curve.h"

#include <math.h>

struct curve curve_of_power(struct measured point, int power)
{
    struct curve curve = {{0}};
    curve.terms[power] = point.bytes / pow(point.size, power);
    return curve;
}

struct curve curve_times(struct curve curve, double factor)
{
    for (int power = 0; power < CURVE_TERMS; power++)
        curve.terms[power] *= factor;
    return curve;
}

double curve_at(const struct curve *curve, double size)
{
    double bytes = 0;
    for (int power = CURVE_TERMS; power--;)
        bytes = bytes * size + curve->terms[power];
    return fmax(bytes, 0);
}

static double worst_error(struct curve curve, const struct measured *points, size_t count)
{
    double worst = 0;
    for (size_t i = 0; i < count; i++)
        worst = fmax(worst, fabs(curve_at(&curve, points[i].size) - points[i].bytes));
    return worst;
}

static double slope(struct measured from, struct measured to)
{
    return (to.bytes - from.bytes) / (to.size - from.size);
}

static struct curve parabola(struct measured a, struct measured b, struct measured c)
{
    double square = (slope(b, c) - slope(a, b)) / (c.size - a.size);
    double linear = slope(b, c) - square * (b.size + c.size);
    return (struct curve){{c.bytes - (linear + square * c.size) * c.size, linear, square}};
}

struct curve curve_through(const struct measured *points, size_t count, double slack)
{
    struct measured last = points[count - 1];
    struct curve best = curve_of_power(last, 0);
    for (int power = 1; power < CURVE_TERMS; power++)
        if (worst_error(curve_of_power(last, power), points, count) < worst_error(best, points, count))
            best = curve_of_power(last, power);
    slack += 0.5;
    if (worst_error(best, points, count) <= slack)
        return best;
    struct measured before = points[count - 2];
    double rise = fmax(slope(before, last), 0);
    struct curve line = {{last.bytes - rise * last.size, rise}};
    // Two points fit a line and a parabola alike. One row fewer, as of shifted labels, is still a line.
    if (count == 2)
        return last.bytes > before.bytes * pow(last.size / before.size, 1.5)
                   ? parabola((struct measured){0, 0}, before, last)
                   : line;
    struct curve bent = parabola(points[count - 3], before, last);
    return worst_error(line, points, count) > slack && bent.terms[2] > 0 && rise > 0 ? bent : line;
}

struct range range_through(const struct measured *points, size_t count, double slack)
{
    struct curve curve = curve_through(points, count, slack);
    const double *terms = curve.terms;
    struct curve other = curve;
    if (terms[0] < 0 || terms[1] < 0)
        other = curve_of_power(points[count - 1], terms[2] > 0 ? 2 : 1);
    else if (count == 2 && terms[1] > 0 && terms[2] > 0)
        other = curve_of_power(points[1], 1);
    return (struct range){other, curve};
}

#include "analyzer/resident/parts.h"

#include <math.h>

enum { NEAR = 20 }; // one part in so many

static enum census_figure part_of_site(const struct site *site)
{
    return site->kind == SITE_TENSOR_DATA ? CENSUS_TENSORS
           : site->kind == SITE_PYTHON    ? CENSUS_PYTHON
                                          : CENSUS_NATIVE;
}

// A mapping counts only as far as a census has found such mappings to be touched.
static void add_live(const struct timeline *timeline, int64_t sample, double sign, double *parts)
{
    const struct process *process = timeline->process;
    for (size_t i = 1; i < process->sites.count; i++) {
        const struct site *site = &process->sites.items[i];
        if (site->device == HOST_DEVICE && site->kind <= SITE_NODE &&
            (site->kind != SITE_MAPPING || site->is_private))
            parts[part_of_site(site)] +=
                sign * site_private(site, (double)series_at(timeline->sites[i], sample).bytes);
    }
}

// Returns what is still to be taken.
static double take(double *part, double wanted)
{
    double taken = fmax(fmin(*part, wanted), 0);
    *part -= taken;
    return wanted - taken;
}

static double take_from_gains(double *parts, double *gains, double wanted)
{
    for (int part = CENSUS_TENSORS; part <= CENSUS_NATIVE; part++) {
        double left = take(&gains[part], wanted);
        parts[part] -= wanted - left;
        wanted = left;
    }
    return wanted;
}

static double heap_gain(const struct process *process, const struct parts *parts)
{
    int64_t sample = parts->census ? parts->census->sample : -1;
    while (sample >= 0 && !process->samples.items[sample].reading.total)
        sample--;
    return sample < 0 ? 0
                      : (double)process->samples.items[parts->sample].reading.heap -
                            (double)process->samples.items[sample].reading.heap;
}

// Blocks that came since the census and took no new pages lie in what malloc had free, or are untouched.
// Blocks that went and gave back no pages are now free, and so is what the main heap gained beyond its
// blocks. Returns how much had to be inferred so.
static double bring_up_to_date(const struct timeline *timeline, struct parts *parts)
{
    const struct reading *now = &timeline->process->samples.items[parts->sample].reading;
    double *of = parts->of;
    double gains[CENSUS_PARTS] = {0};
    add_live(timeline, parts->sample, 1, gains);
    if (parts->census)
        add_live(timeline, parts->census->sample, -1, gains);
    double rest = parts->bytes;
    double fall = 0;
    for (int part = 0; part < CENSUS_PARTS; part++) {
        of[part] = fmax((parts->census ? (double)parts->census->figures[part] : 0) + gains[part], 0);
        fall -= gains[part];
    }
    // The trace's own files are in the tracer's part, and are small.
    of[CENSUS_FILES_MAPPED] = fmax((double)(now->total - now->anonymous) - of[CENSUS_SHARED], 0);
    for (int part = 0; part < CENSUS_PARTS; part++)
        rest -= of[part];
    int heap =
        of[CENSUS_FREE_IN_ARENAS] > of[CENSUS_FREE_IN_HEAP] ? CENSUS_FREE_IN_ARENAS : CENSUS_FREE_IN_HEAP;
    if (rest >= 0) {
        double freed = fmin(rest, fmax(fall, 0));
        double between = fmin(rest - freed, fmax(heap_gain(timeline->process, parts), 0));
        of[heap] += freed;
        of[CENSUS_FREE_IN_HEAP] += between;
        of[CENSUS_UNEXPLAINED] += rest - freed - between;
        return rest;
    }
    double untouched = fmin(-rest, (double)now->untouched);
    double excess = -rest - untouched + take_from_gains(of, gains, untouched);
    excess =
        take_from_gains(of, gains, take(&of[CENSUS_FREE_IN_ARENAS], take(&of[CENSUS_FREE_IN_HEAP], excess)));
    for (int part = CENSUS_PARTS; part--;)
        excess = part == CENSUS_UNEXPLAINED || part <= CENSUS_COPIED ? take(&of[part], excess) : excess;
    for (int part = CENSUS_PARTS; part--;)
        excess = take(&of[part], excess);
    return -rest;
}

static int64_t last_near(const struct timeline *timeline, double highest, int64_t end_of_work)
{
    const struct process *process = timeline->process;
    int64_t found = -1;
    // Only a census shows what a forked process has copied.
    for (size_t i = 0; process->forked && i < process->censuses.count; i++) {
        int64_t sample = process->censuses.items[i].sample;
        if (span_has(timeline->period, sample) &&
            (double)process->samples.items[sample].reading.total >= highest - highest / NEAR)
            found = sample;
    }
    if (found >= 0)
        return found;
    for (int64_t sample = timeline->period.first;
         sample <= timeline->period.last && (found < 0 || sample <= end_of_work); sample++)
        if ((double)process->samples.items[sample].reading.total >= highest - highest / NEAR)
            found = sample;
    return found;
}

struct parts parts_near_highest(const struct timeline *timeline, int64_t end_of_work)
{
    const struct process *process = timeline->process;
    struct parts best = {.sample = -1};
    for (int64_t sample = timeline->period.first; sample <= timeline->period.last; sample++)
        best.highest = fmax(best.highest, (double)process->samples.items[sample].reading.total);
    if (!best.highest)
        return best;
    best.sample = last_near(timeline, best.highest, end_of_work);
    best.bytes = (double)process->samples.items[best.sample].reading.total;
    size_t next = 0;
    while (next < process->censuses.count && process->censuses.items[next].sample <= best.sample)
        next++;
    struct parts later = best;
    best.census = next ? &process->censuses.items[next - 1] : NULL;
    later.census = next < process->censuses.count ? &process->censuses.items[next] : NULL;
    double inferred = bring_up_to_date(timeline, &best);
    return later.census && (bring_up_to_date(timeline, &later) < inferred || !best.census) ? later : best;
}

struct footprint footprint_at(const struct process *process, int64_t sample)
{
    const struct census *census = NULL;
    for (size_t i = 0;
         i < process->censuses.count && (!census || process->censuses.items[i].sample <= sample); i++)
        census = &process->censuses.items[i];
    int64_t own = sample;
    while (own >= 0 && !process->samples.items[own].resident)
        own--;
    while (sample >= 0 && !process->samples.items[sample].reading.total)
        sample--;
    if (sample < 0)
        return (struct footprint){0};
    const struct reading *reading = &process->samples.items[sample].reading;
    double shared = census ? (double)census->figures[CENSUS_SHARED] : 0;
    struct footprint footprint = {own < 0 ? 0 : (double)process->samples.items[own].resident,
                                  fmax((double)(reading->total - reading->anonymous) - shared, 0)};
    if (census && process->forked && census->sample <= sample && census->sample >= own)
        footprint.own = fmax((double)(process->samples.items[census->sample].reading.anonymous -
                                      census->figures[CENSUS_INHERITED]),
                             0);
    footprint.own += census && census->sample <= sample ? (double)census->figures[CENSUS_OWN_SHARE] : 0;
    return footprint;
}

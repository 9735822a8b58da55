#include "analyzer/timeline/growth.h"

#include <math.h>

enum { WARM_POINTS = 2, FEW_POINTS = 7, FEW_RISES = 3 };

// The middle third and the last share a point, so that one jump anywhere raises only a minimum or only a
// maximum.
struct thirds {
    size_t start, middle, end;
    double first_span, second_span;
};

struct range {
    int64_t least, most;
};

static struct thirds thirds_of(const struct axis *axis)
{
    const struct point *points = axis->points.items;
    struct thirds thirds = {.start = axis->first_judged, .end = axis->points.count - 1};
    double begin = axis_has_steps(axis) && !axis->first_judged ? 0 : points[axis->first_judged].position;
    double third = (points[thirds.end].position - begin) / 3;
    while (thirds.start + 6 < thirds.end &&
           points[thirds.start].position < begin + third + axis_has_steps(axis))
        thirds.start++;
    double half_way = (points[thirds.start].position + points[thirds.end].position) / 2;
    for (thirds.middle = thirds.start + 1;
         thirds.middle + 1 < thirds.end && points[thirds.middle + 1].position <= half_way;)
        thirds.middle++;
    thirds.first_span = points[thirds.middle].position - points[thirds.start].position;
    thirds.second_span = points[thirds.end].position - points[thirds.middle].position;
    return thirds;
}

static void widen(struct range *range, int64_t value)
{
    range->least = value < range->least ? value : range->least;
    range->most = value > range->most ? value : range->most;
}

static double rate_between(const struct thirds *thirds, struct range first, struct range second)
{
    double floor_rise = (double)(second.least - first.least);
    double ceiling_rise = (double)(second.most - first.most);
    if (floor_rise * ceiling_rise <= 0 || thirds->first_span <= 0 || thirds->second_span <= 0)
        return 0;
    // A range is its third's rise plus the noise.
    double noise =
        fmin((double)(first.most - first.least) - fabs(floor_rise > 0 ? floor_rise : ceiling_rise),
             (double)(second.most - second.least) - fabs(floor_rise > 0 ? ceiling_rise : floor_rise));
    double rise = fmin(fabs(floor_rise), fabs(ceiling_rise));
    if (rise < noise * (thirds->middle - thirds->start < FEW_POINTS ? 2 : 0.6))
        return 0;
    return floor_rise > 0 ? fmin(floor_rise / thirds->first_span, ceiling_rise / thirds->second_span)
                          : fmax(ceiling_rise / thirds->first_span, floor_rise / thirds->second_span);
}

double growth_of_series(const struct axis *axis, const int64_t *values)
{
    if (!axis->points.items || !axis_can_judge(axis))
        return 0;
    struct thirds thirds = thirds_of(axis);
    struct range first = {values[thirds.middle], values[thirds.middle]};
    struct range second = first;
    for (size_t i = thirds.start; i <= thirds.end; i++)
        widen(i < thirds.middle ? &first : &second, values[i]);
    return rate_between(&thirds, first, second);
}

// The rate of a series that also rises at most points, which a few jumps do not.
static double unbroken_growth(const struct axis *axis, const int64_t *values)
{
    double rate = growth_of_series(axis, values);
    if (rate <= 0 || !axis->points.items)
        return 0;
    struct thirds thirds = thirds_of(axis);
    size_t rises = 0;
    for (size_t i = thirds.start; i < thirds.end; i++) {
        double span = axis->points.items[i + 1].position - axis->points.items[i].position;
        rises += (double)(values[i + 1] - values[i]) > rate * span / 4;
    }
    return 2 * rises > thirds.end - thirds.start ? rate : 0;
}

struct measurement {
    const struct process *process;
    struct growth *growth;
    int device_index[MOST_DEVICES + 1]; // + 1
    struct range *ranges[2];
    int64_t *at_start, *early_most;
    uint32_t *rises;
};

static struct device_growth *device_of(const struct measurement *measurement, const struct site *site)
{
    return &measurement->growth->devices.items[measurement->device_index[site->device + 1] - 1];
}

static bool counts(const struct process *process, const struct site *site)
{
    return site_is_live_memory(site) && !site_is_old(process, site);
}

static void list_devices(struct pool *pool, struct measurement *measurement, size_t points)
{
    const struct process *process = measurement->process;
    bool used[MOST_DEVICES + 1];
    process_devices(process, used);
    for (int device = HOST_DEVICE; device < MOST_DEVICES; device++) {
        if (!used[device + 1])
            continue;
        struct device_growth entry = {.device = device, .bytes = POOL_NEW(pool, int64_t, points)};
        LIST_ADD(pool, measurement->growth->devices, entry);
        measurement->device_index[device + 1] = (int)measurement->growth->devices.count;
    }
}

// One pass over the deltas. A site's range is widened only at points where it has changed.
static void follow(struct measurement *measurement, const struct axis *axis, struct replay *replay)
{
    const struct process *process = measurement->process;
    struct growth *growth = measurement->growth;
    struct thirds thirds =
        axis_can_judge(axis) ? thirds_of(axis) : (struct thirds){.start = SIZE_MAX, .middle = SIZE_MAX};
    for (size_t point = 0; point < axis->points.count; point++) {
        size_t first_delta = replay->next_delta;
        replay_to(replay, axis->points.items[point].sample);
        for (size_t i = 0; point && i < growth->devices.count; i++)
            growth->devices.items[i].bytes[point] = growth->devices.items[i].bytes[point - 1];
        for (size_t i = first_delta; i < replay->next_delta; i++) {
            const struct delta *delta = &process->deltas.items[i];
            if (site_is_live_memory(&process->sites.items[delta->site]))
                device_of(measurement, &process->sites.items[delta->site])->bytes[point] += delta->bytes;
            int64_t bytes = replay->amounts[delta->site].bytes;
            if (point > thirds.start) {
                widen(&measurement->ranges[point > thirds.middle][delta->site], bytes);
                measurement->rises[delta->site] += delta->bytes > 0;
            } else if (point >= axis->first_judged && bytes > measurement->early_most[delta->site]) {
                measurement->early_most[delta->site] = bytes;
            }
        }
        bool boundary = point == thirds.start || point == thirds.middle;
        for (size_t site = 0; (boundary || point < WARM_POINTS) && site < process->sites.count; site++) {
            int64_t bytes = replay->amounts[site].bytes;
            if (boundary)
                measurement->ranges[point == thirds.middle][site] = (struct range){bytes, bytes};
            if (point == thirds.start)
                measurement->at_start[site] = bytes;
            if (point < WARM_POINTS)
                growth->sites[site].early = bytes;
        }
    }
}

// A queue between two threads or processes may fill by chance, but only to where it has been before, and in a
// short run by an item or two.
static double site_rate(const struct measurement *measurement, const struct thirds *thirds, size_t site)
{
    double rate = rate_between(thirds, measurement->ranges[0][site], measurement->ranges[1][site]);
    bool by_chance = measurement->ranges[1][site].most <= measurement->early_most[site] ||
                     (thirds->middle - thirds->start < FEW_POINTS && measurement->rises[site] < FEW_RISES);
    return rate > 0 && by_chance ? 0 : rate;
}

// A leak may be spread over so many sites that each of them only jumps once.
static void share_out_the_rest(const struct measurement *measurement, const struct axis *axis,
                               struct device_growth *device, const struct amount *latest)
{
    const struct process *process = measurement->process;
    double rest = unbroken_growth(axis, device->bytes) - device->gross;
    double risen = 0;
    for (int pass = 0; pass < 2 && rest > device->gross / 4 + 1024; pass++) {
        for (size_t i = 1; i < process->sites.count; i++) {
            const struct site *site = &process->sites.items[i];
            double rise = (double)(latest[i].bytes - measurement->at_start[i]);
            if (!counts(process, site) || site->device != device->device ||
                measurement->growth->sites[i].rate != 0 || rise <= 0)
                continue;
            if (pass)
                measurement->growth->sites[i].rate = rest * rise / risen;
            else
                risen += rise;
        }
    }
    device->gross += risen > 0 ? rest : 0;
    device->net += risen > 0 ? rest : 0;
}

// Resident memory less live memory falls when a large block is allocated, and comes back as it is first
// written. So only what rises above its highest value before the loop is unexplained.
static double untracked_growth(struct pool *pool, const struct process *process, const struct axis *axis,
                               const struct device_growth *host)
{
    struct axis known = {.kind = axis->kind};
    int64_t *excess = POOL_NEW(pool, int64_t, axis->points.count);
    int64_t live = 0;
    int64_t highest = -(int64_t)LARGEST_AMOUNT;
    for (size_t sample = 0, delta = 0, point = axis->first_judged; point < axis->points.count; sample++) {
        for (; delta < process->samples.items[sample].deltas_end; delta++) {
            const struct site *site = &process->sites.items[process->deltas.items[delta].site];
            live += site_is_live_memory(site) && site->device == HOST_DEVICE
                        ? process->deltas.items[delta].bytes
                        : 0;
        }
        int64_t resident = process->samples.items[sample].resident;
        int64_t value = resident - live > highest ? resident - live : highest;
        if (resident && sample < axis->points.items[0].sample)
            highest = value;
        if (sample == axis->points.items[point].sample && resident) {
            excess[known.points.count] = value;
            LIST_ADD(pool, known.points, axis->points.items[point]);
        }
        point += sample == axis->points.items[point].sample;
    }
    // The allocator's and the tracer's own overhead on small blocks can be as much as the blocks.
    double rate = unbroken_growth(&known, excess);
    return rate > host->gross ? rate : 0;
}

struct growth growth_measure(struct pool *pool, const struct process *process, const struct axis *axis)
{
    size_t sites = process->sites.count;
    struct pool scratch = {0};
    struct growth growth = {.sites = POOL_NEW(pool, struct site_growth, sites)};
    struct measurement measurement = {
        process,
        &growth,
        {0},
        {POOL_NEW(&scratch, struct range, sites), POOL_NEW(&scratch, struct range, sites)},
        POOL_NEW(&scratch, int64_t, sites),
        POOL_NEW(&scratch, int64_t, sites),
        POOL_NEW(&scratch, uint32_t, sites)};
    list_devices(pool, &measurement, axis->points.count);
    struct replay replay = replay_start(&scratch, process);
    follow(&measurement, axis, &replay);

    bool cut_off = process->ending == ENDING_NONE;
    for (size_t i = 1; i < sites; i++) {
        const struct site *site = &process->sites.items[i];
        // If the loop had finished and dropped what it held, its last step still says what that was.
        bool use_end = !axis->points.count || (cut_off && 2 * site->at_end.bytes >= replay.amounts[i].bytes);
        growth.sites[i].latest = use_end ? site->at_end : replay.amounts[i];
    }
    if (axis_can_judge(axis)) {
        struct thirds thirds = thirds_of(axis);
        for (size_t i = 1; i < sites; i++) {
            const struct site *site = &process->sites.items[i];
            double rate = counts(process, site) ? site_rate(&measurement, &thirds, i) : 0;
            growth.sites[i].rate = rate;
            device_of(&measurement, site)->gross += fmax(rate, 0);
            device_of(&measurement, site)->net += rate;
        }
        for (size_t i = 0; i < growth.devices.count; i++) {
            share_out_the_rest(&measurement, axis, &growth.devices.items[i], replay.amounts);
            growth.devices.items[i].net = fmax(growth.devices.items[i].net, 0);
        }
        growth.untracked = untracked_growth(&scratch, process, axis, growth.devices.items);
        const struct point *from = &axis->points.items[thirds.start];
        const struct point *to = &axis->points.items[thirds.end];
        double seconds =
            process->samples.items[to->sample].seconds - process->samples.items[from->sample].seconds;
        growth.units_per_second = seconds > 0 ? (to->position - from->position) / seconds : 0;
    }
    pool_release(&scratch);
    return growth;
}

int64_t *growth_series_of(struct pool *pool, const struct process *process, const struct axis *axis,
                          const double *shares)
{
    int64_t *series = POOL_NEW(pool, int64_t, axis->points.count);
    double bytes = 0;
    for (size_t point = 0, at = 0; point < axis->points.count; point++) {
        for (; at < process->samples.items[axis->points.items[point].sample].deltas_end; at++)
            bytes += shares[process->deltas.items[at].site] * (double)process->deltas.items[at].bytes;
        series[point] = (int64_t)fmin(fmax(bytes, 0), 1e18);
    }
    return series;
}

int64_t *growth_least_after(struct pool *pool, const struct process *process, const struct axis *axis,
                            uint32_t sample)
{
    size_t point = axis_epoch_of(axis, sample);
    if (point == axis->points.count)
        return NULL;
    int64_t *least = POOL_NEW(pool, int64_t, process->sites.count);
    struct replay replay = replay_start(pool, process);
    replay_to(&replay, axis->points.items[point].sample);
    for (size_t site = 0; site < process->sites.count; site++)
        least[site] = replay.amounts[site].bytes;
    while (++point < axis->points.count) {
        size_t at = replay.next_delta;
        for (replay_to(&replay, axis->points.items[point].sample); at < replay.next_delta; at++) {
            uint32_t site = process->deltas.items[at].site;
            least[site] = replay.amounts[site].bytes < least[site] ? replay.amounts[site].bytes : least[site];
        }
    }
    return least;
}

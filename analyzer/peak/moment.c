#include "analyzer/peak/moment.h"

double *live_by_sample(struct pool *pool, const struct process *process, int device)
{
    double *bytes = POOL_NEW(pool, double, process->samples.count + 1);
    for (size_t sample = 0, at = 0; sample < process->samples.count; sample++) {
        bytes[sample] = sample ? bytes[sample - 1] : 0;
        for (; at < process->samples.items[sample].deltas_end; at++) {
            const struct site *site = &process->sites.items[process->deltas.items[at].site];
            if (site->device == device && site_is_live_memory(site))
                bytes[sample] += site_touched(site, (double)process->deltas.items[at].bytes);
        }
    }
    return bytes;
}

static void hold(struct moment *moment, const struct process *process, uint32_t number,
                 struct peak_holding holding)
{
    const struct site *site = &process->sites.items[number];
    if (site->device != moment->device || site->kind >= SITE_FIRST_COUNT || holding.amount.bytes <= 0)
        return;
    holding.amount.bytes = (int64_t)site_touched(site, (double)holding.amount.bytes);
    holding.amount.blocks = holding.amount.blocks > 0 ? holding.amount.blocks : 1;
    moment->holdings[number] = holding;
    moment->bytes += site_is_live_memory(site) ? (double)holding.amount.bytes : 0;
}

static struct moment logged_moment(struct pool *pool, const struct timeline *timeline, int device)
{
    const struct process *process = timeline->process;
    const struct logged_peak *peak = process_logged_peak(process, device);
    if (!peak || !process->samples.count)
        return (struct moment){.device = device};
    struct moment moment = {device,
                            true,
                            peak->sample < process->samples.count ? peak->sample : peak->sample - 1,
                            peak->seconds,
                            .site = peak->site,
                            .holdings = POOL_NEW(pool, struct peak_holding, process->sites.count)};
    for (uint32_t i = 1; i < process->sites.count; i++) {
        const struct site *site = &process->sites.items[i];
        // A cache's reserve is no part of the peak, but says how much the device held for it.
        hold(&moment, process, i,
             site->kind == SITE_DEVICE_RESERVED
                 ? (struct peak_holding){.amount = series_at(timeline->sites[i], moment.sample)}
                 : site->at_peak);
    }
    return moment;
}

struct moment moment_of_sample(struct pool *pool, const struct timeline *timeline, int device, int64_t sample)
{
    const struct process *process = timeline->process;
    const struct logged_peak *peak = process_logged_peak(process, device);
    bool follows_peak = peak && sample >= peak->sample && sample <= peak->sample + 1;
    struct moment moment = {device,
                            false,
                            sample,
                            process->samples.items[sample].seconds,
                            .site = follows_peak ? peak->site : 0,
                            .holdings = POOL_NEW(pool, struct peak_holding, process->sites.count)};
    for (uint32_t i = 1; i < process->sites.count; i++)
        hold(&moment, process, i, (struct peak_holding){series_at(timeline->sites[i], sample)});
    return moment;
}

struct moment moment_of_peak(struct pool *pool, const struct timeline *timeline, int device)
{
    const struct process *process = timeline->process;
    const double *live = live_by_sample(pool, process, device);
    int64_t highest = timeline->period.first;
    for (int64_t sample = highest; sample <= timeline->period.last; sample++)
        highest = live[sample] > live[highest] ? sample : highest;
    if (highest > timeline->period.last)
        return (struct moment){.device = device};
    struct moment logged = logged_moment(pool, timeline, device);
    bool is_within = logged.holdings && span_has(timeline->period, logged.sample);
    if (is_within && logged.bytes >= live[highest])
        return logged;
    // A process that was killed, or is running, may have passed the last peak that it logged.
    struct moment sampled = moment_of_sample(pool, timeline, device, highest);
    sampled.is_exact = is_within || (!logged.holdings && process->version > OLDEST_TRACE_VERSION);
    return sampled.bytes > 0 ? sampled : (struct moment){.device = device};
}

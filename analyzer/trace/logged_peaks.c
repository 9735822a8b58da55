#include "analyzer/trace/logged_peaks.h"

static void clear_device(struct process *process, int device)
{
    for (size_t i = 0; i < process->sites.count; i++)
        if (process->sites.items[i].device == device)
            process->sites.items[i].at_peak = (struct peak_holding){0};
}

static int64_t bytes_of(const struct site *site)
{
    return site_is_live_memory(site) ? (int64_t)site_touched(site, (double)site->at_peak.amount.bytes) : 0;
}

// Applies the changes from `*next` up to a peak's. Returns how much they add to its device.
static double apply_changes(struct process *process, const struct logged_peak *peak, size_t *next)
{
    double gain = 0;
    for (; *next < peak->changes_end; ++*next) {
        const struct peak_change *change = &process->peak_changes.items[*next];
        struct site *site = &process->sites.items[change->site];
        if (site->device != peak->device)
            continue;
        gain -= (double)bytes_of(site);
        site->at_peak = change->holding;
        gain += (double)bytes_of(site);
    }
    return gain;
}

static void choose(struct process *process, struct logged_peak *chosen, int64_t first, int64_t last)
{
    double bytes = 0;
    double most = 0;
    size_t next = 0;
    clear_device(process, chosen->device);
    for (size_t i = 0; i < process->all_peaks.count; i++) {
        const struct logged_peak *peak = &process->all_peaks.items[i];
        if (peak->device != chosen->device)
            continue;
        bytes += apply_changes(process, peak, &next);
        int64_t sample = peak->sample - (peak->sample == process->samples.count);
        if (sample >= first && sample <= last && bytes >= most) {
            most = bytes;
            *chosen = *peak;
        }
    }
    next = 0;
    clear_device(process, chosen->device);
    apply_changes(process, chosen, &next);
}

void logged_peaks_choose(struct process *process, int64_t first_sample, int64_t last_sample)
{
    for (size_t i = 0; i < process->peaks.count; i++)
        choose(process, &process->peaks.items[i], first_sample, last_sample);
}

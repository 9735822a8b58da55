#include "analyzer/trace/process.h"

#include <signal.h>

enum { MOST_WARNINGS = 64 };

void process_warn(struct process *process, bool incomplete, const char *text)
{
    process->complete &= !incomplete;
    for (size_t i = 0; i < process->warnings.count; i++)
        if (!strcmp(process->warnings.items[i], text))
            return;
    if (process->warnings.count < MOST_WARNINGS)
        LIST_ADD(&process->pool, process->warnings, pool_copy(&process->pool, text, strlen(text)));
}

bool process_ended_soon(const struct process *process, double seconds)
{
    const struct process *parent = process->parent;
    while (parent && parent->identity == process->identity) // an earlier image
        parent = parent->parent;
    if (!parent)
        return false;
    double start = (double)(int64_t)(process->start - parent->start) / 1e9;
    for (size_t i = 0; i < parent->child_ends.count; i++) {
        const struct child_end *end = &parent->child_ends.items[i];
        if ((end->pid ? end->pid == process->pid : end->from <= start) && end->to >= start &&
            end->to < start + seconds + CHILD_LONG_LIVED / 1e9)
            return true;
    }
    return false;
}

int process_signal(const struct process *process)
{
    const struct process *parent = process->parent;
    while (parent && parent->pid == process->pid && parent->start < process->start) // its earlier images
        parent = parent->parent;
    for (size_t i = 0; parent && process->ending == ENDING_NONE && i < parent->child_ends.count; i++) {
        const struct child_end *end = &parent->child_ends.items[i];
        if (end->pid == process->pid && end->to >= (double)(int64_t)(process->start - parent->start) / 1e9)
            return end->signal;
    }
    return 0;
}

bool process_was_cut_short(const struct process *process)
{
    return process->ending == ENDING_NONE && !process->running && !process->detached &&
           process_signal(process) != SIGTERM && process_signal(process) != SIGINT;
}

bool process_made_tensors(const struct process *process)
{
    enum { MADE_BY_IMPORTS = 4 };
    return process->samples.count &&
           process->samples.items[process->samples.count - 1].tensors > MADE_BY_IMPORTS;
}

double process_seconds(const struct process *process)
{
    return process->samples.count ? process->samples.items[process->samples.count - 1].seconds : 0;
}

uint64_t process_end_time(const struct process *process)
{
    return process->running ? UINT64_MAX : process->start + (uint64_t)(process_seconds(process) * 1e9);
}

void process_devices(const struct process *process, bool used[MOST_DEVICES + 1])
{
    memset(used, 0, (MOST_DEVICES + 1) * sizeof *used);
    used[HOST_DEVICE + 1] = true;
    for (size_t i = 1; i < process->sites.count; i++)
        used[process->sites.items[i].device + 1] = true;
}

const struct logged_peak *process_logged_peak(const struct process *process, int device)
{
    for (size_t i = 0; i < process->peaks.count; i++)
        if (process->peaks.items[i].device == device)
            return &process->peaks.items[i];
    return NULL;
}

struct replay replay_start(struct pool *pool, const struct process *process)
{
    return (struct replay){process, POOL_NEW(pool, struct amount, process->sites.count), 0};
}

void replay_to(struct replay *replay, size_t sample)
{
    const struct process *process = replay->process;
    for (; replay->next_delta < process->samples.items[sample].deltas_end; replay->next_delta++) {
        const struct delta *delta = &process->deltas.items[replay->next_delta];
        replay->amounts[delta->site].bytes += delta->bytes;
        replay->amounts[delta->site].blocks += delta->blocks;
    }
}

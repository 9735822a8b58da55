#include "analyzer/json/job.h"

#include "analyzer/base/text.h"
#include "analyzer/findings/finding.h"
#include "analyzer/resident/parts.h"
#include "analyzer/trace/outline.h"

#include <math.h>
#include <stdlib.h>

// A process has this footprint from this Unix time, in nanoseconds, until its next change.
struct change {
    uint64_t time;
    size_t process;
    bool is_alive;
    struct footprint footprint;
};

struct host {
    struct pool pool;
    LIST(struct change) changes;
    size_t processes;
};

static void add_process(struct host *host, const struct process *outline)
{
    struct process whole;
    const struct process *process = &whole;
    outline_expand(outline, &whole);
    size_t number = host->processes++;
    for (size_t i = 0; i < process->samples.count; i++) {
        const struct sample *sample = &process->samples.items[i];
        if (sample->reading.total)
            LIST_ADD(&host->pool, host->changes,
                     (struct change){process->start + (uint64_t)(sample->seconds * 1e9), number, true,
                                     footprint_at(process, (int64_t)i)});
    }
    if (!process->running)
        LIST_ADD(&host->pool, host->changes,
                 (struct change){process_end_time(process), number, .is_alive = false});
    pool_release(&whole.pool);
}

// A process's last reading may have the very time of its end.
static int by_time(const void *a, const void *b)
{
    const struct change *first = a;
    const struct change *second = b;
    return first->time != second->time ? DESCENDING(second->time, first->time)
                                       : DESCENDING(first->is_alive, second->is_alive);
}

// How many changes lead up to the moment at which the processes had the most of their own; 0 if there is
// none.
static size_t changes_until_most(struct host *host, const struct analysis_options *options)
{
    double *own = POOL_NEW(&host->pool, double, host->processes);
    double sum = 0;
    double most = 0;
    size_t count = 0;
    for (size_t i = 0; i < host->changes.count; i++) {
        const struct change *change = &host->changes.items[i];
        sum += change->footprint.own - own[change->process];
        own[change->process] = change->footprint.own;
        bool is_within =
            !options->until || (change->time >= options->since && change->time <= options->until);
        if (change->is_alive && is_within && sum > most) {
            most = sum;
            count = i + 1;
        }
    }
    return count;
}

// Processes of one job map much the same files, so those of the one with the most stand for all.
static json_t *total_json(struct host *host, const char *name, size_t changes)
{
    bool *seen = POOL_NEW(&host->pool, bool, host->processes);
    struct footprint sum = {0};
    int alive = 0;
    while (changes--) {
        const struct change *change = &host->changes.items[changes];
        if (seen[change->process])
            continue;
        seen[change->process] = true;
        sum = (struct footprint){sum.own + change->footprint.own, fmax(sum.files, change->footprint.files)};
        alive += change->is_alive;
    }
    return json_pack("{so so si}", "host", json_text(name), "bytes", amount_json(sum.own + sum.files),
                     "processes", alive);
}

json_t *job_resident_json(const struct trace *trace, const struct analysis_options *options)
{
    struct pool pool = {0};
    bool *is_counted = POOL_NEW(&pool, bool, trace->processes.count);
    json_t *list = json_array();
    for (size_t first = 0; first < trace->processes.count; first++) {
        if (is_counted[first])
            continue;
        const char *name = trace->processes.items[first]->host;
        struct host host = {0};
        for (size_t i = first; i < trace->processes.count; i++) {
            if (text_is(trace->processes.items[i]->host, name)) {
                add_process(&host, trace->processes.items[i]);
                is_counted[i] = true;
            }
        }
        LIST_SORT(host.changes, by_time);
        size_t changes = changes_until_most(&host, options);
        if (changes)
            json_array_append_new(list, total_json(&host, name, changes));
        pool_release(&host.pool);
    }
    pool_release(&pool);
    return list;
}

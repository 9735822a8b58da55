#include "analyzer/json/job.h"

#include "analyzer/base/text.h"
#include "analyzer/findings/finding.h"
#include "analyzer/resident/parts.h"

#include <math.h>
#include <stdlib.h>

// A process has this footprint from this Unix time, in nanoseconds, until its next change.
struct change {
    uint64_t time;
    size_t process;
    bool is_alive;
    struct footprint footprint;
};

void job_add_process(struct job *job, const struct process *process, size_t number)
{
    for (size_t i = 0; i < process->samples.count; i++) {
        const struct sample *sample = &process->samples.items[i];
        if (sample->reading.total)
            LIST_ADD(&job->pool, job->changes,
                     (struct change){process->start + (uint64_t)(sample->seconds * 1e9), number, true,
                                     footprint_at(process, (int64_t)i)});
    }
    if (!process->running)
        LIST_ADD(&job->pool, job->changes,
                 (struct change){process_end_time(process), number, .is_alive = false});
}

// A process's last reading may have the very time of its end.
static int by_time(const void *a, const void *b)
{
    const struct change *first = a;
    const struct change *second = b;
    int order = DESCENDING(second->time, first->time);
    order = order ? order : DESCENDING(first->is_alive, second->is_alive);
    return order ? order : DESCENDING(second->process, first->process);
}

struct host {
    struct pool pool;
    LIST(const struct change *) changes;
    size_t processes; // of the whole job
};

// How many changes lead up to the moment at which the processes had the most of their own; 0 if there is
// none.
static size_t changes_until_most(struct host *host, const struct analysis_options *options)
{
    double *own = POOL_NEW(&host->pool, double, host->processes);
    double sum = 0;
    double most = 0;
    size_t count = 0;
    for (size_t i = 0; i < host->changes.count; i++) {
        const struct change *change = host->changes.items[i];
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
        const struct change *change = host->changes.items[changes];
        if (seen[change->process])
            continue;
        seen[change->process] = true;
        sum = (struct footprint){sum.own + change->footprint.own, fmax(sum.files, change->footprint.files)};
        alive += change->is_alive;
    }
    return json_pack("{so so si}", "host", json_text(name), "bytes", amount_json(sum.own + sum.files),
                     "processes", alive);
}

json_t *job_resident_json(struct job *job, const struct trace *trace, const struct analysis_options *options)
{
    struct map numbers = {0};
    uint32_t *host_of = POOL_NEW(&job->pool, uint32_t, trace->processes.count);
    LIST(const char *) names = {0};
    for (size_t i = 0; i < trace->processes.count; i++) {
        host_of[i] = map_number(&job->pool, &numbers, hash_string(0, trace->processes.items[i]->host));
        if (host_of[i] == names.count)
            LIST_ADD(&job->pool, names, trace->processes.items[i]->host);
    }
    LIST_SORT(job->changes, by_time);
    json_t *list = json_array();
    for (size_t number = 0; number < names.count; number++) {
        struct host host = {.processes = trace->processes.count};
        for (size_t i = 0; i < job->changes.count; i++)
            if (host_of[job->changes.items[i].process] == number)
                LIST_ADD(&host.pool, host.changes, &job->changes.items[i]);
        size_t changes = changes_until_most(&host, options);
        if (changes)
            json_array_append_new(list, total_json(&host, names.items[number], changes));
        pool_release(&host.pool);
    }
    return list;
}

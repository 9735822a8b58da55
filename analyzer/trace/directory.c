#include "analyzer/trace/directory.h"

#include "analyzer/base/map.h"
#include "analyzer/base/parallel.h"
#include "analyzer/base/text.h"
#include "analyzer/trace/family.h"
#include "analyzer/trace/outline.h"
#include "analyzer/trace/runs.h"
#include "analyzer/trace/snapshot.h"

#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum { WAIT_STEP_MICROSECONDS = 10000, LONGEST_WAIT_STEPS = 13000, CLOCK_SLACK_SECONDS = 60 };

static void free_process(struct process *process)
{
    pool_release(&process->pool);
}

// A file that cannot be read, and when it was last changed, in Unix seconds.
struct casualty {
    const char *warning;
    uint64_t changed;
};

typedef LIST(struct casualty) casualties;

static void add_casualty(struct trace *trace, casualties *lost, const char *path, const char *why)
{
    struct stat status;
    struct casualty casualty = {pool_format(&trace->pool, "%s cannot be read: %s", file_name_of(path), why),
                                stat(path, &status) ? UINT32_MAX : (uint64_t)status.st_mtime};
    LIST_ADD(&trace->pool, *lost, casualty);
}

struct log {
    struct process *process;
    enum header_state state;
    const char *why;
};

static void read_outline(void *logs, size_t index)
{
    struct log *log = (struct log *)logs + index;
    log->state = process_read_files(log->process, &log->why);
    if (log->state == HEADER_GOOD)
        outline_make(log->process);
    else
        free_process(log->process);
}

static struct log log_named(struct pool *pool, const char *directory, const char *name)
{
    struct process *process = POOL_NEW(pool, struct process, 1);
    process->directory = directory;
    process->stem = pool_format(pool, "%s/%.*s", directory, (int)(strlen(name) - strlen(LOG_SUFFIX)), name);
    return (struct log){.process = process};
}

static void add_process(struct trace *trace, casualties *lost, struct log log)
{
    if (log.state == HEADER_GOOD)
        LIST_ADD(&trace->pool, trace->processes, log.process);
    else if (log.state == HEADER_UNKNOWN_VERSION)
        trace->error = pool_format(&trace->pool,
                                   "%s" LOG_SUFFIX " has trace format version %" PRIu32
                                   ", and this leaktrace reads only up to version %d",
                                   log.process->stem, log.process->version, TRACE_VERSION);
    else
        add_casualty(trace, lost, pool_format(&trace->pool, "%s" LOG_SUFFIX, log.process->stem), log.why);
}

static int by_start(const void *a, const void *b)
{
    const struct process *first = *(struct process *const *)a;
    const struct process *second = *(struct process *const *)b;
    return first->start != second->start ? DESCENDING(second->start, first->start)
                                         : strcmp(first->stem, second->stem);
}

// A scheduler may start a command's processes elsewhere, without its environment.
static void leave_out_other_commands(struct trace *trace, uint64_t command_name)
{
    const char *host = NULL;
    for (size_t i = 0; i < trace->processes.count; i++)
        host = !host && trace->processes.items[i]->command_name == command_name
                   ? trace->processes.items[i]->host
                   : host;
    struct pool pool = {0};
    struct map own = {0};
    bool *is_own = POOL_NEW(&pool, bool, 2 * trace->processes.count); // by identity
    size_t kept = 0;
    for (size_t i = 0; i < trace->processes.count; i++) {
        struct process *process = trace->processes.items[i];
        bool *wanted = &is_own[map_number(&pool, &own, process->identity)];
        *wanted |= process->command_name == command_name ||
                   is_own[map_number(&pool, &own, process->parent_identity)] ||
                   (!process->command_name &&
                    (process->run_name || !text_is(process->host, host ? host : process->host)));
        if (*wanted)
            trace->processes.items[kept++] = process;
        else
            free_process(process);
    }
    trace->processes.count = kept;
    pool_release(&pool);
}

// Returns when the latest run began if earlier ones were left out, or else 0.
static uint64_t keep_wanted(struct trace *trace, struct trace_filter filter)
{
    size_t latest = runs_assign(trace->processes.items, trace->processes.count, filter.command_began);
    size_t kept = 0;
    bool earlier = false;
    for (size_t i = 0; i < trace->processes.count; i++) {
        struct process *process = trace->processes.items[i];
        bool wanted = (filter.pid || process->run == latest) && process_end_time(process) >= filter.since;
        earlier |= process->run != latest;
        if (process->parent && !process->parent->stem)
            process->parent = NULL;
        if (wanted) {
            trace->processes.items[kept++] = process;
        } else {
            process->stem = NULL;
            free_process(process);
        }
    }
    trace->processes.count = kept;
    if (kept && earlier && !filter.pid && !filter.since)
        process_warn(trace->processes.items[0], false,
                     "the directory also holds earlier runs, which are left out");
    return kept && earlier ? trace->processes.items[0]->start : 0;
}

// A ring file or a snapshot proves that there was a process.
static void check_has_log(struct trace *trace, casualties *lost, const char *directory, const char *name)
{
    struct pool scratch = {0};
    const char *path = pool_format(&scratch, "%s/%s", directory, name);
    if (access(pool_format(&scratch, "%s/%.*s" LOG_SUFFIX, directory, (int)strcspn(name, "."), name), F_OK))
        add_casualty(trace, lost, path, "its log is missing");
    pool_release(&scratch);
}

static int is_evidence(const struct dirent *entry)
{
    return ends_with(entry->d_name, LOG_SUFFIX) || ends_with(entry->d_name, RING_SUFFIX) ||
           ends_with(entry->d_name, SNAPSHOT_SUFFIX);
}

bool trace_open(struct trace *trace, const char *directory, struct trace_filter filter)
{
    *trace = (struct trace){0};
    struct dirent **entries = NULL;
    int count = scandir(directory, &entries, is_evidence, alphasort);
    if (count < 0) {
        trace->error =
            pool_format(&trace->pool, "cannot open the trace directory %s: %s", directory, strerror(errno));
        return false;
    }
    casualties lost = {0};
    const char **names = POOL_NEW(&trace->pool, const char *, count);
    for (int i = 0; i < count; i++) {
        names[i] = pool_copy(&trace->pool, entries[i]->d_name, strlen(entries[i]->d_name));
        free(entries[i]);
    }
    free(entries);
    const bool *chosen = filter.pid ? family_choose(&trace->pool, directory, names, count, filter) : NULL;
    bool any = false;
    LIST(struct log) logs = {0};
    for (int i = 0; i < count; i++) {
        if (!ends_with(names[i], LOG_SUFFIX))
            check_has_log(trace, &lost, directory, names[i]);
        else if (!chosen || chosen[i])
            LIST_ADD(&trace->pool, logs, log_named(&trace->pool, directory, names[i]));
        else
            any = true;
    }
    parallel_for(logs.count, read_outline, logs.items);
    for (size_t i = 0; i < logs.count; i++)
        add_process(trace, &lost, logs.items[i]);
    any |= trace->processes.count > 0;
    LIST_SORT(trace->processes, by_start);
    if (filter.command_name)
        leave_out_other_commands(trace, filter.command_name);
    uint64_t began = keep_wanted(trace, filter);
    for (size_t i = 0; i < trace->processes.count; i++) {
        struct process *process = trace->processes.items[i];
        process->number = i;
        if (process->forked && process->parent)
            LIST_ADD(&process->parent->pool, process->parent->forks, process);
    }
    // What an earlier run lost is not held against this one. File times are coarse, and a server's own.
    began = began ? began : filter.since;
    for (size_t i = 0; i < lost.count; i++)
        if (lost.items[i].changed + CLOCK_SLACK_SECONDS >= began / 1000000000)
            LIST_ADD(&trace->pool, trace->warnings, lost.items[i].warning);
    if (trace->error || trace->processes.count)
        return !trace->error;
    if (any && filter.pid)
        trace->error = pool_format(&trace->pool, "%s holds no trace of a process %" PRIu64 " at that time",
                                   directory, filter.pid);
    else if (any)
        trace->error = pool_format(&trace->pool, "%s holds only traces of earlier runs", directory);
    else if (trace->warnings.count)
        trace->error =
            pool_format(&trace->pool, "%s holds no readable trace: %s", directory, trace->warnings.items[0]);
    else
        trace->error = pool_format(&trace->pool, "%s holds no trace (no *" LOG_SUFFIX " file)", directory);
    return false;
}

void trace_close(struct trace *trace)
{
    for (size_t i = 0; i < trace->processes.count; i++)
        free_process(trace->processes.items[i]);
    pool_release(&trace->pool);
}

// A small leak of autograd's fails the gate only by its holder, so cannot be ruled out without a snapshot. A
// process that was killed may just have taken its only copy with it.
static bool cannot_do_without_snapshots(const struct process *process)
{
    for (size_t i = 1; process->ending != ENDING_NONE && i < process->sites.count; i++)
        if (process->sites.items[i].kind == SITE_NODES_BORN)
            return true;
    return false;
}

void process_find_snapshots(struct process *process, double from, double to)
{
    bool any = false, any_taken = false;
    for (size_t i = 0; i < process->snapshots.count; i++) {
        struct snapshot_note *note = &process->snapshots.items[i];
        double seconds = process->samples.items[note->sample].seconds;
        if (seconds < from || seconds > to)
            continue;
        any_taken = true;
        const char *partial =
            pool_format(&process->pool, "%s.%" PRIu32 PARTIAL_SUFFIX, process->stem, note->number);
        for (int step = 0; step < LONGEST_WAIT_STEPS && file_is_locked(partial); step++)
            usleep(WAIT_STEP_MICROSECONDS);
        const char *path =
            pool_format(&process->pool, "%s.%" PRIu32 SNAPSHOT_SUFFIX, process->stem, note->number);
        if (snapshot_is_intact(path))
            note->path = path;
        else if (!access(path, F_OK))
            process_warn(process, true, "one of its snapshots is damaged, and was not used");
        any |= note->path != NULL;
    }
    if (any_taken && !any && !process->running)
        process_warn(process, cannot_do_without_snapshots(process),
                     "none of its snapshots was finished or kept, so no holders can be named");
}

#include "analyzer/trace/directory.h"

#include "analyzer/base/map.h"
#include "analyzer/base/text.h"
#include "analyzer/trace/snapshot.h"

#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/file.h>
#include <time.h>
#include <unistd.h>

enum { LARGEST_RING_FILE = 1 << 30, WAIT_STEP_MICROSECONDS = 10000, LONGEST_WAIT_STEPS = 13000 };

static bool is_locked(const char *path)
{
    int fd = file_open(path);
    bool locked = fd >= 0 && flock(fd, LOCK_SH | LOCK_NB) && errno == EWOULDBLOCK;
    if (fd >= 0)
        close(fd);
    return locked;
}

static void free_process(struct process *process)
{
    pool_release(&process->pool);
}

static void add_process(struct trace *trace, const char *directory, const char *name)
{
    struct pool scratch = {0};
    struct process *process = POOL_NEW(&trace->pool, struct process, 1);
    process->directory = directory;
    process->stem =
        pool_format(&trace->pool, "%s/%.*s", directory, (int)(strlen(name) - strlen(LOG_SUFFIX)), name);
    const char *path = pool_format(&scratch, "%s" LOG_SUFFIX, process->stem);
    // In this order, a process that ends meanwhile has said so in its log, and the log knows every site in
    // the ring.
    bool alive = is_locked(path);
    struct bytes ring =
        file_read(&scratch, pool_format(&scratch, "%s" RING_SUFFIX, process->stem), LARGEST_RING_FILE);
    struct bytes log = decode_read_file(&scratch, path);
    const char *why = log.start ? "it is not a leaktrace log, or its start is damaged" : strerror(errno);
    uint32_t version = 0;
    enum header_state state = process_read_log(process, log, &version);
    if (state == HEADER_GOOD) {
        process->running = alive && process->ending != ENDING_EXIT;
        process_read_ring(process, ring);
        LIST_ADD(&trace->pool, trace->processes, process);
    } else {
        if (state == HEADER_UNKNOWN_VERSION)
            trace->error = pool_format(&trace->pool,
                                       "%s has trace format version %" PRIu32
                                       ", and this leaktrace reads only version %d",
                                       path, version, TRACE_VERSION);
        else if (!alive) // or it is only just being made
            LIST_ADD(&trace->pool, trace->warnings,
                     pool_format(&trace->pool, "%s cannot be read: %s", name, why));
        free_process(process);
    }
    pool_release(&scratch);
}

static int by_start(const void *a, const void *b)
{
    const struct process *first = *(struct process *const *)a;
    const struct process *second = *(struct process *const *)b;
    return first->start != second->start ? DESCENDING(second->start, first->start)
                                         : strcmp(first->stem, second->stem);
}

static void link_parents(struct trace *trace)
{
    struct map identities = {0};
    size_t *latest = POOL_NEW(&trace->pool, size_t, 2 * trace->processes.count); // image + 1, by identity
    for (size_t i = 0; i < trace->processes.count; i++) {
        struct process *process = trace->processes.items[i];
        size_t *own = &latest[map_number(&trace->pool, &identities, process->identity)];
        size_t parent = *own ? *own : latest[map_number(&trace->pool, &identities, process->parent_identity)];
        process->parent = parent ? trace->processes.items[parent - 1] : NULL;
        if (*own) // also after an exec that no hook saw
            process->parent->ending = ENDING_EXEC;
        *own = i + 1;
    }
}

static uint64_t end_of(const struct process *process)
{
    return process->running ? UINT64_MAX : process->start + (uint64_t)(process_seconds(process) * 1e9);
}

// Processes belong to one run if their lives overlap, as ranks on several hosts do, or if one started the
// other.
static size_t first_of_latest_run(const struct trace *trace)
{
    size_t first = 0;
    uint64_t run_end = 0;
    for (size_t i = 0; i < trace->processes.count; i++) {
        const struct process *process = trace->processes.items[i];
        if (!process->parent && !process->forked && process->start > run_end)
            first = i;
        run_end = end_of(process) > run_end ? end_of(process) : run_end;
    }
    return first;
}

static void keep_wanted(struct trace *trace, struct trace_filter filter)
{
    size_t first = first_of_latest_run(trace);
    size_t kept = 0;
    for (size_t i = 0; i < trace->processes.count; i++) {
        struct process *process = trace->processes.items[i];
        bool wanted =
            (filter.pid ? process->pid == filter.pid : i >= first) && end_of(process) >= filter.since;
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
    if (kept && first && !filter.pid && !filter.since)
        process_warn(trace->processes.items[0], false,
                     "the directory also holds earlier runs, which are left out");
}

static int is_log(const struct dirent *entry)
{
    return ends_with(entry->d_name, LOG_SUFFIX);
}

bool trace_open(struct trace *trace, const char *directory, struct trace_filter filter)
{
    *trace = (struct trace){0};
    struct dirent **entries = NULL;
    int count = scandir(directory, &entries, is_log, alphasort);
    if (count < 0) {
        trace->error =
            pool_format(&trace->pool, "cannot open the trace directory %s: %s", directory, strerror(errno));
        return false;
    }
    for (int i = 0; i < count; i++) {
        add_process(trace, directory, entries[i]->d_name);
        free(entries[i]);
    }
    free(entries);
    bool any = trace->processes.count;
    LIST_SORT(trace->processes, by_start);
    link_parents(trace);
    keep_wanted(trace, filter);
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

void process_find_snapshots(struct process *process)
{
    bool any = false;
    for (size_t i = 0; i < process->snapshots.count; i++) {
        struct snapshot_note *note = &process->snapshots.items[i];
        const char *partial =
            pool_format(&process->pool, "%s.%" PRIu32 PARTIAL_SUFFIX, process->stem, note->number);
        for (int step = 0; step < LONGEST_WAIT_STEPS && is_locked(partial); step++)
            usleep(WAIT_STEP_MICROSECONDS);
        const char *path =
            pool_format(&process->pool, "%s.%" PRIu32 SNAPSHOT_SUFFIX, process->stem, note->number);
        if (snapshot_is_intact(path))
            note->path = path;
        else if (!access(path, F_OK))
            process_warn(process, true, "one of its snapshots is damaged, and was not used");
        any |= note->path != NULL;
    }
    if (process->snapshots.count && !any && !process->running)
        process_warn(process, false,
                     "none of its snapshots was finished or kept, so no holders can be named");
}

// Running processes look at a file's time whenever they work, which serves across hosts and containers. One
// on this host that does not is sent a visitor.
#include "analyzer/analysis/study.h"

#include "analyzer/base/file.h"
#include "analyzer/base/map.h"
#include "analyzer/base/text.h"
#include "analyzer/live/inject.h"
#include "analyzer/trace/outline.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum { POLL_MICROSECONDS = 100000, POLLS_BEFORE_VISIT = 5 };

_Static_assert((int)ANALYSIS_ERROR_SIZE >= (int)TARGET_ERROR_SIZE, "a visit's error is passed on");

struct asked {
    size_t snapshots; // that it had taken before
    int polls;
    int64_t ticks; // at the last try
    bool is_visited, is_out_of_reach;
};

struct request {
    const char *directory;
    bool is_made;
    struct pool pool;
    struct map numbers; // by stem
    LIST(struct asked) processes;
    char refusal[TARGET_ERROR_SIZE];
};

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static struct asked *asked_of(struct request *request, const struct process *process)
{
    uint32_t number = map_number(&request->pool, &request->numbers, hash_string(0, process->stem));
    if (number == request->processes.count)
        LIST_ADD(&request->pool, request->processes,
                 (struct asked){request->is_made ? 0 : process->snapshots.count,
                                .ticks = target_ticks((int)process->pid)});
    return &request->processes.items[number];
}

// By the count, since clocks differ between hosts, and may be set.
static bool has_answered(struct process *process, const struct asked *asked)
{
    if (process->snapshots.count <= asked->snapshots)
        return false;
    const struct snapshot_note *last = &process->snapshots.items[process->snapshots.count - 1];
    process_find_snapshots(process, process->samples.items[last->sample].seconds, INFINITY);
    return last->path;
}

static bool is_on_this_host(struct pool *pool, const struct process *process)
{
    return text_is(file_name_of(target_log(pool, (int)process->pid)),
                   pool_format(pool, "%s" LOG_SUFFIX, file_name_of(process->stem)));
}

// Returns whether an answer may still come. A process that computes may yet allocate.
static bool follow_up(struct request *request, const struct process *process, struct asked *asked)
{
    if (asked->is_visited || asked->is_out_of_reach || ++asked->polls % POLLS_BEFORE_VISIT ||
        !is_on_this_host(&request->pool, process))
        return !asked->is_out_of_reach;
    char error[TARGET_ERROR_SIZE];
    int64_t ticks = target_ticks((int)process->pid);
    struct visitor visitor = inject_visitor((int)process->pid, VISIT_SNAPSHOT, "", "", error);
    asked->is_visited = visitor.memory >= 0;
    asked->is_out_of_reach = !asked->is_visited && ticks == asked->ticks;
    asked->ticks = target_ticks((int)process->pid); // being stopped takes some
    if (asked->is_out_of_reach)
        memcpy(request->refusal, error, sizeof error);
    visitor_forget(&visitor);
    return !asked->is_out_of_reach;
}

// Returns how many have answered, or -1. Before the request is made, it only counts those that run.
static int count_answers(struct request *request, int *waiting, char *error)
{
    struct trace trace;
    int answered =
        study_open_trace(&trace, request->directory, &(struct analysis_options){0}, error) ? 0 : -1;
    *waiting = 0;
    for (size_t i = 0; answered >= 0 && i < trace.processes.count; i++) {
        struct process whole;
        struct process *process = &whole;
        outline_expand(trace.processes.items[i], process);
        struct asked *asked = asked_of(request, process);
        bool has = has_answered(process, asked);
        answered += has;
        *waiting += !has && process->running && (!request->is_made || follow_up(request, process, asked));
        pool_release(&whole.pool);
    }
    trace_close(&trace);
    return answered;
}

static bool touch_request(const char *directory, char *error)
{
    struct pool pool = {0};
    const char *path = pool_format(&pool, "%s/" REQUEST_FILE, directory);
    int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK, 0600);
    bool touched = fd >= 0 && !futimens(fd, NULL);
    if (!touched)
        snprintf(error, ANALYSIS_ERROR_SIZE, "cannot write %s: %s", path, strerror(errno));
    if (fd >= 0)
        close(fd);
    pool_release(&pool);
    return touched;
}

bool analysis_is_being_recorded(const char *directory)
{
    struct pool pool = {0};
    bool is_recorded = false;
    DIR *entries = opendir(directory);
    for (const struct dirent *entry; entries && !is_recorded && (entry = readdir(entries));)
        is_recorded = ends_with(entry->d_name, LOG_SUFFIX) &&
                      file_is_locked(pool_format(&pool, "%s/%s", directory, entry->d_name));
    if (entries)
        closedir(entries);
    pool_release(&pool);
    return is_recorded;
}

int analysis_request_snapshot(const char *directory, double seconds, int *running, char *error)
{
    struct request request = {.directory = directory};
    double until = now() + seconds;
    int answered = count_answers(&request, running, error);
    if (answered >= 0 && *running && !touch_request(directory, error))
        answered = -1;
    request.is_made = true;
    for (int waiting = *running; waiting && answered >= 0 && now() < until;) {
        usleep(POLL_MICROSECONDS);
        answered = count_answers(&request, &waiting, error);
    }
    if (answered >= 0)
        memcpy(error, request.refusal, sizeof request.refusal);
    pool_release(&request.pool);
    return answered;
}

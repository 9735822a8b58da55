// Running processes look at a file's time now and then, which works across hosts and containers.
#include "analyzer/analysis/study.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum { POLL_MICROSECONDS = 100000 };

static uint64_t now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_REALTIME, &time);
    return (uint64_t)time.tv_sec * 1000000000 + time.tv_nsec;
}

static bool has_answered(struct process *process, uint64_t asked)
{
    const struct snapshot_note *last =
        process->snapshots.count ? &process->snapshots.items[process->snapshots.count - 1] : NULL;
    if (!last || (double)process->start + process->samples.items[last->sample].seconds * 1e9 < (double)asked)
        return false;
    process_find_snapshots(process);
    return last->path;
}

// Returns how many have answered, or -1.
static int count_answers(const char *directory, uint64_t asked, int *waiting, char *error)
{
    struct trace trace;
    int answered = study_open_trace(&trace, directory, &(struct analysis_options){0}, error) ? 0 : -1;
    *waiting = 0;
    for (size_t i = 0; answered >= 0 && i < trace.processes.count; i++) {
        bool has = has_answered(trace.processes.items[i], asked);
        answered += has;
        *waiting += !has && trace.processes.items[i]->running;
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

int analysis_request_snapshot(const char *directory, double seconds, int *running, char *error)
{
    uint64_t asked = now();
    int answered = count_answers(directory, UINT64_MAX, running, error);
    if (answered < 0 || !*running)
        return answered;
    if (!touch_request(directory, error))
        return -1;
    for (int waiting = *running; waiting && answered >= 0 && (double)(now() - asked) < seconds * 1e9;) {
        usleep(POLL_MICROSECONDS);
        answered = count_answers(directory, asked, &waiting, error);
    }
    return answered;
}

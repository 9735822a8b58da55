#include "analyzer/live/threads.h"

#include "analyzer/base/text.h"
#include "analyzer/live/waits.h"

#include <dirent.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <termios.h>
#include <time.h>
#include <unistd.h>

enum {
    MILLISECOND = 1000000,
    JUST_BEGUN = 50 * MILLISECOND, // the most that a wait which starts afresh may lose
    NEARLY_OVER = 5 * MILLISECOND,
    REST = 250 * MILLISECOND // between two stops in one wait, since each may cost its timer a little
};
enum { PIDFD_OPEN = 434, PIDFD_GETFD = 438 }; // missing from older headers

int64_t threads_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000 * MILLISECOND + now.tv_nsec;
}

static int64_t sleeps_in(const char *status)
{
    return strtoll(target_field(status, "voluntary_ctxt_switches:"), NULL, 10);
}

// When the thread last ran, by its processor's scheduler clock. 0 if the kernel does not say.
static int64_t last_run_of(struct pool *pool, int thread)
{
    const char *colon = strchr(target_field(target_read(pool, thread, "sched"), "se.exec_start"), ':');
    return colon ? (int64_t)(strtod(colon + 1, NULL) * MILLISECOND) : 0;
}

// Each processor's scheduler clock leaves out that one's interrupts and stolen time. So it has to be read on
// the processor that the thread slept on, and the answer errs on the short side. -1 if unknown.
static int64_t time_asleep(struct pool *pool, int thread)
{
    int64_t then = last_run_of(pool, thread), processor = target_statistic(thread, STATISTIC_PROCESSOR);
    cpu_set_t usual, theirs;
    CPU_ZERO(&theirs);
    CPU_SET((size_t)processor, &theirs);
    if (!then || sched_getaffinity(0, sizeof usual, &usual) || sched_setaffinity(0, sizeof theirs, &theirs))
        return -1;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &(struct timespec){0}); // brings our own figure up to date
    int64_t now = last_run_of(pool, getpid());
    sched_setaffinity(0, sizeof usual, &usual);
    return now - then;
}

static bool has_time_out(int fd)
{
    struct timeval time = {0};
    struct termios terminal;
    return getsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &time, &(socklen_t){sizeof time})
               ? !tcgetattr(fd, &terminal) && !(terminal.c_lflag & ICANON) && terminal.c_cc[VTIME]
               : timerisset(&time);
}

// A descriptor's time-out cannot be shortened for one call.
static enum stop_cost cost_on_descriptor(struct pool *pool, int pid, int fd)
{
    char name[16] = "";
    if (readlink(pool_format(pool, "/proc/%d/fd/%d", pid, fd), name, sizeof name - 1) < 0 ||
        !(starts_with(name, "socket:") || starts_with(name, "/dev/tty") || starts_with(name, "/dev/pts/")))
        return COST_WAITING;
    int process = (int)syscall(PIDFD_OPEN, pid, 0);
    int copy = process < 0 ? -1 : (int)syscall(PIDFD_GETFD, process, fd, 0);
    enum stop_cost cost = copy < 0 ? COST_UNSURE : has_time_out(copy) ? COST_NEVER : COST_WAITING;
    if (copy >= 0)
        close(copy);
    if (process >= 0)
        close(process);
    return cost;
}

static bool has_just_blocked(const struct sighting *seen)
{
    return seen->seen_at - seen->earliest_start < JUST_BEGUN;
}

// `text` has the call's number, its arguments, the stack pointer and the instruction pointer.
static enum stop_cost cost_in_call(struct pool *pool, const struct program *program, struct sighting *seen,
                                   const char *text)
{
    char *rest;
    seen->call = strtol(text, &rest, 10);
    for (size_t i = 0; i < SYSCALL_ARGUMENTS; i++)
        seen->arguments[i] = strtoull(rest, &rest, 16);
    enum wait_kind kind = wait_kind_of(seen->call, seen->arguments);
    if (kind == WAIT_OTHER)
        return COST_NEVER;
    if (kind == WAIT_EXACT || has_just_blocked(seen))
        return COST_WAITING;
    if (kind == WAIT_DESCRIPTOR)
        return cost_on_descriptor(pool, program->pid, (int)seen->arguments[0]);
    return program_is_in_libc(program, strtoull(strrchr(text, ' '), NULL, 16)) ? COST_TIMER : COST_NEVER;
}

static struct sighting *look_at(struct threads *threads, struct pool *pool, int thread)
{
    uint32_t number = map_number(&threads->pool, &threads->numbers, (uint64_t)thread);
    if (number == threads->sightings.count)
        LIST_ADD(&threads->pool, threads->sightings, (struct sighting){.thread = thread});
    struct sighting *seen = &threads->sightings.items[number];
    int64_t now = threads_now();
    const char *status = target_read(pool, thread, "status"), *call = target_read(pool, thread, "syscall");
    if (sleeps_in(status) != seen->sleeps)
        seen->earliest_start = seen->seen_at;
    seen->sleeps = sleeps_in(status);
    seen->seen_at = now;
    seen->last_start = threads_now();
    seen->call = -1;
    char state = *target_field(status, "State:");
    bool is_running = !*call || starts_with(call, "running");
    seen->running_since = !is_running ? 0 : seen->running_since ? seen->running_since : now;
    // A thread that was woken a moment ago may still be in its call, which a stop would make it repeat in
    // full.
    bool may_be_waking = is_running && now - seen->running_since < JUST_BEGUN && !has_just_blocked(seen);
    bool is_resting = now < seen->rests_until && seen->sleeps <= seen->rest_sleeps;
    if (may_be_waking || is_resting || (state != 'S' && state != 'R'))
        seen->cost = COST_NEVER;
    else if (is_running)
        seen->cost = COST_RUNNING;
    else
        seen->cost = cost_in_call(pool, threads->program, seen, call);
    return seen;
}

static int by_cost(const void *a, const void *b)
{
    const struct sighting *first = a, *second = b;
    return first->cost != second->cost ? DESCENDING(second->cost, first->cost)
                                       : DESCENDING(first->thread, second->thread);
}

sightings threads_look(struct threads *threads, struct pool *pool)
{
    sightings all = {0};
    DIR *folder = opendir(pool_format(pool, "/proc/%d/task", threads->program->pid));
    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        int thread = (int)strtol(entry->d_name, NULL, 10);
        if (thread > 0)
            LIST_ADD(pool, all, *look_at(threads, pool, thread));
    }
    if (folder)
        closedir(folder);
    LIST_SORT(all, by_cost);
    return all;
}

struct sighting *threads_prepare_stop(struct threads *threads, int thread, enum stop_cost dearest)
{
    struct pool pool = {0};
    struct sighting *seen = look_at(threads, &pool, thread);
    if (seen->cost == COST_TIMER) {
        int64_t asleep = time_asleep(&pool, thread);
        int64_t time_out = wait_time_out(threads->program->memory, seen->call, seen->arguments);
        seen->last_start = threads_now() - asleep;
        if (asleep < 0 || time_out - asleep < NEARLY_OVER)
            seen->cost = COST_NEVER;
    }
    pool_release(&pool);
    return seen->cost <= dearest ? seen : NULL;
}

void threads_keep_time(const struct threads *threads, struct sighting *before, struct stopped *stopped,
                       int64_t stopped_at)
{
    const struct program *program = threads->program;
    enum wait_kind kind = wait_kind_of(stopped->call, stopped->arguments);
    if (kind == WAIT_OTHER)
        return;
    struct pool pool = {0};
    int64_t sleeps = sleeps_in(target_read(&pool, before->thread, "status")); // the stop is one of them
    pool_release(&pool);
    before->rests_until = threads_now() + REST;
    before->rest_sleeps = sleeps + 1;
    if (kind != WAIT_TIMER_ANEW || !program_is_in_libc(program, stopped->instruction))
        return;
    bool is_same_wait = sleeps == before->sleeps + 1 && before->call == stopped->call &&
                        !memcmp(before->arguments, stopped->arguments, sizeof before->arguments);
    int64_t time_out = wait_time_out(program->memory, stopped->call, stopped->arguments);
    int64_t waited = threads_now() - (is_same_wait ? before->last_start : stopped_at);
    if (time_out >= 0)
        wait_set_time_out(before->thread, program->memory, stopped,
                          waited < time_out ? time_out - waited : 0);
}

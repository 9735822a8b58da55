// Makes, and later reaps, the frozen copies. The rest of this folder runs inside one.
#include "preload/snapshot/snapshot.h"

#include "preload/blocks/regions.h"
#include "preload/core/clock.h"
#include "preload/core/files.h"
#include "preload/core/memory.h"
#include "preload/core/pressure.h"
#include "preload/core/warn.h"
#include "preload/snapshot/advice.h"
#include "preload/snapshot/containers.h"
#include "preload/snapshot/cost.h"
#include "preload/snapshot/detach.h"
#include "preload/snapshot/pinned.h"
#include "preload/snapshot/spared.h"
#include "preload/snapshot/turn.h"
#include "preload/snapshot/walk.h"
#include "preload/snapshot/watchdog.h"

#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

enum {
    DEADLINE_SECONDS = 120,
    TEARDOWN_SECONDS = 5,
    RIVAL_SECONDS = 10, // of waiting for one copy of another process...
    QUEUE_SECONDS = 60, // ...and for all of them
    COPY_STACK = 1 << 20,
    LOCK_TRIES = 1000
};

static const char cannot_start[] =
    "a snapshot could not be started, for lack of a process, memory or disk space";

bool snapshot_in_copy;
static struct lock lock;                      // held with the turn, and by a thread that forks
static __thread volatile int forks_under_way; // a signal handler may fork in the middle of a fork
static __thread bool forking_with_lock;

static struct {
    int pid;
    int64_t deadline, time_spent;
    char partial[PATH_MAX];
} copy;

static int64_t seconds_from_now(int seconds)
{
    return clock_now() + seconds * (int64_t)SECOND;
}

static int64_t nanoseconds(struct timeval time)
{
    return time.tv_sec * SECOND + time.tv_usec * 1000;
}

bool snapshot_is_running(void)
{
    int pid = ACQUIRE(copy.pid);
    struct rusage usage = {0};
    int status = 0;
    if (!pid || !SYS(SYS_wait4, pid, &status, __WALL | WNOHANG, &usage))
        return pid;
    if (WIFEXITED(status) && WEXITSTATUS(status) == WATCHDOG_STATUS)
        warn_note("a snapshot was given up, since memory was about to run out");
    __atomic_add_fetch(&copy.time_spent, nanoseconds(usage.ru_utime) + nanoseconds(usage.ru_stime),
                       __ATOMIC_RELAXED);
    __atomic_compare_exchange_n(&copy.pid, &pid, 0, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
    return false;
}

int64_t snapshot_time_spent(void)
{
    enum { SCHEDULER_CLOCK = 2 }; // the low bits of a process's clock id
    uint32_t pid = snapshot_is_running() ? LOAD(copy.pid) : 0;
    return LOAD(copy.time_spent) + (pid ? clock_read((clockid_t)(~pid << 3 | SCHEDULER_CLOCK)) : 0);
}

// Polls, since wait4 has no time limit and a copy may be stopped, or stuck in a file system.
static bool ends_by(int64_t deadline)
{
    for (long pause = MILLISECOND / 10; snapshot_is_running();
         pause += pause < 2L * MILLISECOND ? pause / 4 : 0) {
        if (clock_now() > deadline)
            return false;
        sys_sleep(pause);
    }
    return true;
}

// The wait is for the kernel to free its memory, which the next copy may need.
void snapshot_abandon(void)
{
    int pid = ACQUIRE(copy.pid);
    if (!pid || !snapshot_is_running())
        return;
    SYS(SYS_kill, pid, SIGKILL);
    sys_unlink(copy.partial);
    ends_by(seconds_from_now(TEARDOWN_SECONDS));
}

void snapshot_wait_for_copies(void)
{
    if (!ends_by(LOAD(copy.deadline)))
        snapshot_abandon();
}

void snapshot_wait_at_most(int seconds)
{
    if (!ends_by(seconds_from_now(seconds)))
        snapshot_abandon();
}

static bool lock_or_give_up(void)
{
    for (int tries = 0; tries < LOCK_TRIES; tries++, sys_sleep(MILLISECOND))
        if (lock_try(&lock))
            return true;
    return false;
}

bool snapshot_get_turn(bool wait)
{
    for (int64_t last_try = seconds_from_now(QUEUE_SECONDS);; sys_sleep(5L * MILLISECOND)) {
        if (wait)
            snapshot_wait_for_copies();
        // A thread that is forking holds the lock, and may be this one or be waiting for a lock that this one
        // holds.
        if (forks_under_way || !lock_or_give_up()) {
            warn_note("a snapshot was skipped, since the program was forking");
            return false;
        }
        bool late = clock_now() > last_try;
        int64_t patience = late ? -1 : (wait ? RIVAL_SECONDS : DEADLINE_SECONDS) * (int64_t)SECOND;
        if (!snapshot_is_running() && turn_try(patience))
            return true;
        lock_drop(&lock);
        if (!wait || late)
            return false;
    }
}

void snapshot_give_up_turn(void)
{
    turn_drop();
    lock_drop(&lock);
}

static void run_copy(void *context)
{
    struct walk_request *request = context;
    memory_after_fork();
    SYS(SYS_prctl, PR_SET_NAME, "leaktrace-copy");
    request->fd = sys_open(copy.partial, O_WRONLY | O_CREAT | O_EXCL);
    if (request->fd < 0)
        SYS(SYS_exit_group, 1);
    SYS(SYS_flock, request->fd, LOCK_EX); // so that a reader can wait for the copy
    detach_from_files();
    detach_done();
    // If memory does run out, the kernel should choose this process and not the program.
    int score = sys_open("/proc/self/oom_score_adj", O_WRONLY);
    SYS(SYS_write, score, "1000", 4);
    SYS(SYS_close, score);
    watchdog_start(request->number);
    walk_and_write(request);
    containers_publish(request->number);
    SYS(SYS_exit_group, 0);
}

static long clone_and_run(struct walk_request *request, const struct spared *spared)
{
    long pid = detach_clone();
    if (pid)
        return pid;
    snapshot_in_copy = true;
    guard_start(DEADLINE_SECONDS);
    spared_replace(spared);
    char *stack = memory_map(COPY_STACK);
    if (stack)
        call_on_stack(request, run_copy, stack + COPY_STACK);
    return SYS(SYS_exit_group, 1);
}

// What the fork itself takes, no watchdog can stop.
static bool fork_would_fit(const struct spared *spared)
{
    int64_t page_tables = pressure_status_bytes("VmPTE:") - spared_data_bytes(spared) / (PAGE / 8);
    return pressure_headroom() > page_tables + spared_missed_pinned_bytes(spared) + WATCHDOG_MARGIN;
}

// Signals stay blocked until the copy has let go of the program's files, and so does munmap.
static bool start_copy(struct walk_request *request, struct spared *spared)
{
    bool guardable = watchdog_would_be_in_time(request->threads, request->caller);
    lock_take(&regions_lock);
    spared_leave_out(spared);
    bool fits = guardable && fork_would_fit(spared);
    long pid = fits ? clone_and_run(request, spared) : 0;
    STORE(copy.deadline, seconds_from_now(DEADLINE_SECONDS));
    RELEASE(copy.pid, pid > 0 ? (int)pid : 0);
    spared_restore(spared);
    bool started = pid > 0 && detach_wait(pid);
    lock_drop(&regions_lock);
    if (!started) {
        snapshot_abandon();
        sys_unlink(copy.partial);
        warn_note(fits ? cannot_start
                       : "a snapshot was skipped, since it might have exhausted the memory limit");
    }
    return started;
}

// While a copy lives, each page that the program writes to or frees takes memory twice.
static bool might_exhaust_memory(int64_t left_out)
{
    return pressure_headroom() < 2 * (pressure_anonymous_bytes() - left_out);
}

// While a long walk has the core of one of OpenMP's threads, all the others spin. It still gets a quarter of
// that core, since the program may come to wait for it.
static void give_way(int pid)
{
    enum { NICER_BY = 5, KERNELS_ZERO = 20 };
    long priority = pid ? SYS(SYS_getpriority, PRIO_PROCESS, pid) : -ESRCH;
    if (priority > 0)
        SYS(SYS_setpriority, PRIO_PROCESS, pid, KERNELS_ZERO - priority + NICER_BY);
}

__attribute__((noinline)) bool snapshot_take(uint32_t number, const struct snapshot_thread *threads,
                                             const struct snapshot_thread *caller,
                                             struct native_walker *walker, bool may_allocate)
{
    __builtin_unwind_init(); // a pointer that is only in a register lands on the stack, where the walk looks
    int64_t time_before = clock_read(CLOCK_THREAD_CPUTIME_ID);
    struct walk_request request = {
        .number = number, .threads = threads, .caller = caller, .frames = walker->frames};
    request.frame_count = python.is_program ? 0 : native_walk(walker, false);
    request.caller_sp = (uintptr_t)&request;

    containers_prepare();
    snapshot_path(copy.partial, number, PARTIAL_SUFFIX);
    uint64_t mask = sys_set_signal_mask(UINT64_MAX);
    // A copy would keep the program's limit on the size of files, and take it for a full disk.
    struct spared *spared = files_size_allowed(SMALL_PAGE) ? spared_find(may_allocate) : NULL;
    bool started = spared && start_copy(&request, spared);
    int64_t left_out = spared ? spared_data_bytes(spared) : 0;
    if (spared)
        spared_free(spared);
    else
        warn_note(cannot_start);
    snapshot_give_up_turn();
    sys_set_signal_mask(mask);
    __atomic_add_fetch(&copy.time_spent, clock_read(CLOCK_THREAD_CPUTIME_ID) - time_before, __ATOMIC_RELAXED);
    if (started && might_exhaust_memory(left_out))
        snapshot_wait_for_copies();
    else if (started && snapshot_time_for_large_heap())
        give_way(ACQUIRE(copy.pid));
    return started;
}

// A real fork must not fall into the moment when tensor data is left out of children.
void snapshot_before_fork(bool interrupting)
{
    if (forks_under_way++)
        return;
    if (!interrupting)
        lock_take(&lock);
    forking_with_lock = !interrupting || lock_or_give_up();
}

void snapshot_after_fork_in_parent(void)
{
    if (forks_under_way == 1 && forking_with_lock)
        lock_drop(&lock);
    if (forks_under_way)
        forks_under_way--;
}

void snapshot_after_fork(void)
{
    lock = (struct lock){0};
    forks_under_way = 0;
    copy.pid = 0;
    copy.time_spent = 0;
    turn_after_fork();
    cost_after_fork();
    containers_after_fork();
    advice_after_fork();
    pinned_after_fork();
}

// Makes, and later reaps, the frozen copies. The rest of this folder runs inside one.
#include "preload/snapshot/snapshot.h"

#include "preload/blocks/regions.h"
#include "preload/core/clock.h"
#include "preload/core/files.h"
#include "preload/core/memory.h"
#include "preload/core/warn.h"
#include "preload/record/pressure.h"
#include "preload/snapshot/spared.h"
#include "preload/snapshot/walk.h"
#include "preload/snapshot/watchdog.h"

#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/wait.h>

enum { MOST_COPIES = 4, DEADLINE_SECONDS = 120, COPY_STACK = 1 << 20, LOCK_TRIES = 1000 };

bool snapshot_in_copy;
static struct lock lock;
static __thread volatile int forks_under_way; // a signal handler may fork in the middle of a fork
static __thread bool forking_with_lock;
static int copies[MOST_COPIES];

static int reap(int flags)
{
    int running = 0;
    for (int i = 0; i < MOST_COPIES; i++) {
        int pid = LOAD(copies[i]);
        long result = 0;
        do
            result = pid ? SYS(SYS_wait4, pid, 0, __WCLONE | flags, 0) : -ECHILD;
        while (result == -EINTR);
        if (result)
            __atomic_compare_exchange_n(&copies[i], &pid, 0, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
        running += !result;
    }
    return running;
}

bool snapshot_copies_running(void)
{
    return reap(WNOHANG);
}

void snapshot_wait_for_copies(void)
{
    reap(0);
}

bool snapshot_make_room(bool wait)
{
    while (reap(WNOHANG) == MOST_COPIES) {
        if (!wait)
            return false;
        sys_sleep(5L * MILLISECOND);
    }
    return true;
}

static void close_all_but(int kept)
{
    enum { CLOSE_RANGE = 436, MOST_DESCRIPTORS = 65536 };
    if ((!kept || !SYS(CLOSE_RANGE, 0, kept - 1, 0)) && !SYS(CLOSE_RANGE, kept + 1, UINT_MAX, 0))
        return;
    for (int fd = 0; fd < MOST_DESCRIPTORS; fd++)
        if (fd != kept)
            SYS(SYS_close, fd);
}

static void run_copy(void *context)
{
    const struct walk_request *request = context;
    snapshot_in_copy = true;
    close_all_but(request->fd);
    memory_after_fork();
    // If memory does run out, the kernel should choose this process and not the program.
    int score = sys_open("/proc/self/oom_score_adj", O_WRONLY);
    SYS(SYS_write, score, "1000", 4);
    SYS(SYS_close, score);
    SYS(SYS_prctl, PR_SET_NAME, "leaktrace-copy");
    guard_start(DEADLINE_SECONDS);
    watchdog_start(request->number);
    walk_and_write(request);
    SYS(SYS_exit_group, 0);
}

static long clone_without_data(struct walk_request *request, bool may_allocate, int64_t *left_out)
{
    uint64_t mask = sys_set_signal_mask(UINT64_MAX);
    struct spared *spared = spared_find(may_allocate);
    *left_out = spared_data_bytes(spared);
    spared_leave_out(spared);
    lock_take(&regions_lock);
    long pid = SYS(SYS_clone, 0 /* no signal at its exit */);
    if (!pid) {
        char *stack = memory_map(COPY_STACK);
        if (stack)
            call_on_stack(request, run_copy, stack + COPY_STACK);
        SYS(SYS_exit_group, 1);
    }
    lock_drop(&regions_lock);
    spared_restore(spared);
    sys_set_signal_mask(mask);
    return pid;
}

static bool lock_or_give_up(void)
{
    for (int tries = 0; tries < LOCK_TRIES; tries++, sys_sleep(MILLISECOND))
        if (lock_try(&lock))
            return true;
    return false;
}

// While a copy lives, each page that the program writes to or frees takes memory twice.
static bool might_exhaust_memory(int64_t left_out)
{
    return pressure_headroom() < 2 * (pressure_anonymous_bytes() - left_out);
}

__attribute__((noinline)) void snapshot_take(uint32_t number, const struct snapshot_thread *threads,
                                             const struct snapshot_thread *caller,
                                             struct native_walker *walker, bool may_allocate)
{
    static char path[PATH_MAX];
    __builtin_unwind_init(); // a pointer that is only in a register lands on the stack, where the walk looks
    struct walk_request request = {
        .number = number, .threads = threads, .caller = caller, .frames = walker->frames};
    request.frame_count = python.is_program ? 0 : native_walk(walker, false);
    request.caller_sp = (uintptr_t)&request;

    // A thread that is forking holds the lock, and may be this one or be waiting for a lock that this one
    // holds.
    if (forks_under_way || !lock_or_give_up()) {
        warn_note("a snapshot was skipped, since the program was forking");
        return;
    }
    int64_t left_out = 0;
    int place = 0;
    while (place < MOST_COPIES && LOAD(copies[place]))
        place++;
    snapshot_path(path, number, PARTIAL_SUFFIX);
    request.fd = place < MOST_COPIES ? sys_open(path, O_WRONLY | O_CREAT | O_EXCL) : -1;
    long pid = request.fd;
    if (request.fd >= 0) {
        SYS(SYS_flock, request.fd, LOCK_EX); // the copy inherits it, so a reader can wait for the copy
        pid = clone_without_data(&request, may_allocate, &left_out);
        SYS(SYS_close, request.fd);
        if (pid < 0)
            SYS(SYS_unlink, path);
    }
    if (pid > 0)
        STORE(copies[place], (int)pid);
    else
        warn_note("a snapshot could not be started, for lack of a process, memory or disk space");
    lock_drop(&lock);
    if (pid > 0 && might_exhaust_memory(left_out))
        snapshot_wait_for_copies();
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
    memset(copies, 0, sizeof copies);
}

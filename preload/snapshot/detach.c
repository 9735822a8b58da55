#include "preload/snapshot/detach.h"

#include "preload/core/clock.h"
#include "preload/core/descriptors.h"
#include "preload/core/files.h"
#include "preload/core/symbols.h"
#include "preload/snapshot/containers.h"
#include "preload/snapshot/maps.h"
#include "schemas/trace_format.h"

#include <errno.h>
#include <limits.h>
#include <linux/futex.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>

enum { CLOSE_RANGE = 436, UNSHARE_FIRST = 2, MOST_DESCRIPTORS = 1 << 20, LONGEST_WAIT_SECONDS = 10 };

static int *done; // a page that both share

static void close_one(int fd, void *unused)
{
    (void)unused;
    SYS(SYS_close, fd);
}

static void close_one_by_one(void)
{
    struct rlimit limit = {0};
    if (descriptors_each(close_one, NULL) || SYS(SYS_getrlimit, RLIMIT_NOFILE, &limit))
        return;
    for (rlim_t fd = 0; fd < limit.rlim_max && fd < MOST_DESCRIPTORS; fd++)
        SYS(SYS_close, fd);
}

// With none, the program's wait() and signal handlers see nothing of a copy. qemu-user insists on SIGCHLD.
#ifndef COPY_EXIT_SIGNAL
#define COPY_EXIT_SIGNAL 0
#endif

// The program's other threads run on during the clone. While the table of descriptors is shared and not
// copied, what they close is closed.
long detach_clone(void)
{
    long page = SYS(SYS_mmap, 0, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1);
    if (page < 0)
        return page;
    done = (int *)page;
    bool shares = !SYS(CLOSE_RANGE, UINT_MAX, UINT_MAX, 0);
    long pid = SYS(SYS_clone, shares ? CLONE_FILES : 0);
    if (pid == -EINVAL) { // an emulator may know only the usual sets of flags
        shares = false;
        pid = SYS(SYS_clone, COPY_EXIT_SIGNAL);
    }
    if (pid < 0)
        SYS(SYS_munmap, done, PAGE);
    else if (!pid && !shares)
        close_one_by_one();
    else if (!pid && SYS(CLOSE_RANGE, 0, UINT_MAX, UNSHARE_FIRST))
        SYS(SYS_exit_group, 1);
    return pid;
}

static bool is_code(const struct mapped *mapped)
{
    static uint64_t last_object; // a small segment may lie between a mapping's two ends
    struct object_extent extent;
    if (!mapped->shared && (object_at((const void *)mapped->start, &extent) ||
                            object_at((const void *)(mapped->end - 1), &extent)))
        last_object = mapped->inode;
    return !mapped->shared && mapped->inode == last_object;
}

// Heaps have a file's name when they are made of huge pages, or in the old way.
static bool is_plain_memory(const struct mapped *mapped, const char *path)
{
    return !mapped->shared && (!mapped->inode || text_starts_with(path, "/dev/zero") ||
                               text_starts_with(path, "/anon_hugepage"));
}

static bool is_needed(const struct mapped *mapped, const char *path)
{
    return mapped->start == (uintptr_t)done || containers_are_at(mapped->start) ||
           is_plain_memory(mapped, path) || is_code(mapped) || files_is_own(path) ||
           text_ends_with(path, TURN_SUFFIX);
}

// The addresses stay taken, so that the walk cannot mistake its own memory for the program's.
static void replace_unless_needed(const struct mapped *mapped, const char *path)
{
    if (!is_needed(mapped, path))
        SYS(SYS_mmap, mapped->start, mapped->end - mapped->start, PROT_NONE,
            MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1);
}

void detach_from_files(void)
{
    files_leave_working_directory();
    maps_each(replace_unless_needed);
}

void detach_done(void)
{
    RELEASE(*done, 1);
    SYS(SYS_futex, done, FUTEX_WAKE, 1);
}

static bool has_ended(long pid)
{
    siginfo_t ended = {0};
    return SYS(SYS_waitid, P_PID, pid, &ended, WEXITED | WNOHANG | WNOWAIT | __WALL) || ended.si_pid;
}

bool detach_wait(long pid)
{
    int64_t deadline = clock_now() + LONGEST_WAIT_SECONDS * (int64_t)SECOND;
    while (!ACQUIRE(*done) && !has_ended(pid) && clock_now() < deadline)
        SYS(SYS_futex, done, FUTEX_WAIT, 0, &(struct timespec){.tv_nsec = 10L * MILLISECOND});
    bool ready = ACQUIRE(*done);
    SYS(SYS_munmap, done, PAGE);
    return ready;
}

// Makes, and later reaps, the frozen copies. The rest of this folder runs inside one.
#include "preload/snapshot/snapshot.h"

#include "preload/blocks/regions.h"
#include "preload/core/clock.h"
#include "preload/core/files.h"
#include "preload/core/memory.h"
#include "preload/core/warn.h"
#include "preload/record/pressure.h"
#include "preload/snapshot/walk.h"
#include "preload/snapshot/watchdog.h"

#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

enum {
    MOST_COPIES = 4,
    DEADLINE_SECONDS = 120,
    COPY_STACK = 1 << 20,
    SPARED_BLOCK = 256 * 1024,        // data blocks from this size on are left out of the copy...
    SPARED_TOTAL = 2 << 20,           // ...if they add up to this
    MOST_SPARED = 8192,               // each splits a mapping, and a process may have only so many
    SMALLER_SPARED_BLOCK = 32 * 1024, // these go too, while there are few
    FEW_SPARED = 1024,
    MOST_ADVISED = 1024,
    LOCK_TRIES = 1000
};

struct spared {
    size_t count, bytes;
    struct {
        uintptr_t start, length;
    } ranges[MOST_SPARED];
};

bool snapshot_in_copy;
static struct lock lock;
static __thread volatile int forks_under_way; // a signal handler may fork in the middle of a fork
static __thread bool forking_with_lock;
static int copies[MOST_COPIES];

static struct {
    size_t count; // may pass MOST_ADVISED
    struct {
        uintptr_t start, end;
    } ranges[MOST_ADVISED];
} advised;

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

void snapshot_respect_advice(uintptr_t start, size_t length)
{
    for (size_t i = 0; i < LOAD(advised.count) && i < MOST_ADVISED; i++)
        if (LOAD(advised.ranges[i].start) <= start && start + length <= LOAD(advised.ranges[i].end))
            return;
    size_t index = __atomic_fetch_add(&advised.count, 1, __ATOMIC_RELAXED);
    if (index < MOST_ADVISED) {
        STORE(advised.ranges[index].start, start);
        STORE(advised.ranges[index].end, start + length);
    }
}

static bool was_advised(uintptr_t start, uintptr_t end)
{
    size_t count = LOAD(advised.count);
    for (size_t i = 0; i < count; i++)
        if (i == MOST_ADVISED || (LOAD(advised.ranges[i].start) < end && start < LOAD(advised.ranges[i].end)))
            return true;
    return false;
}

static void note_data(uintptr_t address, struct block block, void *context)
{
    struct spared *spared = context;
    size_t least = spared->count < FEW_SPARED ? SMALLER_SPARED_BLOCK : SPARED_BLOCK;
    if (tag_kind(block.tag) != BLOCK_DATA || block.size < least || spared->count == MOST_SPARED ||
        was_advised(address, address + block.size))
        return;
    uintptr_t start = (address + PAGE - 1) & -(uintptr_t)PAGE;
    spared->ranges[spared->count].start = start;
    spared->ranges[spared->count++].length = (address + block.size - start) & -(uintptr_t)PAGE;
    spared->bytes += block.size;
}

static void advise(const struct spared *spared, int advice)
{
    for (size_t i = 0; spared && spared->bytes >= SPARED_TOTAL && i < spared->count; i++)
        SYS(SYS_madvise, spared->ranges[i].start, spared->ranges[i].length, advice);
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

// Copying the page tables of tensor data would lengthen the pause, and make the next step fault on every
// page.
static long clone_without_data(struct walk_request *request, int64_t *left_out)
{
    struct spared *spared = memory_map(sizeof *spared);
    if (spared)
        shadow_each(false, note_data, spared);
    uint64_t mask = sys_set_signal_mask(UINT64_MAX);
    advise(spared, MADV_DONTFORK);
    lock_take(&regions_lock);
    long pid = SYS(SYS_clone, 0 /* no signal at its exit */);
    if (!pid) {
        char *stack = memory_map(COPY_STACK);
        if (stack)
            call_on_stack(request, run_copy, stack + COPY_STACK);
        SYS(SYS_exit_group, 1);
    }
    lock_drop(&regions_lock);
    advise(spared, MADV_DOFORK);
    sys_set_signal_mask(mask);
    *left_out = spared && spared->bytes >= SPARED_TOTAL ? (int64_t)spared->bytes : 0;
    memory_unmap(spared, sizeof *spared);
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
                                             struct native_walker *walker)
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
        pid = clone_without_data(&request, &left_out);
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

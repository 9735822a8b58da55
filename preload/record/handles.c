#include "preload/record/handles.h"

#include "preload/core/generations.h"
#include "preload/core/log.h"
#include "preload/core/text.h"
#include "preload/record/activity.h"
#include "preload/record/children.h"
#include "preload/record/origin.h"
#include "preload/record/piles.h"
#include "preload/record/process.h"
#include "preload/record/runs.h"
#include "preload/record/samples.h"

#include <errno.h>

enum {
    MOST_TASKS = 8192,
    MOST_DESCRIPTORS = 65536,
    RECENT = 8,     // each birth looks whether so many before it have ended, since most end soon
    SPACING = 8,    // a rise is one part in so many
    FIRST_LOOK = 4, // rises, before a snapshot
    LOOK_AGAIN = 4,
    CHECKED_AT_ONCE = 256
};

struct handle {
    struct stack *stack;
    uint32_t site; // 0 if the place is free
    uint32_t birth, serial;
    uint32_t deleted_site; // once its file was seen to be deleted
    int id;                // a thread's is 0 until it runs
    enum site_kind kind;
};

static struct handle tasks[MOST_TASKS], descriptors[MOST_DESCRIPTORS];

// All under the log's lock.
static struct {
    size_t tasks_used, descriptors_used, next_task, next_descriptor;
    uint32_t serial;
    struct tally {
        uint32_t live, high;
        uint32_t rises, rises_at_look; // one that follows work with tensors counts for several
        uint64_t tensors;              // at the last rise
        const struct statement *statement;
        uint32_t run;
    } of[HANDLE_KINDS];
} all;

// The child of vfork runs on its parent's thread, and must not touch the trace.
static __thread long vforked;

void handles_start(void)
{
    for (size_t i = 0; i < all.tasks_used; i++)
        tasks[i].site = 0;
    memset(descriptors, 0, all.descriptors_used * sizeof *descriptors);
    memset(&all, 0, sizeof all);
    vforked = 0;
}

static void end(struct thread *thread, struct handle *handle)
{
    if (ring_waiting(thread->ring) > RING_EVENTS / 2)
        ledger_drain(thread->ring);
    if (handle->birth < ledger.samples)
        generations_note_death(handle->site, handle->birth, 1, 0);
    thread_push(thread, handle->site, 1, true);
    if (handle->deleted_site)
        thread_push(thread, handle->deleted_site, 1, true);
    all.of[handle->kind - SITE_THREAD].live--;
    STORE(handle->site, 0);
}

static void check(struct thread *thread, struct handle *handle)
{
    int id = LOAD(handle->id);
    if (handle->site &&
        (handle->kind == SITE_DESCRIPTOR ? SYS(SYS_fcntl, id, F_GETFD) == -EBADF
         : handle->kind == SITE_CHILD    ? !child_is_running(id)
                                      : id < 0 || (id && SYS(SYS_tgkill, SYS(SYS_getpid), id, 0) == -ESRCH)))
        end(thread, handle);
}

// Shared memory and anonymous files are deleted from the start.
static bool is_of_deleted_file(int fd)
{
    static const char MARK[] = " (deleted)";
    char link[32];
    char target[512];
    struct text path = TEXT_IN(link);
    text_add(&path, "/proc/self/fd/");
    text_add_number(&path, fd, 10);
    long length = SYS(SYS_readlinkat, AT_FDCWD, link, target, sizeof target - 1);
    target[length > 0 ? length : 0] = 0;
    return length > (long)strlen(MARK) && !strcmp(target + length - strlen(MARK), MARK) &&
           !text_starts_with(target, "/memfd:") && !text_starts_with(target, "/dev/shm/");
}

// Making a site takes the lock.
static void note_if_deleted(struct thread *thread, struct handle *handle)
{
    struct handle seen = *handle;
    if (!seen.site || seen.deleted_site || !is_of_deleted_file(seen.id))
        return;
    lock_drop(&log_lock);
    uint32_t site = site_of(seen.stack, SITE_DELETED_FILE, -1, 0);
    thread_make_room(thread);
    lock_take(&log_lock);
    if (site && handle->site && handle->serial == seen.serial && !handle->deleted_site)
        thread_push(thread, handle->deleted_site = site, 1, false);
}

static void check_some(struct thread *thread, size_t most)
{
    lock_take(&log_lock);
    for (size_t i = 0; i < all.tasks_used && i < most; i++)
        check(thread, &tasks[all.next_task++ % all.tasks_used]);
    for (size_t i = 0; i < all.descriptors_used && i < most; i++) {
        struct handle *handle = &descriptors[all.next_descriptor++ % all.descriptors_used];
        check(thread, handle);
        note_if_deleted(thread, handle);
    }
    lock_drop(&log_lock);
}

void handles_check(struct thread *thread)
{
    check_some(thread, CHECKED_AT_ONCE);
}

void handles_note_script_end(struct thread *thread)
{
    check_some(thread, MOST_DESCRIPTORS);
    uint32_t site = site_of(&stack_root, SITE_SCRIPT_END, -1, 0);
    if (site)
        thread_push(thread, site, 0, false);
}

static struct handle *free_task(struct thread *thread)
{
    struct handle *found = NULL;
    for (struct handle *task = tasks; task < tasks + all.tasks_used; task++) {
        if (all.serial - task->serial < RECENT)
            check(thread, task);
        found = found || task->site ? found : task;
    }
    return found ? found : all.tasks_used < MOST_TASKS ? &tasks[all.tasks_used++] : NULL;
}

// A new high, in a new run, begins a generation. Whoever holds them is found by the Python objects that come
// with them, so those need their stacks, and a snapshot. Starting a pool is not worth one.
static void note_rise(struct tally *tally, const struct stack *stack)
{
    const struct statement *statement = stack->counted ? stack->counted->statement : NULL;
    if (tally->live <= tally->high + tally->high / SPACING)
        return;
    tally->high = tally->live;
    if (!statement || (statement == tally->statement && LOAD(statement->runs) == tally->run))
        return;
    samples_take_locked();
    bool had_work = LOAD(activity.tensors) > tally->tensors;
    tally->rises += statement != tally->statement ? 0 : had_work ? LOOK_AGAIN : 1;
    tally->statement = statement;
    tally->run = LOAD(statement->runs);
    tally->tensors = LOAD(activity.tensors);
    if (tally->rises >= 2 * LOOK_AGAIN && !tally->rises_at_look)
        STORE(piles.want_stacks, true);
    if (tally->rises >= LOOK_AGAIN * (tally->rises_at_look ? tally->rises_at_look : FIRST_LOOK)) {
        tally->rises_at_look = tally->rises;
        if (LOAD(piles.want_snapshot) < WORTH_FIRST_LOOK)
            STORE(piles.want_snapshot, WORTH_FIRST_LOOK);
    }
}

// An executor adds workers as it needs them, up to its bound. So they pile up only if executors do.
static void note_if_worker(struct thread *thread, struct stack *stack)
{
    struct python_walker *walker = &thread->python;
    for (int level = walker->depth; level--;) {
        const struct function *function = walker->levels[level].function;
        uintptr_t count =
            function && function->worker_count ? python_local(walker, level, function->worker_count) : 0;
        if (!count || PY_FIELD(const void *, count, PY_TYPE) != python.int_type)
            continue;
        uint32_t site = site_of(stack, SITE_EXECUTOR_WORKERS, -1, 0);
        if (site)
            thread_push(thread, site, !python.int_value((const py_object *)count), false);
        return;
    }
}

static struct handle *begin(struct thread *thread, enum site_kind kind, int id, uintptr_t caller)
{
    // Unwinding needs more room than a signal handler's stack may have.
    bool needs_stack = kind == SITE_THREAD || (python.layout && python_walk(&thread->python));
    struct origin origin =
        needs_stack ? origin_find(thread, NEED_SMALL_BLOCK, caller) : (struct origin){.stack = &stack_root};
    uint32_t site = origin.stack->old || !LOAD(process_started) ? 0 : site_of(origin.stack, kind, -1, caller);
    if (site && origin.shows_run)
        runs_note(thread, origin.stack, site);
    if (site && kind != SITE_DESCRIPTOR)
        note_if_worker(thread, origin.stack);
    lock_take(&log_lock);
    struct handle *handle = kind == SITE_DESCRIPTOR ? &descriptors[id] : free_task(thread);
    if (handle && handle->site)
        end(thread, handle);
    if (handle && site) {
        if (kind == SITE_DESCRIPTOR && (size_t)id >= all.descriptors_used)
            all.descriptors_used = (size_t)id + 1;
        all.of[kind - SITE_THREAD].live++;
        note_rise(&all.of[kind - SITE_THREAD], origin.stack);
        all.serial += kind != SITE_DESCRIPTOR;
        *handle = (struct handle){origin.stack, site, ledger.samples, all.serial, .id = id, .kind = kind};
        thread_push(thread, site, 1, false);
    }
    lock_drop(&log_lock);
    return site ? handle : NULL;
}

static struct thread *enter(void)
{
    struct thread *thread = process_is_traced() ? thread_enter() : NULL;
    if (thread && vforked) {
        begin(thread, SITE_CHILD, (int)vforked, 0);
        vforked = 0;
    }
    return thread;
}

// Chores, such as a snapshot, wait for an allocation: this may be a signal handler.
static void leave(struct thread *thread)
{
    thread_make_room(thread);
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    self.busy = false;
}

static struct handle *note(enum site_kind kind, int id, uintptr_t caller)
{
    int saved_errno = errno;
    struct thread *thread = enter();
    struct handle *handle = thread ? begin(thread, kind, id, caller) : NULL;
    if (thread)
        leave(thread);
    errno = saved_errno;
    return handle;
}

void handles_note_exit(void)
{
    struct thread *thread = python.is_program ? NULL : enter();
    if (thread) {
        check_some(thread, MOST_DESCRIPTORS);
        leave(thread);
    }
}

void handles_note_open(int fd, uintptr_t caller)
{
    if (fd >= 0 && fd < MOST_DESCRIPTORS)
        note(SITE_DESCRIPTOR, fd, caller);
}

void handles_note_close(int fd)
{
    bool is_known = fd >= 0 && fd < MOST_DESCRIPTORS && LOAD(descriptors[fd].site);
    int saved_errno = errno;
    struct thread *thread = is_known || vforked ? enter() : NULL;
    if (thread) {
        lock_take(&log_lock);
        if (is_known && descriptors[fd].site)
            end(thread, &descriptors[fd]);
        lock_drop(&log_lock);
        leave(thread);
    }
    errno = saved_errno;
}

void handles_note_exec_after_vfork(long pid)
{
    vforked = pid;
}

void handles_note_child(long pid, uintptr_t caller)
{
    if (pid > 0)
        note(SITE_CHILD, (int)pid, caller);
}

void handles_note_wait(struct thread *thread, long pid)
{
    lock_take(&log_lock);
    for (struct handle *task = tasks; task < tasks + all.tasks_used; task++)
        if (task->kind == SITE_CHILD && task->id == pid)
            check(thread, task);
    lock_drop(&log_lock);
}

int *handles_note_thread(uintptr_t caller)
{
    struct handle *handle = note(SITE_THREAD, 0, caller);
    return handle ? &handle->id : NULL;
}

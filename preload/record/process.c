#include "preload/record/process.h"

#include "preload/blocks/next.h"
#include "preload/blocks/regions.h"
#include "preload/core/clock.h"
#include "preload/core/files.h"
#include "preload/core/forks.h"
#include "preload/core/loaded.h"
#include "preload/core/log.h"
#include "preload/core/memory.h"
#include "preload/core/settings.h"
#include "preload/core/warn.h"
#include "preload/record/chores.h"
#include "preload/record/event.h"
#include "preload/record/handles.h"
#include "preload/record/launches.h"
#include "preload/record/snapshots.h"
#include "preload/record/windows.h"
#include "preload/record/workers.h"
#include "preload/snapshot/maps.h"
#include "preload/stacks/layers.h"
#include "preload/stacks/unwind_rules.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>

bool process_started;
static uint32_t last_ticket;
static long traced_pid;
static bool ended;        // its log is final
static long stranded_pid; // one of its threads never left the last recording, so there can be no other

static void first_time(void)
{
    clock_start();
    settings_read();
    python_find();
    if (settings.bad_max_size) {
        settings_say("LEAKTRACE_MAX_SIZE is not a size such as 500MB; using the default", "", "");
        warn_note("LEAKTRACE_MAX_SIZE is not a size such as 500MB, so the default was used");
    }
}

static void forget_recording(void)
{
    shadow_first_birth += ledger.samples + 1;
    memory_after_fork();
    young_inherit(shadow_first_birth - 1);
    warn_after_fork();
    regions_after_fork();
    tree_after_fork();
    layers_after_fork();
    unwind_rules_after_fork();
    threads_after_fork();
}

// Only this thread came through the fork, so whatever the others were changing is dropped, not repaired.
static void forget_parent(void)
{
    forget_recording();
    snapshot_after_fork();
}

// A child made by a raw clone runs no fork handlers, yet must not write to its parent's rings.
static void move_ticket_to_wiped_page(uint32_t ticket)
{
    uint32_t *page = memory_map(PAGE);
    uint32_t *old = process_ticket;
    if (page) {
        if (SYS(SYS_madvise, page, PAGE, MADV_WIPEONFORK))
            warn_note(
                "there is no MADV_WIPEONFORK here, so a child made by a raw clone would spoil this trace");
        *page = ticket;
        RELEASE(process_ticket, page);
    }
    RELEASE(*old, ticket);
}

static uint32_t open_trace(bool forked)
{
    traced_pid = SYS(SYS_getpid);
    ended = false;
    bool is_first = !last_ticket++;
    uint32_t ticket = log_open(forked) && ledger_open() ? last_ticket : TICKET_STOPPED;
    chores_start(forked);
    if (is_first)
        move_ticket_to_wiped_page(ticket);
    else
        RELEASE(*process_ticket, ticket);
    return ticket;
}

uint32_t process_begin(void)
{
    uint32_t ticket = TICKET_NONE;
    if (loaded_late()) { // only an attach begins a trace, and children have none
        __atomic_compare_exchange_n(process_ticket, &ticket, TICKET_STOPPED, false, __ATOMIC_ACQUIRE,
                                    __ATOMIC_ACQUIRE);
        return ticket == TICKET_NONE ? TICKET_STOPPED : ticket;
    }
    if (!__atomic_compare_exchange_n(process_ticket, &ticket, TICKET_STARTING, false, __ATOMIC_ACQUIRE,
                                     __ATOMIC_ACQUIRE)) {
        while ((ticket = ACQUIRE(*process_ticket)) == TICKET_STARTING)
            sys_sleep(MILLISECOND / 10);
        return ticket;
    }
    // A handler that ran now would find the trace neither open nor closed.
    uint64_t mask = sys_set_signal_mask(UINT64_MAX);
    bool forked = last_ticket;
    if (forked)
        forget_parent();
    else
        first_time();
    ticket = open_trace(forked);
    sys_set_signal_mask(mask);
    return ticket;
}

// Whether the caller is the process that the log is of, even if that records nothing.
static bool owns_log(void)
{
    uint32_t ticket = ACQUIRE(*process_ticket);
    return ticket != TICKET_NONE && ticket != TICKET_STARTING && SYS(SYS_getpid) == traced_pid &&
           !LOAD(ended);
}

bool process_is_traced(void)
{
    uint32_t ticket = ACQUIRE(*process_ticket);
    return ticket != TICKET_NONE && ticket < TICKET_STARTING && SYS(SYS_getpid) == traced_pid;
}

void process_may_end(enum ending ending, int exit_code)
{
    if (!owns_log())
        return;
    log_set_ending(ending, exit_code);
    // Left running, a copy would outlive its container, or send SIGCHLD to the program that exec starts. A
    // detach waits for it once nothing is recorded any more.
    if (ending != ENDING_DETACHED)
        snapshots_finish();
}

void process_end(enum ending ending, int exit_code)
{
    process_may_end(ending, exit_code);
    // If busy, this is a signal handler, perhaps with the lock held; the ring file has the rest.
    if (!process_is_traced() || self.busy)
        return;
    if (ending == ENDING_EXIT)
        handles_note_exit();
    self.busy = true;
    stackless_place_young();
    chores_finish(false);
    launches_check(true);
    lock_take(&log_lock);
    warn_flush();
    windows_finish();
    if (ledger_sample(0)) {
        peak_log(true);
        log_set_ending(ending | ENDING_COMPACTED, exit_code);
        if (ending != ENDING_EXEC) {
            STORE(ended, true);
            RELEASE(*process_ticket, TICKET_STOPPED);
            log_close();
        }
    }
    lock_drop(&log_lock);
    self.busy = false;
}

void process_goes_on(void)
{
    if (owns_log())
        log_set_ending(ENDING_NONE, 0);
}

bool process_attach(const char *directory)
{
    if (stranded_pid == SYS(SYS_getpid))
        return false;
    if (last_ticket) {
        forget_recording();
        shadow_clear(); // a child has its parent's
    }
    first_time();
    settings_use_directory(directory);
    return open_trace(false) != TICKET_STOPPED;
}

static void unmap_if_own(const struct mapped *mapped, const char *path)
{
    if (files_is_own(path))
        SYS(SYS_munmap, mapped->start, mapped->end - mapped->start);
}

void process_detach(void)
{
    process_end(ENDING_DETACHED, 0);
    STORE(ended, true);
    __atomic_store_n(process_ticket, TICKET_STOPPED, __ATOMIC_SEQ_CST);
    if (stranded_pid == SYS(SYS_getpid) || !threads_release()) {
        stranded_pid = SYS(SYS_getpid);
        snapshot_wait_for_copies();
        return;
    }
    snapshot_wait_for_copies();
    log_let_go_of_header();
    maps_each(unmap_if_own);
    ledger_release();
    regions_release();
    shadow_clear();
    memory_release_kept();
    warn_forget();
}

static void at_exit(int status, void *unused)
{
    (void)unused;
    process_end(ENDING_EXIT, status);
}

// The main thread's thread-local destructors run before any exit handler or static destructor does.
int __cxa_thread_atexit_impl(void (*destructor)(void *), void *object,
                             void *in_library); // NOLINT(bugprone-reserved-identifier)

static void before_exit_handlers(void *unused)
{
    (void)unused;
    struct thread *thread = thread_enter();
    if (thread) {
        thread->is_exiting = true;
        thread_leave(thread);
    }
}

static void before_fork(void)
{
    workers_before_fork();
    snapshot_before_fork(self.busy);
}

static void in_child(void)
{
    if (loaded_late()) { // an attach to the child uses these before it begins a trace
        regions_after_fork();
        snapshot_after_fork();
    }
    // Another handler may have allocated, and so begun the child's trace, before this one.
    if (SYS(SYS_getpid) != traced_pid)
        *process_ticket = TICKET_NONE;
    struct thread *thread = thread_enter();
    if (thread)
        thread_leave(thread);
}

__attribute__((constructor)) static void start(void)
{
    int saved_errno = errno;
    struct thread *thread = thread_enter();
    if (thread)
        thread_leave(thread);
    // Even if there is no log, children must learn where the trace is, and that it was warned about.
    self.forwarding = true;
    if (!loaded_late())
        settings_announce();
    if (heap_next()->displaced && !settings.quiet)
        settings_say("malloc will not be traced, as another library or the program defines its own. ",
                     "Put libleaktrace.so first in LD_PRELOAD", "");
    unwind_rules_load();
    // Registered before libc's own, so it runs after every destructor.
    on_exit(at_exit, NULL);
    if (!loaded_late() && !python.is_program)
        __cxa_thread_atexit_impl(before_exit_handlers, NULL, &process_started);
    forks_watch(before_fork, snapshot_after_fork_in_parent, in_child);
    self.forwarding = false;
    STORE(process_started, true);
    errno = saved_errno;
}

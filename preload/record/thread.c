#include "preload/record/thread.h"

#include "preload/core/clock.h"
#include "preload/core/log.h"
#include "preload/core/memory.h"
#include "preload/record/chores.h"
#include "preload/record/process.h"
#include "preload/record/samples.h"

#include <errno.h>
#include <pthread.h>
#include <sys/uio.h>

__thread struct thread_local self;
static uint32_t no_ticket = TICKET_NONE;
uint32_t *process_ticket = &no_ticket;

static struct snapshot_thread *first, *next_to_check;
static int joining; // threads that may not be in the list yet

static struct thread *thread_of(struct snapshot_thread *identity)
{
    return (struct thread *)((char *)identity - offsetof(struct thread, identity));
}

static bool has_ended(const struct snapshot_thread *thread)
{
    return SYS(SYS_tgkill, SYS(SYS_getpid), thread->id, 0) == -ESRCH;
}

// A thread may allocate in its very last destructor, so its ring is reused only once the kernel says it is
// gone.
static struct thread *find_ended(void)
{
    for (int tries = 0; first && tries < 8; tries++) {
        struct snapshot_thread *candidate = next_to_check ? next_to_check : first;
        next_to_check = candidate->next;
        if (has_ended(candidate))
            return thread_of(candidate);
    }
    return NULL;
}

static struct thread *make_state(void)
{
    struct thread *thread = memory_map(sizeof *thread);
    if (!thread)
        log_note_loss(LOSS_MEMORY);
    if (!thread || !(thread->ring = ledger_add_ring(&thread->deaths))) {
        memory_unmap(thread, sizeof *thread);
        return NULL;
    }
    thread->identity.next = first;
    RELEASE(first, &thread->identity);
    return thread;
}

static struct thread *join(void)
{
    lock_take(&log_lock);
    struct thread *thread = find_ended();
    if (thread) {
        ledger_drain(thread->ring);
        memset(&thread->until_poll, 0,
               offsetof(struct thread, deferred) - offsetof(struct thread, until_poll));
        thread->python.depth = 0;
        thread->native.readable_start = thread->native.readable_end = 0;
    }
    if (thread || (thread = make_state())) {
        thread->identity.id = (int)SYS(SYS_gettid);
        thread->identity.stack_address = (uintptr_t)__builtin_frame_address(0);
        thread->identity.locals_address = (uintptr_t)&self;
        thread->identity.descriptor = pthread_self();
    }
    lock_drop(&log_lock);
    return thread;
}

struct thread *thread_enter_slowly(void)
{
    self.allowance = (struct allowance){0};
    self.skip_walks = 0;
    self.within_operation = self.has_result = self.runs_script = false;
    if (snapshot_in_copy || LOAD(*process_ticket) == TICKET_STOPPED) {
        self.busy = false;
        return NULL;
    }
    __atomic_add_fetch(&joining, 1, __ATOMIC_SEQ_CST);
    uint32_t ticket = process_begin();
    self.state = ticket == TICKET_STOPPED ? NULL : join();
    self.young = self.state ? self.state->young : NULL;
    __atomic_sub_fetch(&joining, 1, __ATOMIC_RELEASE);
    if (self.state)
        self.ticket = ticket + 1;
    else
        self.busy = false;
    return self.state;
}

bool thread_was_interrupted(void)
{
    return self.busy && self.ticket == LOAD(*process_ticket) + 1;
}

void thread_defer(uint32_t site, uint64_t size, bool freed)
{
    struct thread *thread = self.state;
    uint32_t index = __atomic_fetch_add(&thread->deferred_count, 1, __ATOMIC_RELAXED);
    if (index < DEFERRED_EVENTS)
        thread->deferred[index] = event_pack(site, size, freed);
    else
        log_note_loss(LOSS_OVERFLOW);
    STORE(thread->until_poll, 0);
}

static void push_deferred(struct thread *thread)
{
    uint64_t mask = sys_set_signal_mask(UINT64_MAX);
    for (uint32_t i = 0; i < thread->deferred_count && i < DEFERRED_EVENTS; i++)
        ring_push(thread->ring, thread->deferred[i]);
    thread->deferred_count = 0;
    sys_set_signal_mask(mask);
}

void thread_make_room(struct thread *thread)
{
    if (ring_waiting(thread->ring) > RING_EVENTS - 2 * POLL_PERIOD - DEFERRED_EVENTS - 2 * PYTHON_DEPTH) {
        lock_take(&log_lock);
        ledger_drain(thread->ring);
        lock_drop(&log_lock);
    }
}

void thread_poll(struct thread *thread)
{
    if (thread->deferred_count)
        push_deferred(thread);
    // A thread that allocates rarely looks at the clock each time, and a busy one rarely.
    int64_t now = clock_now();
    int period =
        now - thread->poll_time > 4L * MILLISECOND ? thread->poll_period / 4 : 2 * thread->poll_period + 1;
    thread->until_poll = thread->poll_period = period < POLL_PERIOD ? period : POLL_PERIOD;
    thread->poll_time = now;

    // Draining early, but only when the lock is free, keeps threads from waiting for each other.
    thread_make_room(thread);
    uint64_t waiting = ring_waiting(thread->ring);
    bool worthwhile = waiting > RING_EVENTS / 3 || now - thread->drain_time > 10L * MILLISECOND ||
                      (!thread->in_set_up && waiting >= samples_allocations_left());
    if (thread->big_block)
        lock_take(&log_lock);
    if (thread->big_block || (worthwhile && lock_try(&log_lock))) {
        if (thread->undrained < 0) // or the high before this fall would lack their last blocks
            ledger_drain_others(thread->ring);
        ledger_drain(thread->ring);
        lock_drop(&log_lock);
        thread->drain_time = now;
        thread->undrained = 0;
    }
    thread->big_block = false;
    chores_poll(thread, now);
    // About every other event is an allocation. The chores' own events may have made the count negative.
    // Read once: another thread's sample may raise it far beyond the room in the ring.
    int64_t left = (int64_t)samples_allocations_left();
    if (!thread->in_set_up && left < thread->until_poll / 2)
        thread->until_poll = 2 * (int)left;
}

const struct snapshot_thread *threads_all(void)
{
    return ACQUIRE(first);
}

void threads_wait_until_idle(void)
{
    for (struct snapshot_thread *each = ACQUIRE(first); each; each = each->next) {
        const struct thread *thread = thread_of(each);
        for (int tries = 0; thread != self.state && LOAD(thread->python.walking) && tries < 200; tries++)
            sys_sleep(MILLISECOND);
    }
}

// A thread that has ended may have taken its variables with it, so they are read through the kernel.
static bool is_busy(const struct snapshot_thread *thread)
{
    bool busy = false;
    struct iovec here = {&busy, sizeof busy};
    struct iovec there = {(void *)(thread->locals_address + offsetof(struct thread_local, busy)),
                          sizeof busy};
    long result = SYS(SYS_process_vm_readv, SYS(SYS_getpid), &here, 1, &there, 1);
    return !has_ended(thread) && (busy || result < 0);
}

static bool any_is_inside(void)
{
    bool inside = __atomic_load_n(&joining, __ATOMIC_SEQ_CST) > 0;
    for (const struct snapshot_thread *each = ACQUIRE(first); each && !inside; each = each->next)
        inside = is_busy(each);
    return inside;
}

bool threads_release(void)
{
    enum { MOST_TRIES = 10000 };
    for (int tries = 0; sys_sleep(MILLISECOND), any_is_inside(); tries++)
        if (tries == MOST_TRIES)
            return false;
    struct snapshot_thread *each = __atomic_exchange_n(&first, NULL, __ATOMIC_ACQ_REL);
    for (struct snapshot_thread *next = NULL; each; each = next) {
        next = each->next;
        memory_unmap(thread_of(each), sizeof(struct thread));
    }
    return true;
}

void threads_after_fork(void)
{
    first = next_to_check = NULL;
    joining = 0;
}

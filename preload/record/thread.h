// Each thread's state, and the way in and out of the recorder.
#pragma once

#include "preload/blocks/young.h"
#include "preload/core/ledger.h"
#include "preload/core/recent.h"
#include "preload/record/errors.h"
#include "preload/snapshot/snapshot.h"
#include "preload/stacks/native.h"
#include "preload/stacks/python.h"

enum { POLL_PERIOD = 512, DEFERRED_EVENTS = 256 };

// The outermost operator that a thread is running, and the node of a backward pass round it; see windows.h.
struct operation {
    const void *record, *node_record; // null outside any
    const char *name, *node_name;
    const struct stack *stack; // null until its first event
    uint32_t layer;
    uint64_t number; // as it was logged
    struct recent reads;
};

struct thread {
    struct ring *ring;
    struct young_table *young; // null until it makes small blocks between tensors
    uint32_t young_placed_at;  // the number of samples when they were last all placed
    int until_poll;            // events
    int poll_period;
    bool big_block;       // one was allocated or freed just now, on any device, or they come to as much
    int64_t until_unwind; // bytes from hot callers
    int64_t poll_time, drain_time;
    int64_t undrained;   // what the larger blocks in its ring add up to
    int64_t big_request; // the bytes of one that was allocated on the host, perhaps not touched yet
    uint64_t unsure_key, unsure_size; // see heap/device.h
    int unsure_device;

    struct stack *old_stack; // while an import runs, the next `skip_walks` events reuse this
    uint32_t old_site;       // and those of malloc reuse this, whoever calls
    unsigned old_streak;
    bool in_set_up; // the last stack read was of start-up or an import
    bool had_frames;
    bool is_exiting; // the script or main() has returned, and what runs now is no part of its work
    bool calls_backward, runs_backward; // the second: on behalf of another thread
    struct stack *backward_caller;
    struct operation operation;

    struct stack *running;  // the statement that this thread was last seen in; see runs.h
    uint64_t first_place;   // stands for that run's first allocation; 0 if it is to be learned again
    uint32_t repeats;       // of that statement in a row, with no sign that the thread had left it
    enum progress progress; // from it, as frees have shown
    bool has_pair;          // the run began in a `with`, whose second allocation has come
    bool had_low_detail;
    struct block resized; // out of the side table, but still in the totals; see event_begin_resize
    uint32_t count_sites[SITE_RUNS - SITE_FIRST_COUNT]; // autograd's; 0 until first used
    struct error_watch errors;

    volatile uint32_t deferred_count; // events of a signal handler that interrupted the recorder
    uint64_t deferred[DEFERRED_EVENTS];

    struct known_owner { // of sites whose blocks have died lately
        uint32_t site;
        const struct statement *statement;
    } owners[32];
    struct death_queue deaths;

    struct snapshot_thread identity;
    struct python_walker python;
    struct native_walker native;
};

// What the hooks use without entering the recorder, since `state` may be gone by then.
struct thread_local
{
    uint32_t ticket;       // *process_ticket + 1 while `state` is valid
    volatile bool busy;    // inside the recorder
    bool forwarding;       // inside an allocator whose own allocations would be counted twice
    bool next_is_data;     // the next aligned allocation is a tensor's
    bool checks_frees;     // see runs_note_free
    bool within_operation; // no Python object has been made since the last tensor
    bool runs_script;      // it is the main thread, and was last seen in the program's Python code
    bool has_result;       // one has been made in the statement's run
    unsigned skip_walks;   // see `old_stack`
    struct allowance {
        int blocks, objects; // see stackless.h
    } allowance;
    struct thread *state;
    struct young_table *young; // that state's
};
extern __thread struct thread_local self;

// Changes with each fork, since it lies in a page that the kernel clears in every child.
extern uint32_t *process_ticket;
enum { TICKET_NONE = 0, TICKET_STARTING = 0x7ffffff0, TICKET_STOPPED = 0x7ffffff8 };

// Call when busy, which it undoes if it refuses.
struct thread *thread_enter_slowly(void);

// Returns null if nothing is recorded, or if this call has interrupted the recorder.
ALWAYS_INLINE struct thread *thread_enter(void)
{
    if (UNLIKELY(self.busy))
        return NULL;
    self.busy = true; // before the ticket is read, for threads_release
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    return LIKELY(self.ticket == LOAD(*process_ticket) + 1) ? self.state : thread_enter_slowly();
}

ALWAYS_INLINE void thread_push(struct thread *thread, uint32_t site, uint64_t size, bool freed)
{
    ring_push(thread->ring, event_pack(site, size, freed));
    thread->until_poll--;
}

// For a hook that pushes more than a few events.
void thread_make_room(struct thread *thread);

// Drains the ring if need be, and does whatever the clock says is due.
void thread_poll(struct thread *thread);

ALWAYS_INLINE void thread_leave(struct thread *thread)
{
    if (UNLIKELY(thread->until_poll <= 0))
        thread_poll(thread);
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    self.busy = false;
}

// For when thread_enter refused. Whether this thread was interrupted in the recorder, so may still defer
// events.
bool thread_was_interrupted(void);
void thread_defer(uint32_t site, uint64_t size, bool freed);

// Every thread seen so far, some of which may have ended.
const struct snapshot_thread *threads_all(void);

// Waits briefly until no other thread is in the middle of reading its Python frames.
void threads_wait_until_idle(void);

// Once the ticket is TICKET_STOPPED: waits until no thread is left in the recorder, and frees their states.
// False if one never came out, in which case nothing that it may use can be freed.
bool threads_release(void);

void threads_after_fork(void);

#include "preload/record/samples.h"

#include "preload/core/clock.h"
#include "preload/core/log.h"
#include "preload/core/warn.h"
#include "preload/record/activity.h"
#include "preload/record/event.h"
#include "preload/record/piles.h"
#include "preload/record/resident.h"
#include "preload/snapshot/containers.h"

enum { RESOLUTION = 32 }; // a sample is due when any clock has advanced by one part in so many

// One phase may do far more of one kind of work than the next, so each has a clock of its own.
enum clock { ALLOCATIONS, TENSORS, BACKWARDS, MARKS, TIME, CLOCKS };

struct activity activity;
uint64_t samples_next_tensor;

static struct {
    uint64_t marks;
    uint64_t start[CLOCKS], next[CLOCKS];
} plan;

static void read_clocks(uint64_t clocks[CLOCKS], int64_t now)
{
    clocks[ALLOCATIONS] = LOAD(ledger.allocations);
    clocks[TENSORS] = LOAD(activity.tensors);
    clocks[BACKWARDS] = LOAD(activity.backwards);
    clocks[MARKS] = LOAD(plan.marks);
    clocks[TIME] = (uint64_t)now;
}

static void plan_next(void)
{
    uint64_t clocks[CLOCKS];
    read_clocks(clocks, clock_now());
    for (enum clock clock = 0; clock < CLOCKS; clock++) {
        uint64_t interval = (clocks[clock] - plan.start[clock]) / RESOLUTION;
        STORE(plan.next[clock], clocks[clock] + (interval ? interval : 1));
    }
    STORE(samples_next_tensor, plan.next[TENSORS]);
}

void samples_new_section(void)
{
    read_clocks(plan.start, clock_now() - SECOND); // or the first nanoseconds would each get a sample
    plan_next();
}

void samples_start(bool forked)
{
    activity = (struct activity){0};
    plan = (__typeof__(plan)){0};
    resident_start(forked);
    samples_new_section();
}

bool samples_take_locked(void)
{
    warn_flush();
    struct reading reading = resident_read();
    bool logged = ledger_sample(reading.own);
    if (logged)
        resident_log(reading);
    if (logged && containers_log())
        piles_note_emptied_holder();
    peak_log(false);
    piles_review_reads();
    plan_next();
    return logged;
}

void samples_take(void)
{
    stackless_place_young();
    lock_take(&log_lock);
    samples_take_locked();
    lock_drop(&log_lock);
}

uint64_t samples_allocations_left(void)
{
    uint64_t done = LOAD(ledger.allocations);
    uint64_t next = LOAD(plan.next[ALLOCATIONS]);
    return next > done ? next - done : 0;
}

bool samples_are_due(int64_t now)
{
    uint64_t clocks[CLOCKS];
    read_clocks(clocks, now);
    bool due = false;
    for (enum clock clock = 0; clock < CLOCKS; clock++)
        due |= clocks[clock] >= LOAD(plan.next[clock]);
    return due;
}

void samples_mark_step(struct thread *thread)
{
    uint32_t site = site_of(&stack_root, SITE_MARKED_STEP, -1, 0);
    if (site)
        thread_push(thread, site, 0, false);
    if (__atomic_add_fetch(&plan.marks, 1, __ATOMIC_RELAXED) >= LOAD(plan.next[MARKS]))
        samples_take();
    thread->until_poll = 0;
}

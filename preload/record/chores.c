#include "preload/record/chores.h"

#include "preload/core/clock.h"
#include "preload/core/files.h"
#include "preload/core/log.h"
#include "preload/core/pressure.h"
#include "preload/record/children.h"
#include "preload/record/counts.h"
#include "preload/record/detail.h"
#include "preload/record/event.h"
#include "preload/record/failures.h"
#include "preload/record/handles.h"
#include "preload/record/launches.h"
#include "preload/record/origin.h"
#include "preload/record/resident.h"
#include "preload/record/runs.h"
#include "preload/record/samples.h"
#include "preload/record/snapshots.h"
#include "preload/record/windows.h"
#include "preload/record/workers.h"
#include "preload/snapshot/cost.h"
#include "preload/snapshot/retreat.h"

#include <limits.h>

enum { PERIOD = 200 * MILLISECOND }; // of those that ask the kernel

static struct {
    struct lock lock;
    int64_t next, request_stamp;
} chores;

void chores_start(bool forked)
{
    chores = (__typeof__(chores)){.next = clock_now() + PERIOD,
                                  .request_stamp = clock_read(CLOCK_REALTIME_COARSE)};
    origin_of_backward = NULL;
    runs_start();
    samples_start(forked);
    piles_start(forked);
    detail_begin_spell();
    snapshots_start(forked);
    windows_start();
    failures_start();
    children_start();
    launches_start();
    workers_start(forked);
    counts_start();
    handles_start();
    pressure_reset();
}

void chores_new_section(void)
{
    stackless_place_young();
    lock_take(&log_lock);
    samples_take_locked();
    samples_new_section();
    peak_restart();
    piles_restart();
    lock_drop(&log_lock);
    detail_begin_spell();
    snapshots_new_section();
}

static bool user_asked(void)
{
    static char buffer[PATH_MAX];
    struct text path = TEXT_IN(buffer);
    files_shared_path(&path, REQUEST_FILE);
    struct stat status = {0};
    sys_stat(buffer, &status);
    int64_t stamp = status.st_mtim.tv_sec * SECOND + status.st_mtim.tv_nsec;
    bool asked = stamp > chores.request_stamp;
    if (asked)
        chores.request_stamp = stamp;
    return asked;
}

void chores_answer_request(struct thread *thread, bool holds_gil)
{
    STORE(chores.request_stamp, clock_read(CLOCK_REALTIME));
    snapshots_take_requested(thread, holds_gil);
}

static void do_chores(struct thread *thread, int64_t now)
{
    if (resident_slice_is_due(thread, now))
        resident_take_census(false);
    if (samples_are_due(now)) {
        samples_take();
        if (!thread->in_set_up && resident_census_is_due())
            resident_take_census(false);
    }
    if (__atomic_exchange_n(&piles.want_stacks, false, __ATOMIC_RELAXED))
        detail_begin_spell();
    detail_update();
    snapshots_consider(thread);
    bool due = now >= chores.next;
    if (pressure_near_limit(thread->big_request, due, snapshot_memory_needed()) &&
        snapshots_outgrown(16, MIB))
        snapshots_demand(thread, REASON_MEMORY_LIMIT);
    if (retreat_is_due(thread->big_request)) {
        RELEASE(*process_ticket, TICKET_STOPPED);
        retreat();
        return;
    }
    if (!due)
        return;
    STORE(chores.next, now + PERIOD);
    snapshot_is_running();
    if (user_asked())
        snapshots_demand(thread, REASON_REQUEST);
    snapshots_take_overdue(thread, now);
    children_check(thread, now);
    launches_check(false);
    counts_check();
    handles_check(thread);
}

void chores_finish(bool script_ended)
{
    if (!lock_try(&chores.lock))
        return;
    if (resident_prepare_last(script_ended)) {
        samples_take();
        if (resident_last_is_due())
            resident_take_census(true);
    }
    resident_abandon_census();
    lock_drop(&chores.lock);
}

void chores_poll(struct thread *thread, int64_t now)
{
    if (LOAD(ledger.samples) > thread->young_placed_at + 1) // other threads are taking the samples
        stackless_place_young();
    bool due = samples_are_due(now) || now >= LOAD(chores.next) || LOAD(piles.want_snapshot) ||
               LOAD(piles.want_stacks) || thread->big_request || pressure_has_risen() ||
               resident_slice_is_due(thread, now);
    if (due && lock_try(&chores.lock)) {
        do_chores(thread, now);
        lock_drop(&chores.lock);
    }
    snapshots_hold_back_teardown();
    thread->big_request = 0;
}

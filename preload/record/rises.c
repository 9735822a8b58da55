#include "preload/record/rises.h"

#include "preload/core/ledger.h"
#include "preload/record/activity.h"
#include "preload/record/detail.h"
#include "preload/record/event.h"

enum {
    LEAST_RISE = 256,     // smaller ones are added up
    LARGE_RISE = 4 << 20, // two of these call for a snapshot; for each further rise, a sixteenth will do
    MANY_RISES = 5,       // of any size
    ALIKE = 8,            // a rise counts unless it is this many times smaller than the one before
    LOOK_AGAIN = 4        // times as many rises
};

struct rises rises;
static bool is_forked;
static uint64_t work_at_snapshot;
static uint32_t section, snapshots;

// What counts as large once there have been so many rises: 4 MiB, 256 KiB, 16 KiB.
static int64_t large_after(uint32_t count)
{
    return LARGE_RISE >> 4 * (count - 2);
}

// The layers of one forward pass, or the parameters of one optimizer step, are a single rise. Without a frame
// of the user's that cannot be told, and a loop of one statement shows only in the work that it does.
static bool has_run_again(const struct statement *statement)
{
    return !statement->user || statement->runs + activity.backwards != statement->runs_at_rise ||
           ledger.allocations > statement->work_at_rise + statement->work_at_rise / 2;
}

static void begin_rise(struct statement *statement)
{
    if (!statement->previous) {
        statement->snapshots_at_look = snapshots;
        statement->work_at_first = ledger.allocations;
    }
    // The small rises of a start must not use up the few in which large ones are recognised.
    if (statement->current / ALIKE > statement->total - statement->current) {
        statement->count = statement->next_look = 0;
        statement->is_owed_look = false;
    }
    statement->previous = statement->current;
    statement->current = 0;
    statement->counted = false;
    statement->runs_at_rise = statement->runs + activity.backwards;
    statement->gap = ledger.allocations - statement->work_at_rise;
    statement->work_at_rise = ledger.allocations;
}

static void want_snapshot(enum worth worth)
{
    if (worth > LOAD(rises.want_snapshot))
        STORE(rises.want_snapshot, worth);
}

// Between importing PyTorch and using it, a program loads its data and builds its model. One look at each
// load will do, and small parts need none.
static bool is_setting_up(const struct statement *statement)
{
    bool is_small = statement->total < large_after(3);
    if (activity.tensors <= MANY_RISES)
        return event_with_torch && (is_small || statement->snapshots_at_look != snapshots);
    return is_small && !LOAD(activity.has_computed) && !LOAD(detail_is_low);
}

// The interpreter's start, its end and its caches are made of small rises, and so is a worker's start.
static int64_t least_total(const struct statement *statement)
{
    if (is_forked)
        return statement->user && statement->count >= LOOK_AGAIN * LOOK_AGAIN * MANY_RISES ? large_after(3)
                                                                                           : MIB;
    return statement->user ? 0 : large_after(statement->stackless && LOAD(detail_is_low) ? 4 : 3);
}

static enum worth worth_of_look(const struct statement *statement, bool is_large, bool matters)
{
    if (is_large && statement->count == 2 && statement->total >= LARGE_RISE)
        return WORTH_OVERSPENDING;
    if (statement->is_owed_look && statement->snapshots_at_look == snapshots)
        return matters ? WORTH_ANY_COST : WORTH_ROUTINE;
    if (statement->next_look)
        return matters || statement->current * statement->count >= large_after(3) ? WORTH_SECOND_LOOK
                                                                                  : WORTH_NOTHING;
    return is_large ? WORTH_WAITING_FOR : matters ? WORTH_FIRST_LOOK : WORTH_ROUTINE;
}

// One look serves all the statements that rise together. Any loop has a few that creep up as caches fill.
static bool is_seen_anyway(const struct statement *statement, enum worth worth, bool matters)
{
    if (worth == WORTH_SECOND_LOOK)
        return 2 * (ledger.allocations - work_at_snapshot) < ledger.allocations - statement->work_at_first;
    if (!matters && rises.has_seen_the_work)
        return ledger.allocations < LOOK_AGAIN * work_at_snapshot;
    if (!matters && statement->stackless && activity.backwards)
        return true; // the routine snapshot is at most a few passes away
    return work_at_snapshot && 2 * (ledger.allocations - work_at_snapshot) < statement->gap;
}

static void count_rise(struct statement *statement)
{
    uint32_t count = ++statement->count + 1;
    int64_t size = statement->current < statement->previous ? statement->current : statement->previous;
    statement->counted = true;
    bool is_large = count < MANY_RISES && size >= large_after(count);
    bool is_persistent = count >= MANY_RISES && statement->total >= least_total(statement);
    if (count < statement->next_look || is_setting_up(statement) || !(is_large || is_persistent))
        return;
    bool matters = 2 * size >= large_after(4) || activity.hooks >= count; // it might fail the gate
    enum worth worth = worth_of_look(statement, is_large, matters);
    bool is_wanted = !is_seen_anyway(statement, worth, matters);
    // The third rise is the first at which two items are surely in place.
    statement->next_look = count < 3 ? 0 : LOOK_AGAIN * count;
    statement->is_owed_look = is_wanted && worth >= WORTH_ROUTINE;
    statement->snapshots_at_look = snapshots;
    if (is_wanted)
        want_snapshot(worth);
}

static void note_high(void *owner, int64_t gain)
{
    struct statement *statement = owner;
    if (statement->section != section)
        *statement = (struct statement){.user = statement->user,
                                        .stackless = statement->stackless,
                                        .runs = statement->runs,
                                        .section = section};
    if (!statement->current || (statement->current >= LEAST_RISE && has_run_again(statement)))
        begin_rise(statement);
    statement->current += gain;
    statement->unsampled += gain;
    statement->total += gain;
    statement->unseen = (statement->snapshots_at_gain == snapshots ? statement->unseen : 0) + gain;
    statement->snapshots_at_gain = snapshots;
    bool counts = !statement->counted && statement->previous && statement->current >= LEAST_RISE &&
                  statement->current >= statement->previous / ALIKE;
    if (counts)
        count_rise(statement);
    if (statement->stackless && detail_note_gain(gain))
        STORE(rises.want_stacks, true);
    if (statement->counted && statement->total >= LARGE_RISE && statement->unseen >= statement->total / 16)
        STORE(rises.unseen, true);
    // A climb may start at any time, so its first rises do not wait for the clock of work.
    if ((counts || statement->unsampled >= MIB) && statement->unsampled >= statement->total / 16) {
        statement->unsampled = 0;
        STORE(rises.want_sample, true);
    }
}

void rises_start(bool forked)
{
    is_forked = forked;
    rises_restart();
}

void rises_restart(void)
{
    rises = (struct rises){0};
    section++;
    work_at_snapshot = 0;
    ledger_watch_highs(note_high);
}

void rises_note_snapshot(void)
{
    snapshots++;
    work_at_snapshot = ledger.allocations;
    STORE(rises.want_snapshot, WORTH_NOTHING);
    STORE(rises.unseen, false);
}

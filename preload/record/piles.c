#include "preload/record/piles.h"

#include "preload/core/log.h"
#include "preload/record/activity.h"
#include "preload/record/detail.h"
#include "preload/record/event.h"
#include "preload/record/samples.h"

enum {
    LEAST_RISE = 256,       // bytes; smaller ones are added up
    SPACING = 8,            // a generation has at most one part in so many of the runs before it
    RISES_FOR_LOOK = 4,     // fewer, where that may be all that there will be
    LASTING_RISES = 32,     // over some 200 runs, which is more than a worker needs to settle
    LOOK_AGAIN = 4,         // times as many survivors
    LARGE_RISE = 8 << 10,   // half of the gate's limit
    SMALL_PILE = 256 << 10, // start-up and the interpreter's caches stay below this
    LARGE_PILE = 4 << 20,
    IDLE_TENSORS = 4096, // made while a pile does not grow, before its reads are given up
    MOST_WATCHED = 64
};

struct piles piles;

static struct {
    bool forked;
    uint32_t section, snapshots, sample_at_snapshot;
    uint64_t work_at_snapshot;
    int64_t bytes_at_snapshot;
    size_t count;
    struct statement *watched[MOST_WATCHED]; // for reads
    struct {
        bool pile_up;
        uint64_t backwards, until; // as their watch began; and the count of tensors at which it ends
    } models;
} all;

static struct growth *growth_of(struct statement *statement)
{
    if (statement->growth.section != all.section) {
        statement->growth = (struct growth){.section = all.section, .snapshots = all.snapshots};
        // What it kept in an earlier test or cell is no rise in this one.
        statement->bytes = statement->node_bytes = 0;
    }
    return &statement->growth;
}

// Between importing PyTorch and using it, a program builds its model and its data, which later snapshots show
// anyway. Nor has the result of a comprehension any holder until it is complete.
static bool is_building(const struct statement *statement)
{
    const struct statement *outer = statement->comprehension_of;
    return LOAD(event_with_torch) && !LOAD(activity.has_computed) &&
           (statement->makes_layers || (outer && outer->runs <= 1 && !LOAD(detail_is_low)));
}

// What a statement keeps from its first run, such as an optimizer's state, says nothing about growth.
static int64_t gain_of(const struct growth *growth)
{
    return growth->survivors - growth->first_survivors;
}

static bool is_large(const struct growth *growth)
{
    return growth->survivors >= LARGE_PILE && gain_of(growth) >= LARGE_PILE / 4;
}

static bool rises_fast(const struct growth *growth)
{
    return gain_of(growth) >= LARGE_RISE * ((int64_t)growth->rises - 1);
}

bool piles_own_read_suffices(const struct statement *statement, uint64_t size)
{
    return 2 * (int64_t)size > statement->growth.survivors || !rises_fast(&statement->growth);
}

static bool may_be_start_up(const struct statement *statement)
{
    int64_t survivors = statement->growth.survivors;
    if (is_building(statement))
        return true;
    if (all.forked && !LOAD(activity.backwards)) // a worker, and no rank
        return survivors < MIB && statement->growth.rises < LASTING_RISES;
    return survivors < SMALL_PILE &&
           (!statement->runs ||
            (LOAD(event_with_torch) && !LOAD(activity.has_computed) && !LOAD(detail_is_low)));
}

static enum worth worth_of_look(const struct statement *statement)
{
    const struct growth *growth = &statement->growth;
    uint32_t least_rises = is_large(growth) ? 2 : growth->may_fail ? 3 : RISES_FOR_LOOK;
    if (growth->rises < least_rises || may_be_start_up(statement))
        return WORTH_NOTHING;
    if (growth->rises_seen >= least_rises)
        return growth->survivors >= LOOK_AGAIN * growth->seen && growth->survivors >= SMALL_PILE
                   ? WORTH_SECOND_LOOK
                   : WORTH_NOTHING;
    if (is_large(growth) || growth->may_fail)
        return is_large(growth) ? WORTH_WAITING_FOR : WORTH_FIRST_LOOK;
    // Any loop has a few statements that creep up as caches fill. Work with tensors gets its snapshot anyway.
    return (!LOAD(activity.has_computed) || (all.work_at_snapshot && gain_of(growth) >= SMALL_PILE)) &&
                   ledger.allocations >= LOOK_AGAIN * all.work_at_snapshot
               ? WORTH_ROUTINE
               : WORTH_NOTHING;
}

// What a graph has saved is read by backward passes, which are seen without the operators' callback.
static bool is_lasting_graph(const struct growth *growth)
{
    return growth->node_rises >= LASTING_RISES;
}

static void watch_reads(struct statement *statement)
{
    struct growth *growth = &statement->growth;
    if (!LOAD(statement->makes_readable_data) || growth->is_watched || growth->rises < 2 ||
        is_lasting_graph(growth) || all.count == MOST_WATCHED ||
        growth->survivors < 2 * (growth->watched_until + LARGE_RISE))
        return;
    growth->is_watched = true;
    growth->bytes_read = 0;
    all.watched[all.count++] = statement;
    STORE(piles.want_reads, true);
}

// A model's outputs may be used at any later time, and are a leak if they never are.
static bool has_more_to_show(const struct statement *statement)
{
    const struct growth *growth = &statement->growth;
    bool is_idle = LOAD(activity.tensors) - growth->tensors_at_rise > IDLE_TENSORS;
    bool runs_on = statement->runs - growth->last_rise > growth->last_rise - growth->first_rise;
    return !is_lasting_graph(growth) && 4 * statement->bytes > growth->survivors &&
           2 * growth->bytes_read < growth->survivors &&
           !(growth->bytes_read && statement->runs > growth->first_read + 1) &&
           !(is_idle && (runs_on || !statement->calls_model));
}

void piles_review_reads(void)
{
    for (size_t i = all.count; i--;) {
        struct growth *growth = &all.watched[i]->growth;
        if (has_more_to_show(all.watched[i]))
            continue;
        growth->is_watched = false;
        growth->watched_until = growth->bytes_read ? growth->survivors : 0;
        all.watched[i] = all.watched[--all.count];
    }
    bool watches_models =
        LOAD(activity.backwards) == all.models.backwards && LOAD(activity.tensors) < all.models.until;
    STORE(piles.want_reads, all.count > 0 || watches_models);
}

// Training reads each model as it is made, which ends that watch. Whether the ones that were kept are used
// again, as in an ensemble, shows only in new work, until the next backward pass.
static void watch_models(const struct statement *statement)
{
    if (!all.models.pile_up || statement->growth.birth_at_check)
        return;
    all.models.backwards = LOAD(activity.backwards);
    all.models.until = 2 * LOAD(activity.tensors);
    STORE(piles.want_reads, true);
}

static void note_rise(struct statement *statement)
{
    struct growth *growth = &statement->growth;
    if (growth->snapshots != all.snapshots) {
        growth->snapshots = all.snapshots;
        // The statements of one loop rise in the same round, and a snapshot for the first serves them all.
        bool saw_this =
            growth->rises >= 2 && statement->runs && statement->birth_at_run < all.sample_at_snapshot;
        growth->seen = saw_this ? statement->bytes : growth->survivors;
        growth->rises_seen = growth->rises + saw_this;
    }
    all.models.pile_up |= statement->makes_layers && growth->rises && LOAD(activity.backwards) &&
                          statement->bytes >= SMALL_PILE;
    growth->first_survivors = growth->rises ? growth->first_survivors : statement->bytes;
    if (statement->node_bytes > growth->node_survivors) {
        growth->node_survivors = statement->node_bytes;
        growth->node_rises++;
    }
    growth->first_rise = growth->rises++ ? growth->first_rise : statement->runs;
    growth->last_rise = statement->runs;
    growth->survivors = statement->bytes;
    growth->tensors_at_rise = LOAD(activity.tensors);
    STORE(growth->may_fail,
          statement->runs && growth->rises > 1 && (growth->node_rises > 1 || rises_fast(growth)));
    enum worth worth = worth_of_look(statement);
    growth->has_asked |= worth >= WORTH_FIRST_LOOK;
    if (worth > LOAD(piles.want_snapshot))
        STORE(piles.want_snapshot, worth);
    if (growth->rises_seen ? growth->survivors >= growth->seen + SMALL_PILE : is_large(growth))
        STORE(piles.unseen, true);
    watch_reads(statement);
}

// A sample is due where survivors have risen, where they stop, and where other work goes on without a pile.
static bool calls_for_sample(const struct statement *statement, bool rises)
{
    const struct growth *growth = &statement->growth;
    bool is_first = statement->runs == 1;
    bool pile_waits =
        piles.last_birth > ledger.samples && (is_first || growth->pile_runs_at_check == piles.runs);
    return (rises || (growth->rises > 1 && growth->rose_at_check) || pile_waits) &&
           (is_first ? statement->birth_at_run : growth->birth_at_check) == ledger.samples;
}

void piles_check(struct thread *thread, struct statement *statement)
{
    stackless_place_young();
    lock_take(&log_lock);
    ledger_drain_all();
    struct growth *growth = growth_of(statement);
    bool rises = statement->bytes >= growth->survivors + LEAST_RISE;
    if (rises)
        note_rise(statement);
    else if (statement->calls_model && statement->bytes >= LARGE_PILE && statement->runs >= RISES_FOR_LOOK)
        STORE(piles.keeps_output, true);
    watch_models(statement);
    if (calls_for_sample(statement, rises))
        samples_take_locked();
    growth->rose_at_check = rises;
    growth->birth_at_check = ledger.samples;
    growth->pile_runs_at_check = piles.runs;
    uint32_t wait = rises ? (statement->runs - growth->first_rise) / SPACING
                          : (statement->runs - growth->last_rise) / (2 * SPACING);
    STORE(statement->next_check, statement->runs + 1 + wait);
    lock_drop(&log_lock);
    if (LOAD(piles.want_snapshot))
        thread->until_poll = 0;
}

// One container may get an item from each of many statements, as in a suite of tests.
static void count_leftover(struct statement *statement)
{
    bool was = statement->growth.leftover_after == all.snapshots + 1;
    bool is = statement->runs && statement->runs <= 2 && statement->birth_at_run >= all.sample_at_snapshot &&
              statement->bytes >= 2 * LARGE_RISE;
    statement->growth.leftover_after = is ? all.snapshots + 1 : 0;
    STORE(piles.leftovers, piles.leftovers + is - was);
}

// Growth may begin at any time, so a new high is looked into at the next run; or at once, if no runs are
// counted.
static void note_change(void *owner, int64_t bytes, bool of_nodes)
{
    struct statement *statement = owner;
    struct growth *growth = growth_of(statement);
    if (growth->has_asked && 2 * statement->bytes >= growth->survivors &&
        2 * (statement->bytes + bytes) < growth->survivors)
        STORE(piles.has_fallen, true);
    statement->bytes = statement->bytes + bytes > 0 ? statement->bytes + bytes : 0;
    // A sample may have come between its run's start and this. A fall may hide births.
    if (growth->rises > 1)
        piles.last_birth = ledger.samples + 1;
    if (of_nodes)
        statement->node_bytes = statement->node_bytes + bytes > 0 ? statement->node_bytes + bytes : 0;
    count_leftover(statement);
    int64_t gain = statement->bytes - growth->highest;
    if (gain < growth->highest / SPACING + LEAST_RISE)
        return;
    growth->highest = statement->bytes;
    STORE(statement->next_check, 0);
    if (statement->stackless && LOAD(detail_is_low)) {
        if (detail_note_gain(gain))
            STORE(piles.want_stacks, true);
    } else if (!statement->runs) {
        note_rise(statement);
    }
}

void piles_start(bool forked)
{
    all.forked = forked;
    piles_restart();
}

void piles_restart(void)
{
    piles = (struct piles){0};
    all.section++;
    all.work_at_snapshot = all.count = all.models.until = all.models.pile_up = 0;
    ledger_watch(note_change);
}

void piles_note_snapshot(void)
{
    all.snapshots++;
    all.sample_at_snapshot = ledger.samples;
    all.work_at_snapshot = ledger.allocations;
    all.bytes_at_snapshot = ledger.bytes;
    STORE(piles.want_snapshot, WORTH_NOTHING);
    STORE(piles.unseen, false);
    STORE(piles.leftovers, 0);
    STORE(piles.has_fallen, false);
}

// If a large pile grew meanwhile, it may have another holder now.
void piles_note_emptied_holder(void)
{
    if (piles.unseen && ledger.bytes > all.bytes_at_snapshot && piles.want_snapshot < WORTH_FIRST_LOOK)
        STORE(piles.want_snapshot, WORTH_FIRST_LOOK);
}

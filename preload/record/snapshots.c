#include "preload/record/snapshots.h"

#include "preload/core/clock.h"
#include "preload/core/log.h"
#include "preload/core/pressure.h"
#include "preload/core/symbols.h"
#include "preload/core/warn.h"
#include "preload/record/activity.h"
#include "preload/record/chores.h"
#include "preload/record/detail.h"
#include "preload/record/event.h"
#include "preload/record/handles.h"
#include "preload/record/origin.h"
#include "preload/record/samples.h"
#include "preload/record/workers.h"
#include "preload/snapshot/cost.h"

enum {
    TIME_SHARE = 30,               // of the program's own processor time, one part in so many
    ALLOWANCE = 400 * MILLISECOND, // on top of that; a first look may take twice as much
    MOST_OVERSPENT = 2,
    MANY_LEFTOVERS = 5,
    ROUTINE_BACKWARDS = 10, // a pinned graph does not rise, and shows only after some steps
    EARLY_BACKWARDS = 4,    // a job with large steps may not get that far
    SURGE = 64 << 20,       // a job that gains this during one copy may not outlive the next
    TORN_DOWN = 1 << 17,    // blocks
    LONGEST_PENDING = 2000 * MILLISECOND
};

bool snapshots_pending;

static struct {
    bool forked;
    uint32_t count;
    int64_t last_blocks, most_blocks; // likewise at the latest, and at any time
    int64_t last_bytes, most_bytes;   // live at the latest, and at the largest
    int64_t step_bytes;               // at the optimizer's step before the latest
    int64_t highest_bytes;            // that were seen, with or without a snapshot
    int64_t built_bytes;              // live, as the model was last being built
    bool last_may_yield;              // to a later one
    bool last_adds_little;
    const struct stack *last_callers; // of the statement that it was taken in
    enum worth postponed;             // while another copy has the turn

    int64_t cpu_at_start, spent_at_start; // of the section
    uint64_t routine_at;                  // backward passes; 0 once it has been asked for
    bool is_set_up, in_section, has_seen_the_work, has_seen_the_copied;
    int overspent; // snapshots beyond the budget

    enum snapshot_reason reason; // of the pending one
    enum worth worth;
    int64_t pending_since;
    uint64_t backwards_awaited;
} plan;

void snapshots_new_section(void)
{
    plan.most_bytes = LOAD(ledger.bytes);
    plan.cpu_at_start = clock_read(CLOCK_PROCESS_CPUTIME_ID);
    plan.spent_at_start = snapshot_time_spent();
    plan.routine_at = LOAD(activity.backwards) + ROUTINE_BACKWARDS;
    plan.last_may_yield = plan.is_set_up = plan.has_seen_the_work = false;
    plan.in_section = true;
}

void snapshots_start(bool forked)
{
    plan = (__typeof__(plan)){
        .forked = forked, .spent_at_start = snapshot_time_spent(), .routine_at = ROUTINE_BACKWARDS};
    snapshots_pending = false;
}

bool snapshots_outgrown(int parts, int64_t bytes)
{
    return LOAD(ledger.bytes) >= LOAD(plan.most_bytes) + LOAD(plan.most_bytes) / parts + bytes;
}

// Of the youngest generation. It follows that one's list head, and 0 turns automatic collection off.
static int collector_threshold(void)
{
    size_t head = python.layout->minor < 15 ? 24 : 8;
    return FIELD(int, python.main_interpreter(), python.layout->interpreter_gc + head + 16);
}

// Needs the GIL.
static enum collector collector_state(void)
{
    int (*is_enabled)(void) = symbol_in(python.object, "PyGC_IsEnabled");
    return !is_enabled                             ? COLLECTOR_UNKNOWN
           : is_enabled() && collector_threshold() ? COLLECTOR_ON
                                                   : COLLECTOR_OFF;
}

static const struct stack *callers_of(const struct thread *thread)
{
    return thread->running ? thread->running->parent : NULL;
}

// A later snapshot shows all that the running one would, unless memory was let go in between. By exit,
// cycles that were alive have become garbage. So they may have under other callers, which a second look must
// not risk.
static bool supersedes_running(const struct thread *thread, enum snapshot_reason reason, enum worth worth)
{
    if (worth == WORTH_SECOND_LOOK && callers_of(thread) != LOAD(plan.last_callers))
        return false;
    int64_t gain = LOAD(ledger.bytes) - LOAD(plan.last_bytes);
    return LOAD(plan.last_may_yield) && reason != REASON_EXIT && gain >= -LOAD(plan.last_bytes) / 8 &&
           gain < SURGE && snapshot_is_running();
}

static uint32_t log_snapshot(enum snapshot_reason reason, const char *label, enum collector collector)
{
    stackless_place_young();
    lock_take(&log_lock);
    uint32_t number = 0;
    if (samples_take_locked()) {
        encode_number(&log_record, plan.count + 1);
        encode_number(&log_record, reason);
        encode_string(&log_record, label ? label : "");
        encode_number(&log_record, collector);
        number = log_append(RECORD_SNAPSHOT) ? plan.count + 1 : 0;
        STORE(plan.count, plan.count + 1);
        STORE(plan.last_bytes, ledger.bytes);
        STORE(plan.last_blocks, ledger.blocks);
        STORE(plan.step_bytes, LOAD(activity.live_at_step));
        STORE(plan.most_bytes, ledger.bytes > plan.most_bytes ? ledger.bytes : plan.most_bytes);
        piles_note_snapshot();
    }
    lock_drop(&log_lock);
    return number;
}

static void take(struct thread *thread, enum snapshot_reason reason, enum worth worth, const char *label,
                 bool holds_gil)
{
    // Without Python's side, everything that it holds would seem to have no holder.
    if (python.object && (!python.layout || (python.is_program && !python.is_initialized())))
        return;
    bool supersedes = supersedes_running(thread, reason, worth);
    if (supersedes && LOAD(piles.has_fallen)) // that one alone shows the pile, so it keeps its turn
        snapshot_wait_for_copies();
    else if (supersedes)
        snapshot_abandon();
    // A test or a cell may be over before the turn comes by itself.
    bool has_turn = snapshot_get_turn(worth >= WORTH_FIRST_LOOK ||
                                      ((supersedes || LOAD(plan.in_section)) && worth >= WORTH_ROUTINE));
    STORE(plan.postponed, has_turn || worth >= WORTH_FIRST_LOOK ? WORTH_NOTHING : worth);
    if (!has_turn)
        return;
    if (pressure_headroom() < snapshot_memory_needed()) {
        snapshot_give_up_turn();
        warn_blind(BLIND_TO_HOLDERS,
                   "a snapshot was skipped, since it might have exhausted the memory limit");
        return;
    }
    uint32_t number = log_snapshot(reason, label, holds_gil ? collector_state() : COLLECTOR_UNKNOWN);
    if (!number) {
        snapshot_give_up_turn();
        return;
    }
    STORE(plan.last_may_yield, reason == REASON_LOOP);
    STORE(plan.last_callers, callers_of(thread));
    STORE(plan.last_adds_little, worth == WORTH_SECOND_LOOK && (!supersedes || LOAD(plan.last_adds_little)));
    snapshot_take(number, threads_all(), &thread->identity, &thread->native,
                  holds_gil && reason <= REASON_REQUEST && !loaded_late());
}

void snapshots_take_labelled(struct thread *thread, const char *label)
{
    take(thread, REASON_LABEL, WORTH_WAITING_FOR, label, false); // the program may ask from a signal handler
}

void snapshots_take_requested(struct thread *thread, bool holds_gil)
{
    STORE(snapshots_pending, false);
    take(thread, REASON_REQUEST, WORTH_WAITING_FOR, NULL, holds_gil);
}

static void take_pending(struct thread *thread, bool holds_gil)
{
    if (__atomic_exchange_n(&snapshots_pending, false, __ATOMIC_ACQUIRE))
        take(thread, LOAD(plan.reason), LOAD(plan.worth), NULL, holds_gil);
}

static void ask(struct thread *thread, enum snapshot_reason reason, enum worth worth, uint64_t backwards)
{
    if (LOAD(snapshots_pending) && (LOAD(plan.reason) > reason || LOAD(plan.worth) > worth))
        return;
    STORE(plan.reason, reason);
    STORE(plan.worth, worth);
    STORE(plan.pending_since, clock_now());
    STORE(plan.backwards_awaited, backwards);
    RELEASE(snapshots_pending, true);
    // A native thread in a Python program leaves it to one that holds the GIL.
    if (!python.is_program && !thread->python.depth && !thread->runs_backward)
        take_pending(thread, false);
}

void snapshots_demand(struct thread *thread, enum snapshot_reason reason)
{
    ask(thread, reason, WORTH_WAITING_FOR, 0);
}

// Scripts start the system's programs by the thousand, and loaders their workers in every epoch. So those
// must earn their snapshots, but for a worker's first look.
static bool is_affordable_after(int64_t spent, enum worth worth)
{
    int64_t allowance =
        origin_is_system_program() ? 0 : ((long)(worth >= WORTH_ROUTINE) + !plan.forked) * ALLOWANCE;
    int64_t cpu = clock_read(CLOCK_PROCESS_CPUTIME_ID);
    int64_t earned = (cpu - plan.cpu_at_start) / TIME_SHARE;
    // After a fork, the program's first write to each page faults, which costs about as much as the walk.
    int64_t needed = allowance && worth >= WORTH_FIRST_LOOK ? 0 : 2 * snapshot_time_needed();
    // A large heap must earn its routine snapshot.
    return spent + needed <= allowance + earned &&
           (worth != WORTH_ROUTINE || 2 * snapshot_time_for_large_heap() <= cpu / TIME_SHARE);
}

static bool is_affordable(enum worth worth)
{
    return is_affordable_after(snapshot_time_spent() - plan.spent_at_start, worth);
}

// Memory has doubled, and by so much that the copy is cheap beside it: a MiB for each millisecond.
static bool has_surged(void)
{
    return LOAD(ledger.bytes) >= 2 * plan.built_bytes && snapshots_outgrown(1, SURGE) &&
           snapshots_outgrown(1, snapshot_time_needed() / MILLISECOND * MIB);
}

static bool has_unseen_copies(void)
{
    return !LOAD(plan.has_seen_the_copied) && workers_have_copied() &&
           (!LOAD(plan.has_seen_the_work) || snapshots_outgrown(16, 4 * MIB));
}

void snapshots_consider(struct thread *thread)
{
    enum worth worth = __atomic_exchange_n(&piles.want_snapshot, WORTH_NOTHING, __ATOMIC_RELAXED);
    uint64_t backwards = LOAD(activity.backwards);
    if (LOAD(ledger.blocks) > plan.most_blocks)
        STORE(plan.most_blocks, LOAD(ledger.blocks));
    plan.highest_bytes = LOAD(ledger.bytes) > plan.highest_bytes ? LOAD(ledger.bytes) : plan.highest_bytes;
    // Building a model or a data set must not use up the allowance of the work that follows.
    if (!plan.is_set_up && (backwards + ROUTINE_BACKWARDS > plan.routine_at || LOAD(detail_is_low))) {
        plan.is_set_up = true;
        plan.spent_at_start = snapshot_time_spent();
    }
    bool trained = plan.routine_at && backwards + 1 >= plan.routine_at;
    bool inferred = !LOAD(plan.has_seen_the_work) && !plan.forked && !backwards &&
                    (LOAD(detail_is_low) || LOAD(piles.keeps_output));
    if (backwards + 1 == EARLY_BACKWARDS && !LOAD(plan.count) && !plan.forked && !LOAD(snapshots_pending) &&
        plan.highest_bytes >= SURGE && is_affordable(WORTH_ROUTINE))
        ask(thread, REASON_LOOP, WORTH_ROUTINE, thread->backward_caller ? backwards + 1 : 0);
    // In training, the routine one waits for the next backward pass, when the activations are there to see.
    // A plot after the first step must not use up its budget.
    if (trained ? is_affordable_after(0, WORTH_ROUTINE) : inferred && is_affordable(WORTH_ROUTINE)) {
        STORE(plan.has_seen_the_work, true);
        plan.routine_at = trained ? 0 : plan.routine_at;
        ask(thread, REASON_LOOP, WORTH_ROUTINE, trained && thread->backward_caller ? backwards + 1 : 0);
    }
    if (has_unseen_copies() && worth < WORTH_FIRST_LOOK && is_affordable(WORTH_FIRST_LOOK)) {
        STORE(plan.has_seen_the_copied, true);
        worth = WORTH_FIRST_LOOK;
    }
    if (!LOAD(activity.has_computed) && thread->running && thread->running->statement->makes_layers)
        plan.built_bytes = LOAD(ledger.bytes);
    if (!LOAD(snapshots_pending) && has_surged())
        worth = WORTH_WAITING_FOR;
    if (!LOAD(snapshots_pending) && worth < LOAD(plan.postponed))
        worth = LOAD(plan.postponed);
    bool affordable = worth && is_affordable(worth);
    // On a slow machine the budget may be gone before the second fold.
    if (!affordable && worth >= WORTH_FIRST_LOOK && !plan.forked && !origin_is_system_program())
        affordable = plan.overspent++ < MOST_OVERSPENT;
    // After an attach a copy reads the whole heap, which takes seconds, and there will be a last one anyway.
    enum worth most = loaded_late() ? WORTH_ROUTINE : WORTH_WAITING_FOR;
    if (affordable)
        ask(thread, REASON_LOOP, worth < most ? worth : most, 0);
}

void snapshots_at_python_allocation(struct thread *thread, const struct stack *stack)
{
    uint64_t awaited = LOAD(plan.backwards_awaited);
    if (!awaited || stack == thread->backward_caller || LOAD(activity.backwards) >= awaited)
        take_pending(thread, true);
}

// The interpreter may be inside one long call. The walk copes with objects that are being changed.
void snapshots_take_overdue(struct thread *thread, int64_t now)
{
    if (LOAD(snapshots_pending) && now - LOAD(plan.pending_since) > LONGEST_PENDING &&
        !LOAD(plan.backwards_awaited))
        take_pending(thread, false);
}

void snapshots_python_returned(struct thread *thread)
{
    if (!python.is_program || thread->identity.id != SYS(SYS_getpid) || !python.is_initialized())
        return;
    if (!thread->is_exiting)
        handles_note_script_end(thread);
    thread->is_exiting = true;
    chores_finish(true);
    samples_take();
    bool unseen = LOAD(piles.unseen) || LOAD(plan.postponed) >= WORTH_ROUTINE ||
                  (!LOAD(plan.count) && LOAD(activity.tensors));
    // Training ends with its gradients, which a snapshot before a backward pass lacks.
    bool is_larger = snapshots_outgrown(16, 4 * MIB) && LOAD(ledger.bytes) >= LOAD(plan.step_bytes) + 4 * MIB;
    bool adds = LOAD(piles.leftovers) >= MANY_LEFTOVERS ||
                (unseen ? LOAD(ledger.bytes) > LOAD(plan.most_bytes) / 2 : is_larger);
    // Once a large heap has been torn down, only what is left of a pile that none has seen is worth a walk.
    adds &= LOAD(ledger.blocks) > LOAD(plan.most_blocks) - TORN_DOWN ||
            (!LOAD(plan.count) && LOAD(ledger.bytes) >= 4 * MIB);
    bool is_owed = !LOAD(plan.count) || has_unseen_copies();
    if (adds && (is_owed || snapshot_time_needed() <= ALLOWANCE || is_affordable(WORTH_ROUTINE)))
        snapshots_demand(thread, REASON_EXIT);
}

void snapshots_hold_back_teardown(void)
{
    if (LIKELY(LOAD(ledger.blocks) > LOAD(plan.last_blocks) - TORN_DOWN))
        return;
    STORE(plan.last_blocks, 0);
    snapshots_finish();
}

void snapshots_finish(void)
{
    if (LOAD(plan.last_adds_little))
        snapshot_abandon();
    snapshot_wait_for_copies();
}

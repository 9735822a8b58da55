#include "analyzer/verdict/judge.h"

#include "analyzer/findings/attribution.h"
#include "analyzer/findings/pinned.h"
#include "analyzer/knowledge/roles.h"
#include "analyzer/peak/moment.h"
#include "analyzer/timeline/thresholds.h"
#include "analyzer/verdict/evidence.h"
#include "analyzer/verdict/handles.h"
#include "analyzer/verdict/publish.h"
#include "analyzer/verdict/untracked.h"

#include <math.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    MOST_MINOR = 8,
    LEAST_MENTIONED = 16, // bytes a step; below that, a rate is a table that happened to be resized
    LEAST_MENTIONED_WITHOUT_HOLDER = 512
};

struct judge {
    struct study *study;
    struct judgement *judgement;
    struct pile *piles; // by producer
    bool *growing;      // likewise
    struct findings findings;
    struct measures *measures; // by finding
    enum verdict *verdicts;    // likewise
    struct surroundings devices[MOST_DEVICES + 1];
};

static void find_surroundings(struct judge *judge)
{
    const struct process *process = judge->study->process;
    int64_t machine = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
    struct surroundings around = {.memory_limit =
                                      (double)(process->memory_limit ? process->memory_limit : machine)};
    for (size_t i = 0; i < process->snapshots.count; i++)
        around.collector_is_off |= process->snapshots.items[i].collector == COLLECTOR_OFF;
    for (int device = HOST_DEVICE; device < MOST_DEVICES; device++) {
        const double *live =
            judge->study->devices[device + 1] ? live_by_sample(&judge->study->pool, process, device) : NULL;
        judge->devices[device + 1] = around;
        for (size_t sample = 0; live && sample < process->samples.count; sample++)
            judge->devices[device + 1].live_bytes = fmax(judge->devices[device + 1].live_bytes, live[sample]);
    }
}

static void discount_untouched(const struct process *process, struct finding *finding)
{
    double touched = 0;
    double all = 0;
    for (size_t i = 0; i < finding->shares.count; i++) {
        touched += site_private(&process->sites.items[finding->shares.items[i].site],
                                finding->shares.items[i].bytes);
        all += finding->shares.items[i].bytes;
    }
    if (touched < all)
        finding_scale(finding, fmax(touched, 1) / all);
}

static void measure_finding(struct judge *judge, size_t index)
{
    judge->measures[index] = measure(&judge->study->timeline, &judge->study->loop, judge->piles,
                                     &judge->findings.all.items[index]);
}

static void decide(struct judge *judge, size_t index)
{
    struct finding *finding = &judge->findings.all.items[index];
    measure_finding(judge, index);
    // What was read once it was complete became garbage only afterwards.
    if (finding->held_by == HELD_BY_UNKNOWN && pile_was_garbage(&finding->pile) &&
        judge->measures[index].use.tensors != READ_WHEN_COMPLETE)
        finding_mark_as_garbage(finding);
    judge->verdicts[index] =
        verdict_on(finding, &judge->measures[index], &judge->devices[finding->device + 1]);
}

static bool may_be_sample_of(const struct finding *sample, const struct finding *stackless)
{
    return (sample->held_by != HELD_BY_UNKNOWN || sample->is_cache) && sample->device == stackless->device &&
           turnover_grows(sample->pile.turnover) &&
           pile_span(&sample->pile).first <= pile_reaching(&stackless->pile, 0.5) &&
           pile_span(&sample->pile).last >= pile_span(&stackless->pile).first - 1;
}

// Small blocks are recorded without a stack for most of a run, and those with one are a sample of them. So
// they go with the pile on their device that grew until they took over, and gained most once the work began.
static void join_blocks_without_stack(struct judge *judge)
{
    struct finding *findings = judge->findings.all.items;
    const struct loop *steps = &judge->study->loop;
    for (size_t i = 0; i < judge->findings.all.count; i++) {
        struct finding *each = &findings[i], *best = NULL;
        if (each->held_by != HELD_BY_UNKNOWN || each->is_cache || !turnover_grows(each->pile.turnover) ||
            !finding_lacks_stacks(each, judge->study->process))
            continue;
        struct span work = {
            steps->kind && pile_reaching(&each->pile, 0.5) >= steps->span.first ? steps->span.first : 0,
            INT64_MAX};
        for (struct finding *other = findings; other < findings + judge->findings.all.count; other++)
            if (may_be_sample_of(other, each) &&
                (!best || pile_in(&other->pile, work).bytes > pile_in(&best->pile, work).bytes))
                best = other;
        if (best)
            finding_absorb(&judge->findings, best, each);
    }
}

// Once the verdicts are in, what one line must change is one finding. A leak of GPU tensors also keeps their
// small host objects. Without a holder, nothing tells one leak from another.
static bool is_same_cause(const struct judge *judge, size_t larger, size_t smaller)
{
    const struct finding *one = &judge->findings.all.items[larger];
    const struct finding *other = &judge->findings.all.items[smaller];
    enum verdict first = judge->verdicts[larger];
    enum verdict second = judge->verdicts[smaller];
    if (first == VERDICT_NO_PILE || second == VERDICT_NO_PILE ||
        (one->device != other->device && other->device != HOST_DEVICE))
        return false;
    if (one->held_by == HELD_BY_UNKNOWN && other->held_by == HELD_BY_UNKNOWN && first <= second &&
        second <= VERDICT_MINOR)
        return one->device == other->device &&
               !judge->measures[larger].repeats == !judge->measures[smaller].repeats;
    return one->cause == other->cause &&
           (first == second || (first == VERDICT_LEAK && second == VERDICT_MINOR));
}

static void join_by_cause(struct judge *judge)
{
    struct finding *findings = judge->findings.all.items;
    for (size_t i = 0; i < judge->findings.all.count; i++) {
        bool has_grown = false;
        for (size_t later = 0; later < judge->findings.all.count && judge->verdicts[i] != VERDICT_NO_PILE;
             later++) {
            if ((later <= i && findings[later].device == findings[i].device) ||
                !is_same_cause(judge, i, later))
                continue;
            if (findings[later].device == findings[i].device) {
                finding_absorb(&judge->findings, &findings[i], &findings[later]);
                has_grown = true;
            }
            judge->verdicts[later] = VERDICT_NO_PILE;
        }
        // One line's many containers may be large only together.
        if (has_grown && judge->verdicts[i] == VERDICT_MINOR && findings[i].piles_up) {
            decide(judge, i);
            judge->verdicts[i] = judge->verdicts[i] == VERDICT_LEAK ? VERDICT_LEAK : VERDICT_MINOR;
        } else if (has_grown) {
            measure_finding(judge, i);
        }
    }
}

// Such as interned strings, or the record that a test runner keeps of each test.
static bool is_beyond_users_reach(const struct judge *judge, const struct finding *finding)
{
    struct study *study = judge->study;
    bool is_user = false;
    struct place made = place_of_site(&study->places, finding_main_site(finding, study->process), &is_user);
    const json_t *culprit = json_object_get(finding->json, "culprit");
    if (finding->is_internal)
        return true;
    return json_is_null(culprit)
               ? !place_is_known(made) || has_role(made.file, ROLE_TEST_RUNNER)
               : has_role(json_string_value(json_object_get(culprit, "file")), ROLE_TEST_RUNNER);
}

// Small growth with no holder to show is nearly always one of Python's free lists filling up.
static bool is_worth_mention(const struct judge *judge, const struct finding *finding,
                             const struct measures *measures, double leaked)
{
    bool has_holder = finding->reach == REACH_UNREACHABLE ||
                      (finding->reach != REACH_UNKNOWN && finding->reach != REACH_UNSEEN_HOLDER &&
                       finding->held_by != HELD_BY_NATIVE && (finding->piles_up || finding->pile.swells));
    // A few repeats among many steps may be a table's resizes, unless a snapshot shows them as items.
    bool are_rare = 2 * measures->repeats < judge->study->loop.steps;
    bool are_items = finding->items >= REPEATS_TO_PASS && measures->repeats >= REPEATS_TO_PASS;
    if (finding->bytes < LEAST_KEPT &&
        (is_beyond_users_reach(judge, finding) ||
         (measures->repeats < DOZEN &&
          ((are_rare && !are_items) || finding->bytes < DEFAULT_MAX_BYTES_PER_STEP))))
        return false;
    double rate = measures->repeats ? measures->per_step : measures->per_second;
    return finding->bytes >= LEAST_KEPT ||
           (rate >= (has_holder ? LEAST_MENTIONED : LEAST_MENTIONED_WITHOUT_HOLDER) &&
            finding->bytes > leaked / 100);
}

// A table whose items are replaced is resized now and then.
static bool is_part_of_bounded(const struct judge *judge, size_t index)
{
    const struct finding *findings = judge->findings.all.items;
    for (size_t i = 0; i < index; i++)
        if (findings[i].holder == findings[index].holder && findings[i].pile.turnover == TURNOVER_REPLACES)
            return true;
    return false;
}

static void mark_producers(const struct judge *judge, const struct finding *finding, bool *marks)
{
    for (size_t i = 0; i < finding->shares.count; i++)
        marks[judge->study->timeline.producer_of[finding->shares.items[i].site]] = true;
}

static void add_growth(const struct judge *judge, const struct finding *finding)
{
    for (size_t i = 0; i < finding->shares.count; i++)
        judge->judgement->growth[finding->shares.items[i].site] += finding->shares.items[i].bytes;
}

static bool still_grows(const struct judge *judge, size_t index)
{
    const struct measures *measures = &judge->measures[index];
    return judge->verdicts[index] == VERDICT_LEAK ||
           (judge->verdicts[index] <= VERDICT_BOUNDED &&
            turnover_grows(judge->findings.all.items[index].pile.turnover) && !measures->has_stopped &&
            !measures->takes_over);
}

// A cache or a collection of results, while the steps run.
static bool fills_store(const struct judge *judge, size_t index)
{
    const struct loop *steps = &judge->study->loop;
    return judge->verdicts[index] == VERDICT_USED
               ? 2 * runs_in(steps->runs, judge->measures[index].span) > steps->steps
               : judge->findings.all.items[index].is_cache && still_grows(judge, index);
}

static void publish_device(struct judge *judge, int device)
{
    static const char *const why_kept[VERDICT_NO_PILE] = {[VERDICT_BOUNDED] = "bounded",
                                                          [VERDICT_USED] = "used",
                                                          [VERDICT_LEVELLED_OFF] = "levelled_off",
                                                          [VERDICT_WOULD_LEAK] = "too_few_repeats",
                                                          [VERDICT_TOO_FEW_REPEATS] = "too_few_repeats"};
    struct judgement *judgement = judge->judgement;
    struct device_verdict *total = &judgement->devices[device + 1];
    double leaked = 0;
    for (size_t i = 0, minor = 0; i < judge->findings.all.count; i++) {
        const struct finding *finding = &judge->findings.all.items[i];
        enum verdict verdict = judge->verdicts[i];
        if (finding->device != device || verdict == VERDICT_NO_PILE)
            continue;
        struct measures shown = judge->measures[i];
        total->fills_store |= finding->bytes >= LEAST_KEPT && fills_store(judge, i);
        if (still_grows(judge, i)) {
            total->per_step += shown.per_step;
            total->per_second += shown.per_second;
            mark_producers(judge, finding, judge->growing);
        } else {
            shown.per_step = shown.per_second = 0;
        }
        if (verdict == VERDICT_LEAK) {
            total->grows = true;
            leaked += finding->bytes;
            mark_producers(judge, finding, judgement->leaking);
            add_growth(judge, finding);
            publish(judge->study, finding, &shown, NULL, judgement->leaks);
        } else if (verdict != VERDICT_MINOR &&
                   (finding->bytes >= LEAST_KEPT || verdict == VERDICT_WOULD_LEAK)) {
            add_growth(judge, finding);
            publish(judge->study, finding, &shown, why_kept[verdict], judgement->kept);
        } else if (still_grows(judge, i) && is_worth_mention(judge, finding, &shown, leaked) &&
                   !is_part_of_bounded(judge, i) && minor++ < MOST_MINOR) {
            if (verdict == VERDICT_BOUNDED)
                json_object_set_new(finding->json, "bounded", json_true());
            publish(judge->study, finding, &shown, NULL, judgement->minor);
        }
    }
}

static int by_size(const void *a, const void *b)
{
    const struct finding *first = a;
    const struct finding *second = b;
    int order = DESCENDING(first->bytes, second->bytes);
    return order ? order : DESCENDING(first->cause, second->cause);
}

static void judge_piles(struct judge *judge)
{
    struct study *study = judge->study;
    for (int device = HOST_DEVICE; device < MOST_DEVICES; device++)
        if (study->devices[device + 1])
            attribution_make(&judge->findings, &study->heap, judge->piles, device);
    for (size_t i = 0; i < judge->findings.all.count; i++)
        discount_untouched(study->process, &judge->findings.all.items[i]);
    LIST_SORT(judge->findings.all, by_size);
    join_blocks_without_stack(judge);
    LIST_SORT(judge->findings.all, by_size);
    while (judge->findings.all.count && !judge->findings.all.items[judge->findings.all.count - 1].json)
        judge->findings.all.count--;
    size_t count = judge->findings.all.count;
    judge->measures = POOL_NEW(&study->pool, struct measures, count);
    judge->verdicts = POOL_NEW(&study->pool, enum verdict, count);
    for (size_t i = 0; i < count; i++)
        decide(judge, i);
    struct untracked untracked = untracked_measure(study);
    size_t charged = untracked_charge(study, &untracked, judge->findings.all.items, judge->measures, count);
    if (charged < count) {
        decide(judge, charged);
        judge->judgement->untracked_per_step = untracked.growth.per_step;
        untracked = (struct untracked){0};
    }
    join_by_cause(judge);
    for (int device = HOST_DEVICE; device < MOST_DEVICES; device++)
        if (study->devices[device + 1])
            publish_device(judge, device);
    untracked_publish(study, &untracked, judge->judgement);
}

// The first value of a growing history hangs from it, and garbage may be a pile already.
static bool is_told_already(const struct judge *judge, const struct finding *finding)
{
    for (size_t i = 0; i < judge->findings.all.count; i++) {
        const struct finding *other = &judge->findings.all.items[i];
        bool fails = judge->verdicts[i] == VERDICT_LEAK;
        bool is_listed = fails || (judge->verdicts[i] != VERDICT_NO_PILE && other->bytes >= LEAST_KEPT &&
                                   finding->reach == REACH_AWAITING_GC);
        if (is_listed && (other->cause == finding->cause ||
                          (fails && other->root == finding->root && other->held_by == finding->held_by)))
            return true;
    }
    return false;
}

// Ages are counted in steps, so it should be one that was taken while the loop ran.
static const struct snapshot_note *last_in_loop(const struct study *study)
{
    const struct snapshot_note *found = NULL;
    for (size_t i = 0; i < study->process->snapshots.count; i++) {
        const struct snapshot_note *note = &study->process->snapshots.items[i];
        if (heap_can_load(&study->heap, note) && study_step_at(study, note->sample) > REPEATS_TO_FAIL &&
            (!found || (note->sample <= study->loop.span.last && !note->after_work)))
            found = note;
    }
    return found;
}

static void judge_standing_memory(const struct judge *judge)
{
    struct study *study = judge->study;
    struct findings pinned = {0};
    struct findings garbage = {0};
    const struct snapshot_note *largest = study_largest_snapshot(study);
    for (int device = HOST_DEVICE; device < MOST_DEVICES; device++)
        if (study->devices[device + 1] && heap_load(&study->heap, last_in_loop(study)))
            pinned_find(&pinned, &study->heap, judge->growing, device);
    for (int device = HOST_DEVICE; device < MOST_DEVICES; device++)
        if (study->devices[device + 1] && heap_load(&study->heap, largest) && !largest->after_work)
            garbage_find(&garbage, &study->heap, LEAST_KEPT, device);
    struct measures still = {.steps = study->loop};
    for (size_t i = 0; i < pinned.all.count; i++)
        if (!is_told_already(judge, &pinned.all.items[i]))
            publish(study, &pinned.all.items[i], &still, NULL, judge->judgement->pinned);
    for (size_t i = 0; i < pinned.all.count; i++)
        unpublish_twins_of_frozen(pinned.all.items[i].json, judge->judgement->kept);
    for (size_t i = 0; i < garbage.all.count; i++)
        if (garbage.all.items[i].bytes >= LEAST_KEPT && !is_told_already(judge, &garbage.all.items[i]))
            publish(study, &garbage.all.items[i], &still, "bounded", judge->judgement->kept);
    findings_release(&pinned);
    findings_release(&garbage);
}

static void find_doubts(const struct judge *judge)
{
    const struct process *process = judge->study->process;
    bool *doubts = judge->judgement->doubts;
    bool was_killed = process_was_cut_short(process);
    for (size_t i = 0; i < judge->findings.all.count; i++) {
        const struct finding *finding = &judge->findings.all.items[i];
        doubts[DOUBT_KILLED] |= was_killed && judge->verdicts[i] != VERDICT_LEAK &&
                                judge->verdicts[i] != VERDICT_NO_PILE &&
                                turnover_grows(finding->pile.turnover) && !judge->measures[i].has_stopped &&
                                finding->bytes >= LEAST_KEPT;
        doubts[DOUBT_TWO_REPEATS] |= judge->verdicts[i] == VERDICT_WOULD_LEAK;
    }
    doubts[DOUBT_PYTHON] = process->blind_spots & BLIND_TO_PYTHON;
    doubts[DOUBT_HOLDERS] = process->blind_spots & BLIND_TO_HOLDERS;
    doubts[DOUBT_PYTHON_CHILD] = judge->study->has_untraced_python;
    doubts[DOUBT_CHILD] = process->blind_spots & BLIND_TO_CHILD && !judge->judgement->job_is_traced &&
                          !doubts[DOUBT_PYTHON_CHILD];
    doubts[DOUBT_HOOK] = process->blind_spots & BLIND_TO_HOOK;
    doubts[DOUBT_DEVICE] = process->blind_spots & BLIND_TO_DEVICE;
}

void judge_process(struct study *study, struct judgement *judgement)
{
    const struct timeline *timeline = &study->timeline;
    size_t producers = timeline->producers.count;
    struct judge judge = {study, judgement, POOL_NEW(&study->pool, struct pile, producers),
                          .growing = POOL_NEW(&study->pool, bool, producers)};
    judgement->leaking = POOL_NEW(&study->pool, bool, producers);
    judgement->growth = POOL_NEW(&study->pool, double, study->process->sites.count);
    if (!evidence_is_of_helper(study)) {
        for (uint32_t i = 1; i < producers; i++)
            judge.piles[i] = pile_of_producer(&study->pool, timeline, &study->loop, i);
        find_surroundings(&judge);
        study_progress(study, "finding holders", 0.2);
        judge_piles(&judge);
        handles_judge(study, judgement);
        judge_standing_memory(&judge);
        judgement->has_evidence = evidence_suffices(study);
    }
    find_doubts(&judge);
    findings_release(&judge.findings);
}

// Strands that rose in the same stretch of work are attributed together, and apart from the others. So what
// one phase built, such as a model, is not mistaken for the items that another keeps.
#include "analyzer/diagnosis/leaks.h"

#include "analyzer/diagnosis/attribution.h"
#include "analyzer/timeline/climb.h"
#include "analyzer/timeline/thresholds.h"

#include <math.h>

enum { MOST_PHASES = 8, MOST_SNAPSHOTS_TRIED = 3, MOST_LINES = 64 };

struct search {
    struct findings *findings;
    struct scene *scene;
    struct stairs *stairs; // by strand: what is still to be explained
    int device;
    size_t count;  // of strands
    bool *waiting; // likewise
    bool *wanted;  // in the phase at hand, and not yet explained
};

// Of those marked; 0 if none has risen twice.
static uint32_t largest_strand(const struct search *search, const bool *among)
{
    uint32_t largest = 0;
    for (uint32_t i = 1; i < search->count; i++)
        if (among[i] && search->stairs[i].rises.count > 1 &&
            search->stairs[i].gain > search->stairs[largest].gain)
            largest = i;
    return largest;
}

// How much of what is wanted a snapshot has.
static double worth_of(const struct search *search, const struct snapshot_note *note)
{
    const struct strand *strands = search->scene->timeline->strands.items;
    double bytes = 0;
    for (size_t i = 0; i < search->count; i++)
        if (search->wanted[i])
            bytes += fmin(stairs_gain_by(&search->stairs[i], note->sample),
                          (double)series_at(strands[i].series, note->sample).bytes);
    // Once the work is over, one of two holders may have let go. So one that saw enough of the work is
    // better, and one that saw too little to tell a pile from a single thing is no better.
    const struct stairs *largest = &search->stairs[largest_strand(search, search->wanted)];
    struct stairs seen = stairs_seen_by(search->scene->timeline, largest, note->sample);
    int64_t repeats = flights_of(search->scene->timeline, largest).are_brief && seen.rises.count
                          ? flights_of(search->scene->timeline, &seen).count
                          : (int64_t)seen.rises.count;
    return note->after_work || repeats < REPEATS_TO_FAIL ? bytes / PATIENCE
           : repeats >= REPEATS_TO_PASS                  ? bytes * NEGLIGIBLE
                                                         : bytes;
}

// `tried` is by snapshot. The one that is loaded will do, unless another has more.
static const struct snapshot_note *best_snapshot(const struct search *search, bool *tried)
{
    const struct process *process = search->scene->process;
    const struct snapshot_note *best = NULL;
    double most = 0;
    for (size_t i = 0; i < process->snapshots.count; i++) {
        const struct snapshot_note *note = &process->snapshots.items[i];
        double worth = tried[i] || !scene_can_show(search->scene, note) ? 0 : worth_of(search, note);
        worth += note == search->scene->note ? worth / NEGLIGIBLE : 0;
        best = worth > 0 && worth >= most ? note : best;
        most = fmax(most, worth);
    }
    if (best)
        tried[best - process->snapshots.items] = true;
    return best;
}

static double wanted_gain(const struct search *search)
{
    double bytes = 0;
    for (size_t i = 0; i < search->count; i++)
        bytes += search->wanted[i] ? search->stairs[i].gain : 0;
    return bytes;
}

static void attribute_wanted(const struct search *search)
{
    struct pool pool = {0};
    bool *tried = POOL_NEW(&pool, bool, search->scene->process->snapshots.count);
    struct unexplained growth = {
        .pool = &search->findings->pool, .stairs = search->stairs, .wanted = search->wanted};
    double negligible = wanted_gain(search) / NEGLIGIBLE;
    for (int i = 0; i < MOST_SNAPSHOTS_TRIED && wanted_gain(search) > negligible; i++)
        if (scene_show(search->scene, best_snapshot(search, tried)))
            attribution_make(search->findings, search->scene, &growth, search->device);
    pool_release(&pool);
}

static struct finding finding_of_strand(const struct search *search, uint32_t strand)
{
    const struct stairs *stairs = &search->stairs[strand];
    struct finding finding = {.device = search->device};
    stairs_add(&search->findings->pool, &finding.stairs, stairs);
    finding_add_share(search->findings, &finding,
                      (struct share){search->scene->timeline->strands.items[strand].site, stairs->gain,
                                     (double)stairs->top.blocks});
    return finding;
}

static void add_without_holder(const struct search *search, struct finding finding)
{
    finding_without_path(&finding, search->scene->places, NULL);
    finding_set_apart_if_result(&finding, search->scene->timeline);
    findings_add(search->findings, finding);
}

// Generated code may leak from a new site each time.
static void add_scattered(const struct search *search)
{
    struct finding all = {.device = search->device};
    for (uint32_t i = 1; i < search->count; i++) {
        const struct loop *loop = search->scene->loop;
        if (search->wanted[i] && (loop->kind ? span_has(loop->span, search->stairs[i].rises.items[0].sample)
                                             : !process_runs_python(search->scene->process))) {
            struct finding one = finding_of_strand(search, i);
            finding_absorb(search->findings, &all, &one);
        }
    }
    if (stairs_in(&all.stairs, stairs_extent(&all.stairs)).rises.count >= LEAST_STEPS)
        add_without_holder(search, all);
}

static void add_unexplained(const struct search *search)
{
    for (uint32_t line = 0, i; line < MOST_LINES && (i = largest_strand(search, search->wanted)); line++) {
        add_without_holder(search, finding_of_strand(search, i));
        search->wanted[i] = false;
    }
}

static void take_phase(const struct search *search, struct span span, size_t least_rises)
{
    for (size_t i = 0; i < search->count; i++) {
        const struct stairs *stairs = &search->stairs[i];
        search->wanted[i] = search->waiting[i] && stairs->rises.count >= least_rises &&
                            span_has(span, stairs_reaching(stairs, 0.5));
        search->waiting[i] &= !search->wanted[i];
    }
}

void leaks_find(struct findings *findings, struct scene *scene, const struct stairs *stairs, int device)
{
    struct pool pool = {0};
    const struct timeline *timeline = scene->timeline;
    size_t count = timeline->strands.count;
    struct search search = {findings,
                            scene,
                            POOL_NEW(&pool, struct stairs, count),
                            device,
                            count,
                            POOL_NEW(&pool, bool, count),
                            POOL_NEW(&pool, bool, count)};
    memcpy(search.stairs, stairs, count * sizeof *stairs);
    for (size_t i = 1; i < count; i++)
        search.waiting[i] = stairs[i].gain > 0 &&
                            scene->process->sites.items[timeline->strands.items[i].site].device == device;
    for (uint32_t phase = 1, seed; (seed = largest_strand(&search, search.waiting)); phase++) {
        take_phase(&search, phase < MOST_PHASES ? stairs_extent(&stairs[seed]) : timeline->period, 2);
        search.wanted[seed] = true;
        search.waiting[seed] = false;
        attribute_wanted(&search);
        add_unexplained(&search);
    }
    // One container may have taken an item from each of several statements.
    take_phase(&search, timeline->period, 1);
    attribute_wanted(&search);
    add_scattered(&search);
    pool_release(&pool);
}

#include "analyzer/verdict/untracked.h"

#include "analyzer/base/text.h"
#include "analyzer/findings/ids.h"
#include "analyzer/timeline/thresholds.h"
#include "analyzer/trace/outline.h"
#include "analyzer/verdict/publish.h"

#include <math.h>

struct untracked untracked_measure(const struct study *study)
{
    struct resident_growth growth = resident_growth_in(&study->timeline, &study->loop);
    return (struct untracked){growth, growth.per_step > 0 ? surplus_gained(study->process, study->loop.span)
                                                          : (struct surplus){0}};
}

static void scale_total(struct finding *finding, double factor)
{
    finding->bytes *= factor;
    finding->pile.bytes *= factor;
    finding->pile.let_go *= factor;
    for (size_t i = 0; i < finding->pile.generations.count; i++)
        finding->pile.generations.items[i].bytes *= factor;
}

void finding_scale(struct finding *finding, double factor)
{
    scale_total(finding, factor);
    for (size_t i = 0; i < finding->shares.count; i++)
        finding->shares.items[i].bytes *= factor;
    json_t *frees = json_object_get(finding->json, "frees_bytes");
    if (frees)
        json_object_set_new(finding->json, "frees_bytes", amount_json(json_number_value(frees) * factor));
}

// Why a holder's items may be the wrappers, from the weakest reason: they come at that pace; some library's
// Python code made them; the library itself called malloc for them.
enum kinship { KINSHIP_NONE, KINSHIP_PACE, KINSHIP_MADE, KINSHIP_CALLS };

static enum kinship kinship_of(struct study *study, const struct finding *finding, const char *library)
{
    const struct process *process = study->process;
    enum kinship kinship = KINSHIP_PACE;
    for (size_t i = 0; i < finding->shares.count; i++) {
        const struct site *site = &process->sites.items[finding->shares.items[i].site];
        if (site->module && text_is(file_name_of(process->modules.items[site->module].path), library))
            return KINSHIP_CALLS;
        struct place made = site_statement(&study->heap, finding->shares.items[i].site);
        if (place_is_known(made) && place_provenance(&study->places, made).author == AUTHOR_LIBRARY)
            kinship = KINSHIP_MADE;
    }
    return kinship;
}

static bool keeps_pace(const struct untracked *untracked, const struct finding *finding,
                       const struct measures *measures)
{
    return finding->device == HOST_DEVICE && turnover_grows(finding->pile.turnover) &&
           !finding->pile.swells && !finding->is_cache && finding->piles_up && !measures->has_stopped &&
           measures->per_step > 0 && measures->per_step < untracked->growth.per_step &&
           pile_in(&finding->pile, untracked->growth.span).generations.count >= REPEATS_TO_PASS;
}

static void set_cause(struct study *study, json_t *finding, struct surplus surplus, const char *lead)
{
    json_object_set_new(finding, "cause", json_text(surplus_cause(surplus.kind)));
    json_object_set_new(
        finding, "advice",
        json_text(pool_format(&study->pool, "%s%s", lead, surplus_advice(&study->pool, surplus))));
}

size_t untracked_charge(struct study *study, const struct untracked *untracked, struct finding *findings,
                        const struct measures *measures, size_t count)
{
    size_t chosen = count;
    enum kinship closest = KINSHIP_NONE;
    bool is_alone = false;
    for (size_t i = 0; i < count && untracked->surplus.kind == SURPLUS_OWN_ALLOCATOR; i++) {
        enum kinship kinship = keeps_pace(untracked, &findings[i], &measures[i])
                                   ? kinship_of(study, &findings[i], untracked->surplus.library)
                                   : KINSHIP_NONE;
        is_alone = kinship > closest || (is_alone && (kinship < closest || kinship == KINSHIP_CALLS));
        chosen = kinship > closest ? i : chosen;
        closest = kinship > closest ? kinship : closest;
    }
    if (!is_alone)
        return count;
    scale_total(&findings[chosen], 1 + untracked->growth.per_step / measures[chosen].per_step);
    json_object_del(findings[chosen].json, "frees_bytes");
    json_object_del(findings[chosen].json, "snapshot_bytes");
    set_cause(study, findings[chosen].json, untracked->surplus,
              "Resident memory rises at the same pace as this holder gains items. ");
    return chosen;
}

// What malloc keeps is reused, and a worker can copy only what its parent has, so neither fails unless it is
// fast.
static void publish_surplus(struct study *study, struct judgement *judgement, struct surplus surplus,
                            struct resident_growth growth, bool fails)
{
    struct measures measures = {
        .steps = study->loop, .per_step = growth.per_step, .per_second = growth.per_second};
    struct finding finding = {.device = HOST_DEVICE,
                              .bytes = fmax(surplus.bytes, growth.per_step * (double)study->loop.steps)};
    bool is_copied = surplus.kind == SURPLUS_COPIED;
    finding.bytes = is_copied ? surplus.bytes : finding.bytes;
    finding_without_path(&finding, &study->places, surplus_advice(&study->pool, surplus));
    json_t *list = fails ? judgement->leaks : judgement->kept;
    publish(study, &finding, &measures, fails ? NULL : is_copied ? "bounded" : "cache", list);
    static const char *const borrowed[] = {"held_by", "reach", "only_saved_or_hook", "path", "sites"};
    const json_t *holder = is_copied ? judgement->parents_holder : NULL;
    for (size_t i = 0; holder && i < COUNT_OF(borrowed); i++)
        json_object_set_new(finding.json, borrowed[i], json_deep_copy(json_object_get(holder, borrowed[i])));
    if (surplus.kind) {
        set_cause(study, finding.json, surplus, "");
        uint64_t id = hash_string(hash_string(0, surplus_cause(surplus.kind)),
                                  json_string_value(json_object_get(holder, "id")));
        ids_set(finding.json, id, &study->places, 0, NULL, NULL);
    }
    json_decref(finding.json);
    struct device_verdict *host = &judgement->devices[HOST_DEVICE + 1];
    host->grows |= fails;
    host->per_step += growth.per_step;
    host->per_second += growth.per_second;
}

void untracked_publish(struct study *study, const struct untracked *untracked, struct judgement *judgement)
{
    const struct process *process = study->process;
    const struct device_verdict *host = &judgement->devices[HOST_DEVICE + 1];
    // The allocator's and the tracer's own overhead on small blocks can be as much as the blocks.
    struct resident_growth growth =
        untracked->growth.per_step > host->per_step ? untracked->growth : (struct resident_growth){0};
    struct surplus surplus = growth.per_step > 0 ? untracked->surplus : (struct surplus){0};
    if (surplus_copied_objects(process, NULL, 0) >= LARGE_GAIN &&
        (!surplus.kind || surplus.kind == SURPLUS_COPIED))
        surplus = surplus_most_copied(process, study->timeline.period);
    judgement->untracked_per_step += growth.per_step;
    bool is_fast = growth.per_step > UNTRACKED_BYTES_PER_STEP;
    bool is_large =
        surplus.kind && fmax(surplus.bytes, growth.gain) >= LARGE_GAIN &&
        (surplus.kind != SURPLUS_COPIED || surplus_copied_objects(process, NULL, 0) >= LEAST_KEPT);
    // The gaps between the blocks of a cache or a collection stop growing when it does.
    bool is_bounded =
        host->fills_store && (surplus.kind == SURPLUS_FREE_IN_HEAP || surplus.kind == SURPLUS_FREE_IN_ARENAS);
    // Each thread's arena fills once, as that thread first does the work.
    is_bounded |= surplus.kind == SURPLUS_FREE_IN_ARENAS && growth.gain < ARENA_BYTES;
    if (is_fast && host->grows) // small leaked blocks keep the gaps between them from being reused
        process_warn(study->process, false,
                     "its resident memory grows faster than its leaks do, as when leaked blocks fragment the "
                     "heap; fix them first");
    else if (is_fast || (is_large && !host->grows))
        publish_surplus(study, judgement, surplus, growth, is_fast && !is_bounded);
}

// The one that has the most of those sites' blocks.
static const struct snapshot_note *snapshot_with(const struct study *study, const double *weights)
{
    const struct process *process = study->process;
    const struct snapshot_note *best = NULL;
    double most = 0;
    for (size_t i = 0; i < process->snapshots.count; i++) {
        const struct snapshot_note *note = &process->snapshots.items[i];
        double bytes = 0;
        for (size_t site = 1; site < process->sites.count && note->path; site++)
            bytes +=
                weights[site] > 0
                    ? fmin(weights[site], (double)series_at(study->timeline.sites[site], note->sample).bytes)
                    : 0;
        best = bytes > 0 && bytes >= most ? note : best;
        most = fmax(most, bytes);
    }
    return best;
}

json_t *untracked_copied_holder(struct study *study)
{
    json_t *holder = NULL;
    struct pool pool = {0};
    struct findings findings = {0};
    double *weights = POOL_NEW(&pool, double, study->process->sites.count);
    double most = 0;
    for (size_t i = 0; i < study->process->forks.count && study->process->snapshots.count; i++) {
        struct process child;
        outline_expand(study->process->forks.items[i], &child);
        if (surplus_copied_objects(&child, NULL, 0) >= LEAST_KEPT)
            most = fmax(most, surplus_copied_objects(&child, weights, study->process->sites.count));
        pool_release(&child.pool);
    }
    if (most > 0 && heap_load(&study->heap, snapshot_with(study, weights))) {
        struct finding finding = surplus_copied_holder(&findings, &study->heap, weights);
        if (finding.json && finding.bytes > 0) {
            finding_scale(&finding, most / finding.bytes);
            holder = json_incref(finding_json(&finding, &study->places));
        }
        json_decref(finding.json);
    }
    findings_release(&findings);
    pool_release(&pool);
    return holder;
}

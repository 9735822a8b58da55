#include "analyzer/analysis/judge.h"

#include "analyzer/diagnosis/leaks.h"

#include <math.h>
#include <stdlib.h>

enum {
    MOST_POINTS = 200,
    MOST_MINOR = 8,
    LEAST_REPORTED = 16, // bytes a step; below that, a rate is a table that happened to be resized
    LEAST_WITHOUT_HOLDER = 512,
    LEAST_AUTOGRAD = 64, // less than any tensor or node
    UNTRACKED_LIMIT = 1 << 20
};

struct bench {
    struct study *study;
    struct judgement *judgement;
    const struct axis *axis;
    const struct growth *growth;
    bool only_autograd;
};

json_t *timeline_json(const struct study *study, const struct axis *axis, const int64_t *bytes)
{
    json_t *points = json_array();
    size_t count = axis->points.count;
    size_t shown = count < MOST_POINTS ? count : MOST_POINTS;
    for (size_t i = 0; i < shown; i++) {
        size_t index = shown > 1 ? i * (count - 1) / (shown - 1) : 0;
        const struct point *point = &axis->points.items[index];
        double seconds = round(study->process->samples.items[point->sample].seconds * 1e4) / 1e4;
        json_array_append_new(points,
                              json_pack("[o f o]", amount_json(axis_has_steps(axis) ? point->position : 0),
                                        seconds, amount_json((double)bytes[index])));
    }
    return points;
}

void set_rates(json_t *object, const struct axis *axis, const struct growth *growth, double rate)
{
    json_object_set_new(object, "bytes_per_step", amount_json(axis_has_steps(axis) ? rate : 0));
    json_object_set_new(object, "bytes_per_second", amount_json(rate * growth->units_per_second));
}

static double limit_of(const struct axis *axis)
{
    return axis_has_steps(axis) ? DEFAULT_MAX_BYTES_PER_STEP : DEFAULT_MAX_BYTES_PER_MINUTE / 60.0;
}

// These scale with the model, and CI runs tiny ones.
static bool fails_at_any_size(const struct finding *finding)
{
    return finding->rate >= LEAST_AUTOGRAD && finding_scales_with_model(finding);
}

struct choice {
    const struct snapshot_note *most_growing, *largest;
};

// The largest snapshot serves for everything, unless another shows much more of what grows.
static struct choice choose_snapshots(const struct bench *bench)
{
    const struct process *process = bench->study->process;
    struct pool pool = {0};
    struct replay replay = replay_start(&pool, process);
    struct choice choice = {0};
    double most_live = -1;
    double most_growing = 0;
    double growing_in_largest = 0;
    for (size_t i = 0; i < process->snapshots.count; i++) {
        const struct snapshot_note *note = &process->snapshots.items[i];
        if (!study_has(bench->study, note))
            continue;
        replay_to(&replay, note->sample);
        double live = 0;
        double growing = 0;
        for (size_t site = 1; site < process->sites.count; site++) {
            // PyTorch keeps pinned memory after its tensors die, so at exit it says nothing of its holder.
            if (note->reason == REASON_EXIT && process->sites.items[site].kind == SITE_PINNED)
                continue;
            live += site_is_live_memory(&process->sites.items[site]) ? (double)replay.amounts[site].bytes : 0;
            growing += bench->growth->sites[site].rate > 0
                           ? (double)(replay.amounts[site].bytes - bench->growth->sites[site].early)
                           : 0;
        }

        // Once the loop is over, what held its memory may have let go.
        if (axis_epoch_of(bench->axis, note->sample) == bench->axis->points.count &&
            note->reason == REASON_EXIT)
            growing /= 4;
        if (live > most_live) {
            most_live = live;
            growing_in_largest = growing;
            choice.largest = note;
        }
        if (growing > most_growing) {
            most_growing = growing;
            choice.most_growing = note;
        }
    }
    if (most_growing <= 1.5 * growing_in_largest || !choice.most_growing)
        choice.most_growing = choice.largest;
    pool_release(&pool);
    return choice;
}

static void publish(const struct bench *bench, const struct finding *finding, json_t *list)
{
    struct study *study = bench->study;
    struct pool pool = {0};
    double *fractions = POOL_NEW(&pool, double, study->process->sites.count);
    for (size_t i = 0; i < finding->shares.count; i++) {
        fractions[finding->shares.items[i].site] += finding->shares.items[i].fraction;
        bench->judgement->leaking[finding->shares.items[i].site] |= list == bench->judgement->leaks;
    }
    json_t *json = finding_json(finding, &study->places);
    json_object_set_new(json, "process", process_id_json(study->process));
    json_object_set_new(json, "steps",
                        amount_json(axis_has_steps(bench->axis) ? (double)bench->axis->steps : 0));
    set_rates(json, bench->axis, bench->growth, finding->rate);
    bool has_series = finding->rate > 0 && finding->shares.count;
    json_object_set_new(json, "timeline",
                        has_series
                            ? timeline_json(study, bench->axis,
                                            growth_series_of(&pool, study->process, bench->axis, fractions))
                            : json_array());
    json_array_append(list, json);
    bench->judgement->grows[finding->device + 1] |= list == bench->judgement->leaks;
    pool_release(&pool);
}

// A leak of GPU tensors also keeps their small host objects, which are the same cause.
static bool follows_device_leak(const struct findings *findings, const struct finding *finding)
{
    for (size_t i = 0; finding->device == HOST_DEVICE && i < findings->all.count; i++) {
        const struct finding *other = &findings->all.items[i];
        if (other->device != HOST_DEVICE && other->cause == finding->cause &&
            other->held_by != HELD_BY_UNKNOWN &&
            (other->rate > 4 * finding->rate ||
             (fails_at_any_size(other) && finding->rate <= DEFAULT_MAX_BYTES_PER_STEP)))
            return true;
    }
    return false;
}

// Small growth with no holder to show is nearly always one of Python's free lists filling up.
static bool is_worth_mention(const struct finding *finding, double leaking)
{
    bool has_holder = finding->reach != REACH_UNKNOWN && finding->reach != REACH_UNSEEN_HOLDER &&
                      finding->held_by != HELD_BY_NATIVE;
    return finding->rate >=
           (has_holder || finding->reach == REACH_UNREACHABLE ? LEAST_REPORTED : LEAST_WITHOUT_HOLDER) +
               leaking / 100;
}

static void judge_device(const struct bench *bench, const struct findings *findings,
                         const struct device_growth *device)
{
    double limit = limit_of(bench->axis);
    // Memory that only moves from one site to another is no growth.
    double kept = device->gross > 0 ? device->net / device->gross : 0;
    double unjudged = 0;
    double failed = 0;
    for (size_t i = 0; i < findings->all.count; i++) {
        const struct finding *finding = &findings->all.items[i];
        if (finding->device == device->device && !finding->bounded && !fails_at_any_size(finding) &&
            !follows_device_leak(findings, finding))
            unjudged += kept * finding->rate;
    }
    for (size_t i = 0, minor = 0; i < findings->all.count; i++) {
        struct finding finding = findings->all.items[i];
        if (finding.device != device->device || follows_device_leak(findings, &finding))
            continue;
        bool fails = fails_at_any_size(&finding) && axis_has_steps(bench->axis) &&
                     !(finding.bounded && finding.held_by > HELD_BY_GRAPH);
        if (!fails) {
            finding.rate *= kept;
            // Small leaks that add up to too much fail too, unless they are only the crumbs of a large one.
            fails = !bench->only_autograd && !finding.bounded && unjudged > limit &&
                    (finding.rate > limit || finding.rate > failed / 4);
            fails &= finding.held_by != HELD_BY_UNKNOWN || finding.rate > failed / 4;
            unjudged -= fails ? finding.rate : 0;
        }
        failed += fails ? finding.rate : 0;
        if (fails)
            publish(bench, &finding, bench->judgement->leaks);
        else if (!bench->only_autograd && is_worth_mention(&finding, failed) && minor++ < MOST_MINOR)
            publish(bench, &finding, bench->judgement->minor);
    }
}

static void judge_untracked(const struct bench *bench)
{
    double rate = bench->growth->untracked;
    if (!axis_has_steps(bench->axis) || rate <= UNTRACKED_LIMIT)
        return;
    if (bench->judgement
            ->grows[HOST_DEVICE + 1]) { // small leaked blocks keep the gaps between them from being reused
        process_warn(bench->study->process, false,
                     "its resident memory grows faster than its leaks do, as when leaked blocks fragment the "
                     "heap; fix them first");
        return;
    }
    struct finding finding = {
        .device = HOST_DEVICE, .rate = rate, .bytes = rate * (double)bench->axis->steps};
    finding_without_path(&finding, &bench->study->places,
                         bench->study->process->forked
                             ? "Resident memory grows with no allocation to explain it. In a forked worker "
                               "that is usually copy-on-write: "
                               "keep a large data set in tensors or arrays, not in a list of Python objects."
                             : "Resident memory grows with no allocation to explain it. That is "
                               "fragmentation, memory touched for the first "
                               "time, or an allocator that bypasses malloc and mmap; try "
                               "MALLOC_MMAP_THRESHOLD_=65536 or jemalloc.");
    publish(bench, &finding, bench->judgement->leaks);
    json_decref(finding.json);
    bench->judgement->untracked_leak = rate;
}

static void leave_out_spares(struct findings *findings, struct device_growth *host)
{
    size_t kept = 0;
    for (size_t i = 0; i < findings->all.count; i++) {
        struct finding *finding = &findings->all.items[i];
        if (finding->spare) {
            host->gross = fmax(host->gross - finding->rate, 0);
            host->net = fmax(host->net - finding->rate, 0);
            json_decref(finding->json);
        } else {
            findings->all.items[kept++] = *finding;
        }
    }
    findings->all.count = kept;
}

static void judge_axis(const struct bench *bench, struct scene *scene)
{
    struct findings findings = {0};
    for (size_t i = 0; i < bench->growth->devices.count; i++)
        if (bench->growth->devices.items[i].gross > 0)
            leaks_find(&findings, &bench->study->places, scene, bench->growth,
                       bench->growth->devices.items[i].device);
    findings_merge(&findings);
    leave_out_spares(&findings, bench->growth->devices.items);
    for (size_t i = 0; i < bench->growth->devices.count; i++)
        judge_device(bench, &findings, &bench->growth->devices.items[i]);
    findings_release(&findings);
}

// As the first value of a growing history does, which the same fix releases.
static bool hangs_from_leak(const struct bench *bench, const struct finding *pinned)
{
    const json_t *first = json_array_get(json_object_get(pinned->json, "path"), 1);
    json_t *process = process_id_json(bench->study->process);
    bool found = false;
    for (size_t i = 0; i < json_array_size(bench->judgement->leaks) && !found; i++) {
        const json_t *leak = json_array_get(bench->judgement->leaks, i);
        const json_t *hop = json_array_get(json_object_get(leak, "path"), 1);
        found = json_equal(json_object_get(leak, "process"), process) &&
                json_equal(json_object_get(leak, "held_by"), json_object_get(pinned->json, "held_by")) &&
                json_equal(json_object_get(hop, "object"), json_object_get(first, "object"));
    }
    json_decref(process);
    return found;
}

static void judge_pinned(const struct bench *bench, struct scene *scene)
{
    struct findings findings = {0};
    for (size_t i = 0; scene && i < bench->growth->devices.count; i++)
        pinned_find(&findings, scene, bench->growth, bench->growth->devices.items[i].device);
    for (size_t i = 0; i < findings.all.count; i++)
        if (!hangs_from_leak(bench, &findings.all.items[i]))
            publish(bench, &findings.all.items[i], bench->judgement->pinned);
    findings_release(&findings);
}

// Ages are counted in steps, so it must be one that was taken while the loop ran.
static const struct snapshot_note *last_in_loop(const struct study *study,
                                                const struct snapshot_note *preferred)
{
    const struct axis *axis = &study->axes.main;
    const struct snapshot_note *found = NULL;
    for (size_t i = 0; i < study->process->snapshots.count && (!found || found != preferred); i++) {
        const struct snapshot_note *note = &study->process->snapshots.items[i];
        uint32_t epoch = axis_epoch_of(axis, note->sample);
        if (study_has(study, note) && epoch > 2 && (epoch < axis->points.count || !found))
            found = note;
    }
    return found;
}

void judge_process(struct study *study, struct judgement *judgement)
{
    const struct axes *axes = &study->axes;
    judgement->leaking = POOL_NEW(&study->pool, bool, study->process->sites.count);
    judgement->growth = growth_measure(&study->pool, study->process, &axes->main);
    struct bench bench = {study, judgement, &axes->main, &judgement->growth, false};
    struct choice choice = choose_snapshots(&bench);
    judgement->largest = choice.largest;
    judge_axis(&bench, study_scene(study, choice.most_growing, bench.axis));
    judge_untracked(&bench);
    if (axis_has_steps(bench.axis))
        judge_pinned(&bench, study_scene(study, last_in_loop(study, choice.most_growing), bench.axis));

    // A loop after the main one often collects results on purpose, but never means to keep their graphs.
    if (axis_can_judge(&axes->later)) {
        struct growth later = growth_measure(&study->pool, study->process, &axes->later);
        bench = (struct bench){study, judgement, &axes->later, &later, true};
        judge_axis(&bench, study_scene(study, choose_snapshots(&bench).most_growing, bench.axis));
    }
}

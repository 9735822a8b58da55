#include "analyzer/verdict/handles.h"

#include "analyzer/base/text.h"
#include "analyzer/findings/handles.h"
#include "analyzer/timeline/thresholds.h"
#include "analyzer/verdict/publish.h"
#include "analyzer/verdict/table.h"

#include <math.h>

struct judged {
    struct finding finding; // its bytes are a count
    struct measures measures;
    enum verdict verdict;
};

static double alive_at(const struct timeline *timeline, const struct finding *finding, int64_t sample)
{
    double alive = 0;
    for (size_t i = 0; i < finding->shares.count; i++) {
        uint32_t producer = timeline->producer_of[finding->shares.items[i].site];
        alive += (double)series_at(timeline->producers.items[producer].series, sample).blocks;
    }
    return alive;
}

// A pool is started in a loop too, and its program may then only wait. So what counts is how long they live
// once the last has been started, and whether the program ends them.
static void measure_life(const struct timeline *timeline, struct judged *judged)
{
    struct measures *measures = &judged->measures;
    struct span rise = {measures->span.first + 1, measures->span.last - 1};
    int64_t script_end = timeline->script_end;
    int64_t half_gone = measures->span.last;
    while (half_gone <= timeline->period.last &&
           2 * alive_at(timeline, &judged->finding, half_gone) >= judged->finding.blocks)
        half_gone++;
    bool are_ended = half_gone <= timeline->period.last;
    struct span after = {rise.last + 1, are_ended || script_end < rise.last ? half_gone : script_end};
    double rose = timeline_work(timeline, CLOCK_SECONDS, rise);
    if (measures->steps.kind < LOOP_OPTIMIZER)
        measures->has_stopped |=
            timeline_work(timeline, CLOCK_ALLOCATIONS, after) >
                timeline_work(timeline, CLOCK_ALLOCATIONS, rise) ||
            timeline_work(timeline, CLOCK_SECONDS, after) > (rose < LEAST_SECONDS ? 1 : NEGLIGIBLE) * rose;
    measures->is_pool = are_ended && half_gone <= script_end &&
                        timeline_work(timeline, CLOCK_TENSORS, rise) < (double)measures->repeats;
}

static uint64_t statement_hash(struct places *places, uint32_t site)
{
    bool is_code = false;
    return place_hash(place_of_site(places, site, &is_code));
}

static bool are_workers_of_few_executors(struct study *study, const struct finding *finding)
{
    struct amount workers = {0};
    for (uint32_t site = 1; site < study->process->sites.count; site++) {
        if (study->process->sites.items[site].kind != SITE_EXECUTOR_WORKERS ||
            statement_hash(&study->places, site) != finding->cause)
            continue;
        struct amount started = series_at(study->timeline.sites[site], study->timeline.period.last);
        workers = (struct amount){workers.bytes + started.bytes, workers.blocks + started.blocks};
    }
    return (double)workers.blocks >= finding->blocks && workers.bytes < REPEATS_TO_PASS;
}

static double deleted_files(struct study *study, uint64_t statement)
{
    double most = 0;
    for (uint32_t site = 1; site < study->process->sites.count; site++) {
        if (study->process->sites.items[site].kind != SITE_DELETED_FILE ||
            statement_hash(&study->places, site) != statement)
            continue;
        struct series series = series_in(study->timeline.sites[site], study->timeline.period);
        int64_t high = 0;
        for (size_t i = 0; i < series.count; i++)
            high = series.points[i].amount.blocks > high ? series.points[i].amount.blocks : high;
        most += (double)high;
    }
    return most;
}

static json_t *count_json(struct study *study, const struct judged *judged)
{
    static const char *const kinds[HANDLE_KINDS] = {"threads", "processes", "descriptors"};
    const struct finding *finding = &judged->finding;
    json_t *json = json_pack("{ss so sf}", "kind", kinds[finding->handles - SITE_THREAD], "count",
                             amount_json(finding->blocks), "each",
                             round(100 * finding->blocks / (double)judged->measures.repeats) / 100);
    double deleted = finding->handles == SITE_DESCRIPTOR ? deleted_files(study, finding->cause) : 0;
    if (deleted > 0)
        json_object_set_new(json, "deleted_files", amount_json(fmin(deleted, finding->blocks)));
    return json;
}

static const json_t *line_to_change(const json_t *finding)
{
    const json_t *suspect = json_array_get(json_object_get(finding, "suspects"), 0);
    return suspect ? suspect : json_object_get(finding, "culprit");
}

static void add_counts(json_t *sum, const json_t *more)
{
    for (size_t i = 0; i < json_array_size(more); i++) {
        json_t *extra = json_array_get(more, i);
        size_t at = 0;
        while (at < json_array_size(sum) &&
               !json_equal(json_object_get(json_array_get(sum, at), "kind"), json_object_get(extra, "kind")))
            at++;
        json_t *count = json_object_get(json_array_get(sum, at), "count");
        json_t *each = json_object_get(json_array_get(sum, at), "each");
        json_integer_set(count,
                         json_integer_value(count) + json_integer_value(json_object_get(extra, "count")));
        json_real_set(each, json_real_value(each) + json_real_value(json_object_get(extra, "each")));
        if (!count)
            json_array_append(sum, extra);
    }
}

static bool has_same_culprit(const json_t *one, const json_t *other)
{
    const json_t *first = line_to_change(one);
    const json_t *second = line_to_change(other);
    return json_equal(json_object_get(one, "process"), json_object_get(other, "process")) &&
           json_equal(json_object_get(first, "file"), json_object_get(second, "file")) &&
           json_equal(json_object_get(first, "line"), json_object_get(second, "line"));
}

// Python maps room for each thread's frames before the thread has any.
static bool is_overhead(const json_t *memory, const json_t *json)
{
    enum { MOST_EACH = 64 << 10 };
    const json_t *threads = json_array_get(json_object_get(json, "handles"), 0);
    double count = json_number_value(json_object_get(threads, "count"));
    double repeats = json_number_value(json_object_get(json_object_get(memory, "repeats"), "count"));
    return json_equal(json_object_get(memory, "process"), json_object_get(json, "process")) &&
           text_is(json_string_value(json_object_get(threads, "kind")), "threads") &&
           !json_array_size(json_object_get(memory, "path")) && repeats > BULK * count &&
           BULK * repeats < count && json_number_value(json_object_get(memory, "bytes")) < MOST_EACH * count;
}

// Their objects are a small pile of memory too. A large one tells of them instead.
static void add_once(struct judgement *judgement, json_t *list, json_t *json)
{
    json_t *lists[] = {judgement->minor, judgement->leaks};
    for (size_t at = 0; at < 2; at++) {
        for (size_t i = json_array_size(lists[at]); i--;) {
            const json_t *other = json_array_get(lists[at], i);
            if (!json_object_get(other, "handles") &&
                (is_overhead(other, json) || (!at && has_same_culprit(other, json))))
                json_array_remove(lists[at], i);
        }
    }
    for (size_t i = 0; i < json_array_size(judgement->leaks); i++) {
        json_t *leak = json_array_get(judgement->leaks, i);
        if (!has_same_culprit(leak, json))
            continue;
        if (!json_object_get(leak, "handles"))
            json_object_set_new(leak, "handles", json_array());
        add_counts(json_object_get(leak, "handles"), json_object_get(json, "handles"));
        return;
    }
    json_array_append(list, json);
}

// `lead` speaks for all that its statement leaves.
static void publish_statement(struct study *study, struct judgement *judgement, struct judged *lead,
                              json_t *counts)
{
    struct finding *finding = &lead->finding;
    handles_explain(finding, &study->heap, lead->measures.span);
    struct measures shown = {.loop = lead->measures.loop,
                             .repeats = lead->measures.repeats,
                             .steps = lead->measures.steps,
                             .use.tensors = READ_UNKNOWN};
    finding->bytes = 0;
    finding->pile = (struct pile){0};
    json_t *published = json_array();
    publish(study, finding, &shown, NULL, published);
    const json_t *sites = json_object_get(finding->json, "sites");
    for (size_t i = 0; i < json_array_size(sites); i++)
        json_object_set_new(json_array_get(sites, i), "bytes", json_integer(0));
    json_object_set_new(finding->json, "handles", counts);
    add_once(judgement, lead->verdict == VERDICT_LEAK ? judgement->leaks : judgement->minor, finding->json);
    judgement->devices[HOST_DEVICE + 1].grows |= lead->verdict == VERDICT_LEAK;
    json_decref(published);
    json_decref(finding->json);
}

// Workers come with descriptors, and with threads that feed them.
static bool leads(const struct judged *one, const struct judged *other)
{
    return one->finding.handles == SITE_CHILD || other->finding.handles == SITE_DESCRIPTOR;
}

void handles_judge(struct study *study, struct judgement *judgement)
{
    if (!study->process->complete) // their ends may be among the events that were lost
        return;
    struct timeline timeline = timeline_of_handles(&study->timeline);
    struct findings findings = {0};
    struct map numbers = {0};
    LIST(struct judged) all = {0};
    struct pile *piles = POOL_NEW(&findings.pool, struct pile, timeline.producers.count);
    for (uint32_t i = 1; i < timeline.producers.count; i++) {
        uint32_t site = timeline.producers.items[i].site;
        if (!turnover_grows(
                (piles[i] = pile_of_producer(&findings.pool, &timeline, &study->loop, i)).turnover))
            continue;
        struct finding finding = {.cause = statement_hash(&study->places, site),
                                  .device = HOST_DEVICE,
                                  .held_by = HELD_BY_UNKNOWN,
                                  .reach = REACH_UNKNOWN,
                                  .handles = study->process->sites.items[site].kind};
        uint32_t number = map_number(&findings.pool, &numbers, hash_mix(finding.cause, finding.handles));
        if (number >= all.count)
            LIST_ADD(&findings.pool, all, (struct judged){.finding = finding});
        finding_add_pile(&findings, &all.items[number].finding, site, &piles[i]);
    }
    for (size_t i = 0; i < all.count; i++) {
        struct judged *each = &all.items[i];
        each->verdict = VERDICT_NO_PILE;
        if (each->finding.blocks < REPEATS_TO_PASS)
            continue;
        each->measures = measure(&timeline, &study->loop, piles, &each->finding);
        measure_life(&timeline, each);
        each->measures.is_pool |= are_workers_of_few_executors(study, &each->finding);
        each->verdict = verdict_on(&each->finding, &each->measures, &(struct surroundings){0});
    }
    // A pool's pipes stay open a little longer than its workers run.
    for (const struct judged *pool = all.items; pool && pool < all.items + all.count; pool++)
        for (size_t i = 0; pool->measures.is_pool && pool->finding.handles == SITE_CHILD && i < all.count;
             i++)
            if (all.items[i].finding.cause == pool->finding.cause)
                all.items[i].verdict = pool->verdict;
    for (size_t i = 0; i < all.count; i++) {
        struct judged *lead = &all.items[i];
        if (lead->verdict > VERDICT_MINOR)
            continue;
        json_t *counts = json_array();
        for (enum site_kind kind = SITE_THREAD; kind <= SITE_DESCRIPTOR; kind++) {
            for (struct judged *each = &all.items[i]; each < all.items + all.count; each++) {
                if (each->verdict <= VERDICT_MINOR && each->finding.cause == lead->finding.cause &&
                    each->finding.handles == kind) {
                    json_array_append_new(counts, count_json(study, each));
                    lead = leads(each, lead) ? each : lead;
                }
            }
        }
        uint64_t statement = lead->finding.cause;
        publish_statement(study, judgement, lead, counts);
        for (size_t later = i; later < all.count; later++)
            if (&all.items[later] == lead || all.items[later].finding.cause == statement)
                all.items[later].verdict = VERDICT_NO_PILE;
    }
    findings_release(&findings);
}

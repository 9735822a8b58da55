#include "analyzer/json/process.h"

#include "analyzer/base/text.h"
#include "analyzer/findings/finding.h"
#include "analyzer/holders/shown.h"
#include "analyzer/json/flame.h"
#include "analyzer/json/holders.h"
#include "analyzer/json/holding.h"
#include "analyzer/json/peak.h"
#include "analyzer/json/resident.h"
#include "analyzer/peak/breakdown.h"
#include "analyzer/peak/moment.h"
#include "analyzer/verdict/publish.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_HOLDINGS = 20, MOST_NAMED = 64, MOST_HOLDERS = 5 };

struct holding {
    uint32_t site; // one of those with this caller
    struct place place;
    struct amount amount;
};

typedef LIST(struct holding) holdings;

static int by_bytes(const void *a, const void *b)
{
    const struct holding *first = a;
    const struct holding *second = b;
    int order = DESCENDING(first->amount.bytes, second->amount.bytes);
    return order ? order : DESCENDING(second->site, first->site);
}

static void add_holding(struct pool *pool, struct map *keys, holdings *all, uint64_t key,
                        struct holding holding)
{
    uint32_t number = map_number(pool, keys, key);
    if (number >= all->count) {
        LIST_ADD(pool, *all, holding);
        return;
    }
    all->items[number].amount.bytes += holding.amount.bytes;
    all->items[number].amount.blocks += holding.amount.blocks;
}

// Sums by caller first, so that only the largest need their names looked up.
static json_t *live_at_end_json(struct study *study)
{
    const struct process *process = study->process;
    struct pool pool = {0};
    struct map by_caller = {0};
    struct map by_place = {0};
    holdings callers = {0};
    holdings places = {0};
    for (uint32_t i = 1; i < process->sites.count; i++) {
        const struct site *site = &process->sites.items[i];
        if (!site_is_live_memory(site) || site->device != HOST_DEVICE || !site->at_end.blocks)
            continue;
        uint64_t key = holding_is_named_by_stack(process, site)
                           ? site->stack
                           : hash_mix(hash_mix(1, site->module), site->offset);
        add_holding(&pool, &by_caller, &callers, key, (struct holding){.site = i, .amount = site->at_end});
    }
    LIST_SORT(callers, by_bytes);
    for (size_t i = 0, named = 0; i < callers.count; i++) {
        struct holding holding = callers.items[i];
        if (!holding_is_named_by_stack(process, &process->sites.items[holding.site]) && named++ >= MOST_NAMED)
            continue;
        holding.place = holding_place(study, holding.site);
        add_holding(&pool, &by_place, &places, hash_string(place_hash(holding.place), holding.place.function),
                    holding);
    }
    LIST_SORT(places, by_bytes);
    json_t *list = json_array();
    for (size_t i = 0; i < places.count && i < MOST_HOLDINGS && places.items[i].amount.bytes > 0; i++) {
        json_t *entry = place_json(&study->places, places.items[i].place);
        json_object_del(entry, "source");
        json_object_del(entry, "package");
        json_object_del(entry, "called_from");
        json_object_set_new(entry, "blocks", amount_json((double)places.items[i].amount.blocks));
        json_object_set_new(entry, "bytes", amount_json((double)places.items[i].amount.bytes));
        json_array_append_new(list, entry);
    }
    pool_release(&pool);
    return list;
}

static const char *verdict_of(const struct judgement *judgement, bool grows)
{
    return grows ? "grows" : judgement->has_evidence ? "steady" : "undecided";
}

static json_t *device_timeline(const struct study *study, int device)
{
    struct pool pool = {0};
    json_t *points = timeline_json(study, &study->loop, live_by_sample(&pool, study->process, device));
    pool_release(&pool);
    return points;
}

// A tensor that dies in a private pool leaves its memory live.
static bool has_let_go_into_pools(const struct study *study, const double *live, int64_t sample)
{
    return live[sample] <= live[sample - 1] && timeline_idle_in_pools(&study->timeline, sample) >
                                                   timeline_idle_in_pools(&study->timeline, sample - 1);
}

// An inferred step is seen where it begins. It is over when the program starts to let go of what it had then.
static int64_t end_of_last_step(struct study *study, int device)
{
    int64_t began = holding_end_of_work(study);
    const double *live = live_by_sample(&study->pool, study->process, device);
    int64_t end = study->loop.kind == LOOP_MARKED ? began : study->timeline.period.last;
    while (end > began &&
           (live[end] < live[began] || (device >= 0 && has_let_go_into_pools(study, live, end))))
        end--;
    return end;
}

static json_t *device_use_json(struct study *study, const struct judgement *judgement, int device)
{
    const struct device_verdict *verdict = &judgement->devices[device + 1];
    const struct process *process = study->process;
    double bytes[SITE_FIRST_COUNT] = {0};
    double live = 0;
    bool driver_seen = false;
    int64_t end = end_of_last_step(study, device);
    for (size_t i = 1; i < process->sites.count; i++) {
        const struct site *site = &process->sites.items[i];
        if (site->device != device || site->kind >= SITE_FIRST_COUNT)
            continue;
        double latest = site_touched(site, (double)series_at(study->timeline.sites[i], end).bytes);
        bytes[site->kind] += latest;
        live += site_is_live_memory(site) ? latest : 0;
        driver_seen |= device >= 0 && (site->kind == SITE_DEVICE_RESERVED || site->kind == SITE_DEVICE_OTHER);
    }
    double reserved = bytes[SITE_DEVICE_RESERVED];
    double outside = bytes[SITE_DEVICE_OTHER];
    json_t *use = json_pack("{so ss so so so so so so}", "device", device_json(device), "verdict",
                            verdict_of(judgement, verdict->grows), "live_bytes", amount_json(live),
                            "tensor_bytes", amount_json(bytes[SITE_TENSOR_DATA] + bytes[SITE_DEVICE_BLOCK]),
                            "driver_bytes", driver_seen ? amount_json(reserved + outside) : json_null(),
                            "reserved_bytes", driver_seen ? amount_json(reserved) : json_null(),
                            "outside_bytes", driver_seen ? amount_json(outside) : json_null(), "timeline",
                            device_timeline(study, device));
    if (driver_seen)
        json_object_set_new(use, "pool_bytes", amount_json(bytes[SITE_DEVICE_POOL]));
    if (device < 0 && (reserved > 0 || bytes[SITE_PINNED] > 0))
        json_object_set_new(use, "pinned",
                            json_pack("{so so}", "live_bytes", amount_json(bytes[SITE_PINNED]),
                                      "reserved_bytes", amount_json(reserved)));
    set_rates(use, verdict->per_step, verdict->per_second);
    return use;
}

static json_t *autograd_json(const struct process *process)
{
    static const char *const names[] = {"tensors", "nodes", "saved", "released", "hooks", "backward_passes"};
    json_t *counts = json_object();
    for (size_t kind = 0; kind < COUNT_OF(names); kind++) {
        double count = 0;
        for (size_t i = 1; i < process->sites.count; i++)
            count += process->sites.items[i].kind == SITE_FIRST_COUNT + kind
                         ? (double)process->sites.items[i].at_end.blocks
                         : 0;
        json_object_set_new(counts, names[kind], amount_json(count));
    }
    return counts;
}

static json_t *snapshots_json(struct study *study)
{
    static const char *const reasons[REASON_COUNT] = {"loop",          "time",         "request", "label",
                                                      "out_of_memory", "memory_limit", "exit"};
    json_t *list = json_array();
    for (size_t i = 0; i < study->process->snapshots.count; i++) {
        const struct snapshot_note *note = &study->process->snapshots.items[i];
        if (heap_can_load(&study->heap, note))
            json_array_append_new(
                list, json_pack("{sI sf ss so}", "step", (json_int_t)study_step_at(study, note->sample),
                                "seconds", study->process->samples.items[note->sample].seconds, "reason",
                                reasons[note->reason], "label",
                                json_text(*note->label ? shown_label(&study->heap, note->label) : NULL)));
    }
    return list;
}

static json_t *failure_json(struct study *study, const struct judgement *judgement)
{
    const struct failure *failure = &study->process->failure;
    if (!failure->count || !span_has(study->timeline.period, failure->sample))
        return json_null();
    bool is_user = false;
    return json_pack(
        "{so sI sI sI so so}", "device", device_json(failure->device), "requested_bytes",
        (json_int_t)failure->size, "failures", (json_int_t)failure->count, "step",
        (json_int_t)study_step_at(study, failure->sample), "site",
        place_json_or_null(&study->places, place_of_stack(&study->places, failure->stack, &is_user)), "held",
        peak_json_at_failure(study, judgement));
}

static json_t *owners_json(struct study *study, const struct judgement *judgement)
{
    const struct snapshot_note *chosen = study_largest_snapshot(study);
    for (size_t i = 0; i < study->process->snapshots.count; i++)
        if (study->process->snapshots.items[i].reason == REASON_OUT_OF_MEMORY &&
            heap_can_load(&study->heap, &study->process->snapshots.items[i]))
            chosen = &study->process->snapshots.items[i];
    return heap_load(&study->heap, chosen) ? breakdown_json(&study->heap, judgement->leaking) : json_null();
}

static json_t *doubts_json(const struct judgement *judgement)
{
    static const char *const words[DOUBTS][2] = {
        [DOUBT_KILLED] = {"killed_while_growing", "it was killed while its memory grew"},
        [DOUBT_TWO_REPEATS] =
            {"two_large_repeats",
             "it kept a large amount twice, and a third repeat would tell whether that is a leak"},
        [DOUBT_PYTHON] = {"python_unreadable",
                          "its version of Python cannot be read, so its holders are unknown"},
        [DOUBT_HOLDERS] = {"no_holders",
                           "a snapshot was skipped for lack of memory, so its holders are unknown"},
        [DOUBT_CHILD] = {"untraced_child",
                         "it started a process that ran untraced, and may have done the work"},
        [DOUBT_PYTHON_CHILD] =
            {"untraced_child",
             "it started a program with an environment of its own, which ran untraced and may "
             "have run Python. Pass LD_PRELOAD and LEAKTRACE_OUTPUT on to it"},
        [DOUBT_HOOK] = {"hook_missing", "its PyTorch does not call a hook that leaktrace depends on, so a "
                                        "leak may not show. The report's warnings say which"},
        [DOUBT_DEVICE] = {"unseen_allocator", "it has tensors on a device whose allocator leaktrace cannot "
                                              "see, so a leak there would not show"}};
    json_t *list = json_array();
    for (enum doubt doubt = 0; doubt < DOUBTS; doubt++)
        if (judgement->doubts[doubt])
            json_array_append_new(list,
                                  json_pack("{ss ss}", "kind", words[doubt][0], "message", words[doubt][1]));
    return list;
}

static json_t *texts_json(const char *const *texts, size_t count)
{
    json_t *list = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(list, json_text(texts[i]));
    return list;
}

static json_t *identity_json(const struct process *process)
{
    const char *ended = process->ending == ENDING_EXIT   ? "exit"
                        : process->running               ? "running"
                        : process->detached              ? "detached"
                        : process->ending == ENDING_EXEC ? "exec"
                                                         : "killed";
    return json_pack(
        "{so sI sI so so so so ss so so sf}", "id", process_id_json(process), "pid", (json_int_t)process->pid,
        "parent_pid", (json_int_t)process->parent_pid, "parent",
        process->parent ? process_id_json(process->parent) : json_null(), "host", json_text(process->host),
        "command", texts_json(process->command.items, process->command.count), "rank",
        process->rank < 0 ? json_null() : json_integer(process->rank), "ended", ended, "exit_code",
        process->ending == ENDING_EXIT ? json_integer(process->exit_code) : json_null(), "signal",
        process_signal(process) ? json_integer(process_signal(process)) : json_null(), "seconds",
        process_seconds(process));
}

json_t *process_json(struct study *study, const struct judgement *judgement)
{
    const struct process *process = study->process;
    const struct loop *loop = &study->loop;
    bool grows = false;
    json_t *devices = json_array();
    for (int device = HOST_DEVICE; device < MOST_DEVICES; device++) {
        grows |= judgement->devices[device + 1].grows;
        if (study->devices[device + 1])
            json_array_append_new(devices, device_use_json(study, judgement, device));
    }
    bool is_user = false;
    struct place counted = place_of_stack(&study->places, loop->stack, &is_user);
    json_t *json = identity_json(process);
    json_t *owners = owners_json(study, judgement); // its snapshot stays loaded for the peaks
    json_object_update_new(json,
                           json_pack("{so ss so ss so so so so so so so}", "steps",
                                     amount_json((double)(loop->steps + study->warm_up)), "step_source",
                                     loop->kind == LOOP_MARKED ? "marked"
                                     : loop->kind              ? "inferred"
                                                               : "none",
                                     "loop", place_json_or_null(&study->places, counted), "verdict",
                                     verdict_of(judgement, grows), "untracked_bytes_per_step",
                                     amount_json(judgement->untracked_per_step), "devices", devices,
                                     "autograd", autograd_json(process), "snapshots", snapshots_json(study),
                                     "out_of_memory", failure_json(study, judgement), "breakdown", owners,
                                     "live_at_end", live_at_end_json(study)));
    json_object_set_new(json, "peaks", peaks_json(study, judgement));
    json_t *resident = resident_json(study);
    if (resident)
        json_object_set_new(json, "resident", resident);
    json_object_set_new(json, "growth_flame", flame_json(study, judgement->growth));
    json_object_set_new(json, "doubts", doubts_json(judgement));
    json_object_set_new(json, "largest_holders",
                        grows || judgement->has_evidence ? json_array()
                                                         : holders_largest(study, MOST_HOLDERS));
    json_object_set_new(json, "complete", json_boolean(process->complete));
    json_object_set_new(json, "warnings", texts_json(process->warnings.items, process->warnings.count));
    return json;
}

#include "analyzer/json/resident.h"

#include "analyzer/base/text.h"
#include "analyzer/findings/finding.h"
#include "analyzer/json/holding.h"
#include "analyzer/json/sort.h"
#include "analyzer/resident/causes.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_LISTED = 8, LEAST_LISTED = 1 << 20 };

static json_t *largest_of(json_t *list)
{
    json_sort_descending(list, "bytes");
    while (json_array_size(list) > MOST_LISTED)
        json_array_remove(list, json_array_size(list) - 1);
    return list;
}

static json_t *parts_json(const struct parts *parts)
{
    static const char *const names[CENSUS_PARTS] = {[CENSUS_TENSORS] = "tensors",
                                                    [CENSUS_PYTHON] = "python",
                                                    [CENSUS_NATIVE] = "native",
                                                    [CENSUS_COPIED] = "copied_on_write",
                                                    [CENSUS_FREE_IN_HEAP] = "allocator_free",
                                                    [CENSUS_FILES_MAPPED] = "files",
                                                    [CENSUS_SHARED] = "shared",
                                                    [CENSUS_STACKS] = "stacks",
                                                    [CENSUS_TRACER] = "tracer",
                                                    [CENSUS_UNEXPLAINED] = "unexplained"};
    json_t *list = json_array();
    double sum = 0;
    for (int part = 0; part < CENSUS_PARTS; part++) {
        // One without a name belongs to the one before it.
        double bytes =
            parts->of[part] + (part + 1 < CENSUS_PARTS && !names[part + 1] ? parts->of[part + 1] : 0);
        if (!names[part])
            continue;
        double rounded = round(sum + bytes) - round(sum);
        sum += bytes;
        if (rounded > 0)
            json_array_append_new(list,
                                  json_pack("{ss so}", "name", names[part], "bytes", amount_json(rounded)));
    }
    json_sort_descending(list, "bytes");
    return list;
}

static json_t *entries_json(const struct census *census, enum census_item kind)
{
    json_t *list = json_array();
    for (size_t i = 0; census && i < census->entries.count; i++) {
        const struct census_entry *entry = &census->entries.items[i];
        if (entry->kind == kind && entry->bytes >= LEAST_LISTED)
            json_array_append_new(list, json_pack("{so so}", "name", json_text(entry->name), "bytes",
                                                  amount_json((double)entry->bytes)));
    }
    return largest_of(list);
}

static bool is_gain(const struct process *process, const struct delta *delta)
{
    const struct site *site = &process->sites.items[delta->site];
    return site->kind <= SITE_NODE && site->kind != SITE_MAPPING && delta->bytes > 0;
}

// Each rise of resident memory is shared out as the live bytes are that were gained with it. So an import is
// also charged for the libraries that it maps, and for its small objects. But the rise in which imports end
// also has whatever came next.
static double *resident_by_stack(struct pool *pool, const struct process *process)
{
    const struct sample *samples = process->samples.items;
    const struct delta *deltas = process->deltas.items;
    double *bytes = POOL_NEW(pool, double, process->stacks.count);
    bool imports_follow = false;
    for (size_t now = process->samples.count, before = 0; now--; now = before) {
        for (before = now; before && !samples[before - 1].reading.total;)
            before--;
        size_t first = before ? samples[before - 1].deltas_end : 0;
        double rise = (double)(samples[now].reading.total - (before ? samples[before - 1].reading.total : 0));
        double gain = 0;
        bool imports = false;
        for (size_t i = first; i < samples[now].deltas_end; i++) {
            gain += is_gain(process, &deltas[i]) ? (double)deltas[i].bytes : 0;
            imports |=
                is_gain(process, &deltas[i]) && site_is_old(process, &process->sites.items[deltas[i].site]);
        }
        rise = fmax(imports_follow ? rise : fmin(rise, gain), 0);
        for (size_t i = first; i < samples[now].deltas_end; i++)
            if (is_gain(process, &deltas[i]))
                bytes[process->sites.items[deltas[i].site].stack] += rise * (double)deltas[i].bytes / gain;
        imports_follow = imports;
    }
    return bytes;
}

static json_t *imports_json(struct study *study)
{
    const struct process *process = study->process;
    struct pool pool = {0};
    const double *bytes = process->forked ? NULL : resident_by_stack(&pool, process);
    json_t *by_place = json_object();
    for (uint32_t stack = 1; bytes && stack < process->stacks.count; stack++) {
        bool is_user = false;
        if (process->stacks.items[stack].kind != FRAME_IMPORT || bytes[stack] < LEAST_LISTED)
            continue;
        struct place place = place_of_stack(&study->places, stack, &is_user);
        const char *key = pool_format(&pool, "%llx", (unsigned long long)place_hash(place));
        if (!json_object_get(by_place, key))
            json_object_set_new(by_place, key, place_json(&study->places, place));
        json_t *entry = json_object_get(by_place, key);
        json_object_set_new(entry, "bytes",
                            amount_json(json_number_value(json_object_get(entry, "bytes")) + bytes[stack]));
    }
    json_t *list = json_array();
    for (void *at = json_object_iter(by_place); at; at = json_object_iter_next(by_place, at))
        json_array_append(list, json_object_iter_value(at));
    json_decref(by_place);
    pool_release(&pool);
    return largest_of(list);
}

// The highest reading of each stretch, so that thinning keeps the top.
static json_t *readings_json(const struct study *study)
{
    const struct sample *samples = study->process->samples.items;
    struct span span = study->loop.kind ? study->loop.span : study->timeline.period;
    int64_t stride = (span.last - span.first) / (int64_t)study->most_points + 1;
    json_t *points = json_array();
    for (int64_t first = span.first; first <= span.last; first += stride) {
        int64_t top = first;
        for (int64_t sample = first; sample < first + stride && sample <= span.last; sample++)
            top = samples[sample].reading.total > samples[top].reading.total ? sample : top;
        if (samples[top].reading.total)
            json_array_append_new(points,
                                  json_pack("[o f o]",
                                            amount_json((double)(study_step_at(study, top) + study->warm_up)),
                                            round(samples[top].seconds * 1e4) / 1e4,
                                            amount_json((double)samples[top].reading.total)));
    }
    return points;
}

json_t *resident_json(struct study *study)
{
    struct parts parts = parts_near_highest(&study->timeline, holding_end_of_work(study));
    if (parts.sample < 0)
        return NULL;
    int64_t limit = study->process->memory_limit;
    return json_pack(
        "{so so so so so so so so so so}", "bytes", amount_json(parts.bytes), "highest_bytes",
        amount_json(parts.highest), "limit_bytes", limit ? amount_json((double)limit) : json_null(), "step",
        amount_json((double)(study_step_at(study, parts.sample) + study->warm_up)), "parts",
        parts_json(&parts), "imports", imports_json(study), "mapped_files",
        entries_json(parts.census, ITEM_FILE), "own_allocators", entries_json(parts.census, ITEM_LIBRARY),
        "causes", surplus_causes_json(&study->timeline, &study->loop, &parts), "timeline",
        readings_json(study));
}

#include "analyzer/json/peak.h"

#include "analyzer/base/text.h"
#include "analyzer/findings/finding.h"
#include "analyzer/holders/shown.h"
#include "analyzer/json/flame.h"
#include "analyzer/json/holding.h"
#include "analyzer/json/mapped.h"
#include "analyzer/json/modules.h"
#include "analyzer/json/savings.h"
#include "analyzer/json/sort.h"
#include "analyzer/json/step_timeline.h"
#include "analyzer/peak/changes.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_LINES = 50, MOST_NATIVE_SITES_PLACED = 200, LEAST_SHARE = 1000 }; // one part in so many

struct line {
    uint32_t site;
    struct place place;
    double bytes, uses[USES];
};

typedef LIST(struct line) lines;

static int by_bytes(const void *a, const void *b)
{
    const struct line *first = a;
    const struct line *second = b;
    int order = DESCENDING(first->bytes, second->bytes);
    return order ? order : DESCENDING(second->site, first->site);
}

// Naming native frames is slow, so of those sites only the largest are placed.
static lines lines_of(struct pool *pool, struct study *study, const struct uses *uses)
{
    const struct process *process = study->process;
    lines sites = {0};
    lines all = {0};
    struct map numbers = {0};
    for (uint32_t site = 1; site < process->sites.count; site++)
        if (uses->moment->holdings[site].amount.bytes > 0 && site_is_live_memory(&process->sites.items[site]))
            LIST_ADD(pool, sites,
                     (struct line){.site = site, .bytes = (double)uses->moment->holdings[site].amount.bytes});
    LIST_SORT(sites, by_bytes);
    for (size_t i = 0, native = 0; i < sites.count; i++) {
        uint32_t site = sites.items[i].site;
        const struct stack *frame = &process->stacks.items[process->sites.items[site].stack];
        bool is_native = !process->sites.items[site].stack || frame->kind == FRAME_NATIVE;
        if (is_native && (native++ >= MOST_NATIVE_SITES_PLACED ||
                          LEAST_SHARE * sites.items[i].bytes < uses->moment->bytes))
            continue;
        struct place place = holding_place(study, site);
        uint32_t number = map_number(pool, &numbers, hash_string(place_hash(place), place.function));
        if (number >= all.count)
            LIST_ADD(pool, all, (struct line){.site = site, .place = place});
        all.items[number].bytes += sites.items[i].bytes;
        for (enum use use = 0; use < USES; use++)
            all.items[number].uses[use] += uses->bytes[site][use];
    }
    LIST_SORT(all, by_bytes);
    return all;
}

static json_t *sites_json(struct study *study, const lines *all, double whole)
{
    json_t *list = json_array();
    for (size_t i = 0; i < all->count && i < MOST_LINES && LEAST_SHARE * all->items[i].bytes >= whole; i++) {
        json_t *site = place_json(&study->places, all->items[i].place);
        json_object_set_new(site, "bytes", amount_json(all->items[i].bytes));
        json_object_set_new(site, "role", json_string(use_name(use_largest(all->items[i].uses))));
        json_array_append_new(list, site);
    }
    return list;
}

static json_t *roles_json(struct study *study, const struct uses *uses, const lines *all)
{
    json_t *list = json_array();
    for (enum use use = 0; use < USES; use++) {
        const struct line *largest = NULL;
        for (size_t i = 0; i < all->count; i++)
            largest = all->items[i].uses[use] > (largest ? largest->uses[use] : 0) ? &all->items[i] : largest;
        if (uses->totals[use] >= 1)
            json_array_append_new(
                list, json_pack("{ss so so}", "role", use_name(use), "bytes", amount_json(uses->totals[use]),
                                "site",
                                largest ? place_json_or_null(&study->places, largest->place) : json_null()));
    }
    json_sort_descending(list, "bytes");
    return list;
}

static json_t *cache_json(const struct process *process, const struct moment *moment)
{
    double cache = 0;
    bool has_reserve = false;
    for (size_t i = 1; i < process->sites.count; i++) {
        double bytes =
            site_share_of_cache(&process->sites.items[i]) * (double)moment->holdings[i].amount.bytes;
        has_reserve |= bytes > 0;
        cache += bytes;
    }
    return has_reserve ? amount_json(cache) : json_null();
}

// Above what was live as the period began. Imports are left out, since an earlier test may have made them.
static double rise_of(const struct study *study, const struct moment *moment)
{
    int64_t before = study->warm_up ? -1 : study->timeline.period.first - 1;
    double rise = 0;
    for (size_t i = 1; i < study->process->sites.count; i++) {
        const struct site *site = &study->process->sites.items[i];
        if (site->device == moment->device && site_can_grow(study->process, site))
            rise += (double)moment->holdings[i].amount.bytes -
                    site_touched(site, (double)series_at(study->timeline.sites[i], before).bytes);
    }
    return fmax(rise, 0);
}

// `stack` is of the allocation that made the moment, which asked for `requested` bytes if it failed.
static json_t *moment_json(struct study *study, const struct judgement *judgement,
                           const struct usages *usages, const struct moment *moment, uint32_t stack,
                           int64_t requested, int64_t end_of_work)
{
    const struct process *process = study->process;
    struct pool pool = {0};
    struct peak_replay replay = replay_of_peak(&pool, &study->heap, usages, moment, requested);
    struct uses uses = uses_find(&pool, &replay, moment, judgement->leaking, end_of_work);
    enum phase phase = replay.has_peak && stack ? usages->works[replay.points.items[replay.top].op].phase
                                                : uses_phase(&uses, stack);
    lines all = lines_of(&pool, study, &uses);
    double *bytes = POOL_NEW(&pool, double, process->sites.count);
    double in_tensors = 0;
    for (size_t i = 1; i < process->sites.count; i++) {
        bytes[i] =
            site_is_live_memory(&process->sites.items[i]) ? (double)moment->holdings[i].amount.bytes : 0;
        in_tensors += site_is_tensor_data(&process->sites.items[i]) ? bytes[i] : 0;
    }
    uint32_t layer = process->sites.items[moment->site].layer;
    json_t *json = json_pack(
        "{so so so sb so sf ss? so so so so so so so}", "device", device_json(moment->device), "bytes",
        amount_json(moment->bytes), "tensor_bytes", amount_json(in_tensors), "exact", moment->is_exact,
        "step", amount_json((double)(study_step_at(study, moment->sample) + study->warm_up)), "seconds",
        round(moment->seconds * 1e4) / 1e4, "phase", phase ? phase_name(phase) : NULL, "site",
        moment->site ? place_json_or_null(&study->places, holding_place(study, moment->site)) : json_null(),
        "module", json_text(layer ? shown_layer_path(&pool, &study->heap, layer) : NULL), "cache_bytes",
        cache_json(process, moment), "roles", roles_json(study, &uses, &all), "sites",
        sites_json(study, &all, moment->bytes), "modules", modules_json(&uses, checkpoint_savings(&replay)),
        "flame", flame_json(study, bytes));
    replay_set_json(json, &replay);
    savings_set_json(json, &replay);
    if (study->with_step_timelines)
        json_object_set_new(json, "timeline", step_timeline_json(&replay, &uses, study->most_points));
    json_object_set_new(json, "rise_bytes", amount_json(rise_of(study, moment)));
    mapped_set(json, mapped_at(process, moment));
    pool_release(&pool);
    return json;
}

// The last tensor says where the program was only if tensors are what rose: a data set may be loaded later.
static bool follows_tensor(const struct study *study, const struct moment *moment)
{
    const struct sample *samples = study->process->samples.items;
    return moment->holdings[moment->site].amount.bytes > 0 &&
           (moment->sample < 2 || samples[moment->sample].tensors > samples[moment->sample - 2].tensors);
}

json_t *peaks_json(struct study *study, const struct judgement *judgement)
{
    struct timeline whole = study->timeline;
    whole.period.first = study->warm_up ? 0 : whole.period.first; // a warm-up must fit in memory too
    json_t *list = json_array();
    struct pool of_windows = {0};
    struct usages usages = usages_find(&of_windows, study->process);
    for (int device = HOST_DEVICE; device < MOST_DEVICES; device++) {
        struct pool pool = {0};
        struct moment moment =
            study->devices[device + 1] ? moment_of_peak(&pool, &whole, device) : (struct moment){0};
        if (moment.holdings) {
            moment.site = follows_tensor(study, &moment) ? moment.site : 0;
            json_array_append_new(list, moment_json(study, judgement, &usages, &moment,
                                                    study->process->sites.items[moment.site].stack, 0,
                                                    holding_end_of_work(study)));
        }
        pool_release(&pool);
    }
    pool_release(&of_windows);
    return list;
}

json_t *peak_json_at_failure(struct study *study, const struct judgement *judgement)
{
    const struct failure *failure = &study->process->failure;
    struct pool pool = {0};
    struct moment moment = moment_of_sample(&pool, &study->timeline, failure->device, failure->sample);
    moment.is_exact = true;
    moment.site = 0;
    struct usages usages = usages_find(&pool, study->process);
    json_t *json = moment_json(study, judgement, &usages, &moment, failure->stack,
                               (int64_t)(failure->size < LARGEST_AMOUNT ? failure->size : LARGEST_AMOUNT),
                               failure->sample);
    pool_release(&pool);
    return json;
}

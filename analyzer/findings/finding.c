#include "analyzer/findings/finding.h"

#include "analyzer/base/text.h"
#include "analyzer/culprit/advice.h"
#include "analyzer/findings/ids.h"
#include "analyzer/holders/signatures.h"
#include "analyzer/holders/words.h"
#include "analyzer/knowledge/roles.h"
#include "analyzer/timeline/thresholds.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_SITES = 8, MOST_SHARES_PLACED = 2000 };

json_t *device_json(int device)
{
    return device == HOST_DEVICE ? json_string("cpu") : json_sprintf("cuda:%d", device);
}

json_t *amount_json(double amount)
{
    return json_integer((json_int_t)fmin(fmax(amount + 0.5, 0), 9e15));
}

void finding_add_share(struct findings *findings, struct finding *finding, struct share share)
{
    LIST_ADD(&findings->pool, finding->shares, share);
    finding->bytes += share.bytes;
    finding->blocks += share.blocks;
}

void finding_add_pile(struct findings *findings, struct finding *finding, uint32_t site,
                      const struct pile *pile)
{
    struct share share = {site, pile->bytes, 0};
    if (pile->bytes > finding->pile.bytes) {
        finding->pile.turnover = pile->turnover;
        finding->pile.swells = pile->swells;
    }
    for (size_t i = 0; i < pile->generations.count; i++) {
        pile_add(&findings->pool, &finding->pile, pile->generations.items[i]);
        share.blocks += pile->generations.items[i].blocks;
    }
    finding->pile.let_go += pile->let_go;
    finding->pile.collected += pile->collected;
    if (share.bytes > 0)
        finding_add_share(findings, finding, share);
}

static int by_bytes(const void *a, const void *b)
{
    const struct share *first = a;
    const struct share *second = b;
    int order = DESCENDING(first->bytes, second->bytes);
    return order ? order : DESCENDING(second->site, first->site);
}

// Small blocks are recorded without a stack most of the time. Those with one are a sample of them.
static bool has_stack(const struct process *process, const struct share *share)
{
    return process->sites.items[share->site].stack;
}

double finding_bytes_without_stack(const struct finding *finding, const struct process *process)
{
    double bytes = 0;
    for (size_t i = 0; i < finding->shares.count; i++)
        bytes += has_stack(process, &finding->shares.items[i]) ? 0 : finding->shares.items[i].bytes;
    return bytes;
}

bool finding_lacks_stacks(const struct finding *finding, const struct process *process)
{
    return 2 * finding_bytes_without_stack(finding, process) > finding->bytes;
}

uint32_t finding_main_site(const struct finding *finding, const struct process *process)
{
    LIST_SORT(finding->shares, by_bytes);
    for (size_t i = 0; i < finding->shares.count; i++)
        if (has_stack(process, &finding->shares.items[i]))
            return finding->shares.items[i].site;
    return finding->shares.count ? finding->shares.items[0].site : 0;
}

static uint64_t hash_of_site(struct places *places, uint32_t site)
{
    bool is_code = false;
    return place_hash(site ? place_of_site(places, site, &is_code) : (struct place){0});
}

static void begin_json(struct finding *finding, const char *cause, const char *advice)
{
    json_t *only = finding->held_by == HELD_BY_UNKNOWN
                       ? json_null()
                       : json_boolean(held_by_saved_or_hook(finding->held_by));
    finding->json = json_pack("{sn ss ss so so ss? s[] sn sn s[] sn sn}", "id", "held_by",
                              held_by_name(finding->held_by), "reach", reach_name(finding->reach),
                              "only_saved_or_hook", only, "advice", json_text(advice), "cause", cause, "path",
                              "path_step", "culprit", "suspects", "shape", "dtype");
}

static json_t *blamed_json(struct places *places, struct blamed blamed)
{
    json_t *json = place_json(places, blamed.place);
    json_object_set_new(json, "evidence", json_text(blamed.evidence));
    // The fault is often with the package that asks, and not with the one that does as it is asked.
    const char *package = place_provenance(places, blamed.place).package;
    for (struct place outer = place_outer(places, blamed.place); package && place_is_known(outer);
         outer = place_outer(places, outer)) {
        struct provenance whose = place_provenance(places, outer);
        if (whose.author == AUTHOR_LIBRARY && whose.package && !text_is(whose.package, package)) {
            json_object_set_new(json, "through", place_json(places, outer));
            break;
        }
    }
    return json;
}

json_t *culprit_json(struct places *places, const struct explanation *explanation)
{
    return explanation->culprit.evidence ? blamed_json(places, explanation->culprit) : json_null();
}

// Returns the id.
static uint64_t apply_known(struct finding *finding, const struct known *known, uint64_t id)
{
    finding->is_cache = known->is_bounded;
    finding->piles_up |= known->is_one;
    return known->is_one ? finding->holder = finding->cause = hash_string(0, known->cause) : id;
}

void finding_explain(struct finding *finding, struct heap *heap, const struct explanation *explanation)
{
    struct places *places = heap->places;
    const struct route *route = &explanation->route;
    uint32_t site = finding_main_site(finding, heap->process);
    finding->held_by = explanation->held_by;
    finding->reach = explanation->reach;
    finding->keeps_graphs = explanation->keeps_graphs;
    finding->gains_hooks = explanation_hook_edge(explanation) && heap->process->version > 2;
    finding->is_internal =
        explanation->known->is_internal || (finding->held_by == HELD_BY_NATIVE &&
                                            (node_is_interpreter(&heap->graph, route->start) ||
                                             has_role(node_type(&heap->graph, route->start), ROLE_TAGGED)));
    finding->piles_up = (explanation->mechanism != MECHANISM_KEPT || explanation->is_chain) &&
                        explanation->mechanism != MECHANISM_SWELLS;
    finding->root = route->edges.count ? hop_hash(&heap->graph, 0, route->edges.items[0]) : 0;

    uint64_t id = id_of_explanation(heap, explanation, site);
    finding->cause = id_is_by_site(heap, explanation) ? hash_of_site(places, site)
                     : explanation->culprit.evidence  ? place_hash(explanation->culprit.place)
                                                      : id;
    begin_json(finding, explanation->known->cause, advice_for(heap, explanation));
    ids_set(finding->json, apply_known(finding, explanation->known, id), places, site, heap, explanation);
    if (!explanation->known->is_one)
        ids_set_origin(finding->json, places, site, heap, explanation);
    json_object_set_new(finding->json, "path", route_json(heap, route));
    if (heap_step(heap))
        json_object_set_new(finding->json, "path_step", json_integer(heap_step(heap)));
    route_set_shape(heap, route, finding->json);
    if (route_is_frozen(&heap->graph, route))
        json_object_set_new(finding->json, "frozen",
                            json_pack("{so}", "at", place_json_or_null(places, place_of_freeze(heap))));
    json_object_set_new(finding->json, "culprit", culprit_json(places, explanation));
    for (size_t i = 0; i < explanation->suspects.count; i++)
        json_array_append_new(json_object_get(finding->json, "suspects"),
                              blamed_json(places, explanation->suspects.items[i]));
}

void finding_without_path(struct finding *finding, struct places *places, const char *advice)
{
    uint32_t site = finding_main_site(finding, places->process);
    const struct known *known = known_for_site(places, site, finding->pile.swells);
    finding->held_by = HELD_BY_UNKNOWN;
    finding->reach = REACH_UNKNOWN;
    finding->holder = finding->cause = hash_mix(hash_of_site(places, site), HELD_BY_UNKNOWN);
    begin_json(finding, known->cause, advice ? advice : known->remedy);
    ids_set(finding->json, apply_known(finding, known, id_of_site(places, site)), places, site, NULL, NULL);
    if (!known->is_one)
        ids_set_origin(finding->json, places, site, NULL, NULL);
}

void finding_mark_as_garbage(struct finding *finding)
{
    finding->reach = REACH_AWAITING_GC;
    json_object_set_new(finding->json, "reach", json_string(reach_name(finding->reach)));
    if (json_is_null(json_object_get(finding->json, "cause")))
        json_object_set_new(
            finding->json, "advice",
            json_string(
                "Python's collector freed this later, so a cycle kept it. Look for one among the objects "
                "that keep the results of these lines, or call gc.collect() when they are done."));
}

static void add_figure(json_t *sum, const json_t *more, const char *key)
{
    json_t *figure = json_object_get(sum, key);
    json_integer_set(figure, json_integer_value(figure) + json_integer_value(json_object_get(more, key)));
}

// One statement may fill several containers. All must let go for the finding to go.
static void add_as_holder(struct finding *finding, const struct finding *other)
{
    enum { MOST_HOLDERS = 3 };
    json_t *holders = json_object_get(finding->json, "also_held_by");
    if (holders && json_array_size(holders) < MOST_HOLDERS && other->piles_up &&
        2 * other->bytes >= finding->bytes && other->held_by == finding->held_by &&
        !ids_include(finding->json, json_object_get(other->json, "id")))
        json_array_append_new(holders, json_pack("{sO sO}", "path", json_object_get(other->json, "path"),
                                                 "culprit", json_object_get(other->json, "culprit")));
}

void finding_absorb(struct findings *findings, struct finding *finding, struct finding *other)
{
    add_as_holder(finding, other);
    // One container may have items from other statements too, or only further parts of the same items. A
    // count from small parts is too rough to overrule one of many large items.
    if (finding->holder == other->holder && finding->items > 0 && other->items > 0 &&
        (finding->items < DOZEN || NEGLIGIBLE * other->bytes >= finding->bytes))
        finding->items =
            fmax(other->items, (finding->bytes + other->bytes) /
                                   fmax(finding->bytes / finding->items, other->bytes / other->items));
    finding->items += finding->items > 0 && finding->holder != other->holder ? other->items : 0;
    for (size_t i = 0; i < other->pile.generations.count; i++)
        pile_add(&findings->pool, &finding->pile, other->pile.generations.items[i]);
    finding->pile.let_go += other->pile.let_go;
    finding->pile.collected += other->pile.collected;
    // Not every part of a known cause shows its line.
    if (json_is_string(json_object_get(finding->json, "cause")) &&
        !json_array_size(json_object_get(finding->json, "suspects")) &&
        json_is_null(json_object_get(finding->json, "culprit")))
        json_object_set(finding->json, "culprit", json_object_get(other->json, "culprit"));
    for (size_t i = 0; i < other->shares.count; i++)
        finding_add_share(findings, finding, other->shares.items[i]);
    ids_inherit(finding->json, other->json);
    if (json_equal(json_object_get(finding->json, "path_step"), json_object_get(other->json, "path_step"))) {
        add_figure(finding->json, other->json, "frees_bytes");
        add_figure(finding->json, other->json, "snapshot_bytes");
    }
    json_decref(other->json);
    *other = (struct finding){0};
}

// One holder may gain in two stretches of work, of which only one leaks.
static bool are_of_one_phase(const struct finding *one, const struct finding *other)
{
    return one->pile.turnover != TURNOVER_KEEPS || one->is_cache ||
           span_has(pile_span(&one->pile), pile_reaching(&other->pile, 0.5)) ||
           span_has(pile_span(&other->pile), pile_reaching(&one->pile, 0.5));
}

void findings_add(struct findings *findings, struct finding finding)
{
    for (struct finding *earlier = findings->all.items;
         earlier && earlier < findings->all.items + findings->all.count; earlier++) {
        if (earlier->holder == finding.holder && earlier->device == finding.device &&

            turnover_grows(earlier->pile.turnover) == turnover_grows(finding.pile.turnover) &&
            are_of_one_phase(earlier, &finding)) {
            struct finding smaller = finding.bytes > earlier->bytes ? *earlier : finding;
            *earlier = finding.bytes > earlier->bytes ? finding : *earlier;
            finding_absorb(findings, earlier, &smaller);
            return;
        }
    }
    LIST_ADD(&findings->pool, findings->all, finding);
}

struct placed {
    struct place place;
    double bytes;
};

static int by_placed_bytes(const void *a, const void *b)
{
    const struct placed *first = a;
    const struct placed *second = b;
    int order = DESCENDING(first->bytes, second->bytes);
    return order ? order : DESCENDING(second->place.line, first->place.line);
}

static json_t *sites_json(const struct finding *finding, struct places *places)
{
    struct pool pool = {0};
    struct map by_place = {0};
    LIST(struct placed) lines = {0};
    LIST_SORT(finding->shares, by_bytes);
    double placed = 0;
    double all = 0;
    for (size_t i = 0; i < finding->shares.count; i++) {
        placed += has_stack(places->process, &finding->shares.items[i]) ? finding->shares.items[i].bytes : 0;
        all += finding->shares.items[i].bytes;
    }
    for (size_t i = 0; i < finding->shares.count && i < MOST_SHARES_PLACED; i++) {
        if (placed > 0 && !has_stack(places->process, &finding->shares.items[i]))
            continue;
        bool is_code = false;
        struct place place = place_of_site(places, finding->shares.items[i].site, &is_code);
        if (site_is_before_attach(places->process,
                                  &places->process->sites.items[finding->shares.items[i].site]))
            place.function = "unknown: before the attach";
        uint32_t number = map_number(&pool, &by_place, place_hash(place));
        if (number >= lines.count)
            LIST_ADD(&pool, lines, (struct placed){place, 0});
        lines.items[number].bytes += finding->shares.items[i].bytes * (placed > 0 ? all / placed : 1);
    }
    LIST_SORT(lines, by_placed_bytes);
    json_t *sites = json_array();
    for (size_t i = 0;
         i < lines.count && i < MOST_SITES && 200 * lines.items[i].bytes >= lines.items[0].bytes; i++) {
        json_t *site = place_json(places, lines.items[i].place);
        json_object_set_new(site, "bytes", amount_json(lines.items[i].bytes));
        json_array_append_new(sites, site);
    }
    pool_release(&pool);
    return sites;
}

static json_t *stack_json(const struct finding *finding, struct places *places)
{
    const struct process *process = places->process;
    json_t *frames = json_array();
    for (uint32_t stack = site_stack(process, finding_main_site(finding, process)); stack;
         stack = process->stacks.items[stack].parent) {
        struct place place = place_of_frame(places, stack);
        place.stack = 0; // the next frame says who called it
        if (place_is_known(place))
            json_array_append_new(frames, place_json(places, place));
    }
    return frames;
}

json_t *finding_json(const struct finding *finding, struct places *places)
{
    json_object_set_new(finding->json, "device", device_json(finding->device));
    json_object_set_new(finding->json, "bytes", amount_json(finding->bytes));
    json_object_set_new(finding->json, "objects", amount_json(finding->blocks));
    json_object_set_new(finding->json, "sites", sites_json(finding, places));
    json_object_set_new(finding->json, "stack", stack_json(finding, places));
    return finding->json;
}

void findings_release(struct findings *findings)
{
    for (size_t i = 0; i < findings->all.count; i++)
        json_decref(findings->all.items[i].json);
    pool_release(&findings->pool);
    *findings = (struct findings){0};
}

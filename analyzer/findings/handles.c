// A snapshot has no handles. It has the objects that the same statement made with them, such as a file, a
// Popen or a loader's iterator, and so those stand in.
#include "analyzer/findings/handles.h"

#include "analyzer/base/text.h"
#include "analyzer/culprit/blame.h"
#include "analyzer/findings/ids.h"
#include "analyzer/holders/words.h"
#include "analyzer/knowledge/roles.h"
#include "analyzer/timeline/thresholds.h"

#include <stdlib.h>

enum { MOST_GROUPS_TRIED = 4 };

// The latest that has a few of them, and was taken during the work if any was.
static const struct snapshot_note *snapshot_of(const struct heap *heap, const struct pile *pile)
{
    const struct snapshot_note *best = NULL;
    for (size_t i = 0; i < heap->process->snapshots.count; i++) {
        const struct snapshot_note *note = &heap->process->snapshots.items[i];
        if (heap_can_load(heap, note) && (!best || !note->after_work) &&
            pile_in(pile, (struct span){0, note->sample}).generations.count >= REPEATS_TO_FAIL)
            best = note;
    }
    return best;
}

static int by_weight(const void *a, const void *b)
{
    return DESCENDING(((const struct group *)a)->weight, ((const struct group *)b)->weight);
}

static double *weigh_companions(struct heap *heap, uint32_t site, struct span span)
{
    const struct timeline *timeline = heap->timeline;
    uint32_t statement =
        timeline->frames[timeline->counted[heap->process->sites.items[site].stack]].statement;
    double *weights = POOL_NEW(&heap->pool, double, heap->graph.count);
    for (uint32_t i = 0; statement && i < heap->snapshot.objects.count; i++) {
        const struct object *object = &heap->snapshot.objects.items[i];
        uint32_t node = heap->graph.node_of[i];
        if (object->site && span_has(span, object->birth) &&
            heap->ownership.reach[node] <= REACH_UNSEEN_HOLDER && !node_may_be_recycled(&heap->graph, node) &&
            timeline->frames[timeline->counted[object_site(heap, object)->stack]].statement == statement)
            weights[node] += object->count;
    }
    return weights;
}

static bool find_holder(struct heap *heap, uint32_t site, struct span span, struct explanation *found)
{
    double *weights = weigh_companions(heap, site, span);
    struct grouping grouping = groups_find(&heap->pool, heap, weights);
    LIST_SORT(grouping.groups, by_weight);
    double total = 0;
    for (size_t i = 0; i < grouping.groups.count; i++)
        total += grouping.groups.items[i].weight;
    for (size_t i = 0; i < grouping.groups.count && i < MOST_GROUPS_TRIED; i++) {
        const struct group *group = &grouping.groups.items[i];
        if (group->weight < REPEATS_TO_FAIL || MOST_GROUPS_TRIED * group->weight < total)
            break;
        struct growth_seen growth = {
            .births = {span.first, span.last < heap->note->sample ? span.last : heap->note->sample},
            .bytes = group->weight};
        *found = explain(heap, &grouping, group, weights, &growth);
        bool piles_up = found->mechanism == MECHANISM_CONTAINER ||
                        (group->anchors.count >= REPEATS_TO_FAIL && found->culprit.evidence);
        if (piles_up && !explanation_is_of_registry(heap, found) && !found->runner)
            return true;
    }
    return false;
}

static bool has_tensor(const struct graph *graph, const struct route *route)
{
    for (size_t hops = 0; hops <= route->edges.count; hops++)
        if (graph->nodes[route_node(route, hops)].kind == NODE_TENSOR)
            return true;
    return false;
}

static const char *advice_on(enum site_kind kind, bool is_native)
{
    if (kind == SITE_DESCRIPTOR)
        return "They stay open, and at the limit (ulimit -n) the next one fails with \"Too many open "
               "files\". "
               "Close each when it has been used, or open one and reuse it.";
    if (kind == SITE_CHILD)
        return "Each has memory of its own. Stop and join them, or close their pool or loader, or start them "
               "once and reuse them.";
    return is_native ? "A native library starts them, and ends them with the object that they serve. Close "
                       "or drop that object, or make it once and reuse it."
                     : "Tell each to stop, and join it, or shut its pool down; or start one and reuse it.";
}

// One package keeps what another asks it to, and either may be at fault. If the user asks, it is the user's
// line. Returns the culprit, or adds suspects.
static struct blamed blame_keeper(struct places *places, struct blamed keeper, json_t *suspects)
{
    const char *package = place_provenance(places, keeper.place).package;
    struct blamed asker = {keeper.place, "this line asks for one more to be kept"};
    while (place_is_known(asker.place) && package &&
           text_is(place_provenance(places, asker.place).package, package))
        asker.place = place_outer(places, asker.place);
    if (!package || !place_is_known(asker.place))
        return keeper;
    if (place_provenance(places, asker.place).author == AUTHOR_USER)
        return asker;
    json_array_append_new(suspects, culprit_json(places, &(struct explanation){.culprit = asker}));
    json_array_append_new(suspects, culprit_json(places, &(struct explanation){.culprit = keeper}));
    return (struct blamed){0};
}

void handles_explain(struct finding *finding, struct heap *heap, struct span span)
{
    struct places *places = heap->places;
    uint32_t site = finding_main_site(finding, heap->process);
    enum site_kind kind = finding->handles;
    bool is_native = kind == SITE_THREAD && site_is_of_native_thread(heap->process, site);
    const char *advice = advice_on(kind, is_native);
    struct explanation held = {0};
    json_t *suspects = json_array();
    struct blamed culprit = {site_statement(heap, site),
                             kind == SITE_DESCRIPTOR ? "this line opened them, and they were not closed"
                                                     : "this line started them, and they did not end"};
    if (heap_load(heap, snapshot_of(heap, &finding->pile)) && find_holder(heap, site, span, &held)) {
        // A worker's tensor comes with a descriptor of its shared memory.
        if (kind == SITE_DESCRIPTOR && has_tensor(&heap->graph, &held.route)) {
            advice =
                "A tensor from another process, such as a DataLoader's worker, keeps one open, until the "
                "limit gives \"Too many open files\" or \"received 0 items of ancdata\". Keep its .clone().";
            held.held_by = HELD_BY_PYTHON;
        }
        const char *name = route_name(heap, &held.route, held.container);
        // A thread or a process runs on without its object, unless a library ends it with that.
        bool goes_with_object = kind == SITE_DESCRIPTOR || is_native ||
                                place_provenance(places, culprit.place).author != AUTHOR_USER;
        culprit = goes_with_object && held.culprit.evidence ? blame_keeper(places, held.culprit, suspects)
                                                            : culprit;
        held.route.to_break = goes_with_object ? held.route.to_break : NO_HOP;
        advice = name ? pool_format(&heap->pool, "`%s` keeps what they belong to. %s", name, advice) : advice;
    } else {
        held = (struct explanation){0};
    }
    finding_without_path(finding, places, advice);
    json_object_set_new(finding->json, "cause", json_null());
    ids_set(finding->json, hash_mix(id_of_site(places, site), kind), places, site, NULL, NULL);
    json_object_set_new(finding->json, "former_ids", json_array());
    json_object_set_new(finding->json, "culprit",
                        place_is_known(culprit.place)
                            ? culprit_json(places, &(struct explanation){.culprit = culprit})
                            : json_null());
    json_object_set_new(finding->json, "suspects", suspects);
    if (!held.known)
        return;
    json_object_update_new(finding->json,
                           json_pack("{so ss ss sb}", "path", route_json(heap, &held.route), "held_by",
                                     held_by_name(held.held_by), "reach", reach_name(held.reach),
                                     "only_saved_or_hook", held_by_saved_or_hook(held.held_by)));
    if (heap_step(heap))
        json_object_set_new(finding->json, "path_step", json_integer(heap_step(heap)));
}

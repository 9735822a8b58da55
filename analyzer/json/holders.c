// `leaktrace why`: the largest holders in a snapshot, leaking or not.
#include "analyzer/json/holders.h"

#include "analyzer/base/text.h"
#include "analyzer/findings/finding.h"
#include "analyzer/findings/trial.h"
#include "analyzer/graph/dominators.h"
#include "analyzer/holders/words.h"
#include "analyzer/json/instances.h"
#include "analyzer/json/mapped.h"
#include "analyzer/json/sort.h"
#include "analyzer/timeline/thresholds.h"

#include <limits.h>
#include <stdlib.h>

struct holder {
    uint32_t node;
    double bytes;
    LIST(uint32_t) members;
};

struct inquiry {
    struct pool pool;
    struct heap *heap;
    const struct holder_query *query;
    uint8_t *site_matches; // 1 no, 2 yes
    bool *named;           // by node: the name is on the way to it
    uint32_t *holder_of;   // by node
    uint32_t *via;         // likewise
    double largest;        // of the holders on the device at hand
};

static bool place_matches(const struct inquiry *inquiry, struct place place)
{
    const char *wanted = inquiry->query->site;
    char with_line[PATH_MAX + NAME_MAX];
    snprintf(with_line, sizeof with_line, "%s:%d", place.file ? place.file : "", place.line);
    return ends_with(place.file, wanted) || (strchr(wanted, ':') && ends_with(with_line, wanted)) ||
           text_is(place.function, wanted);
}

static bool site_matches(struct inquiry *inquiry, uint32_t site)
{
    if (!inquiry->query->site)
        return true;
    if (!inquiry->site_matches[site]) {
        struct places *places = inquiry->heap->places;
        bool is_code = false;
        bool matches = place_matches(inquiry, place_of_site(places, site, &is_code));
        for (uint32_t stack = places->process->sites.items[site].stack; stack && !matches;
             stack = places->process->stacks.items[stack].parent)
            matches = place_matches(inquiry, place_of_frame(places, stack));
        inquiry->site_matches[site] = 1 + matches;
    }
    return inquiry->site_matches[site] == 2;
}

static bool has_shape(const struct heap *heap, uint32_t node, const char *wanted)
{
    const struct detail *detail = node_detail(&heap->graph, node);
    if (!(node_object(&heap->graph, node)->flags & OBJECT_SHAPED))
        return false;
    for (size_t i = 0; i < detail->dimensions; i++) {
        char *end = (char *)wanted + 1;
        if (*wanted != '*' &&
            (strtoull(wanted, &end, 10) != heap->snapshot.sizes.items[detail->first_size + i] ||
             end == wanted))
            return false;
        wanted = end + (*end == ',');
    }
    return !*wanted;
}

// A tensor matches, and so do the storage and the data under it.
static bool shape_matches(const struct inquiry *inquiry, uint32_t node)
{
    for (int up = 0; inquiry->query->shape && up < 3 && node != NO_INDEX; up++) {
        if (node_object(&inquiry->heap->graph, node)->flags & OBJECT_SHAPED)
            return has_shape(inquiry->heap, node, inquiry->query->shape);
        node = ownership_parent(&inquiry->heap->graph, inquiry->heap->ownership.via, node);
    }
    return !inquiry->query->shape;
}

static bool hop_is_named(struct inquiry *inquiry, uint32_t node)
{
    struct heap *heap = inquiry->heap;
    uint32_t via = heap->ownership.via[node];
    const char *type = heap->graph.nodes[node].kind == NODE_NATIVE ? NULL : node_type_words(heap, node);
    // A class's name asks for its instances, and a freed model must not seem to be held by its definition.
    return (via != NO_INDEX && text_is(edge_words(heap, &heap->graph.edges[via]), inquiry->query->name) &&
            !starts_with(node_words(heap, node), "class ")) ||
           text_is(type, inquiry->query->name);
}

// A holder is what a variable refers to, and it holds what it dominates. What several share goes to the one
// with the shortest path, so that the sizes add up.
static void find_holders(struct inquiry *inquiry)
{
    const struct graph *graph = &inquiry->heap->graph;
    const struct ownership *ownership = &inquiry->heap->ownership;
    for (uint32_t i = 0; i < graph->count; i++) {
        uint32_t node = ownership->order[i];
        uint32_t parent = ownership_parent(graph, ownership->via, node);
        inquiry->holder_of[node] = parent == NO_INDEX || graph->nodes[parent].kind >= NODE_GLOBALS
                                       ? node
                                       : inquiry->holder_of[parent];
        inquiry->named[node] = !inquiry->query->name || (parent != NO_INDEX && inquiry->named[parent]) ||
                               hop_is_named(inquiry, node);
    }
    memcpy(inquiry->via, ownership->via, graph->count * sizeof *inquiry->via);
    if (inquiry->query->name)
        instances_claim_parts(inquiry->heap, inquiry->query->name, inquiry->via, inquiry->holder_of,
                              inquiry->named);
}

// Of what came before an attach, only tensors can be told from what the imports made.
static bool is_programs(const struct process *process, const struct site *site)
{
    return !site_is_old(process, site) ||
           (site->kind == SITE_TENSOR_DATA && site_is_before_attach(process, site));
}

static bool object_matches(struct inquiry *inquiry, uint32_t index, int device)
{
    const struct object *object = &inquiry->heap->snapshot.objects.items[index];
    uint32_t node = inquiry->heap->graph.node_of[index];
    bool is_tensor_data =
        object->class == CLASS_DATA && (inquiry->heap->graph.nodes[node].kind == NODE_STORAGE ||
                                        object_site(inquiry->heap, object)->is_mapped);
    return object->site && is_programs(inquiry->heap->process, object_site(inquiry->heap, object)) &&
           (is_tensor_data || !inquiry->query->tensors) &&
           (!inquiry->query->only_recent || object->birth >= inquiry->heap->timeline->period.first) &&
           object_site(inquiry->heap, object)->device == device && inquiry->named[node] &&
           shape_matches(inquiry, node) && site_matches(inquiry, object->site);
}

static int by_bytes(const void *a, const void *b)
{
    const struct holder *first = a;
    const struct holder *second = b;
    int order = DESCENDING(first->bytes, second->bytes);
    return order ? order : DESCENDING(second->node, first->node);
}

// `bytes` is by sample.
static json_t *births_json(const struct process *process, const double *bytes)
{
    json_t *births = json_array();
    for (size_t i = 0; i < process->samples.count; i++)
        if (bytes[i] > 0)
            json_array_append_new(births, json_pack("[Io]",
                                                    (json_int_t)(process->start / 1000) +
                                                        (json_int_t)(process->samples.items[i].seconds * 1e6),
                                                    amount_json(bytes[i])));
    return births;
}

static bool passes_a_bound(const struct graph *graph, const struct route *route)
{
    for (size_t hops = 0; hops <= route->edges.count; hops++)
        if (node_detail(graph, route_node(route, hops))->most)
            return true;
    return false;
}

static json_t *holder_json(struct inquiry *inquiry, const struct holder *holder, const double *weights,
                           double retained, int device)
{
    struct heap *heap = inquiry->heap;
    struct findings findings = {0};
    struct finding finding = {.device = device};
    struct map by_site = {0};
    double *born = POOL_NEW(&findings.pool, double, heap->process->samples.count);
    for (size_t i = 0; i < holder->members.count; i++) {
        EACH_PART (&heap->graph, holder->members.items[i], part) {
            const struct object *object = &heap->snapshot.objects.items[*part];
            if (!object_matches(inquiry, *part, device))
                continue;
            uint32_t number = map_number(&findings.pool, &by_site, object->site);
            if (number >= finding.shares.count)
                finding_add_share(&findings, &finding, (struct share){.site = object->site});
            finding.shares.items[number].bytes += (double)object->size;
            finding.blocks += object->count;
            born[object->birth < heap->note->sample ? object->birth : heap->note->sample] +=
                (double)object->size;
        }
    }
    finding.bytes = holder->bytes;
    struct group group = {.members = {holder->members.items, holder->members.count, 0}};
    struct grouping grouping = {.weights = weights,
                                .via = inquiry->via,
                                .depth = POOL_NEW(&findings.pool, uint32_t, heap->graph.count),
                                .accumulates = POOL_NEW(&findings.pool, bool, heap->graph.count)};
    struct explanation explanation = explain(heap, &grouping, &group, weights, NULL);
    finding_explain(&finding, heap, &explanation);
    json_t *json = finding_json(&finding, heap->places);
    json_object_del(json, "culprit");
    json_object_del(json, "suspects");
    if (!explanation.known->cause)
        json_object_del(json, "advice");
    json_object_del(json, "path_step");
    for (size_t i = 0; i < json_array_size(json_object_get(json, "path")); i++)
        json_object_set_new(json_array_get(json_object_get(json, "path"), i), "break", json_false());
    if (2 * retained < holder->bytes && NEGLIGIBLE * holder->bytes >= inquiry->largest &&
        heap->ownership.via[holder->node] != NO_INDEX)
        trial_run_on_variable(json, heap, &group, weights,
                              &heap->graph.edges[heap->ownership.via[holder->node]]);
    struct mapped mapped = {0};
    for (size_t i = 0; i < finding.shares.count; i++)
        mapped_add(&mapped, &heap->process->sites.items[finding.shares.items[i].site],
                   finding.shares.items[i].bytes);
    mapped_set(json, mapped);
    json_object_set_new(json, "retained_bytes", amount_json(retained));
    json_object_set_new(json, "bounded",
                        json_boolean(finding.is_cache || passes_a_bound(&heap->graph, &explanation.route)));
    if (inquiry->query->only_recent)
        json_object_set_new(json, "births", births_json(heap->process, born));
    json_object_set_new(json, "process", process_id_json(heap->process));
    json_object_set_new(json, "step", amount_json((double)heap_step(heap)));
    findings_release(&findings);
    return json;
}

static void add_device(struct inquiry *inquiry, const struct dominators *dominators, int device, json_t *list)
{
    const struct heap *heap = inquiry->heap;
    double *weights = POOL_NEW(&inquiry->pool, double, heap->graph.count);
    double *retained = POOL_NEW(&inquiry->pool, double, heap->graph.count);
    for (uint32_t i = 0; i < heap->snapshot.objects.count; i++)
        if (object_matches(inquiry, i, device))
            retained[heap->graph.node_of[i]] = weights[heap->graph.node_of[i]] +=
                (double)heap->snapshot.objects.items[i].size;
    dominators_accumulate(dominators, heap->graph.count, retained);

    struct map numbers = {0};
    LIST(struct holder) holders = {0};
    for (uint32_t node = 0; node < heap->graph.count; node++) {
        if (weights[node] <= 0)
            continue;
        uint32_t number = map_number(&inquiry->pool, &numbers, inquiry->holder_of[node]);
        if (number >= holders.count)
            LIST_ADD(&inquiry->pool, holders, (struct holder){.node = inquiry->holder_of[node]});
        holders.items[number].bytes += weights[node];
        LIST_ADD(&inquiry->pool, holders.items[number].members, node);
    }
    LIST_SORT(holders, by_bytes);
    inquiry->largest = holders.count ? holders.items[0].bytes : 0;
    for (size_t i = 0; i < holders.count && i < (size_t)inquiry->query->limit; i++)
        json_array_append_new(
            list, holder_json(inquiry, &holders.items[i], weights, retained[holders.items[i].node], device));
}

static void add_holders(struct heap *heap, const struct holder_query *query, json_t *list)
{
    struct inquiry inquiry = {.heap = heap, .query = query};
    inquiry.site_matches = POOL_NEW(&inquiry.pool, uint8_t, heap->process->sites.count);
    inquiry.named = POOL_NEW(&inquiry.pool, bool, heap->graph.count);
    inquiry.holder_of = POOL_NEW(&inquiry.pool, uint32_t, heap->graph.count);
    inquiry.via = POOL_NEW(&inquiry.pool, uint32_t, heap->graph.count);
    find_holders(&inquiry);
    struct dominators dominators = dominators_find(&inquiry.pool, &heap->graph, &heap->ownership);
    bool used[MOST_DEVICES + 1];
    process_devices(heap->process, used);
    for (int device = HOST_DEVICE; device < MOST_DEVICES; device++)
        if (used[device + 1])
            add_device(&inquiry, &dominators, device, list);
    pool_release(&inquiry.pool);
}

static double live_at(const struct study *study, const struct snapshot_note *note)
{
    double bytes = 0;
    for (size_t i = 1; i < study->timeline.producers.count; i++)
        bytes += (double)series_at(study->timeline.producers.items[i].series, note->sample).bytes;
    return bytes;
}

// The latest; but by its exit, a program has often dropped what it held.
static const struct snapshot_note *wanted_snapshot(const struct study *study, const char *label)
{
    const struct snapshot_note *found = NULL;
    for (size_t i = 0; i < study->process->snapshots.count; i++) {
        const struct snapshot_note *note = &study->process->snapshots.items[i];
        if (heap_can_load(&study->heap, note) &&
            (label ? text_is(note->label, label)
                   : !found || note->reason != REASON_EXIT ||
                         (found->reason != REASON_REQUEST && found->reason != REASON_LABEL &&
                          live_at(study, note) >= (1 - 1.0 / NEGLIGIBLE) * live_at(study, found))))
            found = note;
    }
    return found;
}

static void keep_largest(json_t *list, int limit)
{
    json_sort_descending(list, "bytes");
    while (json_array_size(list) > (size_t)limit)
        json_array_remove(list, json_array_size(list) - 1);
}

json_t *holders_largest(struct study *study, int limit)
{
    json_t *list = json_array();
    if (heap_load(&study->heap, wanted_snapshot(study, NULL)))
        add_holders(&study->heap, &(struct holder_query){.limit = limit}, list);
    keep_largest(list, limit);
    return list;
}

json_t *analysis_holders(const char *directory, const struct analysis_options *options,
                         const struct holder_query *query, char *error)
{
    struct trace trace;
    struct symbols symbols = symbols_open();
    json_t *list = NULL;
    bool opened = study_open_trace(&trace, directory, options, error);
    for (size_t i = 0; opened && i < trace.processes.count; i++) {
        struct study study;
        study_begin(&study, trace.processes.items[i], &symbols, options);
        if (heap_load(&study.heap, wanted_snapshot(&study, query->label)))
            add_holders(&study.heap, query, list ? list : (list = json_array()));
        study_end(&study);
    }
    symbols_close(&symbols);
    trace_close(&trace);
    if (opened && !list)
        snprintf(error, ANALYSIS_ERROR_SIZE, "%s holds no snapshot%s%s", directory,
                 query->label ? " labelled " : "", query->label ? query->label : "");
    if (!list)
        return NULL;
    keep_largest(list, query->limit);
    return json_pack("{so}", "holders", list);
}

#include "analyzer/peak/breakdown.h"

#include "analyzer/base/text.h"
#include "analyzer/findings/pinned.h"

#include <math.h>

// The order of the report. Where a tensor fits several, the first wins, except that a leak outranks
// activations.
enum owner {
    PARAMETERS,
    GRADIENTS,
    OPTIMIZER_STATE,
    ACTIVATIONS,
    LEAKS,
    PINNED,
    OTHER_TENSORS,
    PRIVATE_POOLS,
    CACHE,
    OUTSIDE_PYTORCH,
    OTHER_HOST,
    OWNERS
};

struct survey {
    struct pool pool;
    struct heap *heap;
    uint8_t *roles; // by node: enum owner + 1
};

static void give_role(struct survey *survey, uint32_t node, enum owner owner)
{
    if (!survey->roles[node] || survey->roles[node] > owner + 1)
        survey->roles[node] = owner + 1;
}

// Down through containers and the parts of tensors, to the data.
static void spread_role(struct survey *survey, uint32_t start, enum owner owner)
{
    const struct graph *graph = &survey->heap->graph;
    struct pool pool = {0};
    LIST(uint32_t) work = {0};
    LIST_ADD(&pool, work, start);
    while (work.count) {
        uint32_t node = work.items[--work.count];
        if (survey->roles[node] && survey->roles[node] <= owner + 1)
            continue;
        give_role(survey, node, owner);
        bool in_tensor = graph->nodes[node].kind == NODE_TENSOR || graph->nodes[node].kind == NODE_STORAGE;
        EACH_EDGE (graph, node, edge)
            if (edge->kind == EDGE_ITEM ||
                (in_tensor &&
                 (edge->kind == EDGE_STORAGE || edge->kind == EDGE_VIEW || edge->kind == EDGE_POINTER)))
                LIST_ADD(&pool, work, edge->to);
    }
    pool_release(&pool);
}

static bool has_attribute(const struct graph *graph, uint32_t node, const char *name)
{
    EACH_EDGE (graph, node, edge)
        if (edge->kind == EDGE_ATTRIBUTE && text_is(edge_name(graph, edge), name))
            return true;
    return false;
}

static void give_parameter_role(struct survey *survey, uint32_t node)
{
    spread_role(survey, node, PARAMETERS);
    EACH_EDGE (&survey->heap->graph, node, edge)
        if (edge->kind == EDGE_GRAD)
            spread_role(survey, edge->to, GRADIENTS);
}

static void find_roles(struct survey *survey)
{
    const struct graph *graph = &survey->heap->graph;
    bool has_python = process_runs_python(survey->heap->process);
    for (uint32_t node = 0; node < graph->count; node++) {
        if (graph->nodes[node].kind == NODE_TENSOR && ends_with(node_python_type(graph, node), "Parameter"))
            give_parameter_role(survey, node);
        bool in_call = graph->nodes[node].kind == NODE_FRAME && node_detail(graph, node)->length > 1;
        EACH_EDGE (graph, node, edge) {
            bool to_tensor = graph->nodes[edge->to].kind == NODE_TENSOR;
            if (edge->kind == EDGE_VARIABLE && !has_python)
                give_parameter_role(survey, edge->to);
            else if (edge->kind == EDGE_ATTRIBUTE && text_is(edge_name(graph, edge), "state") &&
                     has_attribute(graph, node, "param_groups"))
                spread_role(survey, edge->to, OPTIMIZER_STATE);
            else if (to_tensor && (edge->kind == EDGE_SAVED || in_call))
                spread_role(survey, edge->to, ACTIVATIONS);
            else if (edge->kind == EDGE_GRAD_FN)
                spread_role(survey, node, ACTIVATIONS);
        }
    }
}

static bool holds_tensor_data(const struct survey *survey, uint32_t index)
{
    const struct heap *heap = survey->heap;
    const struct object *object = &heap->snapshot.objects.items[index];
    enum site_kind kind = object_site(heap, object)->kind;
    return kind == SITE_TENSOR_DATA || kind == SITE_DEVICE_BLOCK ||
           (object->class == CLASS_DATA &&
            heap->graph.nodes[heap->graph.node_of[index]].kind == NODE_STORAGE);
}

static enum owner default_owner(const struct site *site)
{
    return site->kind == SITE_TENSOR_DATA || site->kind == SITE_DEVICE_BLOCK ? OTHER_TENSORS
           : site->kind == SITE_DEVICE_POOL                                  ? PRIVATE_POOLS
           : site->kind == SITE_DEVICE_OTHER                                 ? OUTSIDE_PYTORCH
                                                                             : OTHER_HOST;
}

static enum owner owner_of(const struct survey *survey, uint32_t index, const bool *leaking)
{
    const struct heap *heap = survey->heap;
    const struct object *object = &heap->snapshot.objects.items[index];
    uint8_t role = survey->roles[heap->graph.node_of[index]];
    bool current = heap_step(heap) && !object_age(heap, object);
    if (leaking[object_producer(heap, object)] && !current &&
        object_site(heap, object)->kind != SITE_DEVICE_OTHER)
        return LEAKS;
    if (!holds_tensor_data(survey, index))
        return default_owner(object_site(heap, object));
    if (role && role - 1 < ACTIVATIONS)
        return role - 1;
    if (object_is_pinned(heap, index))
        return PINNED;
    return current || (role && !heap_step(heap)) ? ACTIVATIONS : OTHER_TENSORS;
}

// `bytes` is by owner and site.
static json_t *owners_json(struct survey *survey, const double *bytes, double cache, double *total)
{
    static const char *const names[OWNERS] = {
        "parameters",    "gradients",     "optimizer_state", "activations",     "leaks",     "pinned",
        "other_tensors", "private_pools", "cache",           "outside_pytorch", "other_host"};
    size_t sites = survey->heap->process->sites.count;
    json_t *owners = json_array();
    for (enum owner owner = 0; owner < OWNERS; owner++) {
        const double *own = bytes + owner * sites;
        double sum = owner == CACHE ? cache : 0;
        uint32_t largest = 0;
        for (uint32_t site = 1; site < sites; site++) {
            sum += own[site];
            largest = own[site] > own[largest] ? site : largest;
        }
        *total += sum;
        struct place place = owner == OTHER_HOST ? (struct place){0} : site_statement(survey->heap, largest);
        if (sum > 0)
            json_array_append_new(owners,
                                  json_pack("{ss so so}", "owner", names[owner], "bytes", amount_json(sum),
                                            "site", place_json_or_null(survey->heap->places, place)));
    }
    return owners;
}

static json_t *device_breakdown(struct survey *survey, const struct amount *amounts, const bool *leaking,
                                int device)
{
    const struct heap *heap = survey->heap;
    size_t sites = heap->process->sites.count;
    double *bytes = POOL_NEW(&survey->pool, double, OWNERS *sites);
    double *seen = POOL_NEW(&survey->pool, double, sites);
    for (uint32_t i = 0; i < heap->snapshot.objects.count; i++) {
        const struct object *object = &heap->snapshot.objects.items[i];
        if (object->site && object_site(heap, object)->device == device) {
            bytes[owner_of(survey, i, leaking) * sites + object->site] += (double)object->size;
            seen[object->site] += (double)object->size;
        }
    }
    // What the snapshot leaves out, such as the memory of imports, is known from events.
    double cache = 0;
    for (size_t i = 1; i < sites; i++) {
        const struct site *site = &heap->process->sites.items[i];
        if (site->device == device && site_is_live_memory(site))
            bytes[default_owner(site) * sites + i] += fmax(0, (double)amounts[i].bytes - seen[i]);
        if (site->device == device)
            cache += site_share_of_cache(site) * (double)amounts[i].bytes;
    }
    double total = 0;
    json_t *owners = owners_json(survey, bytes, fmax(cache, 0), &total);
    return json_pack("{so so so}", "device", device_json(device), "bytes", amount_json(total), "owners",
                     owners);
}

// The data that nodes have saved, and that of tensors with a history.
static void mark_autograds(const struct graph *graph, struct survey *saved, struct survey *history)
{
    for (uint32_t node = 0; node < graph->count; node++) {
        EACH_EDGE (graph, node, edge) {
            if (edge->kind == EDGE_SAVED || edge->kind == EDGE_CTX)
                spread_role(saved, edge->to, ACTIVATIONS);
            else if (edge->kind == EDGE_GRAD_FN)
                spread_role(history, node, ACTIVATIONS);
        }
    }
}

struct sighting *breakdown_sightings(struct pool *pool, struct heap *heap)
{
    struct pool scratch = {0};
    struct survey surveys[3];
    for (size_t i = 0; i < COUNT_OF(surveys); i++)
        surveys[i] = (struct survey){.heap = heap, .roles = POOL_NEW(&scratch, uint8_t, heap->graph.count)};
    find_roles(&surveys[0]);
    mark_autograds(&heap->graph, &surveys[1], &surveys[2]);
    struct sighting *sightings = POOL_NEW(pool, struct sighting, heap->process->sites.count);
    uint32_t *births = POOL_NEW(&scratch, uint32_t, heap->process->sites.count);
    for (uint32_t i = 0; i < heap->snapshot.objects.count; i++) {
        const struct object *object = &heap->snapshot.objects.items[i];
        if (!object->site || !holds_tensor_data(&surveys[0], i))
            continue;
        struct sighting *seen = &sightings[object->site];
        uint32_t node = heap->graph.node_of[i];
        int owner = surveys[0].roles[node] - 1;
        if (seen->bytes <= 0 || object->birth < births[object->site]) {
            births[object->site] = object->birth;
            seen->oldest = node;
        }
        double bytes = (double)object->size;
        seen->bytes += bytes;
        seen->parameters += owner == PARAMETERS ? bytes : 0;
        seen->gradients += owner == GRADIENTS ? bytes : 0;
        seen->optimizer_state += owner == OPTIMIZER_STATE ? bytes : 0;
        seen->saved += surveys[1].roles[node] && (owner < 0 || owner >= ACTIVATIONS) ? bytes : 0;
        seen->has_history |= surveys[2].roles[node];
    }
    pool_release(&scratch);
    return sightings;
}

json_t *breakdown_json(struct heap *heap, const bool *leaking)
{
    struct survey survey = {.heap = heap};
    survey.roles = POOL_NEW(&survey.pool, uint8_t, heap->graph.count);
    find_roles(&survey);
    struct replay replay = replay_start(&survey.pool, heap->process);
    replay_to(&replay, heap->note->sample);
    bool used[MOST_DEVICES + 1];
    process_devices(heap->process, used);
    json_t *devices = json_array();
    for (int device = HOST_DEVICE; device < MOST_DEVICES; device++)
        if (used[device + 1])
            json_array_append_new(devices, device_breakdown(&survey, replay.amounts, leaking, device));
    pool_release(&survey.pool);
    return json_pack("{ss sI so}", "reason",
                     heap->note->reason == REASON_OUT_OF_MEMORY ? "out_of_memory" : "largest", "step",
                     (json_int_t)heap_step(heap), "devices", devices);
}

#include "analyzer/findings/trial.h"

#include "analyzer/base/text.h"
#include "analyzer/holders/signatures.h"
#include "analyzer/holders/words.h"
#include "analyzer/knowledge/roles.h"
#include "analyzer/timeline/thresholds.h"

enum { MOST_OTHERS = 3 };

struct trial {
    struct heap heap; // the same snapshot, with edges of its own
    bool *is_item;    // by node: it lies in an item of a container that was emptied
    bool *cut;        // by edge: it is to go
    double *weights;  // by node: what has not been released
    const uint8_t *reach_before;
    double whole, left;
    int tries;
    const char *runner; // what the first advice ends, or null
    json_t *others;
};

static void cut_edge(struct trial *trial, const struct edge *edge)
{
    trial->cut[edge - trial->heap.graph.edges] = true;
}

// A call under way lets go by itself, and a dual level forgets a tangent when its tensor dies.
static bool only_borrows(const struct graph *graph, const struct edge *edge)
{
    return edge->kind == EDGE_TEMPORARY || frame_borrows(graph, edge->from) ||
           graph->nodes[edge->from].kind == NODE_NATIVE_FRAME ||
           (edge->kind == EDGE_POINTER && has_role(node_type(graph, edge->to), ROLE_TANGENT));
}

// `root` is where the holder on trial hangs from.
static struct trial trial_begin(const struct heap *heap, const struct group *group, const double *weights,
                                uint32_t root)
{
    struct trial trial = {*heap, .reach_before = heap->ownership.reach, .others = json_array()};
    const struct graph *graph = &heap->graph;
    trial.heap.pool = (struct pool){0};
    memset(&trial.heap.files, 0, sizeof trial.heap.files); // what is read into them goes with this pool
    trial.cut = POOL_NEW(&trial.heap.pool, bool, graph->first_edge[graph->count]);
    trial.is_item = POOL_NEW(&trial.heap.pool, bool, graph->count);
    trial.weights = POOL_NEW(&trial.heap.pool, double, graph->count);
    for (size_t i = 0; i < group->members.count; i++)
        trial.whole += trial.weights[group->members.items[i]] = weights[group->members.items[i]];
    // What goes back to an arena is used again.
    const bool *is_arena = ownership_arenas(&trial.heap.pool, graph);
    for (const struct edge *edge = graph->edges; edge < graph->edges + graph->first_edge[graph->count];
         edge++)
        trial.cut[edge - graph->edges] =
            edge->from != root && (only_borrows(graph, edge) ||
                                   (is_arena[edge->to] && graph->nodes[edge->from].kind != NODE_PYTHON));
    return trial;
}

static void trial_end(struct trial *trial, json_t *json)
{
    json_object_set_new(json, "also_held_by", trial->others);
    json_object_set_new(json, "frees_bytes", amount_json(trial->whole - trial->left));
    json_object_set_new(json, "snapshot_bytes", amount_json(trial->whole));
    pool_release(&trial->heap.pool);
}

static void remove_cut_edges(struct trial *trial)
{
    struct graph *graph = &trial->heap.graph;
    struct pool *pool = &trial->heap.pool;
    uint32_t *first = POOL_NEW(pool, uint32_t, graph->count + (size_t)1);
    struct edge *edges = POOL_NEW(pool, struct edge, graph->first_edge[graph->count]);
    for (uint32_t node = 0; node < graph->count; node++) {
        first[node + 1] = first[node];
        EACH_EDGE (graph, node, edge)
            if (!trial->cut[edge - graph->edges])
                edges[first[node + 1]++] = *edge;
    }
    memset(trial->cut, 0, graph->first_edge[graph->count]);
    graph->first_edge = first;
    graph->edges = edges;
}

// A cycle that the cut sets loose is Python's to collect, unless it passes through autograd. Of one that was
// waiting for the collector anyway, the question is whether it is broken.
static bool keeps_itself(const struct trial *trial, uint32_t node)
{
    const struct graph *graph = &trial->heap.graph;
    const uint32_t *component = trial->heap.ownership.component;
    if (graph->nodes[node].kind != NODE_AUTOGRAD && trial->reach_before[node] != REACH_AWAITING_GC)
        return false;
    EACH_EDGE (graph, node, edge)
        if (component[edge->to] == component[node])
            return true;
    return false;
}

// Returns whether most of the memory is still held.
static bool try_cuts(struct trial *trial)
{
    struct heap *heap = &trial->heap;
    remove_cut_edges(trial);
    heap->ownership = ownership_find(&heap->pool, &heap->graph);
    struct pool pool = {0};
    bool *alive = POOL_NEW(&pool, bool, heap->graph.count);
    LIST(uint32_t) work = {0};
    for (uint32_t node = 0; node < heap->graph.count; node++) {
        bool is_reached = heap->ownership.component[node] == NO_INDEX;
        if ((alive[node] = is_reached || keeps_itself(trial, node)) && !is_reached)
            LIST_ADD(&pool, work, node);
    }
    while (work.count) {
        uint32_t node = work.items[--work.count];
        EACH_EDGE (&heap->graph, node, edge) {
            if (!alive[edge->to])
                LIST_ADD(&pool, work, edge->to);
            alive[edge->to] = true;
        }
    }
    trial->left = 0;
    for (uint32_t node = 0; node < heap->graph.count; node++)
        trial->left += trial->weights[node] *= alive[node];
    pool_release(&pool);
    return 2 * trial->left > trial->whole && trial->tries++ < MOST_OTHERS;
}

static void cut_items(struct trial *trial, uint32_t container)
{
    const struct graph *graph = &trial->heap.graph;
    EACH_EDGE (graph, container, edge)
        if (graph->nodes[container].kind <= NODE_NATIVE || edge->kind == EDGE_HOOK)
            cut_edge(trial, edge);
    if (graph->nodes[container].kind == NODE_PYTHON) // its own storage goes too
        trial->weights[container] = 0;
}

// The same statement made it, in another repeat.
static bool is_like(const struct heap *heap, const struct edge *edge, const struct edge *marked)
{
    const struct graph *graph = &heap->graph;
    if (marked->kind == EDGE_HOOK) // a tensor's hook is on its node too
        return edge->kind == EDGE_HOOK && reach_is_cycle(heap->ownership.reach[edge->from]);
    return edge->kind == marked->kind && graph->nodes[edge->from].kind == graph->nodes[marked->from].kind &&
           (reach_is_cycle(heap->ownership.reach[marked->from])
                ? reach_is_cycle(heap->ownership.reach[edge->from])
                : text_is(node_detail(graph, edge->from)->label, node_detail(graph, marked->from)->label)) &&
           hop_hash(graph, 0, edge) == hop_hash(graph, 0, marked);
}

static bool advice_cuts(const struct heap *heap, const struct explanation *explanation,
                        const struct edge *edge)
{
    const struct graph *graph = &heap->graph;
    const struct edge *marked = explanation->route.edges.items[explanation->route.to_break];
    switch (explanation->mechanism) {
    case MECHANISM_HISTORY: // no step's result has a history
        return edge == marked || (graph->nodes[edge->to].kind == NODE_AUTOGRAD &&
                                  object_producer(heap, node_object(graph, edge->to)) ==
                                      heap->timeline->producer_of[explanation->history_site]);
    case MECHANISM_CYCLE:
        return is_like(heap, edge, marked);
    case MECHANISM_FRAMES: // Python forgets a thread that has ended
        return is_like(heap, edge, marked) || (graph->nodes[edge->from].kind == NODE_GLOBALS &&
                                               text_is(node_detail(graph, edge->from)->label, "threading"));
    default: // by whatever name
        return edge->to == marked->to || (explanation->is_chain && is_like(heap, edge, marked));
    }
}

// The path stands for all that the group holds by the same names, as in each item of a list.
static void cut_like_anchors(struct trial *trial, const struct grouping *grouping, const struct group *group,
                             const struct edge *marked)
{
    const struct graph *graph = &trial->heap.graph;
    for (size_t i = 0; i < group->anchors.count; i++) {
        uint32_t via = grouping->via[group->anchors.items[i]];
        if (via != NO_INDEX && hop_hash(graph, 0, &graph->edges[via]) == hop_hash(graph, 0, marked))
            trial->cut[via] = true;
    }
}

static void follow_advice(struct trial *trial, const struct grouping *grouping, const struct group *group,
                          const struct explanation *explanation)
{
    const struct graph *graph = &trial->heap.graph;
    if (explanation->mechanism != MECHANISM_CONTAINER) {
        for (uint32_t i = 0; i < graph->first_edge[graph->count]; i++)
            trial->cut[i] |= advice_cuts(&trial->heap, explanation, &graph->edges[i]);
        if (explanation->mechanism == MECHANISM_KEPT)
            cut_like_anchors(trial, grouping, group,
                             explanation->route.edges.items[explanation->route.to_break]);
        return;
    }
    uint32_t container = route_node(&explanation->route, explanation->container);
    cut_items(trial, container);
    for (size_t i = 0; i < group->members.count; i++)
        for (uint32_t node = group->members.items[i];
             grouping->depth[node] > grouping->depth[container] && !trial->is_item[node];
             node = ownership_parent(graph, grouping->via, node))
            trial->is_item[node] = true;
    for (size_t i = 0; i < group->anchors.count; i++) { // it stands for its like in the whole group
        uint32_t anchor = group->anchors.items[i];
        if (grouping->accumulates[anchor] ||
            (explanation_hook_edge(explanation) && grouping->via[anchor] != NO_INDEX &&
             graph->edges[grouping->via[anchor]].kind == EDGE_HOOK))
            cut_items(trial, anchor);
    }
}

static void add_other(struct trial *trial, const struct route *route, json_t *culprit)
{
    json_array_append_new(trial->others,
                          json_pack("{so so}", "path", route_json(&trial->heap, route), "culprit", culprit));
}

// The graph of the step under way has a copy of its modules' hooks.
static bool is_of_latest_graph(const struct heap *heap, const struct explanation *other)
{
    for (size_t hops = 0; other->mechanism == MECHANISM_CONTAINER && hops < other->container; hops++) {
        uint32_t node = route_node(&other->route, hops);
        if (heap->graph.nodes[node].kind == NODE_AUTOGRAD &&
            explanation_covers(other, node_object(&heap->graph, node)))
            return true;
    }
    return false;
}

// Returns whether another holder piles up most of what is left. A variable that has the latest item does not.
static bool cut_next_holder(struct trial *trial, struct finding *finding, const struct growth_seen *growth)
{
    struct heap *heap = &trial->heap;
    ownership_cut(&heap->pool, &heap->graph, &heap->ownership);
    struct grouping grouping = groups_find(&heap->pool, heap, trial->weights);
    // The same items have another container, which is what to look for, not one inside an item.
    for (uint32_t node = 0; node < heap->graph.count; node++)
        grouping.accumulates[node] =
            !trial->is_item[node] &&
            (grouping.accumulates[node] ||
             (grouping.items[node].count >= REPEATS_TO_FAIL && grouping.below[node] > BULK * trial->left));
    const struct group *largest = NULL;
    for (size_t i = 0; i < grouping.groups.count; i++)
        if (!largest || grouping.groups.items[i].weight > largest->weight)
            largest = &grouping.groups.items[i];
    if (!largest || !largest->members.count)
        return false;
    struct explanation other = explain(heap, &grouping, largest, trial->weights, growth);
    if (other.route.to_break == NO_HOP || (growth && other.mechanism > MECHANISM_CYCLE && !other.runner))
        return false;
    if (!is_of_latest_graph(heap, &other) && !(other.runner && text_is(other.runner, trial->runner))) {
        finding->bound *= other.bound > 0 || other.reach == REACH_AWAITING_GC;
        add_other(trial, &other.route, culprit_json(heap->places, &other));
    }
    follow_advice(trial, &grouping, largest, &other);
    return true;
}

void trial_run(struct finding *finding, const struct heap *heap, const struct grouping *grouping,
               const struct group *group, const struct explanation *explanation,
               const struct growth_seen *growth)
{
    if (explanation->route.to_break == NO_HOP || explanation->known->is_one)
        return;
    struct trial trial = trial_begin(heap, group, grouping->weights, explanation->route.start);
    trial.runner = explanation->runner;
    for (uint32_t node = 0; explanation->borrowing_depth && node < heap->graph.count; node++)
        if (heap->graph.nodes[node].kind == NODE_FRAME &&
            node_detail(&heap->graph, node)->length >= explanation->borrowing_depth)
            EACH_EDGE (&trial.heap.graph, node, edge)
                cut_edge(&trial, edge);
    follow_advice(&trial, grouping, group, explanation);
    while (try_cuts(&trial) && cut_next_holder(&trial, finding, growth))
        continue;
    trial_end(&trial, finding->json);
}

void trial_run_on_variable(json_t *holder, const struct heap *heap, const struct group *group,
                           const double *weights, const struct edge *variable)
{
    struct trial trial = trial_begin(heap, group, weights, variable->from);
    cut_edge(&trial, variable);
    while (try_cuts(&trial)) {
        uint32_t heaviest = group->members.items[0];
        for (size_t i = 1; i < group->members.count; i++)
            if (trial.weights[group->members.items[i]] > trial.weights[heaviest])
                heaviest = group->members.items[i];
        struct route route = route_to(&trial.heap.pool, &trial.heap, trial.heap.ownership.via, heaviest);
        if (!route.edges.count || trial.heap.ownership.reach[heaviest] != REACH_ROOTED)
            break;
        add_other(&trial, &route, json_null());
        cut_edge(&trial, route.edges.items[0]);
    }
    trial_end(&trial, holder);
}

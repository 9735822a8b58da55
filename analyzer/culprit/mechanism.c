#include "analyzer/culprit/mechanism.h"

#include "analyzer/base/text.h"
#include "analyzer/culprit/advice.h"
#include "analyzer/culprit/container.h"
#include "analyzer/holders/signatures.h"
#include "analyzer/holders/words.h"
#include "analyzer/knowledge/roles.h"
#include "schemas/library_paths.h"

// The site whose nodes the next step builds on, preferring that of the history's own first node.
static uint32_t history_site(const struct heap *heap, const struct grouping *grouping,
                             const struct route *route, size_t grad_fn)
{
    enum { MOST_SEARCHED = 4096 };
    const struct graph *graph = &heap->graph;
    struct pool pool = {0};
    struct map seen = {0};
    LIST(uint32_t) queue = {0};
    LIST_ADD(&pool, queue, route->edges.items[grad_fn]->to);
    map_number(&pool, &seen, queue.items[0]);
    uint32_t found = 0;
    for (size_t at = 0; at < queue.count && at < MOST_SEARCHED && !found; at++) {
        uint32_t node = queue.items[at];
        const struct object *object = node_object(graph, node);
        found = grouping->carried[object_producer(heap, object)] ? object->site : 0;
        EACH_EDGE (graph, node, edge)
            if (edge->kind == EDGE_NEXT_NODE && map_number(&pool, &seen, edge->to) == queue.count)
                LIST_ADD(&pool, queue, edge->to);
    }
    pool_release(&pool);
    return found;
}

// The edge into a node, or the variable before it if a cell lies between.
static size_t edge_into(const struct graph *graph, const struct route *route, size_t hops)
{
    if (!hops)
        return route->edges.count ? 0 : NO_HOP;
    return hops - 1 - (hops > 1 && node_is_python(graph, route_node(route, hops - 1), "cell"));
}

// An item that the growth made may lie between the two; a model's nested layers are older.
size_t link_of_chain(const struct graph *graph, const struct explanation *explanation)
{
    const struct route *route = &explanation->route;
    for (size_t i = 0; i + 1 < route->edges.count; i++) {
        const struct edge *next = route->edges.items[i + 1];
        if (next->kind == EDGE_ITEM && i + 2 < route->edges.count &&
            explanation_covers(explanation, node_object(graph, next->to)))
            next = route->edges.items[i + 2];
        if (route->edges.items[i]->kind == EDGE_ATTRIBUTE &&
            hop_hash(graph, 0, route->edges.items[i]) == hop_hash(graph, 0, next))
            return i;
    }
    return NO_HOP;
}

// The link of a chain, or else the first edge that leads to something that the growth made.
static size_t first_into_growth(const struct heap *heap, const struct explanation *explanation)
{
    const struct route *route = &explanation->route;
    size_t link = link_of_chain(&heap->graph, explanation);
    if (link != NO_HOP)
        return link;
    for (size_t i = 0; i < route->edges.count; i++)
        if (explanation_covers(explanation, node_object(&heap->graph, route->edges.items[i]->to)))
            return i;
    return route->edges.count ? route->edges.count - 1 : NO_HOP;
}

// The last edge that the user's own code could let go of.
static size_t last_before_torch(const struct graph *graph, const struct route *route)
{
    for (size_t i = 0; i < route->edges.count; i++)
        if (graph->nodes[route->edges.items[i]->to].kind == NODE_TENSOR ||
            route->edges.items[i]->kind == EDGE_HOOK)
            return edge_into(graph, route, i + 1);
    return edge_into(graph, route, route->edges.count);
}

static bool has_many_frames(const struct heap *heap, const struct grouping *grouping,
                            const struct group *group)
{
    uint32_t first = NO_INDEX;
    for (size_t i = 0, others = 0; i < group->anchors.count; i++) {
        uint32_t top = group->anchors.items[i];
        while (grouping->depth[top] && grouping->via[top] != NO_INDEX)
            top = ownership_parent(&heap->graph, grouping->via, top);
        if (heap->graph.nodes[top].kind != NODE_FRAME)
            return false;
        first = i ? first : top;
        if ((others += top != first) >= 2)
            return true;
    }
    return false;
}

// One node has most of the weight.
static bool swells(const struct group *group, const double *weights)
{
    double total = 0;
    double heaviest = 0;
    for (size_t i = 0; i < group->members.count; i++) {
        total += weights[group->members.items[i]];
        heaviest = weights[group->members.items[i]] > heaviest ? weights[group->members.items[i]] : heaviest;
    }
    return 2 * heaviest > total;
}

static void find_mechanism(struct heap *heap, const struct grouping *grouping, const struct group *group,
                           const double *weights, const struct growth_seen *growth,
                           struct explanation *explanation)
{
    const struct graph *graph = &heap->graph;
    struct route *route = &explanation->route;
    size_t grad_fn = route_find(route, EDGE_GRAD_FN, 0);
    explanation->history_site =
        growth && grad_fn != NO_HOP ? history_site(heap, grouping, route, grad_fn) : 0;
    size_t container = growth ? container_that_gains(heap, grouping, group, growth, explanation) : NO_HOP;
    if (route->cycle_length) {
        explanation->mechanism = MECHANISM_CYCLE;
    } else if (explanation->reach == REACH_UNREACHABLE) {
        explanation->mechanism = MECHANISM_LOST;
    } else if (!growth) {
        route->to_break = last_before_torch(graph, route);
        for (size_t hops = route->to_break + 1; hops > 1; hops--) // the exception, before its first traceback
            if (hops <= route->edges.count && node_is_python(graph, route_node(route, hops), "traceback"))
                route->to_break = hops - 2;
    } else if (container != NO_HOP) {
        explanation->mechanism = MECHANISM_CONTAINER;
        explanation->container = container;
        explanation->bound = node_detail(graph, route_node(route, container))->most;
        if (!explanation->bound && container &&
            has_role(edge_words(heap, route->edges.items[container - 1]), ROLE_QUEUE_STORE))
            explanation->bound = node_detail(graph, route_node(route, container - 1))->most;
        // Where hooks pile up, it is each hook that should go; otherwise, the container.
        bool holds_hooks =
            graph->nodes[route_node(route, container)].kind > NODE_NATIVE && container < route->edges.count;
        holds_hooks |= container && container < route->edges.count &&
                       route->edges.items[container - 1]->kind == EDGE_HOOK;
        route->to_break = holds_hooks ? container : edge_into(graph, route, container);
    } else if (explanation->history_site) {
        explanation->mechanism = MECHANISM_HISTORY;
        route->to_break = grad_fn;
    } else if (has_many_frames(heap, grouping, group)) {
        explanation->mechanism = MECHANISM_FRAMES;
        route->to_break = 0;
    } else if (growth->swells || swells(group, weights)) {
        explanation->mechanism = MECHANISM_SWELLS;
        route->to_break = last_before_torch(graph, route);
    } else {
        explanation->is_chain = link_of_chain(graph, explanation) != NO_HOP;
        route->to_break = first_into_growth(heap, explanation);
    }
}

// A cache's bound holds for its entries, and not for what grows inside one.
static uint64_t bound_of_cache(const struct heap *heap, const struct explanation *explanation)
{
    const struct route *route = &explanation->route;
    size_t last = explanation->mechanism == MECHANISM_CONTAINER ? explanation->container : route->to_break;
    for (size_t hops = last ? last - 1 : 0; last != NO_HOP && hops <= last; hops++)
        if (has_role(node_type(&heap->graph, route_node(route, hops)), ROLE_CACHE))
            return node_detail(&heap->graph, route_node(route, hops))->most;
    return 0;
}

// No cut releases it, so it is a matter of whose references those are, at the place where the memory piles
// up.
static bool is_native(const struct heap *heap, const struct explanation *explanation)
{
    const struct graph *graph = &heap->graph;
    const struct route *route = &explanation->route;
    if (explanation->reach == REACH_UNREACHABLE || !process_runs_python(heap->process))
        return true;
    size_t hops = explanation->mechanism == MECHANISM_CONTAINER ? explanation->container
                  : route->to_break == NO_HOP                   ? 0
                                                                : route->to_break;
    enum node_kind holder = graph->nodes[route_node(route, hops)].kind;
    enum node_kind held = graph->nodes[route_node(route, hops + (hops < route->edges.count))].kind;
    if (explanation->mechanism == MECHANISM_SWELLS || (holder == NODE_PYTHON && held == NODE_NATIVE))
        holder = held;
    if (holder == NODE_NATIVE && explanation->mechanism == MECHANISM_SWELLS && hops < route->edges.count)
        return route->edges.items[hops]->kind == EDGE_POINTER || graph->nodes[route->start].kind > NODE_FRAME;
    return holder == NODE_NATIVE || holder == NODE_STATIC || holder == NODE_NATIVE_FRAME ||
           (explanation->reach == REACH_UNSEEN_HOLDER && graph->nodes[route->start].wrapper == NO_INDEX &&
            holder != NODE_PYTHON);
}

const struct edge *explanation_hook_edge(const struct explanation *explanation)
{
    const struct route *route = &explanation->route;
    size_t hops = explanation->container;
    if (explanation->mechanism != MECHANISM_CONTAINER)
        return NULL;
    if (hops < route->edges.count && route->edges.items[hops]->kind == EDGE_HOOK)
        return route->edges.items[hops];
    return hops && route->edges.items[hops - 1]->kind == EDGE_HOOK ? route->edges.items[hops - 1] : NULL;
}

// From Python, nobody can break a pointer inside native code, unless they wrote that code.
static bool can_be_broken(struct heap *heap, const struct edge *edge)
{
    enum node_kind source = heap->graph.nodes[edge->from].kind;
    if (source == NODE_STATIC || source == NODE_NATIVE_FRAME) {
        const char *module = node_detail(&heap->graph, edge->from)->file;
        return module && !path_is_library(module) && !has_role(file_name_of(module), ROLE_INTERPRETER);
    }
    if (edge->kind != EDGE_POINTER && edge->kind != EDGE_STORAGE && edge->kind != EDGE_NEXT_NODE)
        return true;
    struct place made = node_birthplace(heap, edge->from);
    return made.stack && heap->process->stacks.items[made.stack].kind == FRAME_NATIVE;
}

static void mark_what_can_be_broken(struct heap *heap, struct route *route)
{
    while (process_runs_python(heap->process) && route->to_break != NO_HOP &&
           !can_be_broken(heap, route->edges.items[route->to_break]))
        route->to_break--; // from the first edge to NO_HOP
}

// Where every item of a container is larger than the last, no one of them is to blame.
static void mark_container_of_swelling_items(const struct graph *graph, const struct grouping *grouping,
                                             struct explanation *explanation)
{
    struct route *route = &explanation->route;
    if (explanation->mechanism != MECHANISM_SWELLS || !route->to_break || route->to_break == NO_HOP)
        return;
    const struct edge *marked = route->edges.items[route->to_break];
    explanation->items_swell = marked->kind == EDGE_ITEM && grouping->items[marked->from].count > 1 &&
                               grouping->items[marked->from].are_even;
    if (explanation->items_swell)
        route->to_break = edge_into(graph, route, route->to_break);
}

struct explanation explain_node(struct heap *heap, const struct grouping *grouping, const struct group *group,
                                const double *weights, const struct growth_seen *growth, struct hold hold,
                                uint32_t node)
{
    struct explanation explanation = {.held_by = hold.held_by,
                                      .mechanism = MECHANISM_KEPT,
                                      .since = group->oldest,
                                      .keeps_graphs = hold.keeps_graphs};
    explanation.route = route_to(&heap->pool, heap, grouping->via, node);
    explanation.reach = heap->ownership.reach[explanation.route.start];
    explanation.site = largest_parts_site(&heap->graph, node);
    find_mechanism(heap, grouping, group, weights, growth, &explanation);
    if (growth && !explanation.bound)
        explanation.bound = bound_of_cache(heap, &explanation);
    if (explanation.held_by == HELD_BY_PYTHON && is_native(heap, &explanation))
        explanation.held_by = HELD_BY_NATIVE;
    explanation.known = known_for(heap, &explanation, growth);
    culprit_find(heap, &explanation);
    explanation.suspect = explanation.route.to_break;
    mark_container_of_swelling_items(&heap->graph, grouping, &explanation);
    mark_what_can_be_broken(heap, &explanation.route);
    explanation.known = known_for(heap, &explanation, growth); // the remedy depends on what is marked
    return explanation;
}

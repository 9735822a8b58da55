#include "analyzer/culprit/carrier.h"

#include "analyzer/base/text.h"

// A copy of `via`, in which the way to `head` is that of `other`.
static uint32_t *join(struct heap *heap, const uint32_t *via, const uint32_t *other, uint32_t head)
{
    const struct graph *graph = &heap->graph;
    uint32_t *joined = memcpy(POOL_NEW(&heap->pool, uint32_t, graph->count), via, graph->count * sizeof *via);
    for (uint32_t node = head; node != NO_INDEX; node = ownership_parent(graph, other, node))
        joined[node] = other[node];
    return joined;
}

// Whether the program's own references lead to it, and not only some graph's.
static bool has_name(const struct graph *graph, const uint32_t *via, uint32_t target)
{
    for (uint32_t node = target; via[node] != NO_INDEX; node = ownership_parent(graph, via, node))
        if (graph->edges[via[node]].kind < EDGE_FIRST_UNCUT || graph->edges[via[node]].kind == EDGE_TEMPORARY)
            return false;
    return via[target] != NO_INDEX;
}

// A recursion is one call under way.
static uint64_t depth_of_outermost_call(const struct graph *graph, uint32_t frame)
{
    const struct detail *call = node_detail(graph, frame);
    uint64_t depth = call->length;
    for (uint32_t node = 0; node < graph->count; node++) {
        const struct detail *other = node_detail(graph, node);
        if (graph->nodes[node].kind == NODE_FRAME && other->length < depth &&
            text_is(other->label, call->label) && text_is(other->file, call->file))
            depth = other->length;
    }
    return depth;
}

uint32_t *via_lasting_holder(struct heap *heap, const uint32_t *via, const struct route *route)
{
    const struct graph *graph = &heap->graph;
    if (route->to_break != 0 || graph->nodes[route->start].kind != NODE_FRAME)
        return NULL;
    uint32_t head = route_node(
        route, 1 + (route->edges.count > 1 && node_is_python(graph, route_node(route, 1), "cell")));
    uint32_t *joined = NULL;
    // It may have been handed down through several calls.
    for (uint32_t holder = route->start; holder != NO_INDEX && graph->nodes[holder].kind == NODE_FRAME;) {
        struct pool pool = {0};
        const uint32_t *outside =
            ownership_outside_calls(&pool, graph, depth_of_outermost_call(graph, holder));
        bool is_kept_outside = has_name(graph, outside, head);
        joined = is_kept_outside ? join(heap, via, outside, head) : joined;
        holder = is_kept_outside ? ownership_parent(graph, outside, head) : NO_INDEX;
        pool_release(&pool);
    }
    return joined;
}

// The grad_fn that leads to the route's first node that later steps build on, or null.
static const struct edge *carrying_edge(const struct heap *heap, const struct grouping *grouping,
                                        const struct route *route)
{
    const struct graph *graph = &heap->graph;
    for (size_t i = route->to_break; i < route->edges.count; i++) {
        uint32_t node = route->edges.items[i]->to;
        if (graph->nodes[node].kind != NODE_AUTOGRAD ||
            !grouping->carried[object_producer(heap, node_object(graph, node))])
            continue;
        if (i == route->to_break)
            return route->edges.items[i];
        for (const struct edge *edge = graph->edges; edge < graph->edges + graph->first_edge[graph->count];
             edge++)
            if (edge->to == node && edge->kind == EDGE_GRAD_FN &&
                has_name(graph, heap->ownership.via, edge->from))
                return edge;
        break;
    }
    return NULL;
}

uint32_t *via_carrier(struct heap *heap, const struct grouping *grouping, const struct route *route)
{
    const struct graph *graph = &heap->graph;
    const struct edge *edge = route->to_break == NO_HOP ? NULL : carrying_edge(heap, grouping, route);
    if (!edge)
        return NULL;
    bool is_marked = edge == route->edges.items[route->to_break];
    const uint32_t *way = is_marked ? grouping->via : heap->ownership.via;
    uint32_t holder = ownership_parent(graph, way, edge->from);
    struct pool pool = {0};
    const uint32_t *outside = holder != NO_INDEX && graph->nodes[holder].kind == NODE_FRAME
                                  ? ownership_outside_calls(&pool, graph, node_detail(graph, holder)->length)
                                  : NULL;
    way = outside && has_name(graph, outside, edge->from) ? outside : way;
    uint32_t *joined = way == grouping->via ? NULL : join(heap, grouping->via, way, edge->from);
    if (joined)
        joined[edge->to] = (uint32_t)(edge - graph->edges);
    pool_release(&pool);
    return joined;
}

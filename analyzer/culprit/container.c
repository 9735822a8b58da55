#include "analyzer/culprit/container.h"

#include "analyzer/culprit/hook_tables.h"
#include "analyzer/holders/words.h"
#include "analyzer/timeline/thresholds.h"

// One that was filled within a single repeat, as an optimizer's state is, is only a part of what is kept. A
// ring has only the latest items, but has all that is kept.
static bool spans_the_repeats(const struct heap *heap, const struct grouping *grouping,
                              const struct growth_seen *growth, uint32_t container)
{
    struct span filled = grouping->items[container].filled;
    struct span seen = growth->births;
    seen.first++;
    return grouping->accumulates[container] && (grouping->below[container] > BULK * growth->bytes ||
                                                4 * timeline_work(heap->timeline, CLOCK_ALLOCATIONS, filled) >
                                                    timeline_work(heap->timeline, CLOCK_ALLOCATIONS, seen));
}

// More work has passed since its last item than it took to fill.
static bool has_stopped(const struct heap *heap, const struct grouping *grouping, uint32_t container)
{
    struct span filled = grouping->items[container].filled;
    return timeline_work(heap->timeline, CLOCK_ALLOCATIONS,
                         (struct span){filled.last + 1, heap->note->sample}) >
           timeline_work(heap->timeline, CLOCK_ALLOCATIONS, filled);
}

// An early snapshot may show only a container's first item.
static bool has_first_item(const struct heap *heap, const struct grouping *grouping,
                           const struct growth_seen *growth, const struct explanation *explanation,
                           size_t hops)
{
    const struct route *route = &explanation->route;
    uint32_t node = route_node(route, hops);
    return hops < route->edges.count && hops < route_find(route, EDGE_GRAD_FN, 0) &&
           route->edges.items[hops]->kind == EDGE_ITEM && 4 * grouping->below[node] > growth->bytes &&
           node_detail(&heap->graph, node)->length <= 2 &&
           node_object(&heap->graph, node)->birth < explanation->since &&
           (node_object(&heap->graph, route_node(route, hops + 1))->birth >= explanation->since ||
            node_may_be_recycled(&heap->graph, route_node(route, hops + 1))) &&
           !node_is_python(&heap->graph, node, "tuple");
}

// In hops, or NO_HOP. Its table is replaced by ever larger ones as it gains items that weigh little.
static size_t container_that_swells(const struct grouping *grouping, const struct route *route)
{
    for (size_t hops = 0; hops < route->edges.count; hops++) {
        uint32_t node = route_node(route, hops);
        if (grouping->accumulates[node] && 2 * grouping->weights[node] > grouping->below[node])
            return hops;
    }
    return NO_HOP;
}

// In hops, or NO_HOP. If most of the growth is yet to come, what fills inside the first item is only a part
// of it.
static size_t container_of_items(const struct heap *heap, const struct grouping *grouping,
                                 const struct growth_seen *growth, const struct explanation *explanation)
{
    const struct route *route = &explanation->route;
    size_t young = NO_HOP;
    for (size_t hops = 0; hops <= route->edges.count; hops++) {
        uint32_t node = route_node(route, hops);
        if (spans_the_repeats(heap, grouping, growth, node))
            return young != NO_HOP && growth->is_early && has_stopped(heap, grouping, node) ? young : hops;
        if (young == NO_HOP && !explanation->history_site &&
            has_first_item(heap, grouping, growth, explanation, hops))
            young = hops;
    }
    // What went on growing for many repeats is no first item.
    if (heap->repeats->kind && runs_in(heap->repeats->runs, growth->births) >= DOZEN)
        young = NO_HOP;
    // It may be made anew in each repeat, with a copy of every item.
    for (size_t hops = 0; young == NO_HOP && !explanation->history_site && hops < route->edges.count;
         hops++) {
        uint32_t node = route_node(route, hops);
        if (heap->graph.nodes[node].kind == NODE_PYTHON && grouping->items[node].count >= REPEATS_TO_PASS &&
            grouping->items[node].are_even && !grouping->items[node].is_index &&
            grouping->below[node] > BULK * growth->bytes)
            return hops;
    }
    return young;
}

size_t container_that_gains(struct heap *heap, const struct grouping *grouping, const struct group *group,
                            const struct growth_seen *growth, struct explanation *explanation)
{
    if (growth->is_chain)
        return NO_HOP;
    size_t container = growth->swells ? container_that_swells(grouping, &explanation->route)
                                      : container_of_items(heap, grouping, growth, explanation);
    return table_that_gains_hooks(heap, group, growth, explanation, container);
}

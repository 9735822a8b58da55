#include "analyzer/culprit/hook_tables.h"

#include "analyzer/timeline/thresholds.h"

// Its entries are parts of it.
static bool gains_hooks(const struct graph *graph, uint32_t table, const struct growth_seen *growth)
{
    struct span births = SPAN_NONE;
    EACH_PART (graph, table, part)
        if (graph->snapshot->objects.items[*part].class == CLASS_PYTHON_BUFFER &&
            graph->snapshot->objects.items[*part].birth >= growth->births.first)
            span_widen(&births, graph->snapshot->objects.items[*part].birth);
    return node_detail(graph, table)->length > 1 && births.first < births.last;
}

// The route's edge to a hook or a table of them, if the owners were there before the pile; or NO_HOP.
static size_t hook_on_older_owner(const struct graph *graph, const struct group *group,
                                  const struct growth_seen *growth, const struct explanation *explanation)
{
    const struct route *route = &explanation->route;
    size_t hook = route->cycle_length || explanation->history_site ? NO_HOP : route_find(route, EDGE_HOOK, 0);
    if (hook == NO_HOP || node_object(graph, route->edges.items[hook]->from)->birth > growth->births.first)
        return NO_HOP;
    for (size_t i = 0; i < group->members.count; i++)
        EACH_EDGE (graph, group->members.items[i], edge)
            if (edge->kind == EDGE_HOOK && node_object(graph, edge->from)->birth > growth->births.first)
                return NO_HOP;
    return hook;
}

size_t table_that_gains_hooks(struct heap *heap, const struct group *group, const struct growth_seen *growth,
                              struct explanation *explanation, size_t container)
{
    struct route *route = &explanation->route;
    size_t hook = hook_on_older_owner(&heap->graph, group, growth, explanation);
    if (hook == NO_HOP || (container != NO_HOP && container > hook + 1) ||
        !gains_hooks(&heap->graph, route->edges.items[hook]->to, growth))
        return container;
    EACH_EDGE (&heap->graph, route->edges.items[hook]->to, edge)
        if (edge->kind == EDGE_ITEM && route->edges.count == hook + 1)
            LIST_ADD(&heap->pool, route->edges, edge);
    return hook + 1;
}

// A table that was filled and emptied again keeps its room, and so has weight of its own.
static size_t count_tables(const struct heap *heap, const struct group *group)
{
    size_t count = 0;
    for (size_t i = 0; i < group->members.count; i++) {
        uint32_t via = heap->ownership.via[group->members.items[i]];
        count += via != NO_INDEX && heap->graph.edges[via].kind == EDGE_HOOK;
    }
    return count;
}

bool is_one_hook_each(const struct heap *heap, const struct group *group, const struct growth_seen *growth,
                      const struct explanation *explanation)
{
    const struct graph *graph = &heap->graph;
    size_t hook = hook_on_older_owner(graph, group, growth, explanation);
    size_t container = explanation->mechanism == MECHANISM_CONTAINER ? explanation->container : hook + 1;
    return hook != NO_HOP && explanation->held_by == HELD_BY_HOOK && container <= hook + 1 &&
           !gains_hooks(graph, explanation->route.edges.items[hook]->to, growth) &&
           (container < hook || group->anchors.count >= REPEATS_TO_FAIL || count_tables(heap, group) > 1);
}

#include "analyzer/holders/route.h"

#include "analyzer/base/text.h"

// A breadth-first search that costs only what it visits.
struct search {
    struct pool pool;
    struct map seen;
    LIST(uint32_t) nodes;
    LIST(const struct edge *) via; // null for a start
};

static void visit(struct search *search, uint32_t node, const struct edge *via)
{
    if (map_number(&search->pool, &search->seen, node) == search->nodes.count) {
        LIST_ADD(&search->pool, search->nodes, node);
        LIST_ADD(&search->pool, search->via, via);
    }
}

static void reverse(const struct edge **edges, size_t count)
{
    for (size_t i = 0; i < count / 2; i++) {
        const struct edge *first = edges[i];
        edges[i] = edges[count - 1 - i];
        edges[count - 1 - i] = first;
    }
}

// Appends the edges from the nearest start to `goal`, among nodes that no root reaches, and returns that
// start.
static uint32_t append_way(struct pool *pool, struct search *search, const struct heap *heap, uint32_t goal,
                           struct route *route)
{
    size_t at = 0;
    for (; at < search->nodes.count && search->nodes.items[at] != goal; at++) {
        uint32_t node = search->nodes.items[at];
        EACH_EDGE (&heap->graph, node, edge)
            if (heap->ownership.component[edge->to] != NO_INDEX)
                visit(search, edge->to, edge);
    }
    size_t first = route->edges.count;
    for (; at < search->nodes.count && search->via.items[at];
         at = map_number(&search->pool, &search->seen, search->via.items[at]->from))
        LIST_ADD(pool, route->edges, search->via.items[at]);
    if (route->edges.count > first)
        reverse(route->edges.items + first, route->edges.count - first);
    uint32_t start = at < search->nodes.count ? search->nodes.items[at] : NO_INDEX;
    pool_release(&search->pool);
    return start;
}

int edge_suspicion(const struct graph *graph, const struct edge *edge)
{
    static const uint8_t suspicion[EDGE_KINDS] = {
        [EDGE_HOOK] = 9,  [EDGE_CTX] = 8,       [EDGE_GRAD] = 6, [EDGE_CLOSURE] = 5,
        [EDGE_LOCAL] = 4, [EDGE_ATTRIBUTE] = 4, [EDGE_ITEM] = 3, [EDGE_SAVED] = 2};
    if (edge->kind == EDGE_SAVED && graph->nodes[edge->to].kind == NODE_SAVED_HOOKS)
        return 7;
    return starts_with(edge_name(graph, edge), "__") ? 1 : suspicion[edge->kind];
}

static const struct edge *most_suspect_edge(const struct heap *heap, uint32_t top)
{
    const uint32_t *component = heap->ownership.component;
    const struct edge *best = NULL;
    struct search search = {0};
    visit(&search, top, NULL);
    for (size_t at = 0; at < search.nodes.count; at++) {
        uint32_t node = search.nodes.items[at];
        EACH_EDGE (&heap->graph, node, edge) {
            if (component[edge->to] != component[top])
                continue;
            visit(&search, edge->to, edge);
            if (!best || edge_suspicion(&heap->graph, edge) > edge_suspicion(&heap->graph, best))
                best = edge;
        }
    }
    pool_release(&search.pool);
    return best;
}

// The shortest cycle through the most suspect edge, turned so that it starts where the way to the node leaves
// it.
static bool go_round(struct pool *pool, const struct heap *heap, uint32_t top, uint32_t node,
                     struct route *route)
{
    const struct edge *suspect = most_suspect_edge(heap, top);
    if (!suspect)
        return false;
    struct search search = {0};
    LIST_ADD(pool, route->edges, suspect);
    visit(&search, suspect->to, NULL);
    append_way(pool, &search, heap, suspect->from, route);
    size_t length = route->cycle_length = route->edges.count;

    search = (struct search){0};
    for (size_t i = 0; i < length; i++)
        visit(&search, route->edges.items[i]->from, NULL);
    uint32_t exit = append_way(pool, &search, heap, node, route);
    route->start = exit == NO_INDEX ? suspect->from : exit;
    size_t turn = 0;
    while (route->edges.items[turn]->from != route->start)
        turn++;
    reverse(route->edges.items, turn);
    reverse(route->edges.items + turn, length - turn);
    reverse(route->edges.items, length);
    route->to_break = turn ? length - turn : 0;
    return true;
}

struct route route_to(struct pool *pool, const struct heap *heap, const uint32_t *via, uint32_t node)
{
    struct route route = {.start = node, .to_break = NO_HOP};
    for (; via[route.start] != NO_INDEX && route.edges.count < heap->graph.count;
         route.start = heap->graph.edges[via[route.start]].from)
        LIST_ADD(pool, route.edges, &heap->graph.edges[via[route.start]]);
    reverse(route.edges.items, route.edges.count);
    struct route round = {.to_break = NO_HOP};
    bool in_cycle = reach_is_cycle(heap->ownership.reach[route.start]);
    return in_cycle && go_round(pool, heap, route.start, node, &round) ? round : route;
}

size_t route_find(const struct route *route, enum edge_kind kind, size_t from)
{
    for (size_t i = from; i < route->edges.count; i++)
        if (route->edges.items[i]->kind == kind)
            return i;
    return NO_HOP;
}

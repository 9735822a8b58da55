#include "analyzer/graph/ownership.h"

#include "analyzer/base/text.h"
#include "analyzer/graph/cycles.h"

// Paths are shortest by these costs, which say how much a hop helps a reader. They start from the user's own
// names, outermost first, since those are the same whenever the snapshot is taken.
enum {
    COST_USER_FRAME = 1,
    COST_PER_DEPTH = 6,
    DEEPEST = 5,
    COST_LIBRARY = 40,
    COST_NAMELESS = 80,
    COST_INTERPRETER = 120,
    BUCKETS = 256
};

static unsigned root_cost(const struct graph *graph, uint32_t node)
{
    const struct detail *detail = node_detail(graph, node);
    enum node_kind kind = graph->nodes[node].kind;
    if (kind == NODE_GLOBALS)
        return detail->user || text_is(detail->label, "__main__") ? 0 : COST_LIBRARY;
    if (kind == NODE_FRAME)
        return (detail->user ? COST_USER_FRAME : COST_LIBRARY) +
               (detail->user ? 1 : 2) * COST_PER_DEPTH *
                   (unsigned)(detail->length < DEEPEST ? detail->length : DEEPEST);
    // A pointer in Python's free lists or on a stack may be left over, so the deepest frame says more.
    if (node_is_interpreter(graph, node))
        return COST_INTERPRETER;
    return detail->user ? COST_USER_FRAME : kind == NODE_NATIVE_FRAME ? 2 * COST_NAMELESS : COST_NAMELESS;
}

bool *ownership_arenas(struct pool *pool, const struct graph *graph)
{
    enum { LEAST_BYTES = 256 << 10, LEAST_RESULTS = 3 };
    bool *is_arena = POOL_NEW(pool, bool, graph->count);
    uint8_t *results = POOL_NEW(pool, uint8_t, graph->count);
    for (const struct edge *edge = graph->edges; edge < graph->edges + graph->first_edge[graph->count];
         edge++) {
        if (graph->nodes[edge->from].kind != NODE_PYTHON || graph->nodes[edge->to].kind != NODE_NATIVE ||
            node_type(graph, edge->to) || node_bytes(graph, edge->to) < LEAST_BYTES ||
            (edge > graph->edges && edge[-1].from == edge->from && edge[-1].to == edge->to))
            continue;
        is_arena[edge->to] |=
            node_object(graph, edge->from)->count > node_object(graph, edge->to)->count ||
            (node_object(graph, edge->to)->count == 1 && ++results[edge->to] >= LEAST_RESULTS);
    }
    return is_arena;
}

static unsigned edge_cost(const struct graph *graph, const struct edge *edge, const bool *is_arena)
{
    static const uint8_t costs[EDGE_KINDS] = {
        [EDGE_HOOK] = 10,      [EDGE_CTX] = 3,       [EDGE_SAVED] = 3,   [EDGE_GRAD] = 3,
        [EDGE_VIEW] = 2,       [EDGE_GRAD_FN] = 2,   [EDGE_GLOBAL] = 2,  [EDGE_LOCAL] = 2,
        [EDGE_TEMPORARY] = 60, [EDGE_ATTRIBUTE] = 2, [EDGE_ITEM] = 2,    [EDGE_KEY] = 3,
        [EDGE_CLOSURE] = 3,    [EDGE_REFERENCE] = 6, [EDGE_POINTER] = 6, [EDGE_NEXT_NODE] = 1,
        [EDGE_VARIABLE] = 12,  [EDGE_BASE] = 4,      [EDGE_TANGENT] = 3, [EDGE_STORAGE] = 1};
    // A wrapper often shares its C++ object with some registry, and then dropping the wrapper would free
    // nothing.
    if (graph->nodes[edge->from].kind == NODE_PYTHON && graph->nodes[edge->to].kind == NODE_NATIVE &&
        !is_arena[edge->to])
        return 3 * COST_NAMELESS;
    return costs[edge->kind] + (starts_with(edge_name(graph, edge), "__") ? 4 : 0);
}

// Dijkstra's algorithm, with a ring of buckets for its small costs.
struct search {
    const struct graph *graph;
    struct ownership *ownership;
    struct pool *pool;
    uint64_t *cost; // + 1
    bool *settled, *is_arena;
    uint32_t settled_count;
    LIST(uint32_t) buckets[BUCKETS];
    size_t waiting;
};

static void offer(struct search *search, uint32_t node, uint64_t cost, uint32_t via, enum reach reach)
{
    if (search->settled[node] || (search->cost[node] && search->cost[node] <= cost + 1))
        return;
    search->cost[node] = cost + 1;
    search->ownership->via[node] = via;
    search->ownership->reach[node] = reach;
    LIST_ADD(search->pool, search->buckets[cost % BUCKETS], node);
    search->waiting++;
}

static void spread(struct search *search)
{
    const struct graph *graph = search->graph;
    for (uint64_t cost = 0; search->waiting; cost++) {
        __typeof__(*search->buckets) *bucket = &search->buckets[cost % BUCKETS];
        for (size_t i = 0; i < bucket->count; i++) {
            uint32_t node = bucket->items[i];
            if (search->settled[node])
                continue;
            search->settled[node] = true;
            search->ownership->order[search->settled_count++] = node;
            EACH_EDGE (graph, node, edge)
                if (graph->nodes[edge->to].kind != NODE_GLOBALS || !graph->nodes[edge->to].root)
                    offer(search, edge->to, cost + edge_cost(graph, edge, search->is_arena),
                          edge - graph->edges, search->ownership->reach[node]);
        }
        search->waiting -= bucket->count;
        bucket->count = 0;
    }
}

struct island {
    uint32_t top;
    bool held, cycle, counted, collectable;
    bool hides_an_edge; // from Python's collector, whoever else lets go
};

// The strongly connected components of what no root reaches. The list ends at the first without a top.
static struct island *find_islands(struct search *search)
{
    const struct graph *graph = search->graph;
    const uint32_t *component = search->ownership->component;
    struct island *islands =
        POOL_NEW(search->pool, struct island, graph->count - search->settled_count + (size_t)1);
    for (uint32_t node = 0; node < graph->count; node++) {
        if (component[node] == NO_INDEX)
            continue;
        struct island *island = &islands[component[node]];
        // A tensor is where a reader would start; failing that, the first member.
        if (!island->top ||
            (graph->nodes[node].kind == NODE_TENSOR && graph->nodes[island->top - 1].kind != NODE_TENSOR))
            island->top = node + 1;
        island->counted |= graph->nodes[node].counted;
        island->collectable |= graph->nodes[node].collectable;
        EACH_EDGE (graph, node, edge) {
            if (component[edge->to] == component[node]) {
                island->cycle = true;
                island->hides_an_edge |= edge->kind >= EDGE_NEXT_NODE && edge->kind <= EDGE_BASE;
            } else if (component[edge->to] != NO_INDEX) {
                islands[component[edge->to]].held = true;
            }
        }
    }
    return islands;
}

static enum reach reach_of(const struct island *island)
{
    return !island->cycle || !island->counted ? REACH_UNREACHABLE
           : island->collectable              ? REACH_AWAITING_GC
                                              : REACH_UNCOLLECTABLE;
}

// They hang from those that nothing else points at. But a cycle that no collection can free is not awaiting
// one, even if garbage points at it.
static void spread_from_islands(struct search *search)
{
    const struct island *islands = find_islands(search);
    for (int round = 0; round < 3; round++) {
        for (const struct island *island = islands; island->top; island++) {
            bool is_lasting = reach_of(island) == REACH_UNCOLLECTABLE;
            if (round == 1 ? is_lasting && island->hides_an_edge : !island->held && is_lasting == !round)
                offer(search, island->top - 1, 0, NO_INDEX, reach_of(island));
        }
        spread(search);
    }
}

static struct search search_begin(struct pool *pool, struct pool *scratch, const struct graph *graph,
                                  struct ownership *ownership)
{
    *ownership =
        (struct ownership){POOL_NEW(pool, uint32_t, graph->count), POOL_NEW(pool, uint32_t, graph->count),
                           .reach = POOL_NEW(pool, uint8_t, graph->count)};
    return (struct search){graph,
                           ownership,
                           scratch,
                           POOL_NEW(scratch, uint64_t, graph->count),
                           .settled = POOL_NEW(scratch, bool, graph->count),
                           .is_arena = ownership_arenas(scratch, graph)};
}

uint32_t *ownership_outside_calls(struct pool *pool, const struct graph *graph, uint64_t depth)
{
    struct pool scratch = {0};
    struct ownership ownership;
    struct search search = search_begin(pool, &scratch, graph, &ownership);
    for (uint32_t node = 0; node < graph->count; node++) {
        enum node_kind kind = graph->nodes[node].kind;
        ownership.via[node] = NO_INDEX;
        if (graph->nodes[node].root && (kind == NODE_GLOBALS || kind == NODE_STATIC ||
                                        (kind == NODE_FRAME && node_detail(graph, node)->length < depth)))
            offer(&search, node, root_cost(graph, node), NO_INDEX, REACH_ROOTED);
    }
    spread(&search);
    pool_release(&scratch);
    return ownership.via;
}

struct ownership ownership_find(struct pool *pool, const struct graph *graph)
{
    struct pool scratch = {0};
    struct ownership ownership;
    struct search search = search_begin(pool, &scratch, graph, &ownership);
    for (uint32_t node = 0; node < graph->count; node++)
        if (graph->nodes[node].root)
            offer(&search, node, root_cost(graph, node), NO_INDEX, REACH_ROOTED);
    spread(&search);
    for (uint32_t node = 0; node < graph->count; node++)
        if (graph->nodes[node].unexplained)
            offer(&search, node, 0, NO_INDEX, REACH_UNSEEN_HOLDER);
    spread(&search);

    bool *unreached = POOL_NEW(&scratch, bool, graph->count);
    for (uint32_t node = 0; node < graph->count; node++)
        unreached[node] = !search.settled[node];
    ownership.component = components_find(pool, graph, unreached, 0);
    spread_from_islands(&search);
    pool_release(&scratch);
    return ownership;
}

// The semi-NCA algorithm (Georgiadis, Tarjan and Werneck), without recursion. Vertices are numbered in
// depth-first order from 1, under an imaginary vertex 0 that holds everything that is alive on its own.
#include "analyzer/graph/dominators.h"

struct search {
    const struct graph *graph;
    uint32_t *number;                             // by node
    uint32_t *node, *parent, *semi, *best, *link; // by number
    uint32_t *work;
};

static bool is_top(const struct graph *graph, const struct ownership *ownership, uint32_t node)
{
    return ownership->via[node] == NO_INDEX || graph->nodes[node].root || graph->nodes[node].unexplained;
}

static void number_from(struct search *search, uint32_t top, uint32_t *count, uint32_t *next_edge)
{
    const struct graph *graph = search->graph;
    for (uint32_t at = 0, next = top; next != NO_INDEX || at;) {
        if (next != NO_INDEX) {
            search->node[++*count] = next;
            search->parent[*count] = at;
            next_edge[next] = graph->first_edge[next];
            at = search->number[next] = *count;
        }
        uint32_t node = search->node[at];
        next = NO_INDEX;
        if (next_edge[node] == graph->first_edge[node + 1])
            at = search->parent[at];
        else if (!search->number[graph->edges[next_edge[node]++].to])
            next = graph->edges[next_edge[node] - 1].to;
    }
}

// The least semidominator on the way up from a vertex, through those after `current`; it shortens the way
// too.
static uint32_t evaluate(struct search *search, uint32_t vertex, uint32_t current)
{
    if (vertex <= current)
        return vertex;
    size_t length = 0;
    for (uint32_t at = vertex; search->link[at] > current; at = search->link[at])
        search->work[length++] = at;
    while (length--) {
        uint32_t at = search->work[length];
        uint32_t above = search->link[at];
        search->best[at] = search->best[above] < search->best[at] ? search->best[above] : search->best[at];
        search->link[at] = search->link[above];
    }
    return search->best[vertex];
}

static uint32_t *sources_by_target(struct pool *pool, const struct graph *graph, uint32_t *first)
{
    uint32_t edges = graph->first_edge[graph->count];
    uint32_t *sources = POOL_NEW(pool, uint32_t, edges);
    for (uint32_t i = 0; i < edges; i++)
        first[graph->edges[i].to + 2]++;
    for (uint32_t node = 0; node < graph->count; node++)
        first[node + 2] += first[node + 1];
    for (uint32_t i = 0; i < edges; i++)
        sources[first[graph->edges[i].to + 1]++] = graph->edges[i].from;
    return sources;
}

struct dominators dominators_find(struct pool *pool, const struct graph *graph,
                                  const struct ownership *ownership)
{
    struct pool scratch = {0};
    struct search search = {.graph = graph};
    uint32_t *first_source = NULL;
    uint32_t **arrays[] = {&search.number, &search.node, &search.parent, &search.semi,
                           &search.best,   &search.link, &search.work,   &first_source};
    for (size_t i = 0; i < COUNT_OF(arrays); i++)
        *arrays[i] = POOL_NEW(&scratch, uint32_t, graph->count + (size_t)2);
    uint32_t count = 0;
    for (uint32_t node = 0; node < graph->count; node++)
        if (is_top(graph, ownership, node) && !search.number[node])
            number_from(&search, node, &count, search.work);

    const uint32_t *sources = sources_by_target(&scratch, graph, first_source);
    for (uint32_t vertex = count; vertex; vertex--) {
        uint32_t node = search.node[vertex];
        uint32_t semi = is_top(graph, ownership, node) ? 0 : search.parent[vertex];
        for (uint32_t i = first_source[node]; i < first_source[node + 1]; i++) {
            uint32_t candidate = evaluate(&search, search.number[sources[i]], vertex);
            semi = candidate < semi ? candidate : semi;
        }
        search.semi[vertex] = search.best[vertex] = semi;
        search.link[vertex] = search.parent[vertex];
    }

    struct dominators dominators = {POOL_NEW(pool, uint32_t, graph->count),
                                    POOL_NEW(pool, uint32_t, graph->count)};
    uint32_t *immediate = search.parent;
    for (uint32_t vertex = 1; vertex <= count; vertex++) {
        while (immediate[vertex] > search.semi[vertex])
            immediate[vertex] = immediate[immediate[vertex]];
        dominators.order[vertex - 1] = search.node[vertex];
        dominators.of[search.node[vertex]] = immediate[vertex] ? search.node[immediate[vertex]] : NO_INDEX;
    }
    pool_release(&scratch);
    return dominators;
}

void dominators_accumulate(const struct dominators *dominators, uint32_t count, double *weights)
{
    while (count--) {
        uint32_t node = dominators->order[count];
        if (dominators->of[node] != NO_INDEX)
            weights[dominators->of[node]] += weights[node];
    }
}

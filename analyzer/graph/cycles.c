// Tarjan's algorithm, with its own stack: a leaked history is a million nodes deep.
#include "analyzer/graph/cycles.h"

struct search {
    const struct graph *graph;
    uint32_t *component, *order, *lowest, *next_edge;
    uint32_t *path, *open;
    uint32_t path_length, open_count, visited, components;
};

static void enter(struct search *search, uint32_t node)
{
    search->order[node] = search->lowest[node] = ++search->visited;
    search->next_edge[node] = search->graph->first_edge[node];
    search->path[search->path_length++] = node;
    search->open[search->open_count++] = node;
}

static void leave(struct search *search, uint32_t node)
{
    search->path_length--;
    if (search->lowest[node] == search->order[node]) {
        do
            search->component[search->open[--search->open_count]] = search->components;
        while (search->open[search->open_count] != node);
        search->components++;
    } else if (search->lowest[node] < search->lowest[search->path[search->path_length - 1]]) {
        search->lowest[search->path[search->path_length - 1]] = search->lowest[node];
    }
}

uint32_t *components_find(struct pool *pool, const struct graph *graph, const bool *included,
                          enum edge_kind first_kind)
{
    struct pool scratch = {0};
    struct search search = {graph, .component = POOL_NEW(pool, uint32_t, graph->count)};
    uint32_t **arrays[] = {&search.order, &search.lowest, &search.next_edge, &search.path, &search.open};
    for (size_t i = 0; i < COUNT_OF(arrays); i++)
        *arrays[i] = POOL_NEW(&scratch, uint32_t, graph->count);
    memset(search.component, 0xff, graph->count * sizeof(uint32_t));

    for (uint32_t start = 0; start < graph->count; start++) {
        if (included[start] && !search.order[start])
            enter(&search, start);
        while (search.path_length) {
            uint32_t node = search.path[search.path_length - 1];
            if (search.next_edge[node] == graph->first_edge[node + 1]) {
                leave(&search, node);
                continue;
            }
            const struct edge *edge = &graph->edges[search.next_edge[node]++];
            if (edge->kind < first_kind || !included[edge->to])
                continue;
            if (!search.order[edge->to])
                enter(&search, edge->to);
            else if (search.component[edge->to] == NO_INDEX && search.order[edge->to] < search.lowest[node])
                search.lowest[node] = search.order[edge->to];
        }
    }
    pool_release(&scratch);
    return search.component;
}

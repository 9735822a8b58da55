#include "analyzer/json/instances.h"

#include "analyzer/base/text.h"
#include "analyzer/holders/words.h"

// An attribute may also point back at a trainer or a data set. That is a part only if nothing has a shorter
// way to it.
static bool leads_to_part(const struct graph *graph, const uint32_t *via, const struct edge *edge)
{
    enum node_kind kind = graph->nodes[edge->to].kind;
    return kind < NODE_GLOBALS &&
           (via[edge->to] == (uint32_t)(edge - graph->edges) || edge->kind == EDGE_ITEM ||
            edge->kind == EDGE_STORAGE || edge->kind == EDGE_VIEW || edge->kind == EDGE_GRAD ||
            (edge->kind == EDGE_ATTRIBUTE && kind == NODE_TENSOR));
}

void instances_claim_parts(struct heap *heap, const char *class_name, uint32_t *via, uint32_t *holder_of,
                           bool *named)
{
    const struct graph *graph = &heap->graph;
    struct pool pool = {0};
    bool *is_settled = POOL_NEW(&pool, bool, graph->count);
    LIST(uint32_t) queue = {0};
    for (uint32_t node = 0; node < graph->count; node++) {
        if (graph->nodes[node].kind != NODE_PYTHON || !text_is(node_type_words(heap, node), class_name))
            continue;
        LIST_ADD(&pool, queue, node);
        // The way to it stays as it is, or it might come to hang from itself.
        for (uint32_t up = node; up != NO_INDEX && !is_settled[up]; up = ownership_parent(graph, via, up))
            is_settled[up] = true;
    }
    for (size_t next = 0; next < queue.count; next++) {
        uint32_t node = queue.items[next];
        EACH_EDGE (graph, node, edge) {
            if (is_settled[edge->to] || !leads_to_part(graph, via, edge))
                continue;
            is_settled[edge->to] = named[edge->to] = true;
            via[edge->to] = (uint32_t)(edge - graph->edges);
            holder_of[edge->to] = holder_of[node];
            LIST_ADD(&pool, queue, edge->to);
        }
    }
    pool_release(&pool);
}

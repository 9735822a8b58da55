#include "analyzer/holders/signatures.h"

#include "analyzer/base/text.h"
#include "analyzer/holders/shown.h"

static uint64_t hash_without_digits(uint64_t hash, const char *name)
{
    for (; name && *name; name++)
        hash = *name >= '0' && *name <= '9' ? hash : hash_mix(hash, (unsigned char)*name);
    return hash_mix(hash, 0);
}

uint64_t hop_hash(const struct graph *graph, uint64_t hash, const struct edge *edge)
{
    hash = hash_without_digits(hash_mix(hash, edge->kind), edge_name(graph, edge));
    enum node_kind kind = graph->nodes[edge->to].kind;
    // The first node of a history differs from one tensor to the next.
    return kind == NODE_PYTHON || kind == NODE_NATIVE ? hash_string(hash, node_type(graph, edge->to)) : hash;
}

// Containers under keys that are data, such as each user's list, are one holder, as those under numbers are.
static struct edge without_data(struct heap *heap, const struct grouping *grouping, struct edge edge)
{
    enum { MOST_LOOKED_UP = 64 };
    const struct items *items = grouping->items;
    if (edge.kind == EDGE_ITEM && (items[edge.to].count || items[edge.from].is_index) &&
        items[edge.from].count > 1 && (items[edge.from].count > MOST_LOOKED_UP || key_is_data(heap, &edge)))
        edge.name = 0;
    return edge;
}

// Variables that differ in a digit are different holders, unlike keys and layers.
uint64_t hop_signature(struct heap *heap, const struct grouping *grouping, uint64_t signature, uint32_t node)
{
    const struct graph *graph = &heap->graph;
    struct edge hop = without_data(heap, grouping, graph->edges[grouping->via[node]]);
    bool is_variable = hop.kind == EDGE_GLOBAL || hop.kind == EDGE_LOCAL || hop.kind == EDGE_ATTRIBUTE;
    return hash_string(hop_hash(graph, signature, &hop),
                       is_variable && graph->nodes[node].kind == NODE_PYTHON ? edge_name(graph, &hop) : NULL);
}

uint64_t top_signature(const struct heap *heap, uint32_t node)
{
    const struct graph *graph = &heap->graph;
    const struct detail *detail = node_detail(graph, node);
    enum reach reach = heap->ownership.reach[node];
    uint64_t hash = hash_string(hash_string(reach, detail->label), file_name_of(detail->file));
    // Each word of a static array is a root of its own.
    if (graph->nodes[node].kind == NODE_STATIC && graph->first_edge[node] < graph->first_edge[node + 1])
        return hash_mix(hash,
                        object_producer(heap, node_object(graph, graph->edges[graph->first_edge[node]].to)));
    return hash_mix(hash_string(hash, node_type(graph, node)),
                    graph->nodes[node].root ? 0 : object_producer(heap, node_object(graph, node)));
}

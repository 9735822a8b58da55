// What each reference means to PyTorch, from the kinds of its two ends.
#include "analyzer/graph/graph.h"

#include "analyzer/base/text.h"
#include "analyzer/knowledge/roles.h"

enum { VIEW_RATIO = 8 };

// By c10::ScalarType.
static const struct {
    const char *name;
    unsigned size;
} dtypes[] = {{"uint8", 1},
              {"int8", 1},
              {"int16", 2},
              {"int32", 4},
              {"int64", 8},
              {"float16", 2},
              {"float32", 4},
              {"float64", 8},
              {"complex32", 4},
              {"complex64", 8},
              {"complex128", 16},
              {"bool", 1},
              {"qint8", 1},
              {"quint8", 1},
              {"qint32", 4},
              {"bfloat16", 2},
              [23] = {"float8_e5m2", 1},
              {"float8_e4m3fn", 1},
              {"float8_e5m2fnuz", 1},
              {"float8_e4m3fnuz", 1},
              {"uint16", 2},
              {"uint32", 4},
              {"uint64", 8}};

const char *dtype_name(uint64_t dtype)
{
    return dtype - 1 < COUNT_OF(dtypes) ? dtypes[dtype - 1].name : NULL;
}

unsigned dtype_size(uint64_t dtype)
{
    return dtype - 1 < COUNT_OF(dtypes) ? dtypes[dtype - 1].size : 0;
}

// What the elements of a tensor or an array take, or a negative number if that is not known.
static double viewed_bytes(const struct graph *graph, uint32_t node)
{
    const struct detail *detail = node_detail(graph, node);
    double bytes = dtype_size(detail->dtype);
    if (!(node_object(graph, node)->flags & OBJECT_SHAPED) || bytes == 0)
        return -1;
    for (size_t i = 0; i < detail->dimensions; i++)
        bytes *= (double)graph->snapshot->sizes.items[detail->first_size + i];
    return bytes;
}

// The data of a storage, or of the one that a tensor has. Data that an array also owns is a node of its own.
static double data_bytes(const struct graph *graph, uint32_t node)
{
    enum { MOST_EDGES = 16 };
    if (graph->nodes[node].kind == NODE_NATIVE)
        return (double)object_size_of_one(node_object(graph, node));
    if (graph->nodes[node].kind != NODE_STORAGE) {
        const struct edge *edge = graph->edges + graph->first_edge[node];
        const struct edge *end = graph->edges + graph->first_edge[node + 1];
        for (int tried = 0; edge < end && graph->nodes[edge->to].kind != NODE_STORAGE; edge++)
            if (++tried == MOST_EDGES)
                return viewed_bytes(graph, node);
        if (edge == end)
            return viewed_bytes(graph, node);
        node = edge->to;
    }
    uint64_t largest = 0;
    EACH_PART (graph, node, part)
        if (*part != graph->nodes[node].object && *part != graph->nodes[node].wrapper &&
            object_size_of_one(&graph->snapshot->objects.items[*part]) > largest)
            largest = object_size_of_one(&graph->snapshot->objects.items[*part]);
    EACH_EDGE (graph, node, edge)
        if (graph->nodes[edge->to].kind == NODE_NATIVE &&
            object_size_of_one(node_object(graph, edge->to)) > largest)
            largest = object_size_of_one(node_object(graph, edge->to));
    return (double)largest;
}

static bool is_small_view(const struct graph *graph, const struct edge *edge)
{
    enum { SMALLEST_PINNED = 512 }; // a GPU's allocator rounds every block up to this
    double viewed = viewed_bytes(graph, edge->from);
    double whole = viewed >= 0 ? data_bytes(graph, edge->to) : 0;
    return whole > SMALLEST_PINNED && viewed * VIEW_RATIO <= whole;
}

static enum edge_kind from_tensor(const struct graph *graph, const struct edge *edge,
                                  const struct raw_edge *raw, bool in_tangent)
{
    enum node_kind target = graph->nodes[edge->to].kind;
    bool from_meta = graph->snapshot->objects.items[raw->from].class == CLASS_META;
    if (target == NODE_AUTOGRAD)
        return EDGE_GRAD_FN;
    if (target == NODE_STORAGE)
        return is_small_view(graph, edge) ? EDGE_VIEW : EDGE_STORAGE;
    if (target != NODE_TENSOR) {
        const char *type = node_type(graph, edge->to);
        return in_tangent || has_role(type, ROLE_TANGENT) ? EDGE_TANGENT : EDGE_POINTER;
    }
    if (raw->link == LINK_GRAD)
        return EDGE_GRAD;
    if (in_tangent || !from_meta)
        return in_tangent ? EDGE_TANGENT : EDGE_POINTER;
    return is_small_view(graph, edge) ? EDGE_VIEW : EDGE_BASE;
}

static enum edge_kind from_autograd_node(const struct graph *graph, const struct edge *edge)
{
    enum node_kind target = graph->nodes[edge->to].kind;
    if (target == NODE_TENSOR && has_role(node_type(graph, edge->from), ROLE_LEAF_NODE))
        return EDGE_VARIABLE;
    if (target == NODE_TENSOR || target == NODE_SAVED_HOOKS)
        return EDGE_SAVED;
    return target == NODE_AUTOGRAD ? EDGE_NEXT_NODE : EDGE_POINTER;
}

static enum edge_kind from_python(const struct graph *graph, const struct edge *edge,
                                  const struct raw_edge *raw)
{
    const struct node *source = &graph->nodes[edge->from];
    const char *name = edge_name(graph, edge);
    bool in_own_dict = raw->from != source->object && raw->from != source->wrapper;
    if (raw->link != LINK_LOCAL && has_role(name, ROLE_HOOK_TABLE))
        return EDGE_HOOK;
    // A ctx's one unnamed reference is to its class.
    if (source->kind == NODE_AUTOGRAD && (name || raw->link == LINK_POINTER))
        return EDGE_CTX;
    // An array points at its data as well as at the array that owns it.
    if (source->kind == NODE_PYTHON && (text_is(name, "base") || raw->link == LINK_POINTER) &&
        is_small_view(graph, edge))
        return EDGE_VIEW;
    if (in_own_dict && node_is_python(graph, edge->to, "cell") && !name)
        return EDGE_CLOSURE;
    if (raw->link == LINK_ITEM)
        return source->kind == NODE_GLOBALS ? EDGE_GLOBAL : in_own_dict ? EDGE_ATTRIBUTE : EDGE_ITEM;
    if (raw->link == LINK_REFERENCE)
        return node_object(graph, edge->from)->flags & OBJECT_SIZED && source->kind == NODE_PYTHON
                   ? EDGE_ITEM
                   : EDGE_REFERENCE;
    return raw->link == LINK_ATTRIBUTE   ? EDGE_ATTRIBUTE
           : raw->link == LINK_KEY       ? EDGE_KEY
           : raw->link == LINK_LOCAL     ? EDGE_LOCAL
           : raw->link == LINK_TEMPORARY ? EDGE_TEMPORARY
                                         : EDGE_POINTER;
}

// A tensor's C++ hooks are in a shared list, which its hook objects point at too. In older releases the list
// has no type to go by.
static bool is_hook_list(const struct graph *graph, const struct edge *edge)
{
    EACH_EDGE (graph, edge->from, sibling) {
        if (graph->nodes[sibling->to].kind != NODE_HOOK)
            continue;
        EACH_EDGE (graph, sibling->to, shared)
            if (shared->to == edge->to)
                return true;
    }
    return has_role(node_type(graph, edge->to), ROLE_HOOK_LIST);
}

static enum edge_kind kind_of(const struct graph *graph, const struct edge *edge, const struct raw_edge *raw,
                              bool in_tangent)
{
    enum node_kind source = graph->nodes[edge->from].kind;
    enum node_kind target = graph->nodes[edge->to].kind;
    enum object_class from = graph->snapshot->objects.items[raw->from].class;
    enum object_class to = graph->snapshot->objects.items[raw->to].class;
    if (target == NODE_HOOK)
        return EDGE_HOOK;
    if (source == NODE_NATIVE_FRAME)
        return EDGE_LOCAL;
    if (source == NODE_STATIC)
        return EDGE_GLOBAL;
    if (from >= CLASS_PYTHON && (to >= CLASS_PYTHON || source != NODE_AUTOGRAD))
        return from_python(graph, edge, raw);
    if (source == NODE_TENSOR && target == NODE_NATIVE && from == CLASS_META && is_hook_list(graph, edge))
        return EDGE_HOOK;
    if (source == NODE_TENSOR)
        return from_tensor(graph, edge, raw, in_tangent);
    return source == NODE_AUTOGRAD ? from_autograd_node(graph, edge) : EDGE_POINTER;
}

// The rows of a batch are each small, but together they waste nothing.
static void unmark_views_that_cover(struct graph *graph)
{
    struct pool pool = {0};
    struct edge *end = graph->edges + graph->first_edge[graph->count];
    double *viewed = NULL; // by node
    for (const struct edge *edge = graph->edges; edge < end; edge++) {
        if (edge->kind != EDGE_VIEW ||
            (edge > graph->edges && edge[-1].from == edge->from && edge[-1].to == edge->to))
            continue;
        viewed = viewed ? viewed : POOL_NEW(&pool, double, graph->count);
        viewed[edge->to] += viewed_bytes(graph, edge->from) * node_object(graph, edge->from)->count /
                            node_object(graph, edge->to)->count;
    }
    for (struct edge *edge = graph->edges; viewed && edge < end; edge++)
        if (edge->kind == EDGE_VIEW && 2 * viewed[edge->to] > data_bytes(graph, edge->to))
            edge->kind = graph->nodes[edge->to].kind == NODE_STORAGE    ? EDGE_STORAGE
                         : graph->nodes[edge->from].kind == NODE_TENSOR ? EDGE_BASE
                         : edge_name(graph, edge)                       ? EDGE_ATTRIBUTE
                                                                        : EDGE_POINTER;
    pool_release(&pool);
}

void graph_classify_edges(struct graph *graph, const uint32_t *raw, const bool *in_tangent)
{
    for (uint32_t i = 0; i < graph->first_edge[graph->count]; i++) {
        const struct raw_edge *behind = &graph->snapshot->edges.items[raw[i]];
        graph->edges[i].kind = kind_of(graph, &graph->edges[i], behind, in_tangent[behind->from]);
    }
    unmark_views_that_cover(graph);
}

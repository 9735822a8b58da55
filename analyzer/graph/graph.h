// The ownership graph: a snapshot's objects merged into the things that a person would name, and edges by
// meaning. A Python tensor, its TensorImpl and its AutogradMeta are one node; so are an instance and its
// dict, a list and its items' array, and a storage and its data.
#pragma once

#include "analyzer/trace/snapshot.h"

#define NO_INDEX UINT32_MAX

enum node_kind {
    NODE_PYTHON,
    NODE_NATIVE,
    NODE_TENSOR,
    NODE_STORAGE,
    NODE_AUTOGRAD,
    NODE_HOOK,
    NODE_SAVED_HOOKS,
    NODE_GLOBALS,
    NODE_FRAME,
    NODE_NATIVE_FRAME,
    NODE_STATIC
};

// The first six are in the order in which they are cut, to find what holds an object.
enum edge_kind {
    EDGE_HOOK,
    EDGE_CTX,
    EDGE_SAVED,
    EDGE_GRAD,
    EDGE_VIEW,
    EDGE_GRAD_FN,
    EDGE_FIRST_UNCUT,
    EDGE_GLOBAL = EDGE_FIRST_UNCUT,
    EDGE_LOCAL,
    EDGE_TEMPORARY,
    EDGE_ATTRIBUTE,
    EDGE_ITEM,
    EDGE_KEY,
    EDGE_CLOSURE,
    EDGE_REFERENCE,
    EDGE_POINTER,
    EDGE_NEXT_NODE,
    EDGE_VARIABLE,
    EDGE_BASE,
    EDGE_TANGENT,
    EDGE_STORAGE,
    EDGE_KINDS
};

struct edge {
    uint32_t from, to;
    uint32_t name; // a string; or, from a native frame, how far below the CFA the slot is
    uint8_t kind;
};

struct node {
    uint32_t object;  // the main one
    uint32_t wrapper; // its Python object, or NO_INDEX
    uint8_t kind;
    bool root;        // alive by definition
    bool unexplained; // has an owner that the walk did not see
    bool counted, collectable;
};

struct graph {
    const struct snapshot *snapshot;
    uint32_t count;
    struct node *nodes;
    uint32_t *node_of; // by object
    // A node's edges are from first_edge[node] to first_edge[node + 1]; its objects likewise in `parts`.
    uint32_t *first_edge, *first_part, *parts;
    struct edge *edges;
};

// NOLINTBEGIN(bugprone-macro-parentheses)
#define EACH_EDGE(graph, node, each)                                                                         \
    for (const struct edge *each = (graph)->edges + (graph)->first_edge[node];                               \
         each < (graph)->edges + (graph)->first_edge[(node) + 1]; each++)

#define EACH_PART(graph, node, part)                                                                         \
    for (const uint32_t *part = (graph)->parts + (graph)->first_part[node];                                  \
         part < (graph)->parts + (graph)->first_part[(node) + 1]; part++)
// NOLINTEND(bugprone-macro-parentheses)

struct graph graph_build(struct pool *pool, const struct snapshot *snapshot);

static inline const struct object *node_object(const struct graph *graph, uint32_t node)
{
    return &graph->snapshot->objects.items[graph->nodes[node].object];
}

static inline const struct detail *node_detail(const struct graph *graph, uint32_t node)
{
    return &graph->snapshot->details.items[node_object(graph, node)->detail];
}

// Mangled, for C++. May be null.
static inline const char *node_type(const struct graph *graph, uint32_t node)
{
    return graph->snapshot->strings.items[node_object(graph, node)->type];
}

static inline const char *edge_name(const struct graph *graph, const struct edge *edge)
{
    return graph->nodes[edge->from].kind == NODE_NATIVE_FRAME ? NULL
                                                              : graph->snapshot->strings.items[edge->name];
}

// The type of its Python object, or null.
const char *node_python_type(const struct graph *graph, uint32_t node);
bool node_is_python(const struct graph *graph, uint32_t node, const char *type);

// Whether it is static data of Python itself, whose variables mean nothing to a user.
bool node_is_interpreter(const struct graph *graph, uint32_t node);

// Of its own parts; for a summary, of one member's.
uint64_t node_bytes(const struct graph *graph, uint32_t node);

uint32_t largest_parts_site(const struct graph *graph, uint32_t node);

// Gives each edge its meaning, once the nodes are made. `raw` is the snapshot's edge behind each.
void graph_classify_edges(struct graph *graph, const uint32_t *raw, const bool *in_tangent);

// Null and 0 for a dtype that is not known.
const char *dtype_name(uint64_t dtype);
unsigned dtype_size(uint64_t dtype);

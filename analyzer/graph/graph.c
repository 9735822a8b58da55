#include "analyzer/graph/graph.h"

#include "analyzer/base/text.h"
#include "analyzer/knowledge/roles.h"

#define SEVERAL (NO_INDEX - 1)

struct builder {
    struct graph *graph;
    const struct snapshot *snapshot;
    uint32_t *first_edge; // by object
    uint32_t *holder;     // its only holder, NO_INDEX or SEVERAL
    bool *in_tangent;     // by object: it is part of a tensor's forward-mode gradient
    uint32_t *work;
};

static enum node_kind kind_of(enum object_class class)
{
    static const uint8_t kinds[CLASS_COUNT] = {
        [CLASS_BLOCK] = NODE_NATIVE,    [CLASS_NATIVE] = NODE_NATIVE,
        [CLASS_DATA] = NODE_NATIVE,     [CLASS_TENSOR] = NODE_TENSOR,
        [CLASS_STORAGE] = NODE_STORAGE, [CLASS_META] = NODE_NATIVE,
        [CLASS_NODE] = NODE_AUTOGRAD,   [CLASS_HOOK] = NODE_HOOK,
        [CLASS_GLOBALS] = NODE_GLOBALS, [CLASS_SAVED_HOOKS] = NODE_SAVED_HOOKS,
        [CLASS_FRAME] = NODE_FRAME,     [CLASS_NATIVE_FRAME] = NODE_NATIVE_FRAME,
        [CLASS_STATIC] = NODE_STATIC};
    return kinds[class];
}

static bool is_torch(enum node_kind kind)
{
    return kind >= NODE_TENSOR && kind <= NODE_SAVED_HOOKS;
}

// Whether an edge from part of `owner` leads to another part.
static bool leads_to_part(const struct builder *builder, const struct node *owner,
                          const struct raw_edge *edge)
{
    const struct object *target = &builder->snapshot->objects.items[edge->to];
    if (builder->graph->node_of[edge->to] != NO_INDEX || builder->holder[edge->to] != edge->from ||
        target->flags & OBJECT_ROOT || target->unexplained)
        return false;
    const char *name = edge->link == LINK_ATTRIBUTE ? builder->snapshot->strings.items[edge->name] : NULL;
    bool leaf = builder->first_edge[edge->to] == builder->first_edge[edge->to + 1];
    bool shared_pointers_block =
        builder->snapshot->objects.items[edge->from].flags & OBJECT_COUNTED && leaf &&
        strstr(target->type ? builder->snapshot->strings.items[target->type] : "", "_Sp_counted_");
    if (target->class == CLASS_PYTHON)
        return text_is(name, "__dict__") || text_is(name, "__closure__");
    if (target->class == CLASS_PYTHON_BUFFER || shared_pointers_block)
        return owner->kind != NODE_STATIC; // which is one word, and no container
    if (target->class == CLASS_META)
        return owner->kind == NODE_TENSOR;
    return target->class <= CLASS_DATA && (is_torch(owner->kind) || (owner->kind == NODE_PYTHON && leaf));
}

static void add_part(struct builder *builder, uint32_t node, uint32_t object)
{
    const struct object *part = &builder->snapshot->objects.items[object];
    struct node *owner = &builder->graph->nodes[node];
    builder->graph->node_of[object] = node;
    // Start-up has made too much for all of its owners to be known.
    owner->root |= part->flags & OBJECT_ROOT || (part->flags & OBJECT_OLD && part->unexplained);
    owner->unexplained |= part->unexplained;
    owner->counted |= part->flags & OBJECT_COUNTED;
    owner->collectable |= part->flags & OBJECT_COLLECTABLE;
}

static void add_node(struct builder *builder, uint32_t object, uint32_t wrapper)
{
    const struct snapshot *snapshot = builder->snapshot;
    uint32_t node = builder->graph->count++;
    builder->graph->nodes[node] =
        (struct node){object, wrapper, .kind = kind_of(snapshot->objects.items[object].class)};
    size_t pending = 0;
    add_part(builder, node, builder->work[pending++] = object);
    if (wrapper != NO_INDEX)
        add_part(builder, node, builder->work[pending++] = wrapper);
    while (pending) {
        uint32_t from = builder->work[--pending];
        for (uint32_t i = builder->first_edge[from]; i < builder->first_edge[from + 1]; i++) {
            const struct raw_edge *edge = &snapshot->edges.items[i];
            if (!leads_to_part(builder, &builder->graph->nodes[node], edge))
                continue;
            const char *type = snapshot->strings.items[snapshot->objects.items[edge->to].type];
            builder->in_tangent[edge->to] = builder->in_tangent[from] || has_role(type, ROLE_TANGENT);
            add_part(builder, node, builder->work[pending++] = edge->to);
        }
    }
}

static void make_nodes(struct builder *builder)
{
    const struct snapshot *snapshot = builder->snapshot;
    uint32_t *node_of = builder->graph->node_of;
    for (size_t i = 0; i < snapshot->edges.count; i++) {
        const struct raw_edge *edge = &snapshot->edges.items[i];
        if (edge->link == LINK_TWIN && edge->from != edge->to && node_of[edge->from] == NO_INDEX &&
            node_of[edge->to] == NO_INDEX)
            add_node(builder, edge->to, edge->from);
    }
    // Owners go before what may be their parts: first all that cannot be one, then Python's containers, then
    // the rest.
    for (int pass = 0; pass < 3; pass++) {
        for (uint32_t i = 0; i < snapshot->objects.count; i++) {
            const struct object *object = &snapshot->objects.items[i];
            const char *type = snapshot->strings.items[object->type];
            bool plain = object->class <= CLASS_DATA || object->class == CLASS_META ||
                         object->class == CLASS_PYTHON_BUFFER;
            int turn =
                plain ? 2 - (object->flags & OBJECT_COUNTED && builder->holder[i] >= SEVERAL)
                      : object->class == CLASS_PYTHON && (text_is(type, "dict") || text_is(type, "tuple"));
            if (node_of[i] == NO_INDEX && turn == pass)
                add_node(builder, i, NO_INDEX);
        }
    }
}

// Turns counts, kept one place up, into starts. Filling then moves each start to the next one's place.
static void counts_to_starts(uint32_t *starts, size_t count)
{
    for (size_t i = 0; i < count; i++)
        starts[i + 1] += starts[i];
}

static void group_parts(struct pool *pool, struct graph *graph)
{
    size_t objects = graph->snapshot->objects.count;
    graph->first_part = POOL_NEW(pool, uint32_t, graph->count + (size_t)2);
    graph->parts = POOL_NEW(pool, uint32_t, objects);
    for (size_t i = 0; i < objects; i++)
        graph->first_part[graph->node_of[i] + 2]++;
    counts_to_starts(graph->first_part + 1, graph->count);
    for (uint32_t i = 0; i < objects; i++)
        graph->parts[graph->first_part[graph->node_of[i] + 1]++] = i;
}

// A tensor's pointers to itself are plumbing. A Python object that holds itself is a cycle.
static bool is_kept(const struct graph *graph, const struct raw_edge *edge)
{
    uint32_t node = graph->node_of[edge->from];
    return node != graph->node_of[edge->to] ||
           (edge->link != LINK_TWIN && edge->link != LINK_POINTER &&
            (edge->to == graph->nodes[node].object || edge->to == graph->nodes[node].wrapper));
}

static uint32_t *group_edges(struct pool *pool, struct pool *scratch, struct graph *graph)
{
    const struct snapshot *snapshot = graph->snapshot;
    graph->first_edge = POOL_NEW(pool, uint32_t, graph->count + (size_t)2);
    for (size_t i = 0; i < snapshot->edges.count; i++)
        graph->first_edge[graph->node_of[snapshot->edges.items[i].from] + 2] +=
            is_kept(graph, &snapshot->edges.items[i]);
    counts_to_starts(graph->first_edge + 1, graph->count);
    graph->edges = POOL_NEW(pool, struct edge, graph->first_edge[graph->count + 1]);
    uint32_t *raw = POOL_NEW(scratch, uint32_t, graph->first_edge[graph->count + 1]);
    for (uint32_t i = 0; i < snapshot->edges.count; i++) {
        const struct raw_edge *edge = &snapshot->edges.items[i];
        if (!is_kept(graph, edge))
            continue;
        uint32_t from = graph->node_of[edge->from];
        bool is_slot = edge->link == LINK_STACK_SLOT;
        raw[graph->first_edge[from + 1]] = i;
        graph->edges[graph->first_edge[from + 1]++] =
            (struct edge){from, graph->node_of[edge->to],
                          is_slot == (graph->nodes[from].kind == NODE_NATIVE_FRAME) ? edge->name : 0, 0};
    }
    return raw;
}

// A module that the program made, as a loader of plug-ins does, is held like any other object.
static void unroot_made_modules(struct graph *graph)
{
    for (const struct edge *edge = graph->edges; edge < graph->edges + graph->first_edge[graph->count];
         edge++)
        if (graph->nodes[edge->to].kind == NODE_GLOBALS && node_is_python(graph, edge->from, "module") &&
            !(node_object(graph, edge->from)->flags & OBJECT_OLD) && node_object(graph, edge->from)->birth &&
            !text_is(node_detail(graph, edge->to)->label, "__main__"))
            graph->nodes[edge->to].root = false;
}

struct graph graph_build(struct pool *pool, const struct snapshot *snapshot)
{
    size_t objects = snapshot->objects.count;
    struct pool scratch = {0};
    struct graph graph = {snapshot, .nodes = POOL_NEW(pool, struct node, objects),
                          .node_of = POOL_NEW(pool, uint32_t, objects)};
    struct builder builder = {&graph,
                              snapshot,
                              POOL_NEW(&scratch, uint32_t, objects + 1),
                              POOL_NEW(&scratch, uint32_t, objects),
                              POOL_NEW(&scratch, bool, objects),
                              POOL_NEW(&scratch, uint32_t, objects + 1)};
    for (size_t i = 0; i < objects; i++)
        graph.node_of[i] = builder.holder[i] = NO_INDEX;
    for (size_t i = 0; i < snapshot->edges.count; i++) {
        const struct raw_edge *edge = &snapshot->edges.items[i];
        uint32_t *holder = &builder.holder[edge->to];
        *holder = *holder == NO_INDEX || *holder == edge->from ? edge->from : SEVERAL;
        builder.first_edge[edge->from + 1]++;
    }
    counts_to_starts(builder.first_edge, objects);
    make_nodes(&builder);
    group_parts(pool, &graph);
    graph_classify_edges(&graph, group_edges(pool, &scratch, &graph), builder.in_tangent);
    unroot_made_modules(&graph);
    pool_release(&scratch);
    return graph;
}

const char *node_python_type(const struct graph *graph, uint32_t node)
{
    const struct node *found = &graph->nodes[node];
    if (found->wrapper != NO_INDEX)
        return graph->snapshot->strings.items[graph->snapshot->objects.items[found->wrapper].type];
    return found->kind == NODE_PYTHON ? node_type(graph, node) : NULL;
}

bool node_is_python(const struct graph *graph, uint32_t node, const char *type)
{
    return graph->nodes[node].kind == NODE_PYTHON && text_is(node_type(graph, node), type);
}

bool node_is_interpreter(const struct graph *graph, uint32_t node)
{
    return graph->nodes[node].kind == NODE_STATIC &&
           has_role(file_name_of(node_detail(graph, node)->file), ROLE_INTERPRETER);
}

uint64_t node_bytes(const struct graph *graph, uint32_t node)
{
    uint64_t bytes = 0;
    EACH_PART (graph, node, part)
        bytes += object_size_of_one(&graph->snapshot->objects.items[*part]);
    return bytes;
}

uint32_t largest_parts_site(const struct graph *graph, uint32_t node)
{
    const struct object *largest = node_object(graph, node);
    EACH_PART (graph, node, part)
        if (graph->snapshot->objects.items[*part].site &&
            graph->snapshot->objects.items[*part].size > largest->size)
            largest = &graph->snapshot->objects.items[*part];
    return largest->site;
}

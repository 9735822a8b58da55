#include "analyzer/diagnosis/groups.h"

#include "analyzer/base/text.h"

#include <stdlib.h>

enum { SEVERAL_STEPS = 3, CONTENDERS = 32 };

struct sorter {
    struct pool *pool, scratch;
    const struct scene *scene;
    const struct graph *graph;
    struct grouping *grouping;
    double *below;      // each node's weight and its descendants'
    uint32_t *epoch;    // when each node was made, as far as can be told
    uint32_t *group_of; // + 1
    bool *claimed;
    uint32_t *visit, *queue, *reached_by, visits;
};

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

static uint64_t top_hash(const struct sorter *sorter, uint32_t node)
{
    const struct graph *graph = sorter->graph;
    const struct detail *detail = node_detail(graph, node);
    enum reach reach = sorter->scene->ownership.reach[node];
    uint64_t hash = hash_string(hash_string(reach, detail->label), file_name_of(detail->file));
    // Each word of a static array is a root of its own.
    if (graph->nodes[node].kind == NODE_STATIC && graph->first_edge[node] < graph->first_edge[node + 1])
        return hash_mix(hash, node_object(graph, graph->edges[graph->first_edge[node]].to)->site);
    return hash_mix(hash_string(hash, node_type(graph, node)),
                    graph->nodes[node].root ? 0 : node_object(graph, node)->site);
}

struct item_census {
    uint32_t epochs[SEVERAL_STEPS - 1], distinct;
};

static void count_item(struct item_census *census, uint32_t epoch)
{
    for (uint32_t i = 0; i < census->distinct && i < SEVERAL_STEPS - 1; i++)
        if (census->epochs[i] == epoch)
            return;
    if (census->distinct < SEVERAL_STEPS - 1)
        census->epochs[census->distinct] = epoch;
    census->distinct++;
}

static bool holds_as_item(const struct graph *graph, const struct edge *edge)
{
    enum node_kind kind = graph->nodes[edge->from].kind;
    if (kind == NODE_AUTOGRAD || kind == NODE_TENSOR)
        return edge->kind == EDGE_HOOK && !edge->name;
    return (kind == NODE_PYTHON || kind == NODE_NATIVE) &&
           (edge->kind == EDGE_ITEM || edge->kind == EDGE_KEY || edge->kind == EDGE_REFERENCE ||
            edge->kind == EDGE_POINTER);
}

// From the leaves up: weights, births, and which nodes accumulate.
static void weigh(struct sorter *sorter)
{
    const struct graph *graph = sorter->graph;
    const struct ownership *ownership = &sorter->scene->ownership;
    for (uint32_t i = graph->count; i--;) {
        uint32_t node = ownership->order[i];
        struct item_census census = {0};
        uint32_t oldest = NO_INDEX;
        double heaviest = 0;
        sorter->below[node] = sorter->grouping->weights[node];
        EACH_EDGE (graph, node, edge) {
            if (ownership->via[edge->to] != (uint32_t)(edge - graph->edges) || sorter->below[edge->to] <= 0)
                continue;
            sorter->below[node] += sorter->below[edge->to];
            oldest = sorter->epoch[edge->to] < oldest ? sorter->epoch[edge->to] : oldest;
            heaviest = sorter->below[edge->to] > heaviest ? sorter->below[edge->to] : heaviest;
            if (holds_as_item(graph, edge))
                count_item(&census, sorter->epoch[edge->to]);
        }
        sorter->grouping->accumulates[node] =
            census.distinct >= SEVERAL_STEPS && heaviest < 0.6 * sorter->below[node];
        sorter->epoch[node] = object_epoch(sorter->scene, node_object(graph, node));
        if (oldest != NO_INDEX && oldest > sorter->epoch[node] && node_may_be_recycled(graph, node))
            sorter->epoch[node] = oldest;
    }
}

static void find_carried_sites(struct sorter *sorter)
{
    const struct graph *graph = sorter->graph;
    uint32_t *count = POOL_NEW(&sorter->scratch, uint32_t, sorter->scene->process->sites.count);
    bool *counted = POOL_NEW(&sorter->scratch, bool, graph->count);
    for (uint32_t i = 0; i < graph->first_edge[graph->count]; i++) {
        const struct edge *edge = &graph->edges[i];
        uint32_t site = node_object(graph, edge->to)->site;
        if (edge->kind != EDGE_NEXT_NODE || counted[edge->to] || !site || !sorter->epoch[edge->to] ||
            sorter->epoch[edge->to] >= sorter->epoch[edge->from] ||
            ends_with(node_type(graph, edge->to), "14AccumulateGradE"))
            continue;
        counted[edge->to] = true;
        sorter->grouping->carried[site] = ++count[site] >= SEVERAL_STEPS;
    }
}

static void anchor(struct sorter *sorter, struct map *by_signature, uint32_t node, uint64_t signature)
{
    struct grouping *grouping = sorter->grouping;
    uint32_t number = map_number(&sorter->scratch, by_signature, signature);
    if (number >= grouping->groups.count)
        LIST_ADD(sorter->pool, grouping->groups, (struct group){.signature = signature});
    LIST_ADD(sorter->pool, grouping->groups.items[number].anchors, node);
    sorter->group_of[node] = number + 1;
}

// From the tops down: where each group begins.
static void find_anchors(struct sorter *sorter)
{
    const struct graph *graph = sorter->graph;
    struct grouping *grouping = sorter->grouping;
    struct map by_signature = {0};
    uint64_t *signatures = POOL_NEW(&sorter->scratch, uint64_t, graph->count);
    bool *closed = POOL_NEW(&sorter->scratch, bool, graph->count);
    for (uint32_t i = 0; i < graph->count; i++) {
        uint32_t node = sorter->scene->ownership.order[i];
        uint32_t parent = ownership_parent(graph, grouping->via, node);
        grouping->depth[node] = parent == NO_INDEX ? 0 : grouping->depth[parent] + 1;
        if (sorter->below[node] <= 0)
            continue;
        if (parent != NO_INDEX && closed[parent]) {
            closed[node] = true;
            sorter->group_of[node] = sorter->group_of[parent];
        } else {
            signatures[node] = parent == NO_INDEX
                                   ? top_hash(sorter, node)
                                   : hop_hash(graph, signatures[parent], &graph->edges[grouping->via[node]]);
            closed[node] = grouping->accumulates[node] || sorter->epoch[node] ||
                           graph->nodes[node].kind == NODE_AUTOGRAD ||
                           sorter->scene->ownership.reach[node] >= REACH_UNCOLLECTABLE;
            if (closed[node] ||
                grouping->weights[node] > 0) // the second: it grows by itself, as a buffer does
                anchor(sorter, &by_signature, node, signatures[node]);
        }
        if (sorter->group_of[node])
            grouping->groups.items[sorter->group_of[node] - 1].weight += grouping->weights[node];
        sorter->claimed[node] = sorter->group_of[node] && !closed[node];
    }
}

// A group does not reach out through what was there before the loop, or it would reach everything.
static bool may_follow(const struct sorter *sorter, const struct edge *edge)
{
    const struct node *target = &sorter->graph->nodes[edge->to];
    if (sorter->claimed[edge->to] || sorter->visit[edge->to] == sorter->visits || target->root)
        return false;
    if (sorter->scene->ownership.via[edge->to] == (uint32_t)(edge - sorter->graph->edges))
        return true;
    // Without a count, there is no telling whether another pointer to a native block owns it.
    if (target->kind == NODE_NATIVE && (sorter->graph->nodes[edge->from].kind <= NODE_NATIVE))
        return false;
    return sorter->epoch[edge->to] || target->kind == NODE_AUTOGRAD ||
           (sorter->grouping->weights[edge->to] > 0 && target->kind == NODE_STORAGE) ||
           edge->kind == EDGE_SAVED;
}

// Leaves what the group reaches, nearest first, in `queue`, and returns how many nodes that is.
static uint32_t explore(struct sorter *sorter, const struct group *group)
{
    uint32_t count = 0;
    sorter->visits++;
    for (size_t i = 0; i < group->anchors.count; i++) {
        uint32_t node = group->anchors.items[i];
        if (!sorter->claimed[node]) {
            sorter->visit[sorter->queue[count++] = node] = sorter->visits;
            sorter->reached_by[node] = sorter->grouping->via[node];
        }
    }
    for (uint32_t next = 0; next < count; next++) {
        EACH_EDGE (sorter->graph, sorter->queue[next], edge) {
            if (may_follow(sorter, edge)) {
                sorter->visit[sorter->queue[count++] = edge->to] = sorter->visits;
                sorter->reached_by[edge->to] = edge - sorter->graph->edges;
            }
        }
    }
    return count;
}

// Every result of the last step leads into a growing history. The one to blame is the one that is handed on.
static bool is_handed_on(const struct sorter *sorter, uint32_t node)
{
    const struct graph *graph = sorter->graph;
    if (graph->nodes[node].kind == NODE_AUTOGRAD)
        return sorter->grouping->carried[node_object(graph, node)->site];
    EACH_EDGE (graph, node, edge)
        if (edge->kind == EDGE_GRAD_FN && sorter->grouping->carried[node_object(graph, edge->to)->site])
            return true;
    return false;
}

// A value on a frame's stack has no name yet, and will be gone in a moment.
static bool is_passing(const struct sorter *sorter, uint32_t node)
{
    const struct edge *first = NULL;
    for (const uint32_t *via = sorter->scene->ownership.via; via[node] != NO_INDEX; node = first->from)
        first = &sorter->graph->edges[via[node]];
    return first && first->kind == EDGE_TEMPORARY;
}

static double claim_strength(struct sorter *sorter, const struct group *group)
{
    enum { NEAR = 2 };
    uint32_t count = explore(sorter, group);
    double weight = 0;
    bool handed_on = false;
    bool accumulates = false;
    for (uint32_t i = 0; i < count; i++) {
        uint32_t node = sorter->queue[i];
        weight += sorter->grouping->weights[node];
        uint32_t parent = ownership_parent(sorter->graph, sorter->reached_by, node);
        bool is_anchor = i < group->anchors.count;
        bool in_anchor =
            !is_anchor && parent != NO_INDEX && sorter->graph->nodes[parent].kind == NODE_PYTHON &&
            sorter->grouping->depth[node] <= sorter->grouping->depth[group->anchors.items[0]] + NEAR;
        handed_on |= (is_anchor || in_anchor) && is_handed_on(sorter, node);
        accumulates |= is_anchor && sorter->grouping->accumulates[node];
    }
    return weight *
           (accumulates ? 2
            : handed_on ? 1.5
                        : 1) *
           (is_passing(sorter, group->anchors.items[0]) ? 0.5 : 1);
}

static void claim(struct sorter *sorter, uint32_t number)
{
    struct grouping *grouping = sorter->grouping;
    uint32_t count = explore(sorter, &grouping->groups.items[number]);
    for (uint32_t i = 0; i < count; i++) {
        uint32_t node = sorter->queue[i];
        sorter->claimed[node] = true;
        sorter->group_of[node] = number + 1;
        grouping->via[node] = sorter->reached_by[node];
        uint32_t parent = ownership_parent(sorter->graph, grouping->via, node);
        grouping->depth[node] = parent == NO_INDEX ? 0 : grouping->depth[parent] + 1;
    }
}

struct contender {
    uint32_t group;
    double strength;
};

static int by_strength(const void *a, const void *b)
{
    const struct contender *first = a;
    const struct contender *second = b;
    int order = DESCENDING(first->strength, second->strength);
    return order ? order : DESCENDING(second->group, first->group);
}

static void settle_claims(struct sorter *sorter)
{
    const struct grouping *grouping = sorter->grouping;
    LIST(struct contender) contenders = {0};
    for (uint32_t i = 0; i < grouping->groups.count; i++)
        LIST_ADD(&sorter->scratch, contenders, (struct contender){i, grouping->groups.items[i].weight});
    LIST_SORT(contenders, by_strength);
    contenders.count = contenders.count < CONTENDERS ? contenders.count : CONTENDERS;
    for (size_t i = 0; i < contenders.count; i++)
        contenders.items[i].strength =
            claim_strength(sorter, &grouping->groups.items[contenders.items[i].group]);
    // A claim only ever weakens the others, so just the leader needs measuring again.
    while (contenders.count) {
        LIST_SORT(contenders, by_strength);
        struct contender *leader = contenders.items;
        leader->strength = claim_strength(sorter, &grouping->groups.items[leader->group]);
        if (contenders.count > 1 && leader->strength < contenders.items[1].strength)
            continue;
        claim(sorter, leader->group);
        *leader = contenders.items[--contenders.count];
    }
}

struct grouping groups_find(struct pool *pool, const struct scene *scene, const double *weights)
{
    const struct graph *graph = &scene->graph;
    struct grouping grouping = {weights,
                                POOL_NEW(pool, uint32_t, graph->count),
                                POOL_NEW(pool, uint32_t, graph->count),
                                POOL_NEW(pool, bool, graph->count),
                                POOL_NEW(pool, bool, scene->process->sites.count),
                                {0}};
    memcpy(grouping.via, scene->ownership.via, graph->count * sizeof *grouping.via);
    struct sorter sorter = {.pool = pool, .scene = scene, .graph = graph, .grouping = &grouping};
    sorter.below = POOL_NEW(&sorter.scratch, double, graph->count);
    sorter.claimed = POOL_NEW(&sorter.scratch, bool, graph->count);
    uint32_t **arrays[] = {&sorter.epoch, &sorter.group_of, &sorter.visit, &sorter.queue, &sorter.reached_by};
    for (size_t i = 0; i < COUNT_OF(arrays); i++)
        *arrays[i] = POOL_NEW(&sorter.scratch, uint32_t, graph->count);

    weigh(&sorter);
    find_carried_sites(&sorter);
    find_anchors(&sorter);
    settle_claims(&sorter);
    for (size_t i = 0; i < grouping.groups.count; i++)
        grouping.groups.items[i].weight = 0;
    for (uint32_t node = 0; node < graph->count; node++) {
        if (weights[node] > 0 && sorter.group_of[node]) {
            struct group *group = &grouping.groups.items[sorter.group_of[node] - 1];
            group->weight += weights[node];
            LIST_ADD(pool, group->members, node);
        }
    }
    pool_release(&sorter.scratch);
    return grouping;
}

#include "analyzer/holders/groups.h"

#include "analyzer/base/text.h"
#include "analyzer/holders/signatures.h"
#include "analyzer/holders/step_order.h"
#include "analyzer/holders/weighing.h"
#include "analyzer/holders/words.h"
#include "analyzer/knowledge/roles.h"
#include "analyzer/timeline/thresholds.h"

#include <stdlib.h>

enum { CONTENDERS = 32 };

struct sorter {
    struct pool *pool, scratch;
    struct heap *heap;
    const struct graph *graph;
    struct grouping *grouping;
    struct weighing weighing;
    uint32_t *group_of; // + 1
    bool *claimed;
    uint32_t *visit, *queue, *reached_by, visits;
};

// Within a step, a node builds on those of earlier statements. One that builds on its own statement's, or on
// a later one's, builds on an earlier step.
static bool leads_to_earlier_step(const struct sorter *sorter, const struct edge *edge)
{
    const struct heap *heap = sorter->heap;
    const struct object *from = node_object(sorter->graph, edge->from);
    const struct object *to = node_object(sorter->graph, edge->to);
    if (edge->kind != EDGE_NEXT_NODE || to->birth >= from->birth || made_earlier_in_step(heap, to, from) ||
        has_role(node_type(sorter->graph, edge->to), ROLE_LEAF_NODE))
        return false;
    // One call may make many kinds of node, as a backward pass that keeps its graph does. A cell's lead far
    // back.
    if (to->site == from->site && to->type != from->type)
        return heap->repeats->kind && sorter->weighing.held[edge->to].oldest != NO_INDEX &&
               loop_step_at(heap->timeline, heap->repeats, sorter->weighing.held[edge->to].oldest) +
                       REPEATS_TO_FAIL <=
                   loop_step_at(heap->timeline, heap->repeats, from->birth);
    return !heap->repeats->kind || from->birth > heap->repeats->span.last ||
           to->birth < heap->repeats->span.first || object_age(heap, to) > object_age(heap, from);
}

// A step's boundary is only known to within a sample, so one such edge must lead to a good part of the
// weight.
static void find_carried_producers(struct sorter *sorter)
{
    const struct graph *graph = sorter->graph;
    double total = 0;
    for (uint32_t node = 0; node < graph->count; node++)
        total += sorter->grouping->weights[node];
    uint32_t *seen = POOL_NEW(&sorter->scratch, uint32_t, sorter->heap->timeline->producers.count); // a birth
    for (const struct edge *edge = graph->edges; edge < graph->edges + graph->first_edge[graph->count];
         edge++) {
        if (!leads_to_earlier_step(sorter, edge))
            continue;
        const struct object *earlier = node_object(graph, edge->to);
        uint32_t producer = object_producer(sorter->heap, earlier);
        sorter->grouping->carried[producer] |= (seen[producer] && seen[producer] != earlier->birth) ||
                                               4 * sorter->grouping->below[edge->to] > total;
        seen[producer] = earlier->birth;
    }
    sorter->grouping->carried[0] = false;
    for (size_t i = 0; i < sorter->heap->timeline->producers.count; i++)
        sorter->weighing.has_history |= sorter->grouping->carried[i];
}

static void anchor(struct sorter *sorter, struct map *by_signature, uint32_t node, uint64_t signature,
                   bool closed)
{
    struct grouping *grouping = sorter->grouping;
    uint32_t number = map_number(&sorter->scratch, by_signature, signature);
    if (number >= grouping->groups.count)
        LIST_ADD(sorter->pool, grouping->groups,
                 (struct group){.signature = signature, .oldest = NO_INDEX, .only_swells = true});
    struct group *group = &grouping->groups.items[number];
    LIST_ADD(sorter->pool, group->anchors, node);
    group->oldest = sorter->weighing.held[node].oldest < group->oldest ? sorter->weighing.held[node].oldest
                                                                       : group->oldest;
    group->only_swells &= !closed;
    sorter->group_of[node] = number + 1;
}

// Each link of a chain, or of a tree, leads to the same holder as the one before it.
static uint64_t signature_below(const struct sorter *sorter, const uint64_t *signatures, uint32_t node)
{
    enum { LONGEST_LINK = 3 };
    const struct graph *graph = sorter->graph;
    const uint32_t *via = sorter->grouping->via;
    const struct edge *hop = &graph->edges[via[node]];
    const char *name =
        hop->kind == EDGE_CLOSURE || hop->kind == EDGE_ATTRIBUTE ? edge_words(sorter->heap, hop) : NULL;
    uint32_t above = hop->from;
    for (int hops = 0; hops < LONGEST_LINK && name && via[above] != NO_INDEX; hops++) {
        const struct edge *earlier = &graph->edges[via[above]];
        if (earlier->kind == hop->kind && node_object(graph, above)->type == node_object(graph, node)->type &&
            text_is(edge_words(sorter->heap, earlier), name))
            return signatures[above];
        above = earlier->from;
    }
    return hop_signature(sorter->heap, sorter->grouping, signatures[hop->from], node);
}

// An object that was made just after the first item of its own container does not count as newer.
static bool is_newer_than_its_contents(const struct sorter *sorter, uint32_t node)
{
    const struct births *held = &sorter->weighing.held[node];
    uint32_t birth = sorter->weighing.birth[node];
    double below = sorter->grouping->below[node];
    return sorter->grouping->weights[node] > 0 && birth > held->oldest &&
           !(2 * held->collected > below && birth * below < held->sum);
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
        uint32_t node = sorter->heap->ownership.order[i];
        uint32_t parent = ownership_parent(graph, grouping->via, node);
        grouping->depth[node] = parent == NO_INDEX ? 0 : grouping->depth[parent] + 1;
        if (sorter->grouping->below[node] <= 0)
            continue;
        if (parent != NO_INDEX && closed[parent]) {
            closed[node] = true;
            sorter->group_of[node] = sorter->group_of[parent];
        } else {
            signatures[node] = parent == NO_INDEX ? top_signature(sorter->heap, node)
                                                  : signature_below(sorter, signatures, node);
            // A container with a bound must not speak for one without.
            signatures[node] += grouping->accumulates[node] && node_detail(graph, node)->most;
            closed[node] = grouping->accumulates[node] || is_newer_than_its_contents(sorter, node) ||
                           graph->nodes[node].kind == NODE_TENSOR ||
                           graph->nodes[node].kind == NODE_AUTOGRAD ||
                           sorter->heap->ownership.reach[node] >= REACH_UNCOLLECTABLE;
            if (closed[node] ||
                grouping->weights[node] > 0) // the second: it grows by itself, as a buffer does
                anchor(sorter, &by_signature, node, signatures[node], closed[node]);
        }
        if (sorter->group_of[node])
            grouping->groups.items[sorter->group_of[node] - 1].weight += grouping->weights[node];
    }
}

// A group does not reach out through what was there before it, or it would reach everything.
static bool may_follow(const struct sorter *sorter, const struct group *group, const struct edge *edge)
{
    const struct node *target = &sorter->graph->nodes[edge->to];
    if (sorter->claimed[edge->to] || sorter->visit[edge->to] == sorter->visits || target->root)
        return false;
    if (sorter->heap->ownership.via[edge->to] == (uint32_t)(edge - sorter->graph->edges))
        return true;
    // A thread's own state points at what its variables hold.
    uint32_t owner = sorter->heap->ownership.via[edge->to];
    if (sorter->graph->nodes[edge->from].kind == NODE_NATIVE && owner != NO_INDEX &&
        sorter->graph->edges[owner].kind == EDGE_LOCAL)
        return false;
    // Without a count, there is no telling whether another pointer to a native block owns it.
    if (target->kind == NODE_NATIVE && (sorter->graph->nodes[edge->from].kind <= NODE_NATIVE))
        return false;
    return sorter->weighing.birth[edge->to] > group->oldest || target->kind == NODE_AUTOGRAD ||
           (sorter->grouping->weights[edge->to] > 0 && target->kind == NODE_STORAGE) ||
           edge->kind == EDGE_SAVED;
}

// Leaves what the group reaches, nearest first, in `queue`, and returns how many nodes that is.
static uint32_t explore(struct sorter *sorter, const struct group *group)
{
    uint32_t count = 0;
    sorter->visits++;
    // To claim what it hangs from would make a loop of its path.
    for (size_t i = 0; i < group->anchors.count; i++)
        for (uint32_t node = group->anchors.items[i];
             node != NO_INDEX && sorter->visit[node] != sorter->visits;
             node = ownership_parent(sorter->graph, sorter->grouping->via, node))
            sorter->visit[node] = sorter->visits;
    for (size_t i = 0; i < group->anchors.count; i++) {
        uint32_t node = group->anchors.items[i];
        if (!sorter->claimed[node]) {
            sorter->visit[sorter->queue[count++] = node] = sorter->visits;
            sorter->reached_by[node] = sorter->grouping->via[node];
        }
    }
    for (uint32_t next = 0; next < count; next++) {
        EACH_EDGE (sorter->graph, sorter->queue[next], edge) {
            if (may_follow(sorter, group, edge)) {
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
        return sorter->grouping->carried[object_producer(sorter->heap, node_object(graph, node))];
    EACH_EDGE (graph, node, edge)
        if (edge->kind == EDGE_GRAD_FN &&
            sorter->grouping->carried[object_producer(sorter->heap, node_object(graph, edge->to))])
            return true;
    return false;
}

// One step's results may each lead to a stretch of one history, and so seem to have come one by one.
static bool has_only_new_items(const struct sorter *sorter, uint32_t node)
{
    const struct graph *graph = sorter->graph;
    EACH_EDGE (graph, node, edge)
        if (holds_as_item(graph, edge) && sorter->grouping->below[edge->to] > 0 &&
            object_age(sorter->heap, node_object(graph, edge->to)) > 1)
            return false;
    return true;
}

// What was filled within one step, as a list of layers is, is that step's result and no pile.
static bool collects_over_steps(const struct sorter *sorter, uint32_t node)
{
    const struct heap *heap = sorter->heap;
    if (sorter->weighing.has_history && heap->repeats->kind && has_only_new_items(sorter, node))
        return false;
    struct span filled = sorter->grouping->items[node].filled;
    bool is_in_loop = heap->repeats->kind && span_has(heap->repeats->span, filled.first) &&
                      filled.last < heap->repeats->span.last;
    return sorter->grouping->accumulates[node] &&
           (!is_in_loop || loop_step_at(heap->timeline, heap->repeats, filled.first) <
                               loop_step_at(heap->timeline, heap->repeats, filled.last));
}

static uint32_t top_of(const struct sorter *sorter, uint32_t node)
{
    for (const uint32_t *via = sorter->heap->ownership.via; via[node] != NO_INDEX;)
        node = sorter->graph->edges[via[node]].from;
    return node;
}

// A value on a frame's stack has no name yet, and will be gone in a moment. But threads that never end keep
// theirs, and a loop keeps its iterator, whose variables may collect items.
static void note_what_it_hangs_from(const struct sorter *sorter, struct group *group)
{
    const struct edge *first = NULL;
    uint32_t node = group->anchors.items[0];
    bool has_name = false;
    for (const uint32_t *via = sorter->heap->ownership.via; via[node] != NO_INDEX; node = first->from) {
        first = &sorter->graph->edges[via[node]];
        has_name |= first->kind == EDGE_LOCAL || first->kind == EDGE_ATTRIBUTE;
    }
    group->is_borrowed = sorter->graph->nodes[node].kind == NODE_FRAME &&
                         !collects_over_steps(sorter, group->anchors.items[0]) &&
                         frame_borrows(sorter->graph, node);
    bool is_native = sorter->graph->nodes[node].kind == NODE_NATIVE_FRAME;
    group->is_per_call = (sorter->graph->nodes[node].kind == NODE_FRAME || is_native) &&
                         group->anchors.count > 1 &&
                         !sorter->grouping->accumulates[group->anchors.items[0]] &&
                         top_of(sorter, group->anchors.items[group->anchors.count - 1]) != node;
    group->is_passing = (first && first->kind == EDGE_TEMPORARY &&
                         !(has_name && collects_over_steps(sorter, group->anchors.items[0]))) ||
                        (is_native && !group->is_per_call);
}

// What a group would take, of the nodes that are still unclaimed.
struct contender {
    uint32_t group;
    double strength;
};

static struct contender measure_claim(struct sorter *sorter, uint32_t number)
{
    enum { NEAR = 2 };
    const struct group *group = &sorter->grouping->groups.items[number];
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
        accumulates |= is_anchor && collects_over_steps(sorter, node);
    }
    // The newest result of a call under way reaches a little more of a history than the name that keeps it.
    // It still beats one that is not handed on, as a library's own loop may be what keeps the history.
    double lasting = group->is_passing ? 0.5 : group->is_borrowed ? 0.75 : 1;
    double evidence = accumulates ? 2 : handed_on ? 1.5 : 1;
    return (struct contender){number, weight * evidence * lasting};
}

static void claim(struct sorter *sorter, uint32_t winner)
{
    struct grouping *grouping = sorter->grouping;
    uint32_t count = explore(sorter, &grouping->groups.items[winner]);
    for (uint32_t i = 0; i < count; i++) {
        uint32_t node = sorter->queue[i];
        sorter->claimed[node] = true;
        sorter->group_of[node] = winner + 1;
        grouping->via[node] = sorter->reached_by[node];
        uint32_t parent = ownership_parent(sorter->graph, grouping->via, node);
        grouping->depth[node] = parent == NO_INDEX ? 0 : grouping->depth[parent] + 1;
    }
}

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
        note_what_it_hangs_from(sorter, &grouping->groups.items[i]);
    for (uint32_t i = 0; i < grouping->groups.count; i++)
        if (!grouping->groups.items[i].only_swells)
            LIST_ADD(&sorter->scratch, contenders,
                     (struct contender){.group = i, .strength = grouping->groups.items[i].weight});
    LIST_SORT(contenders, by_strength);
    contenders.count = contenders.count < CONTENDERS ? contenders.count : CONTENDERS;
    for (size_t i = 0; i < contenders.count; i++)
        contenders.items[i] = measure_claim(sorter, contenders.items[i].group);
    // A claim only ever weakens the others, so just the leader needs measuring again.
    while (contenders.count) {
        LIST_SORT(contenders, by_strength);
        struct contender *leader = contenders.items;
        *leader = measure_claim(sorter, leader->group);
        if (contenders.count > 1 && leader->strength < contenders.items[1].strength)
            continue;
        claim(sorter, leader->group);
        *leader = contenders.items[--contenders.count];
    }
}

// Claims have moved nodes. A container that gains a little may lead to the one that gains the bulk.
static void weigh_again(struct sorter *sorter)
{
    const struct graph *graph = sorter->graph;
    const uint32_t *via = sorter->grouping->via;
    uint32_t count = 0;
    for (uint32_t node = 0; node < graph->count; node++)
        if (via[node] == NO_INDEX)
            sorter->queue[count++] = node;
    for (uint32_t next = 0; next < count; next++)
        EACH_EDGE (graph, sorter->queue[next], edge)
            if (via[edge->to] == (uint32_t)(edge - graph->edges))
                sorter->queue[count++] = edge->to;
    if (count == graph->count)
        weighing_run(&sorter->weighing, sorter->queue);
}

struct grouping groups_find(struct pool *pool, struct heap *heap, const double *weights)
{
    const struct graph *graph = &heap->graph;
    struct grouping grouping = {.weights = weights,
                                .via = POOL_NEW(pool, uint32_t, graph->count),
                                .depth = POOL_NEW(pool, uint32_t, graph->count),
                                .below = POOL_NEW(pool, double, graph->count),
                                .accumulates = POOL_NEW(pool, bool, graph->count),
                                .items = POOL_NEW(pool, struct items, graph->count),
                                .carried = POOL_NEW(pool, bool, heap->timeline->producers.count)};
    memcpy(grouping.via, heap->ownership.via, graph->count * sizeof *grouping.via);
    struct sorter sorter = {.pool = pool,
                            .heap = heap,
                            .graph = graph,
                            .grouping = &grouping,
                            .weighing = {heap, graph, .grouping = &grouping}};
    sorter.weighing.held = POOL_NEW(&sorter.scratch, struct births, graph->count);
    sorter.claimed = POOL_NEW(&sorter.scratch, bool, graph->count);
    sorter.weighing.is_settled = POOL_NEW(&sorter.scratch, bool, graph->count);
    uint32_t **arrays[] = {&sorter.weighing.birth, &sorter.group_of, &sorter.visit, &sorter.queue,
                           &sorter.reached_by};
    for (size_t i = 0; i < COUNT_OF(arrays); i++)
        *arrays[i] = POOL_NEW(&sorter.scratch, uint32_t, graph->count);

    weighing_run(&sorter.weighing, heap->ownership.order);
    find_carried_producers(&sorter);
    weighing_settle_levels(&sorter.weighing);
    find_anchors(&sorter);
    settle_claims(&sorter);
    weigh_again(&sorter);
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

bool group_is_aliased(const struct graph *graph, const struct group *group)
{
    struct pool pool = {0};
    struct map members = {0};
    for (size_t i = 0; i < group->members.count; i++)
        map_number(&pool, &members, group->members.items[i]);
    bool is_aliased = false;
    for (const struct edge *edge = graph->edges;
         edge < graph->edges + graph->first_edge[graph->count] && !is_aliased; edge++)
        if (graph->nodes[edge->to].kind == NODE_TENSOR && has_role(node_type(graph, edge->from), ROLE_ARRAY))
            EACH_EDGE (graph, edge->to, next)
                is_aliased |= map_has(&members, next->to);
    pool_release(&pool);
    return is_aliased;
}

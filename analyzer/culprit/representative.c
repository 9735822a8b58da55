#include "analyzer/culprit/representative.h"

#include "analyzer/holders/signatures.h"
#include "analyzer/timeline/thresholds.h"

struct hold hold_on(const struct heap *heap, const struct group *group, const double *weights)
{
    double released[HELD_BY_PYTHON + 1] = {0}; // by each cut, after those before it; the last, by none
    double total = 0;
    for (size_t i = 0; i < group->members.count; i++) {
        uint32_t node = group->members.items[i];
        uint8_t cut = heap->ownership.released_by[node];
        released[cut < HELD_BY_PYTHON ? cut : HELD_BY_PYTHON] += weights[node];
        total += weights[node];
    }
    enum held_by cut = HELD_BY_HOOK;
    for (double so_far = released[cut]; cut < HELD_BY_PYTHON && 2 * so_far <= total;)
        so_far += released[++cut];
    double saved = released[HELD_BY_SAVED];
    return (struct hold){cut, cut == HELD_BY_PYTHON && saved > 0 && NEGLIGIBLE * saved >= total};
}

// A container outweighs any one of many small items, but it is they that the path should show.
static bool is_typical(const struct heap *heap, const struct grouping *grouping, uint32_t node,
                       enum held_by held_by)
{
    if (grouping->accumulates[node])
        return false;
    uint8_t cut = heap->ownership.released_by[node];
    return held_by >= HELD_BY_PYTHON ? cut == NEVER_RELEASED : cut == held_by;
}

// By member of the group: whether it is typical, and of a producer that matters. One stray block of a
// library's may outweigh each of a million small items.
static bool *find_typical(struct pool *pool, const struct heap *heap, const struct grouping *grouping,
                          const struct group *group, const double *weights, enum held_by held_by)
{
    size_t count = group->members.count;
    bool *typical = POOL_NEW(pool, bool, count);
    uint32_t *numbers = POOL_NEW(pool, uint32_t, count);
    double *totals = POOL_NEW(pool, double, count);
    struct map producers = {0};
    double most = 0;
    for (size_t i = 0; i < count; i++) {
        uint32_t node = group->members.items[i];
        typical[i] = is_typical(heap, grouping, node, held_by);
        numbers[i] =
            map_number(pool, &producers, heap->timeline->producer_of[largest_parts_site(&heap->graph, node)]);
        totals[numbers[i]] += typical[i] ? weights[node] : 0;
        most = totals[numbers[i]] > most ? totals[numbers[i]] : most;
    }
    for (size_t i = 0; i < count; i++)
        typical[i] &= NEGLIGIBLE * totals[numbers[i]] >= most;
    return typical;
}

// Stands for the names on the way to a node, which are the same in every run.
static uint64_t hash_of_names(const struct heap *heap, const struct grouping *grouping, uint32_t node)
{
    enum { MOST_HOPS = 8 };
    const struct graph *graph = &heap->graph;
    uint64_t hash = 0;
    for (int hops = 0; hops < MOST_HOPS && grouping->via[node] != NO_INDEX; hops++) {
        const struct edge *edge = &graph->edges[grouping->via[node]];
        hash = hash_string(hop_hash(graph, hash, edge),
                           edge->kind == EDGE_CLOSURE ? node_detail(graph, node)->label : NULL);
        node = edge->from;
    }
    return hash;
}

// Among the heaviest nodes that are held in the group's way, the nearest; and if possible not one of the step
// under way, which other things hold too.
struct choice representative(const struct heap *heap, const struct grouping *grouping,
                             const struct group *group, const double *weights, enum held_by held_by)
{
    struct pool pool = {0};
    const bool *typical = find_typical(&pool, heap, grouping, group, weights, held_by);
    double heaviest = 0;
    for (size_t i = 0; i < group->members.count; i++)
        if (typical[i] && weights[group->members.items[i]] > heaviest)
            heaviest = weights[group->members.items[i]];
    struct choice choice = {group->members.items[0], NO_INDEX};
    uint64_t best_cost = UINT64_MAX;
    uint64_t best_names = 0;
    for (size_t i = 0; i < group->members.count; i++) {
        uint32_t node = group->members.items[i];
        if (!typical[i] || weights[node] < 0.8 * heaviest)
            continue;
        bool in_flight = object_age(heap, node_object(&heap->graph, node)) < 2;
        uint64_t cost = grouping->depth[node] + ((uint64_t)in_flight << 32);
        uint64_t names = cost <= best_cost ? hash_of_names(heap, grouping, node) : 0;
        if (cost < best_cost || (cost == best_cost && names < best_names)) {
            choice = (struct choice){node, cost == best_cost ? choice.best : NO_INDEX};
            best_cost = cost;
            best_names = names;
        } else if (cost == best_cost && names != best_names) {
            choice.rival = node;
        }
    }
    pool_release(&pool);
    return choice;
}

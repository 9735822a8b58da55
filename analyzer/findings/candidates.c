#include "analyzer/findings/candidates.h"

#include "analyzer/culprit/hook_tables.h"
#include "analyzer/findings/trial.h"
#include "analyzer/holders/words.h"
#include "analyzer/knowledge/roles.h"
#include "analyzer/timeline/thresholds.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_EXPLAINED = 256, MOST_TRIED = 16 }; // the smaller ones still count

static void describe_container(const struct candidates *all, const struct group *group,
                               const struct explanation *explanation, struct finding *finding)
{
    struct heap *heap = all->heap;
    const struct route *route = &explanation->route;
    uint32_t container = route_node(route, explanation->container);
    const struct items *held = &all->grouping->items[container];
    // An item that took longer to fill than the container did is no count of its repeats.
    uint32_t item = route_node(route, explanation->container + (explanation->container < route->edges.count));
    struct span inner = all->grouping->items[item].filled;
    bool items_grow =
        all->grouping->accumulates[item] && inner.last - inner.first > held->filled.last - held->filled.first;
    // One branch of a tree does not stand for the others, as one of several like holders does.
    bool is_typical = group->anchors.count > 1 || 2 * all->grouping->below[container] > group->weight;
    if (held->count >= 2 && held->are_even && !items_grow && is_typical &&
        heap->graph.nodes[container].kind == NODE_PYTHON)
        finding->items = held->count * finding->bytes / all->grouping->below[container];
    if (node_detail(&heap->graph, group->anchors.items[0])->most) // each has one, as several environments do
        finding->bound *= group->anchors.count;
    for (size_t hops = 0; hops < explanation->container; hops++)
        finding->is_model = has_role(edge_words(heap, route->edges.items[hops]), ROLE_LAYER_TABLE);
}

// Python recycles tuples and the like, so their blocks outlast a graph that had them at the snapshot.
static bool outlasts_its_graph(const struct candidates *all, const struct finding *finding,
                               const struct explanation *explanation)
{
    const struct heap *heap = all->heap;
    // In a graph's first round, no node has been built on yet.
    size_t grad_fn = route_find(&explanation->route, EDGE_GRAD_FN, 0);
    uint32_t site = explanation->history_site;
    if (!site && grad_fn != NO_HOP)
        site = node_object(&heap->graph, explanation->route.edges.items[grad_fn]->to)->site;
    return site && finding->pile.turnover == TURNOVER_KEEPS &&
           heap->process->sites.items[finding_main_site(finding, heap->process)].kind == SITE_PYTHON &&
           all->piles[heap->timeline->producer_of[site]].turnover >= TURNOVER_REPLACES;
}

static int by_bytes(const void *a, const void *b)
{
    const struct candidate *first = a;
    const struct candidate *second = b;
    int order = DESCENDING(first->finding.bytes, second->finding.bytes);
    return order ? order : DESCENDING(second->group, first->group);
}

// False if the snapshot does not tell. Advice is tried only for the largest.
static bool explain_candidate(const struct candidates *all, struct candidate *candidate,
                              bool is_among_largest)
{
    struct heap *heap = all->heap;
    const struct grouping *grouping = all->grouping;
    const struct group *group = &grouping->groups.items[candidate->group];
    struct finding *finding = &candidate->finding;
    bool has_survivors = finding->pile.turnover == TURNOVER_KEEPS;
    struct pile seen = pile_in(&finding->pile, (struct span){0, heap->note->sample});
    struct growth_seen growth = {
        has_survivors ? pile_span(&seen) : candidate->births, has_survivors ? seen.bytes : group->weight,
        has_survivors && seen.bytes < BULK * finding->bytes, .swells = finding->pile.swells};
    struct explanation explanation = explain(heap, grouping, group, grouping->weights, &growth);
    // A variable that was seen with a few of them does not explain what ended as garbage.
    bool is_passing =
        explanation.mechanism == MECHANISM_KEPT && !explanation.is_chain && pile_was_garbage(&finding->pile);
    if (is_passing || outlasts_its_graph(all, finding, &explanation))
        return false;
    finding->bound = explanation.bound;
    if (explanation.mechanism == MECHANISM_CONTAINER)
        describe_container(all, group, &explanation, finding);
    finding->is_model |= is_one_hook_each(heap, group, &growth, &explanation);
    finding->holder = group->signature;
    finding_explain(finding, heap, &explanation);
    finding->is_aliased = group_is_aliased(&heap->graph, group);
    if (is_among_largest)
        trial_run(finding, heap, grouping, group, &explanation, &growth);
    return true;
}

void candidates_explain(const struct candidates *all, struct findings *findings)
{
    struct candidate *candidates = all->items;
    size_t count = all->grouping->groups.count;
    if (count)
        qsort(candidates, count, sizeof *candidates, by_bytes);
    for (size_t i = 0; i < count && candidates[i].finding.bytes > 0; i++) {
        struct finding *finding = &candidates[i].finding;
        finding->device = all->heap->process->sites.items[finding->shares.items[0].site].device;
        bool is_among_largest = i < MOST_TRIED && NEGLIGIBLE * finding->bytes >= candidates[0].finding.bytes;
        if (i >= MOST_EXPLAINED || !explain_candidate(all, &candidates[i], is_among_largest))
            finding_without_path(finding, all->heap->places, NULL);
        findings_add(findings, *finding);
    }
}

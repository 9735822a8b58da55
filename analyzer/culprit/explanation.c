#include "analyzer/culprit/explanation.h"

#include "analyzer/culprit/advice.h"
#include "analyzer/culprit/blame.h"
#include "analyzer/culprit/carrier.h"
#include "analyzer/culprit/mechanism.h"
#include "analyzer/holders/signatures.h"

const char *held_by_name(enum held_by held_by)
{
    static const char *const names[] = {"hook",  "ctx_attribute", "saved_tensor", "grad",   "view",
                                        "graph", "python",        "native",       "unknown"};
    return names[held_by];
}

const char *reach_name(enum reach reach)
{
    static const char *const names[] = {"rooted",      "unseen_holder", "uncollectable_cycle",
                                        "awaiting_gc", "unreachable",   "unknown"};
    return names[reach];
}

// The nearest nodes of a chain show none of its links. Returns one like `node` that may show two, or
// NO_INDEX. A link is one reference, or two where it passes through a tuple or a list.
static uint32_t further_down(const struct grouping *grouping, const struct group *group,
                             const double *weights, uint32_t node)
{
    const uint32_t least = grouping->depth[node] + 2, most = grouping->depth[node] + 4;
    uint32_t deepest = NO_INDEX;
    for (size_t i = 0; i < group->members.count; i++) {
        uint32_t member = group->members.items[i], depth = grouping->depth[member];
        if (depth >= least && depth <= most && 2 * weights[member] > weights[node] &&
            (deepest == NO_INDEX || depth > grouping->depth[deepest]))
            deepest = member;
    }
    return deepest;
}

// A tree's links may lead both ways, and it is those to earlier values that keep what is done with. Returns
// whether the way to its oldest member is by other links, and so has replaced `chain`.
static bool turn_to_oldest(struct heap *heap, const struct grouping *grouping, const struct group *group,
                           const double *weights, const struct growth_seen *growth, struct hold hold,
                           struct explanation *chain)
{
    const struct graph *graph = &heap->graph;
    if (!chain->is_chain)
        return false;
    uint32_t shown = route_node(&chain->route, chain->route.edges.count), oldest = shown;
    for (size_t i = 0; i < group->members.count; i++) {
        uint32_t member = group->members.items[i];
        if (2 * weights[member] > weights[shown] &&
            node_object(graph, member)->birth < node_object(graph, oldest)->birth)
            oldest = member;
    }
    struct explanation back = explain_node(heap, grouping, group, weights, growth, hold, oldest);
    if (!back.is_chain || hop_hash(graph, 0, back.route.edges.items[link_of_chain(graph, &back)]) ==
                              hop_hash(graph, 0, chain->route.edges.items[link_of_chain(graph, chain)]))
        return false;
    *chain = back;
    return true;
}

// The same memory as `first` explains, by a longer or another path. The first stays on for its id.
static struct explanation in_place_of(struct heap *heap, struct explanation first, struct explanation better)
{
    *(better.rival = POOL_NEW(&heap->pool, struct explanation, 1)) = first;
    return better;
}

// A container may have only the newest links of a chain. It is then full, or one item stands for many.
static bool may_hold_chain(const struct heap *heap, const struct grouping *grouping,
                           const struct explanation *explanation)
{
    uint32_t container = route_node(&explanation->route, explanation->container);
    return explanation->mechanism == MECHANISM_CONTAINER &&
           (explanation->bound ? node_detail(&heap->graph, container)->length >= explanation->bound
                               : !grouping->items[container].are_even);
}

// Not every container that piles the memory up is the thing to change.
static bool look_past_container(struct heap *heap, const struct grouping *grouping,
                                struct explanation *explanation)
{
    const struct inquiry inquiry = {heap, &heap->graph, explanation, &explanation->route};
    if (!blame_unfinished(&inquiry) &&
        !(explanation->mechanism == MECHANISM_CONTAINER && blame_heavy_field(&inquiry, grouping)))
        return false;
    explanation->suspect = explanation->route.to_break;
    explanation->known = known_for(heap, explanation, true);
    return true;
}

struct explanation explain(struct heap *heap, const struct grouping *grouping, const struct group *group,
                           const double *weights, const struct growth_seen *growth)
{
    struct hold hold = hold_on(heap, group, weights);
    struct choice choice = representative(heap, grouping, group, weights, hold.held_by);
    struct explanation explanation = explain_node(heap, grouping, group, weights, growth, hold, choice.best);
    uint32_t further =
        growth && (explanation.mechanism == MECHANISM_KEPT || may_hold_chain(heap, grouping, &explanation))
            ? further_down(grouping, group, weights, choice.best)
            : NO_INDEX;
    bool shows_chain = link_of_chain(&heap->graph, &explanation) != NO_HOP;
    further = shows_chain && growth && may_hold_chain(heap, grouping, &explanation) ? choice.best : further;
    if (further != NO_INDEX && (!shows_chain || explanation.mechanism == MECHANISM_CONTAINER)) {
        struct growth_seen chain = *growth;
        chain.is_chain = true;
        struct explanation deeper = explain_node(heap, grouping, group, weights, &chain, hold, further);
        turn_to_oldest(heap, grouping, group, weights, &chain, hold, &deeper);
        if (link_of_chain(&heap->graph, &deeper) != NO_HOP)
            return in_place_of(heap, explanation, deeper);
    }
    struct explanation better = explanation;
    if (growth && (turn_to_oldest(heap, grouping, group, weights, growth, hold, &better) ||
                   look_past_container(heap, grouping, &better)))
        return in_place_of(heap, explanation, better);
    struct grouping lasting = *grouping;
    bool may_be_borrowed =
        explanation.mechanism == MECHANISM_KEPT || (explanation.mechanism == MECHANISM_CONTAINER &&
                                                    frame_borrows(&heap->graph, explanation.route.start));
    lasting.via =
        growth && may_be_borrowed ? via_lasting_holder(heap, grouping->via, &explanation.route) : NULL;
    if (lasting.via) {
        struct explanation kept = explain_node(heap, &lasting, group, weights, growth, hold, choice.best);
        kept.borrowing_depth = node_detail(&heap->graph, explanation.route.start)->length;
        return in_place_of(heap, explanation, kept);
    }
    lasting.via =
        explanation.mechanism == MECHANISM_HISTORY ? via_carrier(heap, grouping, &explanation.route) : NULL;
    if (lasting.via) {
        struct explanation carried = explain_node(heap, &lasting, group, weights, growth, hold, choice.best);
        if (carried.mechanism == MECHANISM_HISTORY)
            return in_place_of(heap, explanation, carried);
    }
    if (choice.rival != NO_INDEX) {
        explanation.rival = POOL_NEW(&heap->pool, struct explanation, 1);
        *explanation.rival = explain_node(heap, grouping, group, weights, growth, hold, choice.rival);
    }
    return explanation;
}

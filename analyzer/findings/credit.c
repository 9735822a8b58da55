#include "analyzer/findings/credit.h"

#include "analyzer/findings/candidates.h"
#include "analyzer/findings/lengths.h"
#include "analyzer/timeline/thresholds.h"

#include <math.h>
#include <stdlib.h>

// What one group has of one producer.
struct holding {
    uint32_t producer, group;
    uint32_t site, node; // of its largest object
    uint64_t largest;
    struct span births;
    double bytes;
    double share;       // of the generations in `births`...
    struct span others; // ...but for these, which the snapshot shows with other holders only
};

struct credit {
    struct pool pool;
    struct findings *findings;
    struct heap *heap;
    struct pile *piles;
    double *stays; // by object: its bytes that are of a pile
    struct grouping grouping;
    LIST(struct holding) holdings;
    struct candidate *candidates; // by group
    bool is_outdated;
};

// By the exit, PyTorch still caches pinned memory whose tensors have died, and live cycles have become
// garbage. But what was freed in bulk before is garbage that the collector had not yet come back to.
static bool tells_its_holder(const struct heap *heap, uint32_t index, const struct pile *pile)
{
    return !heap->note->after_work ||
           (object_site(heap, &heap->snapshot.objects.items[index])->kind != SITE_PINNED &&
            (heap->ownership.reach[heap->graph.node_of[index]] != REACH_AWAITING_GC || pile->was_emptied));
}

// Of a generation that the snapshot has, the share that survived. A summary's birth stands for its
// neighbours'.
static double share_that_stays(const struct pile *pile, const struct object *object, double in_snapshot)
{
    if (pile->turnover != TURNOVER_KEEPS)
        return 1;
    double bytes = pile_in(pile, (struct span){object->birth, object->birth}).bytes;
    return object->count > 1 ? bytes > 0 : fmin(1, bytes / fmax(in_snapshot, 1));
}

// Returns the weights of the nodes.
static double *weigh_what_stays(struct credit *credit, const bool *wanted)
{
    const struct heap *heap = credit->heap;
    const struct object *objects = heap->snapshot.objects.items;
    size_t count = heap->snapshot.objects.count;
    struct map numbers = {0};
    uint32_t *generation_of = POOL_NEW(&credit->pool, uint32_t, count);
    double *in_snapshot = POOL_NEW(&credit->pool, double, count);
    for (uint32_t i = 0; i < count; i++) {
        uint64_t producer = object_producer(heap, &objects[i]);
        if (wanted[producer])
            in_snapshot[generation_of[i] =
                            map_number(&credit->pool, &numbers, producer << 32 | objects[i].birth)] +=
                (double)objects[i].size;
    }
    double *weights = POOL_NEW(&credit->pool, double, heap->graph.count);
    double *sure = POOL_NEW(&credit->pool, double, heap->timeline->producers.count);
    double *unsure = POOL_NEW(&credit->pool, double, heap->timeline->producers.count);
    credit->stays = POOL_NEW(&credit->pool, double, count);
    for (uint32_t i = 0; i < count; i++) {
        uint32_t producer = object_producer(heap, &objects[i]);
        if (wanted[producer] && credit->piles[producer].bytes > 0 &&
            tells_its_holder(heap, i, &credit->piles[producer]))
            credit->stays[i] =
                (double)objects[i].size *
                share_that_stays(&credit->piles[producer], &objects[i], in_snapshot[generation_of[i]]);
        (credit->stays[i] >= BULK * (double)objects[i].size ? sure : unsure)[producer] += credit->stays[i];
    }
    // Where only some of a generation survives, nothing tells which. So those that survive whole speak for
    // it.
    for (uint32_t i = 0; i < count; i++) {
        uint32_t producer = object_producer(heap, &objects[i]);
        if (credit->stays[i] < BULK * (double)objects[i].size && sure[producer] > unsure[producer])
            credit->stays[i] = 0;
        weights[heap->graph.node_of[i]] += credit->stays[i];
    }
    return weights;
}

static int by_producer_then_size(const void *a, const void *b)
{
    const struct holding *first = a;
    const struct holding *second = b;
    int order = first->producer != second->producer ? DESCENDING(second->producer, first->producer)
                                                    : DESCENDING(first->bytes, second->bytes);
    return order ? order : DESCENDING(second->group, first->group);
}

static void add_object(struct credit *credit, struct map *numbers, uint32_t group, uint32_t index)
{
    const struct object *object = &credit->heap->snapshot.objects.items[index];
    uint32_t producer = object_producer(credit->heap, object);
    uint32_t at = map_number(&credit->pool, numbers, (uint64_t)group << 32 | producer);
    if (at == credit->holdings.count)
        LIST_ADD(&credit->pool, credit->holdings, (struct holding){producer, group, .births = SPAN_NONE});
    struct holding *holding = &credit->holdings.items[at];
    holding->bytes += credit->stays[index];
    holding->site = object->size >= holding->largest ? object->site : holding->site;
    holding->node = object->size >= holding->largest ? credit->heap->graph.node_of[index] : holding->node;
    holding->largest = object->size >= holding->largest ? object->size : holding->largest;
    span_widen(&holding->births, object->birth);
    span_widen(&credit->candidates[group].births, object->birth);
}

static void list_holdings(struct credit *credit)
{
    struct map numbers = {0};
    for (uint32_t number = 0; number < credit->grouping.groups.count; number++) {
        const struct group *group = &credit->grouping.groups.items[number];
        credit->candidates[number] = (struct candidate){.group = number, .births = SPAN_NONE};
        for (size_t i = 0; i < group->members.count; i++)
            EACH_PART (&credit->heap->graph, group->members.items[i], part)
                if (credit->stays[*part] > 0)
                    add_object(credit, &numbers, number, *part);
    }
    LIST_SORT(credit->holdings, by_producer_then_size);
}

// Without Python, every local variable is a value on a stack. But a leftover pointer leads to little.
static bool has_no_name(const struct credit *credit, const struct group *group)
{
    return group->is_passing &&
           (process_runs_python(credit->heap->process) || group->members.count <= 2 * group->anchors.count);
}

static enum reach reach_of(const struct credit *credit, const struct holding *holding)
{
    return credit->heap->ownership.reach[credit->grouping.groups.items[holding->group].anchors.items[0]];
}

static bool is_garbage(const struct credit *credit, const struct holding *holding)
{
    return reach_of(credit, holding) == REACH_AWAITING_GC;
}

static bool is_lost(const struct credit *credit, const struct holding *holding)
{
    return reach_of(credit, holding) == REACH_UNREACHABLE;
}

// Nothing adds to garbage. So one piece of it with most of a pile was alive while the items came.
static bool died_afterwards(const struct credit *credit, const struct holding *holding)
{
    const struct group *group = &credit->grouping.groups.items[holding->group];
    const struct pile *pile = &credit->piles[holding->producer];
    return is_garbage(credit, holding) && group->anchors.count == 1 &&
           2 * pile_in(pile, (struct span){credit->heap->note->sample + 1, INT64_MAX}).bytes <
               holding->bytes &&
           node_object(&credit->heap->graph, group->anchors.items[0])->count == 1 &&
           pile_in(pile, holding->births).generations.count >= REPEATS_TO_PASS;
}

// The step's graph may still have a value that was replaced, and a call under way the next one.
static bool is_transient(const struct credit *credit, const struct holding *holding)
{
    const struct group *group = &credit->grouping.groups.items[holding->group];
    return credit->heap->ownership.released_by[holding->node] == EDGE_SAVED || group->is_per_call ||
           has_no_name(credit, group);
}

// Moves the holdings that are piles to the front, and returns how many they are. The others have one item,
// such as that of the run under way. A value on a frame's stack says nothing of where later items go.
static size_t find_piles(const struct credit *credit, struct holding *holdings, size_t count,
                         bool only_containers)
{
    const struct pile *pile = &credit->piles[holdings->producer];
    const struct timeline *timeline = credit->heap->timeline;
    struct series runs = runs_of_statement(timeline, timeline->producers.items[holdings->producer].statement);
    runs = runs_during(runs, pile_span(pile)) > 1 && !only_containers ? runs : (struct series){0};
    // Nothing tells which of a renewed pile's blocks make its growth, but for their size.
    while (pile->turnover == TURNOVER_RENEWS && NEGLIGIBLE * holdings[count - 1].bytes < holdings[0].bytes)
        count--;
    size_t found = 0;
    size_t oldest = 0;
    for (size_t i = 0; i < count; i++) {
        struct holding holding = holdings[i];
        const struct group *group = &credit->grouping.groups.items[holding.group];
        struct span births = only_containers ? credit->candidates[holding.group].births : holding.births;
        oldest = holding.births.first < holdings[oldest].births.first ? i : oldest;
        if (births.first < births.last &&
            (!runs.count || runs_in(runs, (struct span){births.first + 1, births.last})) &&
            !has_no_name(credit, group) &&
            (!only_containers || credit->grouping.accumulates[group->anchors.items[0]] ||
             group->anchors.count >= REPEATS_TO_PASS)) {
            holdings[i] = holdings[found];
            holdings[found++] = holding;
        }
    }
    // The results of calls under way, on other threads or deep in this one, have yet to reach the holder.
    size_t lasting = 0;
    for (size_t i = 0; i < found; i++)
        if (!credit->grouping.groups.items[holdings[i].group].is_per_call &&
            !credit->grouping.groups.items[holdings[i].group].is_borrowed)
            holdings[lasting++] = holdings[i];
    found = lasting ? lasting : found;
    // One object may swell; of two items, the second may not have reached its holder yet; and one that is
    // garbage says where the next will go.
    struct pile seen = pile_in(pile, (struct span){0, credit->heap->note->sample});
    bool has_more = pile->generations.count > seen.generations.count;
    for (size_t i = 0; i < count; i++)
        has_more |= has_no_name(credit, &credit->grouping.groups.items[holdings[i].group]);
    // A lost one says so too, though a stale pointer may lead to an older one.
    for (size_t i = 0; pile->turnover == TURNOVER_KEEPS && i < count; i++)
        oldest = is_lost(credit, &holdings[i]) ? i : oldest;
    bool is_young = (runs_during(runs, pile_span(&seen)) == 2 || count == 2 ||
                     is_garbage(credit, &holdings[oldest]) || is_lost(credit, &holdings[oldest])) &&
                    has_more;
    if (found || only_containers ||
        !(pile->turnover == TURNOVER_RENEWS || (pile->turnover == TURNOVER_KEEPS && is_young)))
        return found;
    for (size_t i = 0; pile->swells && i < count; i++)
        if (is_transient(credit, &holdings[oldest]) &&
            !has_no_name(credit, &credit->grouping.groups.items[holdings[i].group]))
            oldest = i;
    holdings[0] = holdings[oldest];
    return !has_no_name(credit, &credit->grouping.groups.items[holdings[0].group]);
}

// Most of it is from one site, and from many runs.
static bool is_from_one_caller(const struct heap *heap, uint32_t site, const struct pile *seen,
                               struct series runs)
{
    return runs.count && pile_repeats(seen, runs) >= REPEATS_TO_PASS &&
           2 * (double)series_at(heap->timeline->sites[site], heap->note->sample).bytes > seen->bytes;
}

static bool is_seen_whole_later(const struct heap *heap, uint32_t producer, const struct pile *pile)
{
    const struct snapshot_note *end = heap->process->snapshots.items + heap->process->snapshots.count;
    for (const struct snapshot_note *note = heap->note + 1; note < end; note++)
        if (heap_can_load(heap, note) &&
            (double)series_at(heap->timeline->producers.items[producer].series, note->sample).bytes >=
                pile->bytes)
            return pile_span(pile).last > heap->note->sample;
    return false;
}

// The newest items may be on their way from one holder to another, as a cache's are to a list of what it
// evicts. Older ones from the same site, or garbage, then show where they end up, unless the length of their
// holder goes on rising.
static bool is_on_the_way(const struct credit *credit, const struct holding *holdings, size_t count,
                          const struct holding *holding)
{
    int64_t until = 0;
    bool has_stack = credit->heap->process->sites.items[holding->site].stack; // or else the site is anybody's
    const struct detail *container =
        node_detail(&credit->heap->graph, credit->grouping.groups.items[holding->group].anchors.items[0]);
    bool is_full = container->most && container->length >= container->most;
    for (const struct holding *older = holdings; older < holdings + count; older++)
        if (((older->site == holding->site && has_stack) || is_garbage(credit, older)) &&
            older->births.first < holding->births.first &&
            (older->births.last <= holding->births.first || is_full) && older->bytes > BULK * holding->bytes)
            return !(length_since(credit->heap, &credit->grouping,
                                  &credit->grouping.groups.items[holding->group],
                                  &credit->piles[holding->producer], &until) >= 2);
    return false;
}

// A renewed pile's items pass through its holders, so what each had in the snapshot does not say which one
// grows. If their lengths account for its later growth, it goes by those. Returns how many holders are
// left.
static size_t weigh_by_lengths(struct credit *credit, struct holding *holdings, size_t count)
{
    const struct pile *pile = &credit->piles[holdings->producer];
    double *gains = POOL_NEW(&credit->pool, double, count);
    struct span late = {pile_reaching(pile, 0.5), pile_span(pile).last - 1};
    double gain = 0;
    for (size_t i = 0; i < count; i++)
        gain += gains[i] =
            holdings[i].bytes * length_gain(credit->heap, &credit->grouping,
                                            &credit->grouping.groups.items[holdings[i].group], late);
    if (2 * gain <= pile_in(pile, late).bytes)
        return count;
    size_t left = 0;
    for (size_t i = 0; i < count; i++) {
        holdings[left] = holdings[i];
        holdings[left].bytes = gains[i];
        left += gains[i] > 0;
    }
    return left;
}

// Once the holder's own caller has added its last, the statement may run for another, whose variable then has
// the latest result.
static int64_t last_credited(const struct credit *credit, const struct holding *holding, struct series runs)
{
    const struct pile *pile = &credit->piles[holding->producer];
    struct series level = credit->heap->timeline->sites[holding->site];
    int64_t complete = holding->births.last;
    for (size_t i = 1; i < level.count; i++)
        if (level.points[i].amount.bytes > level.points[i - 1].amount.bytes &&
            level.points[i].sample > complete)
            complete = level.points[i].sample;
    struct pile later = pile_in(pile, (struct span){complete + 1, INT64_MAX});
    bool is_anothers = pile->turnover == TURNOVER_KEEPS && pile_repeats(&later, runs) < REPEATS_TO_FAIL &&
                       NEGLIGIBLE * later.bytes < pile->bytes &&
                       runs_in(runs, (struct span){complete + 1, pile_span(&later).first - 1}) > 1;
    return is_anothers ? complete : INT64_MAX;
}

static double share_of(const struct holding *holding, int64_t birth)
{
    return span_has(holding->births, birth) && !span_has(holding->others, birth) ? holding->share : 0;
}

// A holder has the generations that it was seen with. One that has some of the latest is credited with those
// after the snapshot too, unless its length shows otherwise.
static void credit_producer(struct credit *credit, struct holding *holdings, size_t count,
                            bool only_containers)
{
    const struct heap *heap = credit->heap;
    struct pile *pile = &credit->piles[holdings->producer];
    struct pile seen = pile_in(pile, (struct span){0, heap->note->sample});
    double held = 0;
    for (size_t i = 0; i < count; i++)
        held += holdings[i].bytes;
    struct series runs =
        runs_of_statement(heap->timeline, heap->timeline->producers.items[holdings->producer].statement);
    bool refills =
        pile->turnover != TURNOVER_KEEPS &&
        (turnover_grows(pile->turnover) || runs_in(runs, (struct span){heap->note->sample + 1, INT64_MAX}));
    // Its holder has gone, as by the exit.
    if (!refills && 2 * held < seen.bytes)
        return;
    if (!refills && 2 * holdings->bytes > held && died_afterwards(credit, holdings)) {
        pile->collected = 0; // the collector only freed it with its holder
        return;
    }
    bool has_one_caller = is_from_one_caller(heap, holdings->site, &seen, runs);
    count = find_piles(credit, holdings, count, only_containers);
    // What several callers each keep in a holder of their own is no pile, unless more keeps coming or will be
    // seen.
    if (!count && (pile->turnover != TURNOVER_KEEPS || seen.generations.count < 2 || has_one_caller ||
                   runs_in(runs, (struct span){heap->note->sample + 1, pile_span(pile).last}) >= 2 ||
                   is_seen_whole_later(heap, holdings->producer, pile)))
        return;
    int64_t latest = 0;
    int64_t until = 0;
    size_t seen_holders = count;
    // What outlived its container's emptying has another holder by now.
    for (size_t i = count; pile->turnover == TURNOVER_KEEPS && i--;) {
        if (!(length_since(credit->heap, &credit->grouping, &credit->grouping.groups.items[holdings[i].group],
                           pile, &until) < 0.5) &&
            !is_on_the_way(credit, holdings, count, &holdings[i]))
            continue;
        holdings[i] = holdings[--count];
        credit->is_outdated |= !count;
        if (!count)
            return;
    }
    if (pile->turnover == TURNOVER_RENEWS && !pile->swells && count > 1)
        count = weigh_by_lengths(credit, holdings, count);
    for (size_t i = 0; i < count; i++)
        latest = holdings[i].births.last > latest ? holdings[i].births.last : latest;
    // Blocks without a stack are anybody's, so they are credited at the pace that was seen.
    bool is_anybodys = !heap->process->sites.items[holdings->site].stack;
    for (struct holding *holding = holdings; holding < holdings + count; holding++) {
        double within = pile_in(pile, holding->births).bytes;
        holding->share =
            pile->turnover == TURNOVER_KEEPS ? holding->bytes / fmax(within, holding->bytes) : holding->bytes;
        holding->others = (struct span){holding->births.last + 1, latest};
        // Garbage never has the newest items, which those that let go still had.
        bool still_gains =
            (count < seen_holders && is_garbage(credit, holding)) ||
            2 * pile_in(&seen, (struct span){holding->births.last + 1, latest}).bytes <= within;
        double length = length_since(credit->heap, &credit->grouping,
                                     &credit->grouping.groups.items[holding->group], pile, &until);
        still_gains &= !(length <= 1 &&
                         4 * pile_in(pile, (struct span){heap->note->sample + 1, until}).bytes > seen.bytes);
        if (pile->turnover != TURNOVER_KEEPS ||
            (count == 1 && holding->births.first <= pile_reaching(&seen, 0.5)))
            holding->births.first = 0;
        if (!is_anybodys && (pile->turnover != TURNOVER_KEEPS || (still_gains && !only_containers)))
            holding->births.last = last_credited(credit, holding, runs);
    }
    struct pile rest = {pile->turnover, .swells = pile->swells, .was_emptied = pile->was_emptied};
    struct pile *parts = POOL_NEW(&credit->pool, struct pile, count + 1);
    for (size_t g = 0; g < pile->generations.count; g++) {
        struct generation generation = pile->generations.items[g];
        double all = 0;
        for (size_t i = 0; i < count; i++)
            all += share_of(&holdings[i], generation.birth);
        double whole = pile->turnover == TURNOVER_KEEPS ? (2 * all >= 1 ? all : 1)
                       : is_anybodys                    ? fmax(all, seen.bytes)
                                                        : all;
        for (size_t i = 0; i < count; i++) {
            double share = all > 0 ? share_of(&holdings[i], generation.birth) / whole : 0;
            pile_add(
                &credit->pool, &parts[i],
                (struct generation){generation.birth, share * generation.bytes, share * generation.blocks});
        }
        if (generation.birth > heap->note->sample && all < whole)
            pile_add(&credit->findings->pool, &rest,
                     (struct generation){generation.birth, (1 - all / whole) * generation.bytes,
                                         (1 - all / whole) * generation.blocks});
    }
    for (size_t i = 0; i < count; i++) {
        parts[i].turnover = pile->turnover;
        parts[i].swells = pile->swells;
        parts[i].collected = pile->collected * parts[i].bytes / pile->bytes;
        parts[i].let_go = pile->let_go * parts[i].bytes / pile->bytes;
        finding_add_pile(credit->findings, &credit->candidates[holdings[i].group].finding, holdings[i].site,
                         &parts[i]);
    }
    rest.collected = pile->collected * rest.bytes / pile->bytes;
    *pile = rest;
}

bool credit_holders(struct findings *findings, struct heap *heap, struct pile *piles, const bool *wanted,
                    bool only_containers)
{
    struct credit credit = {.findings = findings, .heap = heap, .piles = piles};
    credit.grouping = groups_find(&credit.pool, heap, weigh_what_stays(&credit, wanted));
    credit.candidates = POOL_NEW(&credit.pool, struct candidate, credit.grouping.groups.count);
    list_holdings(&credit);
    for (size_t first = 0, end = 0; first < credit.holdings.count; first = end) {
        while (end < credit.holdings.count &&
               credit.holdings.items[end].producer == credit.holdings.items[first].producer)
            end++;
        credit_producer(&credit, &credit.holdings.items[first], end - first, only_containers);
    }
    candidates_explain(&(struct candidates){heap, &credit.grouping, piles, credit.candidates}, findings);
    pool_release(&credit.pool);
    return !credit.is_outdated;
}

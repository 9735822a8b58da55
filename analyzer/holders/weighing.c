#include "analyzer/holders/weighing.h"

#include "analyzer/base/text.h"
#include "analyzer/holders/signatures.h"
#include "analyzer/timeline/thresholds.h"

#include <math.h>

static struct births born_at(uint32_t birth, double weight, bool is_certain)
{
    return (struct births){weight * birth, weight * birth * birth, birth, .is_certain = birth && is_certain};
}

static void include(struct births *births, struct births more)
{
    births->sum += more.sum;
    births->squares += more.squares;
    births->collected += more.collected;
    births->spread += more.spread;
    if (more.is_certain > births->is_certain ||
        (more.is_certain == births->is_certain && more.oldest < births->oldest)) {
        births->oldest = more.oldest;
        births->is_certain = more.is_certain;
    }
}

// One statement has made several attributes whose names differ in digits, as setattr() does in a loop.
static bool is_one_of_numbered(const struct graph *graph, const struct edge *edge)
{
    enum { MOST_COMPARED = 256 };
    const char *name = edge->kind == EDGE_ATTRIBUTE ? edge_name(graph, edge) : NULL;
    uint32_t site = node_object(graph, edge->to)->site;
    int compared = site && name && strpbrk(name, "0123456789") ? 0 : MOST_COMPARED;
    EACH_EDGE (graph, edge->from, other) {
        if (compared++ == MOST_COMPARED)
            break;
        if (other->to != edge->to && node_object(graph, other->to)->site == site &&
            hop_hash(graph, 0, other) == hop_hash(graph, 0, edge))
            return true;
    }
    return false;
}

bool holds_as_item(const struct graph *graph, const struct edge *edge)
{
    enum node_kind kind = graph->nodes[edge->from].kind;
    if (kind == NODE_AUTOGRAD || kind == NODE_TENSOR)
        return edge->kind == EDGE_HOOK && !edge->name;
    return (kind == NODE_PYTHON || kind == NODE_NATIVE) &&
           (edge->kind == EDGE_ITEM || edge->kind == EDGE_KEY || edge->kind == EDGE_REFERENCE ||
            edge->kind == EDGE_POINTER || is_one_of_numbered(graph, edge));
}

static double variance(const struct births *births, double weight)
{
    return fmax(births->squares / weight - births->sum * births->sum / (weight * weight), 0);
}

// Its length as last seen by then, unless it has been emptied.
static struct length length_by(const struct heap *heap, const struct detail *container, int64_t sample)
{
    struct length known = {heap->note->sample, container->address, container->length};
    for (size_t i = 0; container->address && i < heap->process->lengths.count; i++) {
        const struct length *length = &heap->process->lengths.items[i];
        if (length->address == known.address && length->items >= known.items &&
            span_has((struct span){known.sample, sample}, length->sample))
            known = *length;
    }
    return known;
}

// A list or a dict gets a larger table whenever it doubles.
static bool is_older_than(const struct graph *graph, uint32_t container, double sample)
{
    bool is_older = node_detail(graph, container)->length > FIRST_ROOM &&
                    !node_is_python(graph, container, "collections.deque");
    EACH_PART (graph, container, part)
        is_older &= graph->snapshot->objects.items[*part].birth <= sample;
    return is_older;
}

// Whether a quarter of its items came in the later half of the work for which its length is known.
static bool gains_items_late(const struct weighing *weighing, uint32_t node, int64_t start)
{
    const struct graph *graph = weighing->graph;
    const struct heap *heap = weighing->heap;
    const struct detail *container = node_detail(graph, node);
    struct length last = length_by(heap, container, INT64_MAX);
    int64_t end = heap->repeats->kind && heap->repeats->span.last < last.sample ? heap->repeats->span.last
                                                                                : last.sample;
    int64_t middle = timeline_second_half(heap->timeline, CLOCK_ALLOCATIONS, (struct span){start, end}).first;
    double late = (double)(last.items - length_by(heap, container, middle).items);
    EACH_EDGE (graph, node, edge)
        if (holds_as_item(graph, edge) && weighing->grouping->below[edge->to] > 0 &&
            weighing->held[edge->to].oldest != NO_INDEX && weighing->held[edge->to].oldest > middle)
            late += node_object(graph, edge->to)->count;
    return 4 * late >= (double)last.items;
}

// Items that came one after another differ more in age from each other than within themselves. Items that all
// grow side by side do not, and are each a container of their own.
static void count_items(struct weighing *weighing, uint32_t node)
{
    const struct graph *graph = weighing->graph;
    struct grouping *grouping = weighing->grouping;
    struct items items = {.filled = {NO_INDEX, 0}};
    struct span begun = items.filled;
    struct births all = {0};
    double weight = 0;
    double heaviest = 0;
    double squared_means = 0;
    uint32_t type = NO_INDEX;
    int types = 0;
    bool links_on = false; // to the next block of a list that is kept in blocks
    EACH_EDGE (graph, node, edge) {
        double below = grouping->below[edge->to];
        if (grouping->via[edge->to] != (uint32_t)(edge - graph->edges) || below <= 0)
            continue;
        heaviest = fmax(heaviest, below / node_object(graph, edge->to)->count);
        if (!holds_as_item(graph, edge))
            continue;
        types += node_object(graph, edge->to)->type != type || graph->nodes[edge->to].kind != NODE_PYTHON;
        type = node_object(graph, edge->to)->type;
        links_on |= edge->kind == EDGE_REFERENCE && graph->nodes[node].kind == NODE_PYTHON &&
                    type == node_object(graph, node)->type;
        double mean = weighing->held[edge->to].sum / below;
        include(&all, weighing->held[edge->to]);
        weight += below;
        squared_means += below * mean * mean;
        items.count += node_object(graph, edge->to)->count;
        span_widen(&items.filled, llround(mean));
        if (weighing->held[edge->to].is_certain)
            span_widen(&begun, weighing->held[edge->to].oldest);
    }
    // The newest item often still has a variable of its own, under which its weight is.
    EACH_EDGE (graph, node, edge)
        if (items.count >= 2 && types == 1 && begun.first < begun.last && holds_as_item(graph, edge) &&
            grouping->via[edge->to] != (uint32_t)(edge - graph->edges) &&
            node_object(graph, edge->to)->type == type && node_object(graph, edge->to)->birth > begun.last)
            begun.last = node_object(graph, edge->to)->birth;
    items.are_even = heaviest * items.count <= 4 * grouping->below[node];
    if (weighing->is_settled[node]) {
        grouping->items[node].count = items.count;
        grouping->items[node].are_even = items.are_even;
        return;
    }
    const struct timeline *timeline = weighing->heap->timeline;
    double between = squared_means - all.sum * all.sum / weight;
    bool in_sequence = items.filled.first < items.filled.last && between > all.squares - squared_means;
    // Each item may also renew most of its memory in every step.
    if (!in_sequence && begun.first < begun.last &&
        2 * timeline_work(timeline, CLOCK_ALLOCATIONS, begun) >
            timeline_work(timeline, CLOCK_ALLOCATIONS,
                          (struct span){begun.first, weighing->heap->note->sample})) {
        in_sequence = true;
        items.filled = begun;
    }
    in_sequence &= !weighing->has_history; // items that share one may each have claimed a stretch of it
    if (grouping->accumulates[node] && !in_sequence) { // it was, before it claimed what its items share
        in_sequence = true;
        items.filled = grouping->items[node].filled;
    }
    items.is_index = grouping->items[node].is_index ||
                     (graph->nodes[node].kind == NODE_PYTHON && !weighing->has_history &&
                      4 * all.collected > weight && 3 * all.spread * weight > all.collected * between &&
                      (is_older_than(graph, node, all.sum / weight - sqrt(variance(&all, weight))) ||
                       !gains_items_late(weighing, node, all.oldest)));
    grouping->items[node] = items;
    // Many items of one type may share their memory, which then all hangs from the first.
    bool are_alike = (types == 1 || links_on) && items.count >= REPEATS_TO_PASS;
    grouping->accumulates[node] =
        in_sequence && !items.is_index && (are_alike || heaviest < BULK * grouping->below[node]);
    if (grouping->accumulates[node] && items.count > 1) {
        weighing->held[node].collected = weight;
        weighing->held[node].spread = weight * variance(&all, weight) * items.count / (items.count - 1);
    }
}

// A table of hooks is as old as its owner. Its weight is that of its entries, which are parts of it.
static struct births births_of_entries(const struct graph *graph, uint32_t table, double weight)
{
    struct births births = {.oldest = NO_INDEX};
    double each = weight / (graph->first_part[table + 1] - graph->first_part[table] - 1);
    EACH_PART (graph, table, part) {
        uint32_t birth = graph->snapshot->objects.items[*part].birth;
        if (*part != graph->nodes[table].object)
            include(&births, born_at(birth, each, true));
    }
    return births;
}

void weighing_run(struct weighing *weighing, const uint32_t *order)
{
    const struct graph *graph = weighing->graph;
    double *below = weighing->grouping->below;
    for (uint32_t node = 0; node < graph->count; node++) {
        weighing->held[node] = (struct births){.oldest = NO_INDEX};
        below[node] = 0;
    }
    for (uint32_t i = graph->count; i--;) {
        uint32_t node = order[i];
        struct births *held = &weighing->held[node];
        uint32_t birth = weighing->birth[node] = node_object(graph, node)->birth;
        double weight = weighing->grouping->weights[node];
        if ((below[node] += weight) <= 0)
            continue;
        bool may_be_recycled = node_may_be_recycled(graph, node);
        if (may_be_recycled && held->oldest != NO_INDEX && held->oldest > birth)
            birth = weighing->birth[node] = held->oldest;
        uint32_t via = weighing->grouping->via[node];
        if (weight > 0 && via != NO_INDEX && graph->edges[via].kind == EDGE_HOOK &&
            node_detail(graph, node)->length && graph->first_part[node + 1] > graph->first_part[node] + 1)
            include(held, births_of_entries(graph, node, weight));
        else if (weight > 0)
            include(held, born_at(birth, weight, !may_be_recycled));
        count_items(weighing, node);
        uint32_t parent = ownership_parent(graph, weighing->grouping->via, node);
        if (parent != NO_INDEX) {
            below[parent] += below[node];
            // What a class or a module holds is not the history of a newer object that refers to it.
            struct births passed = *held;
            if (node_is_python(graph, node, "type") || node_is_python(graph, node, "module"))
                passed = (struct births){held->sum, held->squares, .oldest = NO_INDEX};
            include(&weighing->held[parent], passed);
        }
    }
}

// The containers that the same names lead to, below an index.
struct level {
    double gaining, others; // the weight of those with several items
    struct span filled;
};

void weighing_settle_levels(struct weighing *weighing)
{
    const struct graph *graph = weighing->graph;
    struct grouping *grouping = weighing->grouping;
    struct pool pool = {0};
    struct map numbers = {0};
    LIST(struct level) levels = {0};
    uint64_t *signatures = POOL_NEW(&pool, uint64_t, graph->count); // 0 outside any index
    for (uint32_t i = 0; i < graph->count; i++) {
        uint32_t node = weighing->heap->ownership.order[i];
        uint32_t parent = ownership_parent(graph, grouping->via, node);
        const struct items *items = &grouping->items[node];
        if (grouping->below[node] <= 0 || graph->nodes[node].kind != NODE_PYTHON)
            continue;
        if (parent == NO_INDEX || !signatures[parent]) {
            signatures[node] = items->is_index ? hash_mix(node, 1) : 0;
            continue;
        }
        signatures[node] = hop_signature(weighing->heap, grouping, signatures[parent], node);
        uint32_t number = map_number(&pool, &numbers, signatures[node]);
        if (number >= levels.count)
            LIST_ADD(&pool, levels, (struct level){.filled = SPAN_NONE});
        struct level *level = &levels.items[number];
        if (grouping->accumulates[node])
            level->gaining += grouping->below[node];
        else if (items->count > 1)
            level->others += grouping->below[node];
        if (items->count) {
            span_widen(&level->filled, items->filled.first);
            span_widen(&level->filled, items->filled.last);
            weighing->is_settled[node] = true;
        }
    }
    for (uint32_t node = 0; levels.count && node < graph->count; node++) {
        if (!weighing->is_settled[node])
            continue;
        const struct level *level = &levels.items[map_number(&pool, &numbers, signatures[node])];
        grouping->accumulates[node] = level->gaining > level->others;
        grouping->items[node].is_index = !grouping->accumulates[node] && level->others > 0;
        grouping->items[node].filled = level->filled;
    }
    pool_release(&pool);
}

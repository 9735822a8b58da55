#include "analyzer/findings/pinned.h"

#include "analyzer/findings/trial.h"
#include "analyzer/timeline/thresholds.h"

#include <stdlib.h>

enum { OUTLIVED_STEPS = 3, LEAST_PINNED = 1024, MOST_FOUND = 32, MOST_TRIED = 4 };

// By the variables of a call that has ended, which an exception that was kept leads to.
static bool is_held_by_traceback(const struct heap *heap, uint32_t node)
{
    enum { MOST_HOPS = 64 };
    for (int hops = 0; hops < MOST_HOPS && node != NO_INDEX && heap->ownership.reach[node] == REACH_ROOTED;
         hops++) {
        if (node_is_python(&heap->graph, node, "traceback"))
            return true;
        node = ownership_parent(&heap->graph, heap->ownership.via, node);
    }
    return false;
}

bool object_is_pinned(const struct heap *heap, uint32_t index)
{
    const struct object *object = &heap->snapshot.objects.items[index];
    uint32_t node = heap->graph.node_of[index];
    bool held =
        heap->ownership.released_by[node] <= EDGE_SAVED || heap->ownership.reach[node] == REACH_UNCOLLECTABLE;
    return object->site && object->class == CLASS_DATA && (held || is_held_by_traceback(heap, node)) &&
           object_age(heap, object) >= OUTLIVED_STEPS && !awaits_backward(heap, object->birth);
}

static int by_weight(const void *a, const void *b)
{
    return DESCENDING(((const struct group *)a)->weight, ((const struct group *)b)->weight);
}

// `counts` is by object.
static void add_holders_of(struct findings *findings, struct heap *heap, const bool *counts, double least,
                           int device)
{
    struct pool pool = {0};
    const struct object *objects = heap->snapshot.objects.items;
    double *weights = POOL_NEW(&pool, double, heap->graph.count);
    double total = 0;
    for (uint32_t i = 0; i < heap->snapshot.objects.count; i++) {
        weights[heap->graph.node_of[i]] += counts[i] ? (double)objects[i].size : 0;
        total += counts[i] ? (double)objects[i].size : 0;
    }
    struct grouping grouping = total >= least ? groups_find(&pool, heap, weights) : (struct grouping){0};
    LIST_SORT(grouping.groups, by_weight);
    for (size_t i = 0;
         i < grouping.groups.count && i < MOST_FOUND && grouping.groups.items[i].weight >= LEAST_PINNED;
         i++) {
        const struct group *group = &grouping.groups.items[i];
        struct finding finding = {.device = device};
        for (size_t k = 0; k < group->members.count; k++)
            EACH_PART (&heap->graph, group->members.items[k], part)
                if (counts[*part])
                    finding_add_share(findings, &finding,
                                      (struct share){objects[*part].site, (double)objects[*part].size,
                                                     objects[*part].count});
        struct explanation explanation = explain(heap, &grouping, group, weights, NULL);
        finding_explain(&finding, heap, &explanation);
        finding.holder = finding.cause;
        if (NEGLIGIBLE * group->weight >= grouping.groups.items[0].weight && i < MOST_TRIED)
            trial_run(&finding, heap, &grouping, group, &explanation, NULL);
        findings_add(findings, finding);
    }
    pool_release(&pool);
}

// Events tell what a snapshot cannot: whether the site's memory died soon after, while the loop went on.
static bool stays(const struct heap *heap, const struct object *object)
{
    struct span rest = {heap->note->sample + 1, heap->loop->span.last - 1};
    struct series later = series_in(heap->timeline->sites[object->site], rest);
    for (size_t i = 0; i < later.count; i++)
        if (later.points[i].amount.bytes < (int64_t)object->size)
            return false;
    return true;
}

// The first value of a growing history was made elsewhere, and is saved by a node like all the others.
static bool is_saved_by_growth(const struct heap *heap, const bool *growing, uint32_t node)
{
    enum { NEAR = 3 };
    for (int hops = 0; hops < NEAR && node != NO_INDEX; hops++) {
        if (heap->graph.nodes[node].kind == NODE_AUTOGRAD)
            return growing[object_producer(heap, node_object(&heap->graph, node))];
        node = ownership_parent(&heap->graph, heap->ownership.via, node);
    }
    return false;
}

void pinned_find(struct findings *findings, struct heap *heap, const bool *growing, int device)
{
    struct pool pool = {0};
    bool *counts = POOL_NEW(&pool, bool, heap->snapshot.objects.count);
    for (uint32_t i = 0; i < heap->snapshot.objects.count; i++) {
        const struct object *object = &heap->snapshot.objects.items[i];
        counts[i] = object_site(heap, object)->device == device && !growing[object_producer(heap, object)] &&
                    object_is_pinned(heap, i) && stays(heap, object) &&
                    !is_saved_by_growth(heap, growing, heap->graph.node_of[i]);
    }
    add_holders_of(findings, heap, counts, LEAST_PINNED, device);
    pool_release(&pool);
}

void garbage_find(struct findings *findings, struct heap *heap, double least_bytes, int device)
{
    struct pool pool = {0};
    bool *counts = POOL_NEW(&pool, bool, heap->snapshot.objects.count);
    for (uint32_t i = 0; i < heap->snapshot.objects.count; i++) {
        const struct object *object = &heap->snapshot.objects.items[i];
        counts[i] = object_producer(heap, object) && object_site(heap, object)->device == device &&
                    heap->ownership.reach[heap->graph.node_of[i]] == REACH_AWAITING_GC;
    }
    add_holders_of(findings, heap, counts, least_bytes, device);
    pool_release(&pool);
}

#include "analyzer/diagnosis/leaks.h"

#include <stdlib.h>

enum { OUTLIVED_STEPS = 3, LEAST_PINNED = 1024, MOST_PINNED = 32 };

bool object_is_pinned(const struct scene *scene, uint32_t index)
{
    const struct object *object = &scene->snapshot.objects.items[index];
    uint32_t node = scene->graph.node_of[index];
    bool held = scene->ownership.released_by[node] <= EDGE_SAVED ||
                scene->ownership.reach[node] == REACH_UNCOLLECTABLE;
    return held && object->site && object->class == CLASS_DATA && axis_has_steps(scene->axis) &&
           object_epoch(scene, object) + OUTLIVED_STEPS <= scene->epoch;
}

static int by_weight(const void *a, const void *b)
{
    return DESCENDING(((const struct group *)a)->weight, ((const struct group *)b)->weight);
}

void pinned_find(struct findings *findings, struct scene *scene, const struct growth *growth, int device)
{
    struct pool pool = {0};
    const struct snapshot *snapshot = &scene->snapshot;
    // Events tell what a snapshot cannot: whether the site's memory died soon after.
    const int64_t *least_later = growth_least_after(&pool, scene->process, scene->axis, scene->note->sample);
    bool *counts = POOL_NEW(&pool, bool, snapshot->objects.count);
    double *weights = POOL_NEW(&pool, double, scene->graph.count);
    bool any = false;
    for (uint32_t i = 0; i < snapshot->objects.count; i++) {
        const struct object *object = &snapshot->objects.items[i];
        counts[i] = object_is_pinned(scene, i) && object_site(scene, object)->device == device &&
                    growth->sites[object->site].rate <= 0 &&
                    (!least_later || least_later[object->site] >= (int64_t)object->size);
        weights[scene->graph.node_of[i]] += counts[i] ? (double)object->size : 0;
        any |= counts[i];
    }
    struct grouping grouping = any ? groups_find(&pool, scene, weights) : (struct grouping){0};
    LIST_SORT(grouping.groups, by_weight);
    for (size_t i = 0;
         i < grouping.groups.count && i < MOST_PINNED && grouping.groups.items[i].weight >= LEAST_PINNED;
         i++) {
        const struct group *group = &grouping.groups.items[i];
        struct finding finding = {.device = device};
        for (size_t k = 0; k < group->members.count; k++)
            EACH_PART (&scene->graph, group->members.items[k], part)
                if (counts[*part])
                    finding_add_share(findings, &finding,
                                      (struct share){snapshot->objects.items[*part].site, 0,
                                                     (double)snapshot->objects.items[*part].size, 1});
        struct explanation explanation = explain(scene, &grouping, group, weights, false);
        finding_explain(&finding, scene, &explanation, false);
        findings_add(findings, finding);
    }
    pool_release(&pool);
}

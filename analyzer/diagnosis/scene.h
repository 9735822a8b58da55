// One snapshot, loaded and placed on its process's timeline.
#pragma once

#include "analyzer/graph/ownership.h"
#include "analyzer/symbols/places.h"
#include "analyzer/timeline/steps.h"

struct scene {
    struct pool pool;
    struct process *process;
    struct places *places;
    const struct axis *axis;
    const struct snapshot_note *note;
    uint32_t epoch; // of the snapshot; see axis_epoch_of
    struct snapshot snapshot;
    struct graph graph;
    struct ownership ownership;
};

// Call scene_close whether or not it succeeds.
bool scene_open(struct scene *scene, struct places *places, const struct axis *axis,
                const struct snapshot_note *note);
void scene_close(struct scene *scene);

// For the same snapshot on another axis.
void scene_use_axis(struct scene *scene, const struct axis *axis);

uint32_t object_epoch(const struct scene *scene, const struct object *object);

// Python reuses the memory of these through free lists, so their sites and births may be an earlier object's.
bool node_may_be_recycled(const struct graph *graph, uint32_t node);

// Where the node was made; unknown if that cannot be trusted.
struct place node_birthplace(struct scene *scene, uint32_t node);

// Where the user's code stood when a site allocated; unknown if it was not on the stack.
struct place site_user_place(struct scene *scene, uint32_t site);

static inline const struct site *object_site(const struct scene *scene, const struct object *object)
{
    return &scene->process->sites.items[object->site];
}

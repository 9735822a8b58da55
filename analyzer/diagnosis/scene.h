// One snapshot at a time, loaded and placed on its process's timeline.
#pragma once

#include "analyzer/graph/ownership.h"
#include "analyzer/symbols/places.h"
#include "analyzer/timeline/loops.h"

struct scene {
    struct places *places;
    struct process *process;
    const struct timeline *timeline;
    const struct loop *loop; // the main one

    const struct snapshot_note *note; // null while none is loaded
    struct pool pool;
    struct snapshot snapshot;
    struct graph graph;
    struct ownership ownership;
    int user_threads; // or greenlets, that were in the user's code
};

struct scene scene_empty(const struct timeline *timeline, const struct loop *loop);

// Loads a snapshot in place of the last. False if `note` is null, or if it is damaged.
bool scene_show(struct scene *scene, const struct snapshot_note *note);
void scene_close(struct scene *scene);

// Whether a snapshot can be used, and falls in the period judged.
bool scene_can_show(const struct scene *scene, const struct snapshot_note *note);

// The step under way when it was taken; 0 without steps.
int64_t scene_step(const struct scene *scene);

// How many steps have surely begun since the object was made.
int64_t object_age(const struct scene *scene, const struct object *object);
// An episode's graphs wait through many steps for the one backward pass that uses them all. Meanwhile
// each other thread may have had a pass or two.
bool awaits_backward(const struct scene *scene, uint32_t birth);

// Python reuses the memory of these through free lists, so their sites and births may be an earlier object's.
bool node_may_be_recycled(const struct graph *graph, uint32_t node);

// Where the node was made; unknown if that cannot be trusted.
struct place node_birthplace(struct scene *scene, uint32_t node);

// The statement outside the platform that a site allocated from; unknown if there was none.
struct place site_statement(struct scene *scene, uint32_t site);

// Where a function or a method is defined, unless that is in the platform.
struct place node_definition(struct scene *scene, uint32_t node);

static inline const struct site *object_site(const struct scene *scene, const struct object *object)
{
    return &scene->process->sites.items[object->site];
}

static inline uint32_t object_strand(const struct scene *scene, const struct object *object)
{
    return scene->timeline->strand_of[object->site];
}

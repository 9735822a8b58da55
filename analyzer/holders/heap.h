// One snapshot at a time, loaded and placed on its process's timeline.
#pragma once

#include "analyzer/graph/ownership.h"
#include "analyzer/growth/steps.h"
#include "analyzer/symbols/places.h"

struct program_file {
    const char *path, *text; // which is read when it is needed
    bool is_users;
};

struct heap {
    struct places *places;
    struct process *process;
    const struct timeline *timeline;
    const struct loop *loop;    // the process's steps
    const struct loop *repeats; // what ages are counted in: the same, or those of the pile at hand

    const struct snapshot_note *note; // null while none is loaded
    struct pool pool;
    struct snapshot snapshot;
    struct graph graph;
    struct ownership ownership;
    int user_threads;                // or greenlets, that were in the user's code
    LIST(struct program_file) files; // listed by shown.c
};

struct heap heap_empty(const struct timeline *timeline, const struct loop *loop);

// Loads a snapshot in place of the last. False if `note` is null, or if it is damaged.
bool heap_load(struct heap *heap, const struct snapshot_note *note);
void heap_close(struct heap *heap);

// Whether a snapshot can be used, and falls in the period judged.
bool heap_can_load(const struct heap *heap, const struct snapshot_note *note);

// The step under way when it was taken; 0 without steps.
int64_t heap_step(const struct heap *heap);

// How many steps have surely begun since the object was made.
int64_t object_age(const struct heap *heap, const struct object *object);
// An episode's graphs wait through many steps for the one backward pass that uses them all. Meanwhile
// each other thread may have had a pass or two.
bool awaits_backward(const struct heap *heap, uint32_t birth);

// A dict takes this many items before it needs a larger table.
enum { FIRST_ROOM = 5 };

// Python reuses the memory of these through free lists, so their sites and births may be an earlier object's.
bool node_may_be_recycled(const struct graph *graph, uint32_t node);

// Where the node was made; unknown if that cannot be trusted.
struct place node_birthplace(struct heap *heap, uint32_t node);

// The statement outside the platform that a site allocated from; unknown if there was none.
struct place site_statement(struct heap *heap, uint32_t site);

// Where a function or a method is defined, unless that is in the platform.
struct place node_definition(struct heap *heap, uint32_t node);

static inline const struct site *object_site(const struct heap *heap, const struct object *object)
{
    return &heap->process->sites.items[object->site];
}

static inline uint32_t object_producer(const struct heap *heap, const struct object *object)
{
    return heap->timeline->producer_of[object->site];
}

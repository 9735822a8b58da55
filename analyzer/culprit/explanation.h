// Why a group of nodes is alive, which reference to break, and which line made it.
#pragma once

#include "analyzer/holders/groups.h"
#include "analyzer/holders/route.h"
#include "analyzer/knowledge/known.h"

// The first six match the kinds of edge that are cut.
enum held_by {
    HELD_BY_HOOK,
    HELD_BY_CTX,
    HELD_BY_SAVED,
    HELD_BY_GRAD,
    HELD_BY_VIEW,
    HELD_BY_GRAPH,
    HELD_BY_PYTHON,
    HELD_BY_NATIVE,
    HELD_BY_UNKNOWN
};

// How the memory comes to stay.
enum mechanism {
    MECHANISM_CONTAINER, // the edge to break leads to a container that gains items
    MECHANISM_HISTORY,   // it is the grad_fn of a tensor that each step builds on
    MECHANISM_CYCLE,
    MECHANISM_LOST,
    MECHANISM_FRAMES, // one more frame each step: threads that never end
    MECHANISM_SWELLS, // one object gets larger
    MECHANISM_KEPT    // something else, or it does not grow at all
};

// What a snapshot has of a pile.
struct growth_seen {
    struct span births;
    double bytes;
    bool is_early; // about as much again came after it
    bool swells;   // its blocks get larger, rather than more
    bool is_chain; // so no container on the way is to blame
};

struct blamed {
    struct place place;
    const char *evidence; // null if nothing is blamed
};

struct explanation {
    enum held_by held_by;
    enum reach reach;
    enum mechanism mechanism;
    struct route route;
    size_t suspect;   // the edge where the memory piles up; `route.to_break` is one that the user can break
    size_t container; // hops to it, for MECHANISM_CONTAINER
    uint32_t site;    // of the memory at the end of the route
    uint32_t history_site;
    uint32_t store_site;      // that last enlarged the container, or 0
    uint32_t since;           // the birth of the group's first memory
    uint64_t bound;           // the container's maximum length, or 0
    uint64_t borrowing_depth; // calls this deep or deeper only borrow the memory; or 0
    bool items_swell;         // for MECHANISM_SWELLS: not one object, but those in a container
    const char *runner;       // "thread" or "task", if it is those that do not end; otherwise null
    bool is_one_field;        // of each of the container's items, and that is the edge to break
    bool is_chain;            // the edge to break is one of many links that are alike
    bool keeps_graphs;        // with saved tensors, though most of it is held by Python
    const struct known *known;
    struct blamed culprit;
    LIST(struct blamed) suspects; // if there is no culprit
    struct explanation *rival;    // by other names, which the first release may have chosen; or null
};

// `weights` are by node, and need not be those that the groups were made with. The result is in
// `heap->pool`. `growth` is null if it does not grow.
struct explanation explain(struct heap *heap, const struct grouping *grouping, const struct group *group,
                           const double *weights, const struct growth_seen *growth);

// Whether an object came after the memory began to pile up.
static inline bool explanation_covers(const struct explanation *explanation, const struct object *object)
{
    return object->birth > explanation->since;
}

// If it is hooks that pile up, the edge to one of them or to their table; otherwise null.
const struct edge *explanation_hook_edge(const struct explanation *explanation);

// Whether its container is one in which Python lists what is running, such as `threading._active`.
bool explanation_is_of_registry(struct heap *heap, const struct explanation *explanation);

// Whether a site's threads were started by a native library, and not by Python.
bool site_is_of_native_thread(const struct process *process, uint32_t site);

// Whether gc.freeze() has hidden its cycle from the collector.
bool route_is_frozen(const struct graph *graph, const struct route *route);

// The call of gc.freeze(), if the program's source has just one.
struct place place_of_freeze(struct heap *heap);

// Fills in `culprit` or `suspects`. In a cycle it may move the edge to break, to one whose statement is
// known.
void culprit_find(struct heap *heap, struct explanation *explanation);

const char *held_by_name(enum held_by held_by);
const char *reach_name(enum reach reach);

static inline bool held_by_saved_or_hook(enum held_by held_by)
{
    return held_by <= HELD_BY_SAVED;
}

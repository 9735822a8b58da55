// A finding, while it is being put together.
#pragma once

#include "analyzer/diagnosis/explanation.h"
#include "analyzer/timeline/stairs.h"

// What a finding has of one site's memory.
struct share {
    uint32_t site;
    double bytes, blocks;
};

struct finding {
    uint64_t cause; // findings with the same are one
    int device;
    double bytes, blocks;
    LIST(struct share) shares;
    struct stairs stairs; // none if it does not grow
    enum held_by held_by;
    enum reach reach;
    uint64_t root;       // stands for the first object under the top of its path
    double items;        // that its container has gained by the end, or 0
    uint32_t store_site; // that last enlarged the container, or 0
    bool piles_up;       // the snapshot shows how
    bool is_one_episode; // but that pile is all from one backward pass
    bool bounded;        // it will stop by itself, or be collected
    bool is_cache;       // a library's, with a bound
    bool is_of_nodes;    // it has no holder, but autograd nodes are what stays
    bool spare;          // dead objects on Python's free lists, which are short
    bool is_users;       // a container that one of the user's variables leads to
    bool is_model;       // the layers of a module
    json_t *json;        // all that does not depend on its size or its verdict
};

struct findings {
    struct pool pool;
    LIST(struct finding) all;
};

// Held by a hook, a ctx, a saved tensor, the graph or a cycle that cannot be collected.
static inline bool finding_scales_with_model(const struct finding *finding)
{
    return held_by_saved_or_hook(finding->held_by) || finding->held_by == HELD_BY_GRAPH ||
           finding->reach == REACH_UNCOLLECTABLE;
}

void finding_add_share(struct findings *findings, struct finding *finding, struct share share);

// Fills in what an explanation tells, or what can be said without a snapshot. Call after adding the shares.
void finding_explain(struct finding *finding, struct scene *scene, const struct explanation *explanation);
// Without `advice`, it is what is known of the main site.
void finding_without_path(struct finding *finding, struct places *places, const char *advice);

// A known cause is one finding, but for what a single call left, as a profiler's stop() does.
void finding_set_apart_if_result(struct finding *finding, const struct timeline *timeline);

// Takes over `finding`, merging it into an earlier one with the same cause and holder. Add the largest first.
void findings_add(struct findings *findings, struct finding finding);

// Takes over `other`.
void finding_absorb(struct findings *findings, struct finding *finding, struct finding *other);

// The site with the most bytes, preferring one whose stack is known; or 0.
uint32_t finding_main_site(const struct finding *finding, const struct process *process);

// Leaves one for each cause, told by the kind of holder that has the most; largest first.
void findings_merge(struct findings *findings);

// Adds process-independent members: device, bytes, objects and sites. The finding keeps its reference.
json_t *finding_json(const struct finding *finding, struct places *places);

void findings_release(struct findings *findings);

json_t *culprit_json(struct places *places, const struct explanation *explanation);

json_t *device_json(int device);

// A whole number that JSON readers can hold, and never negative.
json_t *amount_json(double amount);

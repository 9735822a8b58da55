// A finding, while it is being put together.
#pragma once

#include "analyzer/culprit/explanation.h"
#include "analyzer/growth/piles.h"

// What a finding has of one site's memory.
struct share {
    uint32_t site;
    double bytes, blocks;
};

struct finding {
    uint64_t holder; // findings with the same are one pile
    uint64_t cause;  // and with the same of this, one in the report
    int device;
    double bytes, blocks;
    LIST(struct share) shares;
    struct pile pile; // empty if it does not grow
    enum held_by held_by;
    enum reach reach;
    uint64_t root;     // stands for the first object under the top of its path
    double items;      // that its container has gained by the end, or 0
    uint64_t bound;    // of that container, or 0
    bool piles_up;     // the snapshot shows how
    bool keeps_graphs; // see struct explanation
    bool gains_hooks;  // each of which was recorded with its stack
    bool is_cache;     // a library's, with a bound
    bool is_aliased;   // NumPy has its tensors' data too
    bool is_internal;  // in Python's own tables, or PyTorch's symbolic sizes, or in one of weak references
    bool is_model;     // the layers of a module, or a hook on each
    enum site_kind handles; // if it is a pile of those, their kind; otherwise 0
    json_t *json;           // all that does not depend on its size or its verdict
};

struct findings {
    struct pool pool;
    LIST(struct finding) all;
};

void finding_add_share(struct findings *findings, struct finding *finding, struct share share);

// Adds a producer's pile, or a part of one, as a share of that site's.
void finding_add_pile(struct findings *findings, struct finding *finding, uint32_t site,
                      const struct pile *pile);

// Fills in what an explanation tells, or what can be said without a snapshot. Call after adding the shares.
void finding_explain(struct finding *finding, struct heap *heap, const struct explanation *explanation);
// Without `advice`, it is what is known of the main site.
void finding_without_path(struct finding *finding, struct places *places, const char *advice);
// For one without a path.
void finding_mark_as_garbage(struct finding *finding);

// Takes over `finding`, merging it into an earlier one of the same pile. Add the largest first.
void findings_add(struct findings *findings, struct finding finding);

// Takes over `other`.
void finding_absorb(struct findings *findings, struct finding *finding, struct finding *other);

// Mostly.
bool finding_lacks_stacks(const struct finding *finding, const struct process *process);
double finding_bytes_without_stack(const struct finding *finding, const struct process *process);

// The site with the most bytes, preferring one whose stack is known; or 0.
uint32_t finding_main_site(const struct finding *finding, const struct process *process);

// Adds process-independent members: device, bytes, objects and sites. The finding keeps its reference.
json_t *finding_json(const struct finding *finding, struct places *places);

void findings_release(struct findings *findings);

json_t *culprit_json(struct places *places, const struct explanation *explanation);

json_t *device_json(int device);

// A whole number that JSON readers can hold, and never negative.
json_t *amount_json(double amount);

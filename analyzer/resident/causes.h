// Why a process has more resident than it has allocated, and what cures that.
#pragma once

#include "analyzer/findings/finding.h"
#include "analyzer/resident/parts.h"

enum surplus_kind {
    SURPLUS_UNKNOWN,
    SURPLUS_FREE_IN_HEAP,
    SURPLUS_FREE_IN_ARENAS,
    SURPLUS_COPIED,
    SURPLUS_OWN_ALLOCATOR,
    SURPLUS_KINDS
};

struct surplus {
    enum surplus_kind kind;
    double bytes;
    const char *library; // whose allocator it is
};

// The part that accounts for most of what resident memory gained beyond live memory in a span.
struct surplus surplus_gained(const struct process *process, struct span span);

struct surplus surplus_most_copied(const struct process *child, struct span span);

// For a finding's `cause`; null if it is unknown.
const char *surplus_cause(enum surplus_kind kind);
const char *surplus_advice(struct pool *pool, struct surplus surplus);

// The `causes` of a process's resident memory.
json_t *surplus_causes_json(const struct timeline *timeline, const struct loop *loop,
                            const struct parts *parts);

// How many bytes of the parent's own objects lay on the pages that a forked process had copied, at the most.
// `weights` is by site of the parent's, which has `site_count`; it may be null.
double surplus_copied_objects(const struct process *child, double *weights, size_t site_count);

// A finding for the container with the most of those objects in the parent's snapshot. Its `json` is null if
// there is none.
struct finding surplus_copied_holder(struct findings *findings, struct heap *heap, const double *weights);

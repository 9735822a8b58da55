// Joins the two kinds of evidence: the timeline says which sites grow, and a snapshot who holds their memory.
#pragma once

#include "analyzer/diagnosis/finding.h"
#include "analyzer/timeline/growth.h"

// Adds a finding for each cause of growth on one device. `scene` is null if there is no snapshot. The
// findings' rates add up to the device's gross growth.
void leaks_find(struct findings *findings, struct places *places, struct scene *scene,
                const struct growth *growth, int device);

// Adds a finding for each old graph, hook or cycle that keeps tensors but does not grow.
void pinned_find(struct findings *findings, struct scene *scene, const struct growth *growth, int device);

// Whether a node's memory is old, and alive only through saved tensors, hooks or a cycle that cannot be
// collected.
bool object_is_pinned(const struct scene *scene, uint32_t object);

// What a container's own length shows, apart from the snapshot that named it.
#pragma once

#include "analyzer/growth/piles.h"
#include "analyzer/holders/groups.h"

// The share of its items that a group's container had, the last time that it was read while the pile still
// grew; or NAN. `until` is that sample.
double length_since(const struct heap *heap, const struct grouping *grouping, const struct group *group,
                    const struct pile *pile, int64_t *until);

// How much longer that container got within a span, as a share of its length in the snapshot; 0 if unknown.
double length_gain(const struct heap *heap, const struct grouping *grouping, const struct group *group,
                   struct span span);

// What a container's own length shows after the snapshot that named it.
#pragma once

#include "analyzer/growth/piles.h"
#include "analyzer/holders/groups.h"

// The share of its items that a group's container had, the last time that it was read while the pile still
// grew; or NAN. `until` is that sample.
double length_since(const struct heap *heap, const struct grouping *grouping, const struct group *group,
                    const struct pile *pile, int64_t *until);

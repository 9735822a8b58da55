// What grows from step to step has many names at any moment. The one to mark is the one that hands it on.
// Each of these returns the grouping's `via` with the path from that name, or null if it knows no better one.
#pragma once

#include "analyzer/holders/groups.h"
#include "analyzer/holders/route.h"

// A call under way may have a name of its own for a container or a chain that something else keeps.
uint32_t *via_lasting_holder(struct heap *heap, const uint32_t *via, const struct route *route);

// Any result of the latest step leads into a history, but only one is what the next step builds on.
uint32_t *via_carrier(struct heap *heap, const struct grouping *grouping, const struct route *route);

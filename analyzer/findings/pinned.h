// Memory that does not grow, but that one snapshot shows to be kept by mistake.
#pragma once

#include "analyzer/findings/finding.h"

// Adds a finding for each old graph, hook or cycle that keeps tensors. `growing` says which producers to
// leave out.
void pinned_find(struct findings *findings, struct heap *heap, const bool *growing, int device);

// Adds a finding for each cycle that waits for Python's collector, if together they hold at least that much.
void garbage_find(struct findings *findings, struct heap *heap, double least_bytes, int device);

// Whether a node's memory is old, and alive only through saved tensors, hooks or a cycle that cannot be
// collected.
bool object_is_pinned(const struct heap *heap, uint32_t object);

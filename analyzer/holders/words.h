// Nodes, edges and routes as a reader sees them. Strings last until another snapshot is loaded.
#pragma once

#include "analyzer/holders/route.h"

// "list, 40 items", "Tensor [64, 256] float32", "ReluBackward0".
const char *node_words(struct heap *heap, uint32_t node);

// The type alone: "list", "Tensor", "ReluBackward0".
const char *node_type_words(struct heap *heap, uint32_t node);

// The variable, attribute or key, or null. It may be a secret: print shown_edge_name() instead.
const char *edge_words(struct heap *heap, const struct edge *edge);

const char *edge_kind_name(enum edge_kind kind);

// As edge_words, but an attribute that is kept in a table goes by its own name.
const char *route_hop_name(struct heap *heap, const struct route *route, const struct edge *edge);

// The last name up to that hop, as it would be written: "history", "trainer.losses", "curves['loss']",
// "users[...].events". May be null. It is safe to print.
const char *route_name(struct heap *heap, const struct route *route, size_t hops);

// The report's `path`: plumbing folded away, and runs collapsed.
json_t *route_json(struct heap *heap, const struct route *route);

// Sets `shape` and `dtype` from the last tensor or array on the route.
void route_set_shape(struct heap *heap, const struct route *route, json_t *object);

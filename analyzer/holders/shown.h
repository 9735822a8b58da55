// Which names may be printed. A dict's key, and a name that was set with setattr, can be data such as a
// token, so a name is shown only if it is known to come from code. Every such name reaches a report through
// here.
#pragma once

#include "analyzer/holders/heap.h"

// As edge_words, or HIDDEN_NAME.
const char *shown_edge_name(struct heap *heap, const struct edge *edge);

// An nn.Module's name within its parent.
const char *shown_layer_name(struct heap *heap, uint32_t layer);

// The same within its model, as in named_modules().
const char *shown_layer_path(struct pool *pool, struct heap *heap, uint32_t layer);

// A global of the user's, or an attribute.
const char *shown_variable(struct heap *heap, const char *name);

// A snapshot's label.
const char *shown_label(struct heap *heap, const char *label);

// Whether an item's key is text that the program's source does not have, and so may differ from run to run.
bool key_is_data(struct heap *heap, const struct edge *edge);

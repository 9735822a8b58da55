// Whether hooks pile up on one owner, or many owners have one each. A table's entries tell, even where the
// same function is in all of them.
#pragma once

#include "analyzer/culprit/explanation.h"

// In hops: a table of hooks on the route that has entries from two of the pile's repeats, unless `container`
// lies beyond it; or else `container`, which may be NO_HOP. A route that ends at such a table is led on to a
// hook.
size_t table_that_gains_hooks(struct heap *heap, const struct group *group, const struct growth_seen *growth,
                              struct explanation *explanation, size_t container);

// Whether the group is one hook on each of several owners that were there before, such as a model's layers.
bool is_one_hook_each(const struct heap *heap, const struct group *group, const struct growth_seen *growth,
                      const struct explanation *explanation);

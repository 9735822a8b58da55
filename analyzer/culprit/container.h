// Which container on a route is the one that gains items.
#pragma once

#include "analyzer/culprit/explanation.h"

// In hops, or NO_HOP. It needs the explanation's route, `since` and `history_site`, and may lengthen the
// route.
size_t container_that_gains(struct heap *heap, const struct grouping *grouping, const struct group *group,
                            const struct growth_seen *growth, struct explanation *explanation);

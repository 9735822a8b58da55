// Tries a finding's advice on the graph: cuts the marked reference, and sees who still holds the memory.
#pragma once

#include "analyzer/findings/finding.h"

// Adds `also_held_by`, `frees_bytes` and `snapshot_bytes` to an explained finding. A holder without a bound
// lifts the finding's.
void trial_run(struct finding *finding, const struct heap *heap, const struct grouping *grouping,
               const struct group *group, const struct explanation *explanation,
               const struct growth_seen *growth);

// The same for a variable that leads to the group: `also_held_by` has the other variables that do.
void trial_run_on_variable(json_t *holder, const struct heap *heap, const struct group *group,
                           const double *weights, const struct edge *variable);

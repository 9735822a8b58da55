// A cause is an array of the findings that share an id and an origin: one for each process and device that
// has it.
#pragma once

#include "analyzer/report/roster.h"

// Adds `item` to the array that `groups` has under `key`. Groups stay in the order of their first items.
void group_add(json_t *groups, const char *key, json_t *item);

// The arrays of `groups`, as a new array. Takes over the reference to `groups`.
json_t *groups_finish(json_t *groups);

// A new array of causes, in the order of their first findings.
json_t *causes_from(const json_t *findings);

// The finding that speaks for all: the one of middle size.
const json_t *cause_typical(const json_t *cause);

// The finding whose path is shown: the typical one, unless only another was seen in a snapshot.
const json_t *cause_clearest(const json_t *cause);

// Who has it. Empty if the trace leaves no choice.
struct phrase cause_who(const struct roster *roster, const json_t *cause);

// "cuda:0", or "8 GPUs" when the findings are on different ones.
struct phrase cause_devices(const json_t *cause);

// A new array of sentences on the ranks that lack the cause, or have it at another size.
json_t *cause_differences(const struct roster *roster, const json_t *cause);

// The same, without the ranks that lack it.
json_t *cause_outliers(const struct roster *roster, const json_t *cause);

// A sentence on the ranks whose peak is unlike the others'. Empty if there are none.
struct phrase ranks_with_other_peaks(const struct roster *roster);

// Words for how a finding grows, for every output.
#pragma once

#include "analyzer/report/phrase.h"

#include <jansson.h>
#include <stdbool.h>

// "63 MiB each time train.py:41 ran, 3 times". Empty if it has no repeats.
struct phrase growth_unit(const json_t *finding);

// "+48 MiB a step over 40 steps", as far as that adds to the unit. May be empty.
struct phrase growth_rate(const json_t *finding);

// Small growth with a bound, or without a holder and a line to act on. Nearly every healthy program has some.
bool growth_is_slight(const json_t *finding);

// "4.7 GiB per million steps; memory runs out in 3 days". Empty if the growth is slight, or has no rate.
struct phrase growth_projection(const json_t *finding);

// A sentence on why a finding of `kept` does not fail. Empty for any other finding.
struct phrase growth_why_kept(const json_t *finding);

// Whether it was read again, and where; empty if that is not known.
struct phrase growth_use(const json_t *finding);

// What a finding in one of the report's lists is headed: that list's name, or "grows".
const char *growth_kind(const char *list, const json_t *finding);

// For a finding that has `left_by_error`; and for one that has `frozen`.
struct phrase growth_error(const json_t *finding);
struct phrase growth_frozen(const json_t *finding);

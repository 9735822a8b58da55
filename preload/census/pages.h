// Shares out the anonymous pages of each mapping: large blocks exactly, and small ones from a sample of
// pages.
#pragma once

#include "preload/census/census.h"

// What a page is, as far as no block or reserve lies on it.
enum zone { ZONE_MAIN_HEAP, ZONE_ARENA, ZONE_STACK, ZONE_STATICS, ZONE_UNKNOWN };

void pages_begin(struct census *census, struct census_request request);

// In the order of their addresses. `bytes` of the range are resident and anonymous.
void pages_add(struct range range, int64_t bytes, enum zone zone);

// Counts those that were added, until the thread's CPU clock is at `until`. Returns whether it has done all.
bool pages_count(int64_t until);
void pages_end(void);

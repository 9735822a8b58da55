// Joins the two kinds of evidence: generations say what piles up, and snapshots who holds it.
#pragma once

#include "analyzer/findings/finding.h"

// Adds a finding for each holder of a pile on a device, and for each pile that has no holder to show. `piles`
// is by producer. It loads the snapshots that it needs into `heap`.
void attribution_make(struct findings *findings, struct heap *heap, const struct pile *piles, int device);

// Credits the piles of some producers to those who hold their generations in one snapshot.
#pragma once

#include "analyzer/findings/finding.h"

// Adds the findings, and leaves in `piles` only what the snapshot does not explain. That and `wanted` are by
// producer. With `only_containers`, a holder must be seen to collect items.
// False if a holder has since let go, so that earlier snapshots are out of date too.
bool credit_holders(struct findings *findings, struct heap *heap, struct pile *piles, const bool *wanted,
                    bool only_containers);

// One leak in several alike processes is one finding, though only some of them lived to have a snapshot.
#pragma once

#include <jansson.h>

// Gives each finding without a holder the one that a sibling process showed for the same allocation.
void siblings_share_holders(json_t *findings, const json_t *processes);

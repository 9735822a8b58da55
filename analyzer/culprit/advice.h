// Looks a finding up in the table of what is known, and puts its remedy into words.
#pragma once

#include "analyzer/culprit/explanation.h"

// `grows` says whether the memory does.
const struct known *known_for(struct heap *heap, const struct explanation *explanation, bool grows);

// For memory that no snapshot shows.
const struct known *known_for_site(struct places *places, uint32_t site, bool swells);

const char *advice_for(struct heap *heap, const struct explanation *explanation);

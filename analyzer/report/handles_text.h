// A finding's threads, processes and descriptors, in words.
#pragma once

#include "analyzer/report/phrase.h"

#include <jansson.h>
#include <stdbool.h>

// Whether it is about those, and not about memory.
bool handles_only(const json_t *finding);

// "16 processes and 72 descriptors"; `key` is "count" or "each". Empty if it has none.
struct phrase handles_phrase(const json_t *finding, const char *key);

// What a headline must add, or nothing.
struct phrase handles_remark(const json_t *finding);

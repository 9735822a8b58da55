// Leaks that a team has accepted, each with its reason. docs/gate.md describes the file:
//
//     version 1
//     id    7f3a91c2          # why this one is accepted
//     site  vendor/*.py       # ...
//     path  _forward_hooks    # ...
#pragma once

#include "analyzer/report/phrase.h"

#include <jansson.h>
#include <stdbool.h>

// Appends the entries of the file at `path` to the array `entries`, as {file, line, kind, pattern, reason}.
bool suppressions_load(json_t *entries, const char *path, struct phrase *error);

bool suppression_matches(const json_t *entry, const json_t *finding);

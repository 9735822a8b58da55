// Twins are different findings with the same id, such as `self.cache` in the forward() of two classes. Their
// `origin` tells them apart. Reports of the first releases have none.
#pragma once

#include "analyzer/report/phrase.h"

#include <jansson.h>
#include <stdbool.h>

// The same for one cause in every process of a run, and different for twins.
struct phrase twins_key(const json_t *finding);

// Whether `earlier`, a finding of another run, is `finding`. `others` has the findings of the same run as
// `finding`: a statement may have been edited, but not if it is still there.
bool twins_match(const json_t *earlier, const json_t *finding, const json_t *others);

// Whether it is the finding's id, or one that it had.
bool finding_has_id(const json_t *finding, const char *id);

#pragma once

#include "analyzer/peak/purposes.h"

// A peak's `modules`. `checkpoint_saves` is by layer.
json_t *modules_json(const struct uses *uses, const int64_t *checkpoint_saves);

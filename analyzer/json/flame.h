#pragma once

#include "analyzer/analysis/study.h"

// Bytes by stack, as the report's `flame`. `bytes` is by site.
json_t *flame_json(struct study *study, const double *bytes);

// Findings and their verdicts, as the report has them.
#pragma once

#include "analyzer/analysis/study.h"
#include "analyzer/verdict/table.h"

// Appends it to `list`. `why_kept` may be null.
void publish(struct study *study, const struct finding *finding, const struct measures *measures,
             const char *why_kept, json_t *list);

// [step, seconds, bytes] through a loop, or through the period if there is none, thinned to fit the report.
// `bytes` is by sample.
json_t *timeline_json(const struct study *study, const struct loop *loop, const double *bytes);

void set_rates(json_t *object, double per_step, double per_second);

// Beside frozen garbage, what else its line made is that garbage again, or the object that replaced it.
void unpublish_twins_of_frozen(const json_t *pinned, json_t *kept);

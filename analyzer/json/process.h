#pragma once

#include "analyzer/verdict/judge.h"

// An entry of the report's `processes`. Call it last, as other stages add warnings.
json_t *process_json(struct study *study, const struct judgement *judgement);

// The operands and options of `leaktrace fit`. Each returns false and sets `error` if the words will not do.
#pragma once

#include "analyzer/analysis/analysis.h"
#include "analyzer/report/phrase.h"

// "8=trace".
bool fit_take_run(struct fit_query *query, const char *word, struct phrase *error);
bool fit_take_size(const char *text, double *size, struct phrase *error);
bool fit_is_complete(const struct fit_query *query, struct phrase *error);

// The values of options. Each function returns false and sets `error` if the text will not do.
#pragma once

#include "analyzer/cli/console.h"
#include "analyzer/report/phrase.h"

#include <stdint.h>

bool take_count(const char *text, int least, int *count, struct phrase *error);
bool take_time(const char *text, uint64_t *nanoseconds, struct phrase *error);
bool take_timeout(const char *text, double *timeout, struct phrase *error);
bool take_colour(const char *text, enum colour_choice *colour, struct phrase *error);

// Rewrites "[64, 3, *]", "(64,3,*)" or "64x3x*" in place as "64,3,*".
bool take_shape(char *text, struct phrase *error);

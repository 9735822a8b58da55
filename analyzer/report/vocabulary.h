// The words for the report's values, which the text and the HTML page share.
#pragma once

#include "analyzer/report/phrase.h"

#include <jansson.h>

// A value that has no words, such as one that a later release adds, is given as it is.
const char *vocabulary_words(const char *field, const char *value);

// In capitals.
struct phrase vocabulary_heading(const char *field, const char *value);

// All of it, as an object for each field.
json_t *vocabulary_json(void);

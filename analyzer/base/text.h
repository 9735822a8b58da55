#pragma once

#include <jansson.h>
#include <stdbool.h>

// A JSON string in which bytes that are not UTF-8 become U+FFFD; JSON null for null.
json_t *json_text(const char *text);

// These three take null for the empty string.
bool text_is(const char *text, const char *expected);
bool starts_with(const char *text, const char *prefix);
bool ends_with(const char *text, const char *suffix);

// Null for null.
const char *file_name_of(const char *path);

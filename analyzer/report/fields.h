// Short ways to read a member of a JSON object. A missing or null member reads as empty, zero or false.
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <string.h>

static inline const char *field_text(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

static inline double field_number(const json_t *object, const char *key)
{
    return json_number_value(json_object_get(object, key));
}

static inline long long field_integer(const json_t *object, const char *key)
{
    return json_integer_value(json_object_get(object, key));
}

static inline bool field_flag(const json_t *object, const char *key)
{
    return json_is_true(json_object_get(object, key));
}

static inline bool field_is(const json_t *object, const char *key, const char *value)
{
    return strcmp(field_text(object, key), value) == 0;
}

// The member itself, or a null pointer if it is missing or JSON's null.
static inline json_t *field(const json_t *object, const char *key)
{
    json_t *value = json_object_get(object, key);
    return json_is_null(value) ? NULL : value;
}

static inline size_t field_length(const json_t *object, const char *key)
{
    return json_array_size(json_object_get(object, key));
}

// Declares `item` and sets it to each element of `array` in turn. `array` is evaluated each time round.
// NOLINTBEGIN(bugprone-macro-parentheses): `item` is a name being declared
#define FOR_EACH(item, array)                                                                                \
    for (size_t item##_index = 0, item##_more = 1; item##_more; item##_more = 0)                             \
        for (json_t * item; (item = json_array_get(array, item##_index)); item##_index++)
// NOLINTEND(bugprone-macro-parentheses)

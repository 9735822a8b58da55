#pragma once

#include <jansson.h>

// Sorts an array of objects by a numeric member, largest first. Equal ones keep their order.
void json_sort_descending(json_t *array, const char *member);

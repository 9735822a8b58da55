#include "analyzer/json/sort.h"

#include "analyzer/base/pool.h"

#include <stdlib.h>

struct entry {
    double value;
    size_t index;
    json_t *json;
};

static int by_value(const void *a, const void *b)
{
    const struct entry *first = a;
    const struct entry *second = b;
    int order = DESCENDING(first->value, second->value);
    return order ? order : DESCENDING(second->index, first->index);
}

void json_sort_descending(json_t *array, const char *member)
{
    struct pool pool = {0};
    LIST(struct entry) entries = {0};
    for (size_t i = 0; i < json_array_size(array); i++) {
        json_t *json = json_incref(json_array_get(array, i));
        LIST_ADD(&pool, entries, (struct entry){json_number_value(json_object_get(json, member)), i, json});
    }
    LIST_SORT(entries, by_value);
    for (size_t i = 0; i < entries.count; i++)
        json_array_set_new(array, i, entries.items[i].json);
    pool_release(&pool);
}

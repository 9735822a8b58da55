#include "analyzer/json/sharing.h"

#include "analyzer/base/map.h"
#include "schemas/trace_format.h"

static uint64_t share_members(struct sharing *sharing, json_t *value);

// Returns a new reference to `value` or to its equal, and mixes it into `hash`.
// NOLINTNEXTLINE(misc-no-recursion): a report is nested only so deep
static json_t *shared(struct sharing *sharing, json_t *value, uint64_t *hash)
{
    uint64_t own = share_members(sharing, value);
    *hash = hash_mix(*hash, own);
    json_t **seen = &sharing->seen[hash_mix(own, 0) % SHARING_SLOTS];
    if (!json_equal(*seen, value)) {
        json_decref(*seen);
        *seen = json_incref(value);
    }
    return json_incref(*seen);
}

// Returns the value's hash.
// NOLINTNEXTLINE(misc-no-recursion)
static uint64_t share_members(struct sharing *sharing, json_t *value)
{
    double number = json_number_value(value);
    uint64_t hash =
        hash_string(hash_bytes(json_typeof(value), &number, sizeof number), json_string_value(value));
    for (size_t i = 0; i < json_array_size(value); i++)
        json_array_set_new(value, i, shared(sharing, json_array_get(value, i), &hash));
    for (void *at = json_object_iter(value); at; at = json_object_iter_next(value, at)) {
        hash = hash_string(hash, json_object_iter_key(at));
        json_object_iter_set_new(value, at, shared(sharing, json_object_iter_value(at), &hash));
    }
    return hash;
}

void sharing_apply(struct sharing *sharing, json_t *array)
{
    for (size_t i = 0; i < json_array_size(array); i++)
        share_members(sharing, json_array_get(array, i));
}

void sharing_close(struct sharing *sharing)
{
    for (size_t i = 0; i < SHARING_SLOTS; i++)
        json_decref(sharing->seen[i]);
}

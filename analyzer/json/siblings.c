#include "analyzer/json/siblings.h"

#include "analyzer/base/pool.h"

#include <stdbool.h>

static const char *text_of(const json_t *object, const char *member)
{
    const char *text = json_string_value(json_object_get(object, member));
    return text ? text : "";
}

// Null without a site or a parent.
static const char *key_of(struct pool *pool, const json_t *finding, const json_t *parents)
{
    const json_t *site = json_array_get(json_object_get(finding, "sites"), 0);
    const char *parent = text_of(parents, text_of(finding, "process"));
    return *parent && *text_of(site, "file")
               ? pool_format(pool, "%s %s %s:%lld", parent, text_of(finding, "device"), text_of(site, "file"),
                             json_integer_value(json_object_get(site, "line")))
               : NULL;
}

static bool has_holder(const json_t *finding)
{
    return json_array_size(json_object_get(finding, "path")) > 0;
}

static void borrow_holder(json_t *finding, const json_t *shown)
{
    static const char *const members[] = {
        "id",      "former_ids",         "origin",       "held_by", "reach", "path",
        "culprit", "suspects",           "also_held_by", "advice",  "cause", "shape",
        "dtype",   "only_saved_or_hook", "bounded"};
    json_t *own_id = json_incref(json_object_get(finding, "id"));
    for (size_t i = 0; i < COUNT_OF(members); i++)
        if (json_object_get(shown, members[i]))
            json_object_set_new(finding, members[i], json_deep_copy(json_object_get(shown, members[i])));
    if (json_object_get(finding, "bounded"))
        json_object_del(finding, "seconds_to_limit");
    // A baseline may have it under the id of its site.
    json_array_append_new(json_object_get(finding, "former_ids"), own_id);
    json_object_set(finding, "holder_seen_in", json_object_get(shown, "process"));
}

void siblings_share_holders(json_t *findings, const json_t *processes)
{
    struct pool pool = {0};
    json_t *parents = json_object();
    json_t *shown = json_object(); // null where siblings differ
    for (size_t i = 0; i < json_array_size(processes); i++)
        json_object_set(parents, text_of(json_array_get(processes, i), "id"),
                        json_object_get(json_array_get(processes, i), "parent"));
    for (size_t i = 0; i < json_array_size(findings); i++) {
        json_t *finding = json_array_get(findings, i);
        const char *key = has_holder(finding) ? key_of(&pool, finding, parents) : NULL;
        const json_t *other = json_object_get(shown, key);
        bool agrees = !other || json_equal(json_object_get(other, "id"), json_object_get(finding, "id"));
        json_object_set(shown, key, agrees ? finding : json_null());
    }
    for (size_t i = 0; i < json_array_size(findings); i++) {
        json_t *finding = json_array_get(findings, i);
        const json_t *other =
            has_holder(finding) ? NULL : json_object_get(shown, key_of(&pool, finding, parents));
        if (json_is_object(other) &&
            !json_equal(json_object_get(other, "process"), json_object_get(finding, "process")))
            borrow_holder(finding, other);
    }
    json_decref(parents);
    json_decref(shown);
    pool_release(&pool);
}

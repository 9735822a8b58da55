#include "analyzer/privacy/reports.h"

#include "analyzer/base/pool.h"
#include "analyzer/base/text.h"
#include "analyzer/privacy/commands.h"
#include "analyzer/privacy/names.h"

#include <string.h>

struct hider {
    struct pool pool;
    LIST(const char *) quoted; // lines of source
    bool has_computed_names;   // they show attributes that are named at run time
};

// The JSON parser limits the depth.
// NOLINTNEXTLINE(misc-no-recursion)
static void each_object(json_t *value, void (*visit)(json_t *object, struct hider *hider),
                        struct hider *hider)
{
    if (json_is_object(value))
        visit(value, hider);
    for (void *at = json_object_iter(value); at; at = json_object_iter_next(value, at))
        each_object(json_object_iter_value(at), visit, hider);
    for (size_t i = 0; i < json_array_size(value); i++)
        each_object(json_array_get(value, i), visit, hider);
}

static const char *text_of(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

static void note_source(json_t *object, struct hider *hider)
{
    if (text_of(object, "source"))
        LIST_ADD(&hider->pool, hider->quoted, text_of(object, "source"));
}

static bool is_quoted(const struct hider *hider, const char *name)
{
    for (size_t i = 0; i < hider->quoted.count; i++)
        if (name_find(hider->quoted.items[i], name))
            return true;
    return false;
}

static bool attribute_is_harmless(const struct hider *hider, const char *name)
{
    return (name_is_plain(name) && (*name == '_' || !hider->has_computed_names)) || is_quoted(hider, name);
}

// Outside backticks, a short number is a count and not a key.
static void hide_in_advice(struct hider *hider, json_t *finding, const char *name)
{
    const char *rest = text_of(finding, "advice"), *done = "";
    bool in_code = false;
    for (const char *at; rest && (at = name_find(rest, name)); rest = at + strlen(name)) {
        for (const char *c = rest; c < at; c++)
            in_code ^= *c == '`';
        done = pool_format(&hider->pool, "%s%.*s%s", done, (int)(at - rest), rest,
                           in_code || !strchr("0123456789", *name) || strlen(name) > 3 ? HIDDEN_NAME : name);
    }
    if (rest)
        json_object_set_new(finding, "advice", json_text(pool_format(&hider->pool, "%s%s", done, rest)));
}

static void hide_in_path(json_t *finding, struct hider *hider)
{
    const json_t *path = json_object_get(finding, "path");
    for (size_t i = 0; i < json_array_size(path); i++) {
        json_t *hop = json_array_get(path, i);
        const char *name = text_of(hop, "name"), *edge = text_of(hop, "edge");
        if (!name || text_is(edge, "local") || text_is(edge, "closure") ||
            (text_is(edge, "item") ? is_quoted(hider, name) : attribute_is_harmless(hider, name)))
            continue;
        hide_in_advice(hider, finding, name);
        json_object_set_new(hop, "name", json_string(HIDDEN_NAME));
    }
}

static void hide_in_module(json_t *module, struct hider *hider)
{
    const char *name = text_of(module, "name"), *shown = "";
    if (!name || !json_object_get(module, "model"))
        return;
    char *rest = pool_format(&hider->pool, "%s", name);
    for (const char *part; (part = strsep(&rest, "."));)
        shown =
            pool_format(&hider->pool, "%s%s%s", shown,
                        name_is_plain(part) || is_quoted(hider, part) ? part : HIDDEN_NAME, rest ? "." : "");
    json_object_set_new(module, "name", json_text(shown));
}

void report_hide_values(json_t *report)
{
    if (json_is_true(json_object_get(report, "values_hidden")))
        return;
    struct hider hider = {0};
    commands_hide_values(json_object_get(report, "processes"));
    each_object(report, note_source, &hider);
    for (const char *const *word = COMPUTING_WORDS; *word; word++)
        hider.has_computed_names |= is_quoted(&hider, *word);
    each_object(report, hide_in_path, &hider);
    each_object(report, hide_in_module, &hider);
    pool_release(&hider.pool);
}

static void drop_hidden_name(json_t *object, struct hider *unused)
{
    (void)unused;
    json_object_del(object, HIDDEN_NAME_KEY);
}

void report_drop_hidden_names(json_t *report)
{
    each_object(report, drop_hidden_name, NULL);
}

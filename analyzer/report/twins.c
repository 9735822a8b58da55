#include "analyzer/report/twins.h"

#include "analyzer/base/text.h"
#include "analyzer/report/fields.h"

struct phrase twins_key(const json_t *finding)
{
    const json_t *origin = field(finding, "origin");
    return phrase("%s|%s|%s|%s", field_text(finding, "id"), field_text(origin, "scope"),
                  field_text(origin, "folder"), field_text(origin, "statement"));
}

bool finding_has_id(const json_t *finding, const char *id)
{
    FOR_EACH (former, field(finding, "former_ids"))
        if (json_is_string(former) && strcmp(json_string_value(former), id) == 0)
            return true;
    return field_is(finding, "id", id);
}

static int likeness(const json_t *origin, const json_t *other)
{
    return field_is(origin, "folder", field_text(other, "folder")) +
           field_is(origin, "statement", field_text(other, "statement"));
}

// An installed package lacks the folders that lead to it in a checkout, such as "src".
static bool is_same_folder(const char *folder, const char *longer)
{
    return ends_with(phrase("/%s", longer).text, phrase("/%s", folder).text);
}

static bool folders_differ(const json_t *origin, const json_t *other)
{
    const char *first = field_text(origin, "folder"), *second = field_text(other, "folder");
    return !is_same_folder(first, second) && !is_same_folder(second, first);
}

// Without the source, the scope is unknown.
static bool are_apart(const json_t *origin, const json_t *other)
{
    return folders_differ(origin, other) || (field(origin, "scope") && field(other, "scope") &&
                                             !field_is(origin, "scope", field_text(other, "scope")));
}

bool twins_match(const json_t *earlier, const json_t *finding, const json_t *others)
{
    const char *id = field_text(earlier, "id");
    const json_t *then = field(earlier, "origin"), *now = field(finding, "origin");
    // A former id may be that of another statement, which the origin does not describe.
    if (!field_is(finding, "id", id) || !then || !now)
        return finding_has_id(finding, id);
    if (are_apart(then, now))
        return false;
    FOR_EACH (other, others) {
        const json_t *rival = field(other, "origin");
        if (field_is(other, "id", id) && !are_apart(then, rival) &&
            likeness(then, rival) > likeness(then, now))
            return false;
    }
    return true;
}

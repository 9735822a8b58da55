// Whether a suppression is about a finding. A pattern may be in any form that a report prints.
#include "analyzer/gate/suppressions.h"

#include "analyzer/privacy/names.h"
#include "analyzer/report/fields.h"
#include "analyzer/report/path_text.h"
#include "analyzer/report/place.h"
#include "analyzer/report/twins.h"
#include "schemas/library_paths.h"

#include <ctype.h>
#include <fnmatch.h>

// Text copied from a report, such as "Tensor [64, 3]", matches itself although brackets are special.
static bool text_matches(const char *pattern, const char *text)
{
    return *text && (strcmp(pattern, text) == 0 || fnmatch(pattern, text, 0) == 0);
}

// Checkouts differ in where they lie, so a pattern may leave out any leading directories.
static bool file_matches(const char *pattern, const char *file)
{
    pattern += strncmp(pattern, "./", 2) == 0 ? 2 : 0;
    while (!text_matches(pattern, file)) {
        file = strchr(file, '/');
        if (!file++)
            return false;
    }
    return true;
}

static bool place_matches(const char *pattern, const json_t *place)
{
    const char *file = field_text(place, "file");
    struct phrase line = phrase("%s:%lld", file, field_integer(place, "line")), call = place_function(place);
    if (text_matches(pattern, field_text(place, "function")) || text_matches(pattern, call.text))
        return true;
    if (*file && (file_matches(pattern, file) || file_matches(pattern, line.text)))
        return true;
    // A whole line of a report. Without a space, a wildcard for files must not match the source.
    return *file && strchr(pattern, ' ') &&
           (file_matches(pattern, phrase("%s in %s", line.text, call.text).text) ||
            file_matches(pattern, phrase("%s   %s", line.text, field_text(place, "source")).text));
}

// One hop's object, or the names of one or more hops in a row, joined by dots.
static bool names_match(const char *pattern, const json_t *path)
{
    FOR_EACH (first, path) {
        if (text_matches(pattern, field_text(first, "object")))
            return true;
        struct phrase names = {""};
        for (size_t i = first_index; field(json_array_get(path, i), "name"); i++) {
            phrase_append(&names, "%s%s", i > first_index ? "." : "",
                          field_text(json_array_get(path, i), "name"));
            if (text_matches(pattern, names.text))
                return true;
        }
    }
    return false;
}

// From one hop on, as advice writes it: "curves['loss']", or ".curves['loss']". That leaves out indices.
static bool code_matches(const char *pattern, const json_t *path, size_t first)
{
    struct phrase code = {""};
    for (size_t i = first; i < json_array_size(path); i++) {
        const json_t *hop = json_array_get(path, i);
        const char *name = field_text(hop, "name");
        bool is_key = field_is(hop, "edge", "item");
        if (!*name || (is_key && isdigit((unsigned char)*name)))
            continue;
        if (!is_key && *code.text && !field(json_array_get(path, i - 1), "name"))
            return false;
        phrase_append(&code, is_key ? "['%s']" : ".%s", name);
        if (text_matches(pattern, code.text) || text_matches(pattern, code.text + (*code.text == '.')))
            return true;
    }
    return false;
}

// From one hop on, as a path is printed: "local `trainer` > .losses", with or without ": list, 2 items".
static bool hops_match(const char *pattern, const json_t *path, size_t first)
{
    struct phrase hops = {""};
    for (size_t i = first; i < json_array_size(path); i++) {
        const json_t *hop = json_array_get(path, i);
        struct phrase reference = path_reference(hop);
        phrase_append(&hops, "%s%s", i > first ? " > " : "",
                      *reference.text ? reference.text : field_text(hop, "object"));
        if (text_matches(pattern, hops.text) ||
            text_matches(pattern, phrase("%s: %s", hops.text, field_text(hop, "object")).text))
            return true;
    }
    return false;
}

static bool path_matches(const char *pattern, const json_t *path)
{
    if (names_match(pattern, path))
        return true;
    // A bare word is a name: `local*` must not accept every path that prints as "local `x`".
    if (!strpbrk(pattern, ".[` "))
        return false;
    FOR_EACH (first, path)
        if (code_matches(pattern, path, first_index) || hops_match(pattern, path, first_index))
            return true;
    return text_matches(pattern, path_to_holder(path).text) ||
           text_matches(pattern, path_in_a_line(path).text);
}

static bool hidden_path_matches(const char *pattern, const json_t *path)
{
    json_t *real = json_deep_copy(path);
    FOR_EACH (hop, real)
        if (field(hop, HIDDEN_NAME_KEY))
            json_object_set(hop, "name", field(hop, HIDDEN_NAME_KEY));
    bool matches = !json_equal(real, path) && path_matches(pattern, real);
    json_decref(real);
    return matches;
}

// The site as the first release gave it. For an installed program, that is its launcher.
static const json_t *outside_packages(const json_t *finding)
{
    FOR_EACH (frame, field(finding, "stack"))
        if (!field(frame, "package") && field(frame, "source") && !path_is_library(field_text(frame, "file")))
            return frame;
    return NULL;
}

bool suppression_matches(const json_t *entry, const json_t *finding)
{
    const char *pattern = field_text(entry, "pattern");
    if (field_is(entry, "kind", "id"))
        return finding_has_id(finding, pattern);
    if (field_is(entry, "kind", "path"))
        return path_matches(pattern, field(finding, "path")) ||
               hidden_path_matches(pattern, field(finding, "path"));
    // Only the largest site: a few bytes from a known place must not excuse the rest.
    const json_t *site = json_array_get(field(finding, "sites"), 0), *culprit = field(finding, "culprit");
    const char *scope = field_text(field(finding, "origin"), "scope");
    return strcmp(pattern, scope) == 0 || strcmp(pattern, phrase("%s()", scope).text) == 0 ||
           place_matches(pattern, site) || place_matches(pattern, field(site, "called_from")) ||
           place_matches(pattern, culprit) || place_matches(pattern, field(culprit, "called_from")) ||
           (field(site, "package") && place_matches(pattern, outside_packages(finding)));
}

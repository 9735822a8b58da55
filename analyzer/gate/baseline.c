#include "analyzer/gate/baseline.h"

#include "analyzer/gate/edited_file.h"
#include "analyzer/report/fields.h"
#include "analyzer/report/size.h"

#include <math.h>
#include <stdlib.h>

enum { REPORT_VERSION = 1 };

// Growth a step varies a little from run to run. Growth by time also varies with the machine's speed.
static const double STEP_TOLERANCE = 1.25, TIME_TOLERANCE = 2;

static const char HOW_TO_MAKE[] = "make one with `leaktrace report DIR --format json -o FILE`";

// JSON has no comments, but people add them. Spaces take their place, so that errors keep their lines.
static void blank_comments(char *text)
{
    bool in_string = false;
    for (char *at = text; *at; at++) {
        if (in_string && at[0] == '\\' && at[1]) {
            at++;
        } else if (*at == '"') {
            in_string = !in_string;
        } else if (!in_string && (*at == '#' || strncmp(at, "//", 2) == 0)) {
            memset(at, ' ', strcspn(at, "\n"));
        } else if (!in_string && strncmp(at, "/*", 2) == 0 && strstr(at + 2, "*/")) {
            for (char *inside = at, *end = strstr(at + 2, "*/") + 2; inside < end; inside++)
                *inside = *inside == '\n' ? '\n' : ' ';
        }
    }
}

static json_t *parse(const char *path, struct phrase *error)
{
    char *text = edited_file_read(path, error);
    if (!text)
        return NULL;
    blank_comments(text);
    json_error_t failure;
    json_t *report = json_loads(text, JSON_REJECT_DUPLICATES, &failure);
    char first = text[strspn(text, " \t\n")];
    if (!report && first != '{')
        *error = phrase("%s is %s: %s", path, first ? "not a JSON report" : "empty", HOW_TO_MAKE);
    else if (!report)
        *error = phrase("%s:%d: not valid JSON: %s", path, failure.line, failure.text);
    free(text);
    return report;
}

static bool is_report(const json_t *report, const char *path, struct phrase *error)
{
    const json_t *version = field(report, "schema_version");
    if (json_is_number(version) && json_number_value(version) != REPORT_VERSION)
        *error = phrase("%s has schema_version %g, and this leaktrace reads %d", path,
                        json_number_value(version), REPORT_VERSION);
    else if (field(report, "result"))
        *error = phrase("%s is the result of a gate, not a report: %s", path, HOW_TO_MAKE);
    else if (!json_is_number(version) || !json_is_array(field(report, "leaks")))
        *error = phrase(
            "%s is not a leaktrace report, which has a number \"schema_version\" and a list \"leaks\": %s",
            path, HOW_TO_MAKE);
    else if (field(report, "minor") && !json_is_array(field(report, "minor")))
        *error = phrase("%s: \"minor\" must be a list", path);
    else
        return true;
    return false;
}

// What is wrong with a finding, or null.
static const char *fault_of(const json_t *finding)
{
    const json_t *per_step = field(finding, "bytes_per_step"),
                 *per_second = field(finding, "bytes_per_second");
    if (!*field_text(finding, "id"))
        return "needs an \"id\", in quotes";
    if (!json_is_number(per_step) || json_number_value(per_step) < 0)
        return "needs a \"bytes_per_step\" that is a number of bytes, without quotes or a unit";
    if (per_second && !json_is_number(per_second))
        return "has a \"bytes_per_second\" that is not a number";
    return NULL;
}

static bool add_findings(json_t *baseline, const json_t *report, const char *key, const char *path,
                         struct phrase *error)
{
    FOR_EACH (finding, field(report, key)) {
        const char *fault = fault_of(finding), *id = field_text(finding, "id");
        if (fault) {
            *error = phrase("%s: entry %zu of \"%s\" %s", path, finding_index + 1, key, fault);
            return false;
        }
        // Ranks share an id, and the fastest sets the bar.
        const json_t *known = field(baseline, id);
        double per_step =
            fmax(field_number(known, "bytes_per_step"), field_number(finding, "bytes_per_step"));
        double per_second =
            fmax(field_number(known, "bytes_per_second"), field_number(finding, "bytes_per_second"));
        bool is_leak = field_flag(known, "is_leak") || strcmp(key, "leaks") == 0;
        json_object_set_new(baseline, id,
                            json_pack("{sf sf sb}", "bytes_per_step", per_step, "bytes_per_second",
                                      per_second, "is_leak", is_leak));
    }
    return true;
}

bool baseline_load(json_t *baseline, const char *path, struct phrase *error)
{
    json_t *report = parse(path, error);
    bool loaded = report && is_report(report, path, error) &&
                  add_findings(baseline, report, "leaks", path, error) &&
                  add_findings(baseline, report, "minor", path, error);
    json_decref(report);
    return loaded;
}

bool baseline_accepts(const json_t *baseline, const json_t *finding, struct phrase *reason)
{
    const json_t *known = field(baseline, field_text(finding, "id"));
    if (!known) {
        *reason = phrase("not in the baseline");
        return false;
    }
    bool by_step = field_number(known, "bytes_per_step") > 0 && field_number(finding, "bytes_per_step") > 0;
    const char *rate = by_step ? "bytes_per_step" : "bytes_per_second";
    double allowed = field_number(known, rate) * (by_step ? STEP_TOLERANCE : TIME_TOLERANCE);
    bool accepted = allowed > 0 && field_number(finding, rate) <= allowed;
    *reason =
        phrase(accepted ? "in the baseline at %s" : "faster than the baseline's %s", rate_phrase(known).text);
    return accepted;
}

json_t *baseline_gone(const json_t *baseline, const json_t *report)
{
    json_t *left = json_deep_copy(baseline), *ids = json_array();
    FOR_EACH (finding, field(report, "leaks"))
        json_object_del(left, field_text(finding, "id"));
    FOR_EACH (finding, field(report, "minor"))
        json_object_del(left, field_text(finding, "id"));
    for (void *at = json_object_iter(left); at; at = json_object_iter_next(left, at))
        if (field_flag(json_object_iter_value(at), "is_leak"))
            json_array_append_new(ids, json_string(json_object_iter_key(at)));
    json_decref(left);
    return ids;
}

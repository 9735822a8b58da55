#include "analyzer/diff/diff.h"

#include "analyzer/report/absence.h"
#include "analyzer/report/cause.h"
#include "analyzer/report/fields.h"
#include "analyzer/report/growth_text.h"
#include "analyzer/report/peak_text.h"
#include "analyzer/report/twins.h"

#include <math.h>

enum { DIFF_SCHEMA_VERSION = 1, MOST_ROWS = 20 };

// Two runs of one program differ by less than this factor in a rate, and this share in a part of the peak.
static const double SAME_RATE = 1.25, SAME_SHARE = 0.005;

// A new array with a copy of the finding that speaks for each cause, and the list that it is in.
static json_t *distinct_findings(const json_t *report)
{
    static const char *const LISTS[] = {"leaks", "kept", "pinned", "minor"};
    json_t *seen = json_object(), *all = json_array();
    for (size_t i = 0; i < sizeof LISTS / sizeof *LISTS; i++) {
        json_t *causes = causes_from(field(report, LISTS[i]));
        FOR_EACH (cause, causes) {
            json_t *finding = (json_t *)cause_clearest(cause);
            if (!*field_text(finding, "id") || field(seen, twins_key(finding).text))
                continue;
            json_object_set_new(seen, twins_key(finding).text, json_true());
            json_t *copy = json_copy(finding);
            json_object_set_new(copy, "listed_in", json_string(LISTS[i]));
            json_array_append_new(all, copy);
        }
        json_decref(causes);
    }
    json_decref(seen);
    return all;
}

// Its index in `old`, or the size of that. Either report may be the earlier release's.
static size_t counterpart(const json_t *old, const json_t *finding, const json_t *new)
{
    FOR_EACH (earlier, old)
        if (field_is(earlier, "id", field_text(finding, "id")) && twins_match(earlier, finding, new) &&
            twins_match(finding, earlier, old))
            return earlier_index;
    FOR_EACH (earlier, old)
        if (!field_is(earlier, "id", field_text(finding, "id")) &&
            (finding_has_id(finding, field_text(earlier, "id")) ||
             finding_has_id(earlier, field_text(finding, "id"))))
            return earlier_index;
    return json_array_size(old);
}

static bool differ(double first, double second)
{
    return fmax(first, second) > SAME_RATE * fmin(first, second);
}

// A rate is compared where there is one, since the runs may differ in length.
static bool has_changed(const json_t *before, const json_t *after)
{
    if (!field_is(before, "listed_in", field_text(after, "listed_in")))
        return true;
    if (field_number(before, "bytes_per_step") > 0 && field_number(after, "bytes_per_step") > 0)
        return differ(field_number(before, "bytes_per_step"), field_number(after, "bytes_per_step"));
    if (field(before, "repeats") && field(after, "repeats"))
        return differ(field_number(field(before, "repeats"), "bytes_each"),
                      field_number(field(after, "repeats"), "bytes_each"));
    return differ(field_number(before, "bytes"), field_number(after, "bytes"));
}

// Slight growth comes and goes from run to run.
static bool is_noise(const json_t *finding)
{
    return field_is(finding, "listed_in", "minor") && growth_is_slight(finding);
}

static void compare_findings(json_t *diff, const json_t *before, const json_t *after)
{
    json_t *old = distinct_findings(before), *new = distinct_findings(after);
    FOR_EACH (finding, new) {
        size_t index = counterpart(old, finding, new);
        json_t *earlier = json_array_get(old, index);
        if (earlier && !(is_noise(earlier) && is_noise(finding))) {
            json_object_set(finding, "before", earlier);
            json_array_append(field(diff, has_changed(earlier, finding) ? "changed" : "unchanged"), finding);
        } else if (!is_noise(finding)) {
            json_array_append(field(diff, "new"), finding);
        }
        json_array_remove(old, index);
    }
    FOR_EACH (earlier, old)
        if (!is_noise(earlier))
            json_array_append(field(diff, "gone"), earlier);
    json_decref(old);
    json_decref(new);
}

// A line is known by its text, as lines move and folders differ.
static struct phrase row_key(const json_t *row)
{
    if (!json_object_get(row, "file"))
        return phrase("%s|%s|%s", field_text(row, "role"), field_text(row, "model"), field_text(row, "name"));
    const char *slash = strrchr(field_text(row, "file"), '/');
    return phrase("%s|%s|%s|%lld", slash ? slash + 1 : field_text(row, "file"), field_text(row, "function"),
                  field_text(row, "source"), field(row, "source") ? 0 : field_integer(row, "line"));
}

static double change_of(const json_t *row)
{
    return fabs(field_number(row, "after_bytes") - field_number(row, "before_bytes"));
}

static void add_rows(json_t *rows, const json_t *list, const char *side)
{
    static const char *const NAMING[] = {"role", "name", "model",    "type",
                                         "file", "line", "function", "source"};
    FOR_EACH (entry, list) {
        struct phrase key = row_key(entry);
        if (!field(rows, key.text))
            json_object_set_new(rows, key.text, json_pack("{si si}", "before_bytes", 0, "after_bytes", 0));
        json_t *row = field(rows, key.text);
        for (size_t i = 0; i < sizeof NAMING / sizeof *NAMING; i++)
            if (json_object_get(entry, NAMING[i]))
                json_object_set(row, NAMING[i], json_object_get(entry, NAMING[i]));
        json_object_set_new(row, side,
                            json_integer((json_int_t)fmin(
                                fmax(field_number(row, side) + field_number(entry, "bytes"), 0), 9e15)));
    }
}

json_t *diff_peak_rows(const json_t *before, const json_t *after, const char *key)
{
    json_t *rows = json_object(), *sorted = json_array();
    double least = SAME_SHARE * fmax(field_number(before, "bytes"), field_number(after, "bytes"));
    if (before && after) {
        add_rows(rows, field(before, key), "before_bytes");
        add_rows(rows, field(after, key), "after_bytes");
    }
    for (void *at = json_object_iter(rows); at; at = json_object_iter_next(rows, at)) {
        json_t *row = json_object_iter_value(at);
        size_t place = 0;
        while (place < json_array_size(sorted) && change_of(json_array_get(sorted, place)) >= change_of(row))
            place++;
        if (change_of(row) > least)
            json_array_insert(sorted, place, row);
        json_array_remove(sorted, MOST_ROWS);
    }
    json_decref(rows);
    return sorted;
}

static json_t *bytes_or_null(const json_t *object)
{
    return json_is_integer(field(object, "bytes")) ? json_incref(field(object, "bytes")) : json_null();
}

static void compare_peaks(json_t *diff, const json_t *before, const json_t *after)
{
    json_t *devices = json_object();
    for (int side = 0; side < 2; side++)
        FOR_EACH (process, field(side ? after : before, "processes"))
            FOR_EACH (peak, field(process, "peaks"))
                json_object_set_new(devices, field_text(peak, "device"), json_true());
    for (void *at = json_object_iter(devices); at; at = json_object_iter_next(devices, at)) {
        const json_t *old = NULL, *new = NULL;
        peak_highest(field(before, "processes"), json_object_iter_key(at), &old);
        peak_highest(field(after, "processes"), json_object_iter_key(at), &new);
        json_array_append_new(field(diff, "peaks"),
                              json_pack("{ss so so sb so so so}", "device", json_object_iter_key(at),
                                        "before_bytes", bytes_or_null(old), "after_bytes", bytes_or_null(new),
                                        "exact", field_flag(old, "exact") && field_flag(new, "exact"),
                                        "roles", diff_peak_rows(old, new, "roles"), "sites",
                                        diff_peak_rows(old, new, "sites"), "modules",
                                        diff_peak_rows(old, new, "modules")));
    }
    json_decref(devices);
}

static json_t *most_resident(const json_t *report)
{
    const json_t *most = NULL;
    FOR_EACH (host, field(report, "resident"))
        most = field_number(host, "bytes") > field_number(most, "bytes") ? host : most;
    return bytes_or_null(most);
}

// What a run could not have shown is neither gone from it nor new after it.
static void add_doubt(json_t *diff, const json_t *report, const char *run, const char *list)
{
    struct roster roster = roster_open(report);
    struct absence absence = absence_weigh(report, &roster);
    if (absence.kind == ABSENCE_CANNOT_TELL && field_length(report, "leaks") == 0 &&
        field_length(diff, list) > 0)
        json_array_append_new(
            field(diff, "doubts"),
            json_sprintf("The %s run cannot show that it has no leak (%s), so what seems %s may not be.", run,
                         absence.cause.text, list));
    roster_close(&roster);
}

json_t *diff_reports(const json_t *before, const json_t *after)
{
    json_t *diff = json_pack("{si ss s[] s[] s[] s[] s[] s{so so} s[]}", "schema_version",
                             DIFF_SCHEMA_VERSION, "leaktrace_version", LEAKTRACE_VERSION, "gone", "new",
                             "changed", "unchanged", "peaks", "resident", "before_bytes",
                             most_resident(before), "after_bytes", most_resident(after), "doubts");
    compare_findings(diff, before, after);
    compare_peaks(diff, before, after);
    add_doubt(diff, before, "first", "new");
    add_doubt(diff, after, "second", "gone");
    return diff;
}

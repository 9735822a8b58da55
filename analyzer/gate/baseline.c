#include "analyzer/gate/baseline.h"

#include "analyzer/gate/peaks.h"
#include "analyzer/gate/report_file.h"
#include "analyzer/report/cause.h"
#include "analyzer/report/fields.h"
#include "analyzer/report/size.h"
#include "analyzer/report/twins.h"

#include <math.h>

// The first that both findings have decides. Growth varies a little from run to run, and growth by time also
// varies with the machine's speed.
static const struct measure {
    const char *within, *key; // where a finding has it
    double tolerance;
    double scale; // to the period in `words`
    const char *words;
} MEASURES[] = {
    {NULL, "bytes_per_step", 1.25, 1, "+%s a step"},
    {"repeats", "bytes_each", 1.25, 1, "+%s a repeat"},
    {NULL, "bytes_per_second", 2, 60, "+%s a minute"},
    {NULL, "bytes", 1.25, 1, "%s in all"},
};

enum { MEASURE_COUNT = sizeof MEASURES / sizeof *MEASURES };

static double measure_of(const json_t *finding, const struct measure *measure)
{
    return field_number(measure->within ? field(finding, measure->within) : finding, measure->key);
}

// Ranks share an entry, and the fastest sets the bar. What was only kept is filed apart, because it does not
// excuse a leak.
static void add_findings(json_t *baseline, const json_t *report, const char *list)
{
    bool kept = strcmp(list, "kept") == 0;
    FOR_EACH (finding, field(report, list)) {
        json_t *entry = NULL;
        FOR_EACH (twin, field(baseline, field_text(finding, "id")))
            if (field_flag(twin, "kept") == kept &&
                strcmp(twins_key(twin).text, twins_key(finding).text) == 0)
                entry = twin;
        if (!entry) {
            entry = json_pack("{sO sO? sb}", "id", field(finding, "id"), "origin", field(finding, "origin"),
                              "kept", kept);
            group_add(baseline, field_text(finding, "id"), entry);
            json_decref(entry);
        }
        if (strcmp(list, "leaks") == 0)
            json_object_set_new(entry, "is_leak", json_true());
        for (const struct measure *measure = MEASURES; measure < MEASURES + MEASURE_COUNT; measure++)
            json_object_set_new(
                entry, measure->key,
                json_real(fmax(field_number(entry, measure->key), measure_of(finding, measure))));
    }
}

bool baseline_load(json_t *baseline, json_t *peaks, const char *path, struct phrase *error)
{
    json_t *report = report_file_load(path, error);
    if (!report)
        return false;
    add_findings(baseline, report, "leaks");
    add_findings(baseline, report, "minor");
    add_findings(baseline, report, "kept");
    peaks_add_to_baseline(peaks, report);
    json_decref(report);
    return true;
}

// A new array: those under the finding's id, or else under one that an earlier release gave it.
static json_t *entries_for(const json_t *baseline, const json_t *finding, bool kept)
{
    json_t *ids = json_pack("[s]", field_text(finding, "id")), *entries = json_array();
    json_array_extend(ids, field(finding, "former_ids"));
    for (size_t i = 0; i < json_array_size(ids) && json_array_size(entries) == 0; i++)
        FOR_EACH (entry, field(baseline, json_string_value(json_array_get(ids, i))))
            if (field_flag(entry, "kept") == kept)
                json_array_append(entries, entry);
    json_decref(ids);
    return entries;
}

// Of the entries that may be this finding, the one with the same origin, or else the first.
static const json_t *entry_for(const json_t *baseline, const json_t *finding, const json_t *findings,
                               bool kept)
{
    json_t *entries = entries_for(baseline, finding, kept);
    const json_t *found = NULL;
    FOR_EACH (entry, entries)
        if (twins_match(entry, finding, findings) &&
            (!found || strcmp(twins_key(entry).text, twins_key(finding).text) == 0))
            found = entry;
    json_decref(entries);
    return found;
}

static bool is_no_worse(const json_t *known, const json_t *finding, struct phrase *reason)
{
    for (const struct measure *measure = MEASURES; measure < MEASURES + MEASURE_COUNT; measure++) {
        double then = field_number(known, measure->key), now = measure_of(finding, measure);
        if (then <= 0 || now <= 0)
            continue;
        bool accepted = now <= then * measure->tolerance;
        const char *worse =
            strcmp(measure->key, "bytes") == 0 ? "larger than the baseline's" : "faster than the baseline's";
        *reason = phrase("%s %s", accepted ? "in the baseline at" : worse,
                         phrase(measure->words, size_phrase(then * measure->scale).text).text);
        return accepted;
    }
    *reason = phrase("the baseline has no figure to compare it with");
    return false;
}

static struct phrase why_absent(const json_t *baseline, const json_t *finding)
{
    const json_t *twin = field(json_array_get(field(baseline, field_text(finding, "id")), 0), "origin");
    if (!twin)
        return phrase("not in the baseline");
    const json_t *own = field(finding, "origin");
    const char *scope = field_text(twin, "scope"), *folder = field_text(twin, "folder");
    struct phrase reason = phrase("not in the baseline, where this id stands for another statement");
    if (*scope && !field_is(own, "scope", scope))
        phrase_append(&reason, ", in %s", scope);
    else if (!field_is(own, "folder", folder))
        phrase_append(&reason, ", in %s/", *folder ? folder : ".");
    return reason;
}

bool baseline_accepts(const json_t *baseline, const json_t *finding, const json_t *findings, bool is_leak,
                      struct phrase *reason)
{
    const json_t *known = entry_for(baseline, finding, findings, false);
    const json_t *kept = entry_for(baseline, finding, findings, true);
    *reason = kept ? phrase("only kept in the baseline, and now a leak") : why_absent(baseline, finding);
    return (known && is_no_worse(known, finding, reason)) ||
           (kept && !is_leak && is_no_worse(kept, finding, reason));
}

json_t *baseline_gone(const json_t *baseline, const json_t *findings)
{
    json_t *left = json_deep_copy(baseline), *ids = json_array();
    FOR_EACH (finding, findings) {
        json_object_del(left, field_text(finding, "id"));
        FOR_EACH (id, field(finding, "former_ids"))
            json_object_del(left, json_string_value(id));
    }
    for (void *at = json_object_iter(left); at; at = json_object_iter_next(left, at)) {
        bool was_leak = false;
        FOR_EACH (entry, json_object_iter_value(at))
            was_leak |= field_flag(entry, "is_leak");
        if (was_leak)
            json_array_append_new(ids, json_string(json_object_iter_key(at)));
    }
    json_decref(left);
    return ids;
}

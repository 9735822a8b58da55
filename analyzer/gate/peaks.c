#include "analyzer/gate/peaks.h"

#include "analyzer/diff/diff.h"
#include "analyzer/gate/doubts.h"
#include "analyzer/gate/peak_words.h"
#include "analyzer/report/fields.h"

enum { NOISE = 1000 }; // one part in so many of a whole peak

static double without_imports(const json_t *peak)
{
    return field_number(peak, "bytes") - peak_role_bytes(peak, "imports");
}

// The one with more tensors; or, in a program without any, with more memory.
static bool is_higher(const json_t *peak, const json_t *other)
{
    double more = field_number(peak, "tensor_bytes") - field_number(other, "tensor_bytes");
    return !other || more > 0 || (more == 0 && without_imports(peak) > without_imports(other));
}

void peaks_add_to_baseline(json_t *peaks, const json_t *report)
{
    FOR_EACH (process, field(report, "processes"))
        FOR_EACH (peak, field(process, "peaks"))
            if (field_flag(peak, "exact") && json_is_number(field(peak, "tensor_bytes")) &&
                is_higher(peak, field(peaks, field_text(peak, "device"))))
                json_object_set(peaks, field_text(peak, "device"), peak);
}

static json_t *add_excess(json_t *result, const json_t *process, const json_t *peak, const char *limit,
                          double bytes)
{
    json_t *excess = json_pack("{sO sO ss sI}", "process", field(process, "id"), "device",
                               field(peak, "device"), "limit", limit, "bytes", (json_int_t)bytes);
    json_array_append_new(field(result, "over_peak"), excess);
    return excess;
}

static json_t *lines_that_grew(const json_t *known, const json_t *peak, bool of_tensors)
{
    json_t *rows = diff_peak_rows(known, peak, "sites"), *grown = json_array();
    FOR_EACH (row, rows) {
        bool is_tensors = !field_is(row, "role", "python") && !field_is(row, "role", "native") &&
                          !field_is(row, "role", "outside_pytorch");
        if (field_number(row, "after_bytes") > field_number(row, "before_bytes") &&
            !field_is(row, "role", "imports") && (is_tensors || !of_tensors))
            json_array_append(grown, row);
    }
    json_decref(rows);
    return grown;
}

static void hold_growth(json_t *result, const json_t *process, const json_t *peak,
                        const struct gate_rules *rules)
{
    const json_t *known = field(rules->baseline_peaks, field_text(peak, "device"));
    if (!known) {
        doubt_add(
            field(result, "doubts"), "peak_unknown",
            phrase("The baseline has no peak on %s to compare with: make it on the same kind of machine.",
                   field_text(peak, "device"))
                .text);
        return;
    }
    bool of_tensors = NOISE * field_number(known, "tensor_bytes") > field_number(known, "bytes") ||
                      NOISE * field_number(peak, "tensor_bytes") > field_number(peak, "bytes") ||
                      json_object_size(rules->baseline_peaks) > 1;
    double before = of_tensors ? field_number(known, "tensor_bytes") : without_imports(known);
    double now = of_tensors ? field_number(peak, "tensor_bytes") : without_imports(peak);
    if (now <= before * (1 + rules->max_peak_growth) || NOISE * (now - before) <= field_number(peak, "bytes"))
        return;
    json_t *excess = add_excess(result, process, peak, "max_peak_growth", now);
    json_object_set_new(excess, "baseline_bytes", json_real(before));
    json_object_set_new(excess, "of_tensors", json_boolean(of_tensors));
    json_object_set_new(excess, "sites", lines_that_grew(known, peak, of_tensors));
}

// Ranks and workers cannot be paired with the baseline's, so each device's highest stands for all.
static void hold_growths(json_t *result, const struct roster *roster, const struct gate_rules *rules)
{
    json_t *highest = json_object();
    FOR_EACH (process, roster->processes)
        FOR_EACH (peak, field(process, "peaks"))
            if (is_higher(peak, field(highest, field_text(peak, "device"))))
                json_object_set(highest, field_text(peak, "device"), peak);
    FOR_EACH (process, roster->processes)
        FOR_EACH (peak, field(process, "peaks"))
            if (peak == field(highest, field_text(peak, "device")))
                hold_growth(result, process, peak, rules);
    json_decref(highest);
    json_object_set_new(result, "max_peak_growth", json_real(rules->max_peak_growth));
}

static void hold_size(json_t *result, const struct roster *roster, const char *name, const char *figure,
                      double limit)
{
    FOR_EACH (process, roster->processes)
        FOR_EACH (peak, field(process, "peaks"))
            if (field_number(peak, figure) > limit)
                add_excess(result, process, peak, name, field_number(peak, figure));
    json_object_set_new(result, name, json_real(limit));
}

// The samples of an older trace, or of part of a run, may have missed the peak.
static void doubt_inexact(json_t *result, const struct roster *roster)
{
    json_t *inexact = json_array();
    FOR_EACH (process, roster->processes) {
        bool is_exact = json_is_array(field(process, "peaks"));
        FOR_EACH (peak, field(process, "peaks"))
            is_exact &= field_flag(peak, "exact");
        if (!is_exact)
            json_array_append(inexact, process);
    }
    if (json_array_size(inexact) > 0)
        doubt_add(field(result, "doubts"), "peak_unknown",
                  phrase("The exact peak of %s is unknown: the trace is from an earlier release, or the peak "
                         "lies outside --since and --until.",
                         roster_name_all(roster, inexact).text)
                      .text);
    json_decref(inexact);
}

void peaks_hold(json_t *result, const struct roster *roster, const struct gate_rules *rules)
{
    if (!rules->has_max_peak && !rules->has_max_peak_rise && !rules->has_max_peak_growth)
        return;
    json_object_set_new(result, "over_peak", json_array());
    if (rules->has_max_peak)
        hold_size(result, roster, "max_peak", "bytes", rules->max_peak);
    if (rules->has_max_peak_rise)
        hold_size(result, roster, "max_peak_rise", "rise_bytes", rules->max_peak_rise);
    if (rules->has_max_peak_growth)
        hold_growths(result, roster, rules);
    if (field_length(result, "over_peak") == 0)
        doubt_inexact(result, roster);
}

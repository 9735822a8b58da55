#include "analyzer/gate/gate.h"

#include "analyzer/gate/baseline.h"
#include "analyzer/gate/doubts.h"
#include "analyzer/gate/suppressions.h"
#include "analyzer/report/cause.h"
#include "analyzer/report/fields.h"

#include <math.h>

enum { GATE_SCHEMA_VERSION = 1 };

// What is left of a device's growth after its findings are taken off is rounding, up to this share of it.
static const double ROUNDING = 1e-6;

static json_t *limit_as_json(const struct limit *limit)
{
    if (limit->kind == LIMIT_DEFAULT)
        return json_null();
    return json_pack("{sf ss}", "bytes", limit->bytes, "per",
                     limit->kind == LIMIT_PER_STEP ? "step" : "minute");
}

static json_t *empty_result(const struct gate_rules *rules)
{
    return json_pack("{si ss sn sn so si si s[] s[] s[] s[] s[]}", "schema_version", GATE_SCHEMA_VERSION,
                     "leaktrace_version", LEAKTRACE_VERSION, "result", "exit_code", "limit",
                     limit_as_json(&rules->limit), "processes_judged", 0, "steps_judged", 0, "findings",
                     "over_limit", "doubts", "unused_suppressions", "gone_from_baseline");
}

static void set_status(json_t *judged, const char *status)
{
    json_object_set_new(judged, "status", json_string(status));
}

// A new {status, reason, finding}. `status` is what it gets unless the team has accepted it.
static json_t *judge_finding(json_t *finding, const char *status, const struct gate_rules *rules)
{
    FOR_EACH (entry, rules->suppressions)
        if (suppression_matches(entry, finding))
            return json_pack("{ss sO sO}", "status", "suppressed", "reason", field(entry, "reason"),
                             "finding", finding);
    struct phrase reason = {""};
    if (rules->baseline && baseline_accepts(rules->baseline, finding, &reason))
        status = "in_baseline";
    return json_pack("{ss ss? sO}", "status", status, "reason", *reason.text ? reason.text : NULL, "finding",
                     finding);
}

static double rate_of(const json_t *growing, const struct limit *limit)
{
    return limit->kind == LIMIT_PER_STEP ? field_number(growing, "bytes_per_step")
                                         : 60 * field_number(growing, "bytes_per_second");
}

// `judged` has the device's findings, fastest first.
static void hold_device_to_limit(json_t *result, const json_t *process, const json_t *device,
                                 const json_t *judged, const struct limit *limit)
{
    double explained = 0, accepted = 0;
    FOR_EACH (entry, judged) {
        double rate = rate_of(field(entry, "finding"), limit);
        explained += rate;
        accepted += field_is(entry, "status", "within_limit") ? 0 : rate;
    }
    // Findings can exceed the device's total: growth that no event explains is in a finding only.
    double total = fmax(rate_of(device, limit), explained), allowed = limit->bytes + ROUNDING * accepted;
    double left = total - accepted;
    if (left <= allowed)
        return;
    json_array_append_new(field(result, "over_limit"),
                          json_pack("{sO sO sf}", "process", field(process, "id"), "device",
                                    field(device, "device"), "bytes", left));
    // Blame as few as it takes: without these, the device would pass.
    FOR_EACH (entry, judged) {
        if (left > allowed && field_is(entry, "status", "within_limit")) {
            set_status(entry, "failed");
            left -= rate_of(field(entry, "finding"), limit);
        }
    }
}

static struct phrase device_key(const char *process, const json_t *on_device)
{
    return phrase("%s %s", field_text(on_device, "device"), process);
}

static void hold_to_limit(json_t *result, const struct roster *roster, const struct limit *limit)
{
    json_t *by_device = json_object();
    FOR_EACH (entry, field(result, "findings")) {
        const json_t *finding = field(entry, "finding");
        group_add(by_device, device_key(field_text(finding, "process"), finding).text, entry);
    }
    FOR_EACH (process, roster->processes)
        FOR_EACH (device, field(process, "devices"))
            hold_device_to_limit(result, process, device,
                                 field(by_device, device_key(field_text(process, "id"), device).text), limit);
    json_decref(by_device);
}

// A limit for each step says nothing about a leak in a process without steps, so that must not pass.
static void doubt_leaks_without_steps(json_t *result, const json_t *report, const struct roster *roster)
{
    json_t *leaking = json_object();
    for (size_t i = 0; i < field_length(report, "leaks"); i++) {
        json_t *entry = json_array_get(field(result, "findings"), i);
        json_t *process = roster_find(roster, field_text(field(entry, "finding"), "process"));
        if (field_is(entry, "status", "within_limit") && !process_has_steps(process)) {
            set_status(entry, "not_judged");
            json_object_set(leaking, field_text(process, "id"), process);
        }
    }
    leaking = groups_finish(leaking);
    if (json_array_size(leaking) > 0)
        doubt_add(
            field(result, "doubts"), "no_steps",
            phrase(
                "Memory grows in %s, but there are no steps to hold to a limit for each step. Judge by time, "
                "as with --max-growth 1MiB/min.",
                roster_name_all(roster, leaking).text)
                .text);
    json_decref(leaking);
}

static void note_unused_suppressions(json_t *result, const json_t *suppressions)
{
    FOR_EACH (entry, suppressions) {
        bool used = false;
        FOR_EACH (judged, field(result, "findings"))
            used = used || suppression_matches(entry, field(judged, "finding"));
        if (!used)
            json_array_append(field(result, "unused_suppressions"), entry);
    }
}

static void note_coverage(json_t *result, const struct roster *roster, const struct limit *limit)
{
    long long processes = 0, steps = 0;
    FOR_EACH (process, roster->processes) {
        if (!process_was_judged(process, limit))
            continue;
        processes++;
        steps = field_integer(process, "steps") > steps ? field_integer(process, "steps") : steps;
    }
    json_object_set_new(result, "processes_judged", json_integer(processes));
    json_object_set_new(result, "steps_judged", json_integer(steps));
}

static json_t *concluded(json_t *result)
{
    static const char *const NAMES[] = {
        [GATE_PASS] = "pass", [GATE_FAIL] = "fail", [GATE_CANNOT_TELL] = "cannot_tell"};
    bool grows = field_length(result, "over_limit") > 0;
    FOR_EACH (entry, field(result, "findings"))
        grows |= field_is(entry, "status", "failed");
    enum gate_exit code = field_length(result, "doubts") > 0 ? GATE_CANNOT_TELL : GATE_PASS;
    if (grows)
        code = GATE_FAIL;
    json_object_set_new(result, "result", json_string(NAMES[code]));
    json_object_set_new(result, "exit_code", json_integer(code));
    return result;
}

json_t *gate_judge(const json_t *report, const struct gate_rules *rules)
{
    struct roster roster = roster_open(report);
    json_t *result = empty_result(rules), *findings = field(result, "findings");
    bool by_size = rules->limit.kind != LIMIT_DEFAULT;
    FOR_EACH (finding, field(report, "leaks"))
        json_array_append_new(findings, judge_finding(finding, by_size ? "within_limit" : "failed", rules));
    FOR_EACH (finding, field(report, "minor"))
        json_array_append_new(findings, judge_finding(finding, "within_limit", rules));
    if (by_size)
        hold_to_limit(result, &roster, &rules->limit);

    doubts_collect(field(result, "doubts"), report, &roster, &rules->limit, rules->command_failure);
    if (rules->limit.kind == LIMIT_PER_STEP)
        doubt_leaks_without_steps(result, report, &roster);
    // A run that proves nothing does not show that an entry is no longer needed, either.
    if (field_length(result, "doubts") == 0) {
        note_unused_suppressions(result, rules->suppressions);
        json_object_set_new(result, "gone_from_baseline", baseline_gone(rules->baseline, report));
    }
    note_coverage(result, &roster, &rules->limit);
    roster_close(&roster);
    return concluded(result);
}

json_t *gate_without_trace(const char *why, const struct gate_rules *rules)
{
    json_t *result = empty_result(rules);
    if (rules->command_failure)
        doubt_add(field(result, "doubts"), "command_failed",
                  phrase("The command %s.", rules->command_failure).text);
    doubt_add(field(result, "doubts"), "no_trace", why);
    return concluded(result);
}

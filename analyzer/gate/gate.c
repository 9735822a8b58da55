#include "analyzer/gate/gate.h"

#include "analyzer/gate/baseline.h"
#include "analyzer/gate/doubts.h"
#include "analyzer/gate/excess.h"
#include "analyzer/gate/peaks.h"
#include "analyzer/gate/suppressions.h"
#include "analyzer/report/cause.h"
#include "analyzer/report/fields.h"
#include "analyzer/report/handles_text.h"

enum { GATE_SCHEMA_VERSION = 1 };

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

// A new {status, reason, finding}. One that is within the limit may yet be blamed for its device's total.
static json_t *judge_finding(json_t *finding, const json_t *all, bool is_leak, const struct gate_rules *rules)
{
    FOR_EACH (entry, rules->suppressions)
        if (suppression_matches(entry, finding))
            return json_pack("{ss sO sO}", "status", "suppressed", "reason", field(entry, "reason"),
                             "finding", finding);
    struct phrase reason = {""};
    const char *status = is_leak && rules->limit.kind == LIMIT_DEFAULT ? "failed" : "within_limit";
    if (!excess_counts(finding))
        status = "kept";
    else if (rules->baseline && baseline_accepts(rules->baseline, finding, all, is_leak, &reason))
        status = "in_baseline";
    return json_pack("{ss ss? sO}", "status", status, "reason", *reason.text ? reason.text : NULL, "finding",
                     finding);
}

// A limit says nothing about a leak that has no rate in its period, so that must not pass.
static void doubt_leaks_without_rate(json_t *result, const json_t *report, const struct roster *roster,
                                     const struct limit *limit)
{
    json_t *leaking = json_object();
    FOR_EACH (leak, field(report, "leaks")) {
        json_t *entry = json_array_get(field(result, "findings"), leak_index);
        if (field_is(entry, "status", "within_limit") && excess_rate(leak, limit) <= 0 &&
            !handles_only(leak)) {
            json_object_set_new(entry, "status", json_string("not_judged"));
            json_object_set(leaking, field_text(leak, "process"),
                            roster_find(roster, field_text(leak, "process")));
        }
    }
    leaking = groups_finish(leaking);
    bool by_step = limit->kind == LIMIT_PER_STEP;
    if (json_array_size(leaking) > 0)
        doubt_add(field(result, "doubts"), by_step ? "no_steps" : "too_short",
                  phrase(by_step ? "Memory grows in %s, but not in steps that a limit for each step could "
                                   "apply to. Leave out --max-growth, or judge by time, as with 1MiB/min."
                                 : "Memory grows in %s, but at no rate that a limit by time could apply "
                                   "to. Leave out --max-growth, or run it for longer.",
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
    bool grows = field_length(result, "over_limit") > 0 || field_length(result, "over_peak") > 0;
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
    json_t *result = empty_result(rules), *all = json_array();
    json_array_extend(all, field(report, "leaks"));
    json_array_extend(all, field(report, "minor"));
    json_array_extend(all, field(report, "kept"));
    FOR_EACH (finding, all)
        json_array_append_new(
            field(result, "findings"),
            judge_finding(finding, all, finding_index < field_length(report, "leaks"), rules));

    doubts_collect(field(result, "doubts"), report, &roster, &rules->limit, rules->command_failure);
    if (rules->limit.kind != LIMIT_DEFAULT) {
        excess_find(result, &roster, &rules->limit);
        doubt_leaks_without_rate(result, report, &roster, &rules->limit);
    }
    peaks_hold(result, &roster, rules);
    // A run that proves nothing does not show that an entry is no longer needed, either.
    if (field_length(result, "doubts") == 0) {
        note_unused_suppressions(result, rules->suppressions);
        json_object_set_new(result, "gone_from_baseline", baseline_gone(rules->baseline, all));
    }
    note_coverage(result, &roster, &rules->limit);
    json_decref(all);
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

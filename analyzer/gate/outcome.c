#include "analyzer/gate/outcome.h"

#include "analyzer/gate/peak_words.h"
#include "analyzer/report/cause.h"
#include "analyzer/report/fields.h"
#include "analyzer/report/finding_text.h"
#include "analyzer/report/growth_text.h"
#include "analyzer/report/handles_text.h"
#include "analyzer/report/holders_text.h"
#include "analyzer/report/kept_text.h"
#include "analyzer/report/place.h"
#include "analyzer/report/size.h"
#include "analyzer/report/vocabulary.h"

enum { MOST_EXCESSES = 8, MOST_UNJUDGED = 8 };

static struct phrase address_key(const json_t *finding)
{
    return phrase("%p", (const void *)finding);
}

struct outcome outcome_open(const json_t *result, const json_t *report)
{
    struct outcome outcome = {
        .result = result, .report = report, .roster = roster_open(report), .judged = json_object()};
    json_t *failed = json_array(), *accepted = json_array(), *unjudged = json_array(), *kept = json_array();
    FOR_EACH (entry, field(result, "findings")) {
        json_t *finding = field(entry, "finding");
        json_object_set(outcome.judged, address_key(finding).text, entry);
        if (field_is(entry, "status", "failed"))
            json_array_append(failed, finding);
        else if (field_is(entry, "status", "suppressed") || field_is(entry, "status", "in_baseline"))
            json_array_append(accepted, finding);
        else if (field_is(entry, "status", "not_judged"))
            json_array_append(unjudged, finding);
        else if (field(finding, "why_kept") && !field_is(result, "result", "fail"))
            json_array_append(kept, finding);
    }
    outcome.failed = causes_from(failed);
    outcome.accepted = causes_from(accepted);
    outcome.unjudged = causes_from(unjudged);
    outcome.kept = causes_from(kept);
    json_decref(failed);
    json_decref(accepted);
    json_decref(unjudged);
    json_decref(kept);
    return outcome;
}

void outcome_close(struct outcome *outcome)
{
    roster_close(&outcome->roster);
    json_decref(outcome->failed);
    json_decref(outcome->accepted);
    json_decref(outcome->unjudged);
    json_decref(outcome->kept);
    json_decref(outcome->judged);
}

const char *outcome_word(const struct outcome *outcome)
{
    static const char *const WORDS[] = {
        [GATE_PASS] = "PASSED", [GATE_FAIL] = "FAILED", [GATE_CANNOT_TELL] = "CANNOT TELL"};
    return WORDS[field_integer(outcome->result, "exit_code")];
}

static struct limit limit_of(const struct outcome *outcome)
{
    const json_t *limit = field(outcome->result, "limit");
    if (!limit)
        return (struct limit){.kind = LIMIT_DEFAULT};
    return (struct limit){field_is(limit, "per", "step") ? LIMIT_PER_STEP : LIMIT_PER_MINUTE,
                          field_number(limit, "bytes")};
}

// One judged process is enough for a pass, which must not be read as covering the others.
static struct phrase loops_not_judged(const struct roster *roster)
{
    json_t *members = json_array();
    FOR_EACH (process, roster->processes)
        if (process_has_steps(process) && field_is(process, "verdict", "undecided"))
            json_array_append(members, process);
    struct phrase words = {""};
    if (json_array_size(members) > 0)
        words = phrase(" Too few repeats to judge %s.", roster_name_all(roster, members).text);
    json_decref(members);
    return words;
}

static bool is_let_through(const json_t *entry)
{
    return field_is(entry, "status", "within_limit") && !field(field(entry, "finding"), "why_kept");
}

// Empty unless other holders on the same device add half as much again, which its own projection would leave
// out.
static struct phrase growth_with_others(const struct outcome *outcome, const json_t *fastest)
{
    double per_step = 0;
    size_t count = 0;
    FOR_EACH (entry, field(outcome->result, "findings")) {
        const json_t *finding = field(entry, "finding");
        if (is_let_through(entry) && !growth_is_slight(finding) &&
            json_equal(field(finding, "process"), field(fastest, "process")) &&
            json_equal(field(finding, "device"), field(fastest, "device"))) {
            per_step += field_number(finding, "bytes_per_step");
            count++;
        }
    }
    return count > 1 && per_step > 1.5 * field_number(fastest, "bytes_per_step")
               ? phrase(" Growth of +%s a step, in %zu holders together, does not fail it.",
                        size_phrase(per_step).text, count)
               : phrase("%s", "");
}

// A leak that is under the limit is mentioned however slow it is.
static struct phrase growth_let_through(const struct outcome *outcome)
{
    FOR_EACH (entry, field(outcome->result, "findings")) {
        const json_t *finding = field(entry, "finding");
        bool is_leak = entry_index < field_length(outcome->report, "leaks");
        if (!is_let_through(entry) || (!is_leak && growth_is_slight(finding)))
            continue;
        struct phrase together = growth_with_others(outcome, finding);
        if (*together.text)
            return together;
        struct phrase projection = growth_projection(finding);
        return phrase(" %s of %s does not fail it%s%s.", is_leak ? "A leak" : "Growth",
                      rate_phrase(finding).text, *projection.text ? ": " : "", projection.text);
    }
    return phrase("%s", "");
}

static struct phrase kept_memory(const struct outcome *outcome)
{
    size_t count = json_array_size(outcome->kept);
    if (count == 0)
        return phrase("%s", "");
    struct phrase most = size_phrase(field_number(cause_typical(json_array_get(outcome->kept, 0)), "bytes"));
    return count == 1 ? phrase(" One holder kept %s.", most.text)
                      : phrase(" %zu holders kept up to %s each.", count, most.text);
}

static struct phrase pass_summary(const struct outcome *outcome, const struct limit *limit)
{
    long long accepted = (long long)json_array_size(outcome->accepted);
    long long steps = field_integer(outcome->result, "steps_judged");
    long long processes = field_integer(outcome->result, "processes_judged");
    struct phrase words = limit->kind == LIMIT_DEFAULT
                              ? phrase("No leak")
                              : phrase("No growth above %s", limit_phrase(limit).text);
    if (steps > 0)
        phrase_append(&words, " over %s", phrase_count(steps, "step").text);
    if (processes > 1)
        phrase_append(&words, " in %s", phrase_count(processes, "process").text);
    if (accepted > 0)
        phrase_append(&words, ", apart from %s", phrase_count(accepted, "accepted finding").text);
    peak_words_passed(&words, outcome->result);
    return phrase("%s.%s%s%s", words.text, growth_let_through(outcome).text, kept_memory(outcome).text,
                  loops_not_judged(&outcome->roster).text);
}

struct phrase outcome_summary(const struct outcome *outcome)
{
    struct limit limit = limit_of(outcome);
    if (field_is(outcome->result, "result", "pass"))
        return pass_summary(outcome, &limit);
    if (field_is(outcome->result, "result", "cannot_tell"))
        return phrase("%s", field_text(json_array_get(field(outcome->result, "doubts"), 0), "message"));
    struct phrase words = {""};
    if (field_length(outcome->result, "over_limit") > 0)
        words = phrase("Memory grows by more than %s.", limit_phrase(&limit).text);
    else if (json_array_size(outcome->failed) > 0)
        words = phrase(handles_only(cause_typical(json_array_get(outcome->failed, 0)))
                           ? "Threads or processes pile up: %s."
                           : "Memory grows: %s.",
                       phrase_count((long long)json_array_size(outcome->failed), "leak").text);
    peak_words_failed(&words, outcome->result);
    return words;
}

struct phrase outcome_reason(const struct outcome *outcome, const json_t *cause)
{
    const json_t *entry = field(outcome->judged, address_key(cause_typical(cause)).text);
    return phrase("%s%s", field_is(entry, "status", "suppressed") ? "suppressed: " : "",
                  field_text(entry, "reason"));
}

json_t *outcome_excesses(const struct outcome *outcome)
{
    json_t *sentences = json_array();
    FOR_EACH (excess, field(outcome->result, "over_peak"))
        if (excess_index < MOST_EXCESSES)
            peak_words_excess(sentences, &outcome->roster, excess, excess_index == 0);
    FOR_EACH (excess, field(outcome->result, "over_limit")) {
        if (excess_index == MOST_EXCESSES) {
            size_t more = field_length(outcome->result, "over_limit") - MOST_EXCESSES;
            json_array_append_new(sentences, json_sprintf("%zu more are over the limit.", more));
            break;
        }
        struct limit growth = {limit_of(outcome).kind, field_number(excess, "bytes")};
        const json_t *process = roster_find(&outcome->roster, field_text(excess, "process"));
        struct phrase words = phrase("%s grows by %s on %s%s.", roster_name(&outcome->roster, process).text,
                                     limit_phrase(&growth).text, field_text(excess, "device"),
                                     json_array_size(outcome->accepted) ? ", beyond what is accepted" : "");
        if (field(excess, "untracked_bytes"))
            phrase_append(&words, " Of that, %s is resident memory that no allocation explains.",
                          size_phrase(field_number(excess, "untracked_bytes")).text);
        else if (!json_array_size(outcome->failed))
            phrase_append(&words, " It is spread over findings too small to list. If it is only warm-up, a "
                                  "longer run or --warmup will pass.");
        json_array_append_new(sentences, json_string(words.text));
    }
    return sentences;
}

json_t *outcome_unjudged_leaks(const struct outcome *outcome)
{
    json_t *sentences = json_array();
    size_t count = json_array_size(outcome->unjudged);
    for (size_t i = 0; i < count && i < MOST_UNJUDGED; i++) {
        const json_t *cause = json_array_get(outcome->unjudged, i), *finding = cause_clearest(cause);
        struct phrase place = place_brief(finding_place(finding));
        json_array_append_new(
            sentences, json_sprintf("%s%s%s (%s)", cause_in_a_line(&outcome->roster, cause).text,
                                    *place.text ? ", at " : "", place.text, field_text(finding, "id")));
    }
    if (count > MOST_UNJUDGED)
        json_array_append_new(sentences, json_sprintf("And %zu more.", count - MOST_UNJUDGED));
    return sentences;
}

json_t *outcome_kept(const struct outcome *outcome)
{
    return kept_sentences(&outcome->roster, outcome->kept, OUTCOME_MOST_KEPT);
}

json_t *outcome_holders(const struct outcome *outcome)
{
    return field_is(outcome->result, "result", "cannot_tell") ? holders_unjudged_sentences(&outcome->roster)
                                                              : json_array();
}

json_t *outcome_other_doubts(const struct outcome *outcome)
{
    json_t *sentences = json_array();
    FOR_EACH (doubt, field(outcome->result, "doubts"))
        if (doubt_index > 0 || field_is(outcome->result, "result", "fail"))
            json_array_append(sentences, field(doubt, "message"));
    return sentences;
}

json_t *outcome_notes(const struct outcome *outcome)
{
    json_t *sentences = json_array();
    FOR_EACH (entry, field(outcome->result, "unused_suppressions"))
        json_array_append_new(sentences,
                              json_sprintf("%s:%lld: unused suppression: %s %s", field_text(entry, "file"),
                                           field_integer(entry, "line"), field_text(entry, "kind"),
                                           field_text(entry, "pattern")));
    FOR_EACH (id, field(outcome->result, "gone_from_baseline"))
        json_array_append_new(sentences, json_sprintf("%s is in the baseline, but did not grow in this run",
                                                      json_string_value(id)));
    return sentences;
}

void outcome_print_failure(struct printer *printer, const struct outcome *outcome, size_t index)
{
    const json_t *cause = json_array_get(outcome->failed, index);
    cause_print_headline(printer, cause, STYLE_BAD,
                         phrase("%s %zu of %zu",
                                vocabulary_heading("kind", growth_kind("leaks", cause_clearest(cause))).text,
                                index + 1, json_array_size(outcome->failed))
                             .text);
    // Ranks that lack it here may only have had it accepted, so unlike the report this does not name them.
    struct phrase who = cause_who(&outcome->roster, cause), reason = outcome_reason(outcome, cause);
    if (*who.text)
        printer_prose(printer, MARGIN, STYLE_PLAIN, "in %s", who.text);
    json_t *outliers = cause_outliers(&outcome->roster, cause);
    FOR_EACH (sentence, outliers)
        printer_prose(printer, MARGIN, STYLE_DOUBT, "%s", json_string_value(sentence));
    json_decref(outliers);
    if (*reason.text)
        printer_prose(printer, MARGIN, STYLE_DOUBT, "%s", reason.text);
    finding_print_evidence(printer, cause_clearest(cause));
}

char *outcome_failure_text(const struct outcome *outcome, size_t index)
{
    char *text = NULL;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    if (out) {
        struct printer printer = printer_plain(out);
        outcome_print_failure(&printer, outcome, index);
        fclose(out);
    }
    return text;
}

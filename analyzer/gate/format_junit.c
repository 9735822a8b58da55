// One test case for the gate as a whole, which is there in every run, and one for each finding that matters.
#include "analyzer/gate/formats.h"

#include "analyzer/report/cause.h"
#include "analyzer/report/fields.h"
#include "analyzer/report/finding_text.h"
#include "analyzer/report/place.h"
#include "analyzer/report/safe_text.h"
#include "analyzer/report/twins.h"

#include <stdlib.h>

static void write_attribute(FILE *out, const char *name, const char *value)
{
    fprintf(out, " %s=\"", name);
    safe_text_write(out, value, TEXT_XML);
    fputc('"', out);
}

static void write_line(FILE *out, const char *text)
{
    safe_text_write(out, text, TEXT_XML);
    fputc('\n', out);
}

// Takes over the reference to `sentences`.
static void write_sentences(FILE *out, json_t *sentences)
{
    FOR_EACH (sentence, sentences)
        write_line(out, json_string_value(sentence));
    json_decref(sentences);
}

static void write_gate_case(FILE *out, const struct outcome *outcome)
{
    fputs("    <testcase classname=\"leaktrace\" name=\"gate\">\n", out);
    if (!field_is(outcome->result, "result", "pass")) {
        const char *element = field_is(outcome->result, "result", "fail") ? "failure" : "error";
        fprintf(out, "      <%s", element);
        write_attribute(out, "message", outcome_summary(outcome).text);
        fputc('>', out);
        write_sentences(out, outcome_excesses(outcome));
        FOR_EACH (cause, outcome->failed)
            write_line(out, cause_in_a_line(&outcome->roster, cause).text);
        FOR_EACH (doubt, field(outcome->result, "doubts"))
            write_line(out, field_text(doubt, "message"));
        write_sentences(out, outcome_unjudged_leaks(outcome));
        write_sentences(out, outcome_holders(outcome));
        fprintf(out, "</%s>\n", element);
    }
    fputs("      <system-out>", out);
    write_line(out, outcome_summary(outcome).text);
    write_sentences(out, outcome_kept(outcome));
    write_sentences(out, outcome_notes(outcome));
    fputs("</system-out>\n    </testcase>\n", out);
}

static bool has_twin(const struct outcome *outcome, const json_t *finding)
{
    FOR_EACH (entry, field(outcome->result, "findings"))
        if (field_is(field(entry, "finding"), "id", field_text(finding, "id")) &&
            strcmp(twins_key(field(entry, "finding")).text, twins_key(finding).text) != 0)
            return true;
    return false;
}

// The name has no line number or size in it, so that a CI's history follows the finding.
static void open_case(FILE *out, const struct outcome *outcome, const json_t *cause)
{
    const json_t *finding = cause_clearest(cause), *place = finding_place(finding);
    const json_t *origin = field(finding, "origin");
    struct phrase name = phrase("leak %s%s", field_text(finding, "id"),
                                field_is(finding, "device", "cpu") ? "" : " on the GPU");
    if (has_twin(outcome, finding)) // a CI shows only one case of each name
        phrase_append(&name, " (%s, %s: %s)", field_text(origin, "folder"), field_text(origin, "scope"),
                      field_text(origin, "statement"));
    fputs("    <testcase classname=\"leaktrace\"", out);
    write_attribute(out, "name", name.text);
    if (field(place, "file"))
        write_attribute(out, "file", place_relative_file(place));
    fputs(">\n", out);
}

static void write_failed_case(FILE *out, const struct outcome *outcome, size_t index)
{
    const json_t *cause = json_array_get(outcome->failed, index);
    open_case(out, outcome, cause);
    fputs("      <failure", out);
    write_attribute(out, "type", field_text(cause_clearest(cause), "held_by"));
    write_attribute(out, "message", cause_in_a_line(&outcome->roster, cause).text);
    fputc('>', out);
    char *text = outcome_failure_text(outcome, index);
    safe_lines_write(out, text ? text : "", TEXT_XML);
    free(text);
    fputs("</failure>\n    </testcase>\n", out);
}

void gate_write_junit(FILE *out, const struct outcome *outcome)
{
    size_t failed = json_array_size(outcome->failed), accepted = json_array_size(outcome->accepted);
    struct phrase counts = phrase("name=\"leaktrace\" tests=\"%zu\" failures=\"%zu\" errors=\"%d\"",
                                  1 + failed + accepted, failed + field_is(outcome->result, "result", "fail"),
                                  field_is(outcome->result, "result", "cannot_tell"));
    fprintf(out,
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites %s>\n  <testsuite %s skipped=\"%zu\">\n",
            counts.text, counts.text, accepted);
    write_gate_case(out, outcome);
    for (size_t i = 0; i < failed; i++)
        write_failed_case(out, outcome, i);
    FOR_EACH (cause, outcome->accepted) {
        open_case(out, outcome, cause);
        fputs("      <skipped", out);
        write_attribute(out, "message", outcome_reason(outcome, cause).text);
        fputs("/>\n    </testcase>\n", out);
    }
    fputs("  </testsuite>\n</testsuites>\n", out);
}

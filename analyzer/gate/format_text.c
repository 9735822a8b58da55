#include "analyzer/gate/formats.h"

#include "analyzer/report/cause.h"
#include "analyzer/report/fields.h"
#include "analyzer/report/finding_text.h"
#include "analyzer/report/holders_text.h"
#include "analyzer/report/kept_text.h"
#include "analyzer/report/memory_text.h"
#include "analyzer/report/process_text.h"

enum { MOST_IN_FULL = 10, MOST_ACCEPTED = 20 };

static void print_failures(struct printer *printer, const struct outcome *outcome)
{
    FOR_EACH (cause, outcome->failed) {
        if (cause_index < MOST_IN_FULL) {
            outcome_print_failure(printer, outcome, cause_index);
            continue;
        }
        if (cause_index == MOST_IN_FULL)
            printer_heading(printer, STYLE_BAD, "SLOWER LEAKS");
        cause_print_briefly(printer, &outcome->roster, cause);
    }
}

static void print_accepted(struct printer *printer, const struct outcome *outcome)
{
    FOR_EACH (cause, outcome->accepted) {
        if (cause_index == 0)
            printer_heading(printer, STYLE_BOLD, "ACCEPTED");
        if (cause_index == MOST_ACCEPTED) {
            printer_prose(printer, MARGIN, STYLE_DIM, "and %zu more",
                          json_array_size(outcome->accepted) - MOST_ACCEPTED);
            break;
        }
        cause_print_briefly(printer, &outcome->roster, cause);
        printer_prose(printer, 2 * MARGIN, STYLE_DIM, "%s", outcome_reason(outcome, cause).text);
    }
}

// Takes over the reference to `sentences`.
static void print_sentences(struct printer *printer, enum style style, const char *heading, json_t *sentences)
{
    if (json_array_size(sentences) > 0)
        printer_heading(printer, style, heading);
    FOR_EACH (sentence, sentences) {
        printer_text(printer, STYLE_PLAIN, "  %s", json_string_value(sentence)); // unwrapped, for grep
        printer_newline(printer);
    }
    json_decref(sentences);
}

static bool lacks_a_path(const struct outcome *outcome)
{
    FOR_EACH (cause, outcome->failed)
        if (field_length(cause_clearest(cause), "path") == 0)
            return true;
    return false;
}

void gate_print_text(struct printer *printer, const struct outcome *outcome)
{
    static const enum style STYLES[] = {
        [GATE_PASS] = STYLE_GOOD, [GATE_FAIL] = STYLE_BAD, [GATE_CANNOT_TELL] = STYLE_DOUBT};
    if (!field_is(outcome->result, "result", "pass"))
        memory_print_post_mortem(printer, outcome->report, &outcome->roster);
    print_failures(printer, outcome);
    print_sentences(printer, STYLE_BAD, "OVER THE LIMIT", outcome_excesses(outcome));
    print_sentences(printer, STYLE_DOUBT, "LEAKS THAT THE LIMIT CANNOT JUDGE",
                    outcome_unjudged_leaks(outcome));
    print_accepted(printer, outcome);
    kept_print(printer, &outcome->roster, outcome->kept, OUTCOME_MOST_KEPT);
    if (field_is(outcome->result, "result", "cannot_tell"))
        holders_print_unjudged(printer, &outcome->roster);
    print_sentences(printer, STYLE_BOLD, "NOT NEEDED IN THIS RUN", outcome_notes(outcome));
    if (lacks_a_path(outcome) || field_is(outcome->result, "result", "cannot_tell")) // they may say why
        warnings_print(printer, NULL, &outcome->roster);
    print_sentences(printer, STYLE_DOUBT, "ALSO IN THE WAY OF A PASS", outcome_other_doubts(outcome));

    // One line, however long: it is the one that people search a log for.
    printer_gap(printer);
    printer_text(printer, STYLE_PLAIN, "leaktrace gate: ");
    printer_text(printer, STYLES[field_integer(outcome->result, "exit_code")], "%s", outcome_word(outcome));
    printer_text(printer, STYLE_PLAIN, ". %s", outcome_summary(outcome).text);
    printer_newline(printer);
}

#include "analyzer/report/text.h"

#include "analyzer/report/absence.h"
#include "analyzer/report/cause.h"
#include "analyzer/report/fields.h"
#include "analyzer/report/finding_text.h"
#include "analyzer/report/growth_text.h"
#include "analyzer/report/holders_text.h"
#include "analyzer/report/kept_text.h"
#include "analyzer/report/memory_text.h"
#include "analyzer/report/peak_text.h"
#include "analyzer/report/process_text.h"
#include "analyzer/report/resident_text.h"
#include "analyzer/report/vocabulary.h"

#include <stdint.h>

enum { MOST_BRIEF = 5 };

struct section {
    const char *key;
    enum style style;
    size_t in_full; // how many causes get their path
    const char *rest;
};

static const struct section LEAKS = {"leaks", STYLE_BAD, 5, "slower than those above"};
static const struct section PINNED = {"pinned", STYLE_DOUBT, 2, "smaller than those above"};
static const struct section KEPT = {"kept", STYLE_DOUBT, 0, NULL};
static const struct section MINOR = {"minor", STYLE_BOLD, 0, "growing, but not enough to fail the gate"};

static void print_projection(struct printer *printer, int indent, const json_t *cause)
{
    struct phrase projection = growth_projection(cause_typical(cause));
    if (*projection.text)
        printer_prose(printer, indent, STYLE_PLAIN, "At this rate: %s.", projection.text);
}

static void print_rest(struct printer *printer, const struct roster *roster, const struct section *section,
                       const json_t *causes)
{
    size_t count = json_array_size(causes) - section->in_full, shown = 0;
    printer_gap(printer);
    printer_text(printer, section->style, "%s", vocabulary_heading("kind", section->key).text);
    printer_prose(printer, MARGIN, STYLE_PLAIN, "   %s %s (report --all shows %s)",
                  phrase_count((long long)count, "finding").text, section->rest, count == 1 ? "it" : "them");
    for (size_t i = section->in_full; i < json_array_size(causes) && shown < MOST_BRIEF; i++) {
        const json_t *cause = json_array_get(causes, i);
        if (section == &LEAKS || !growth_is_slight(json_array_get(cause, 0))) {
            cause_print_briefly(printer, roster, cause);
            if (section == &MINOR)
                print_projection(printer, 2 * MARGIN, cause);
            shown++;
        }
    }
    if (shown > 0 && shown < count)
        printer_prose(printer, MARGIN, STYLE_DIM, "and %zu more", count - shown);
}

static void print_section(struct printer *printer, const json_t *report, const struct roster *roster,
                          const struct section *section, bool everything)
{
    json_t *causes = causes_from(field(report, section->key));
    size_t count = json_array_size(causes), in_full = everything ? SIZE_MAX : section->in_full;
    for (size_t i = 0; i < count && i < in_full; i++) {
        const json_t *cause = json_array_get(causes, i);
        cause_print_headline(
            printer, cause, section->style,
            phrase("%s %zu of %zu", vocabulary_heading("kind", section->key).text, i + 1, count).text);
        if (section == &MINOR)
            print_projection(printer, MARGIN, cause);
        cause_print_details(printer, roster, cause);
    }
    if (count > in_full && section == &KEPT)
        kept_print(printer, roster, causes, MOST_BRIEF);
    else if (count > in_full)
        print_rest(printer, roster, section, causes);
    json_decref(causes);
}

// The first goes on in the current line, if that has begun.
static void print_doubts(struct printer *printer, const json_t *doubts, int indent)
{
    for (size_t i = 0; i < json_array_size(doubts) && i < MOST_BRIEF; i++)
        printer_prose(printer, indent, STYLE_PLAIN, "%s", field_text(json_array_get(doubts, i), "message"));
    if (json_array_size(doubts) > MOST_BRIEF)
        printer_prose(printer, indent, STYLE_DIM, "and %zu more, which --format json lists",
                      json_array_size(doubts) - MOST_BRIEF);
}

// No leak was found: says whether that means there is none.
static void print_absence(struct printer *printer, const struct absence *absence, const json_t *doubts)
{
    printer_gap(printer);
    bool is_good = absence->kind == ABSENCE_CLEAN || absence->kind == ABSENCE_SLIGHT_GROWTH;
    printer_text(printer, is_good ? STYLE_GOOD : STYLE_DOUBT, "%s   ",
                 vocabulary_heading("absence", absence_name(absence->kind)).text);
    int indent = printer->column;
    if (*absence->words.text)
        printer_prose(printer, indent, STYLE_PLAIN, "%s", absence->words.text);
    print_doubts(printer, doubts, indent);
}

// The leaks, or else what their absence means. Returns whether that is a verdict.
static bool print_verdict(struct printer *printer, const json_t *report, const struct roster *roster,
                          bool everything)
{
    json_t *doubts = absence_doubts(roster);
    bool is_verdict = true;
    if (field_length(report, "leaks") == 0) {
        struct absence absence = absence_weigh(report, roster);
        print_absence(printer, &absence, doubts);
        is_verdict = absence.kind != ABSENCE_CANNOT_TELL;
    } else {
        print_section(printer, report, roster, &LEAKS, everything);
        if (json_array_size(doubts) > 0)
            printer_heading(printer, STYLE_DOUBT, "ALSO IN THE WAY OF A PASS");
        print_doubts(printer, doubts, MARGIN);
    }
    json_decref(doubts);
    return is_verdict;
}

void text_print_report(struct printer *printer, const json_t *report, bool everything)
{
    struct roster roster = roster_open(report);
    memory_print_post_mortem(printer, report, &roster);
    bool has_verdict = print_verdict(printer, report, &roster, everything);
    print_section(printer, report, &roster, &PINNED, everything);
    print_section(printer, report, &roster, &KEPT, everything);
    print_section(printer, report, &roster, &MINOR, everything);
    if (!has_verdict || everything)
        holders_print_unjudged(printer, &roster);
    peak_print_briefly(printer, &roster);
    memory_print_devices(printer, &roster);
    resident_print_briefly(printer, report, &roster);
    processes_print(printer, &roster);
    warnings_print(printer, report, &roster);
    roster_close(&roster);
}

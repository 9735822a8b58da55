#include "analyzer/report/text.h"

#include "analyzer/report/absence.h"
#include "analyzer/report/cause.h"
#include "analyzer/report/fields.h"
#include "analyzer/report/finding_text.h"
#include "analyzer/report/growth_text.h"
#include "analyzer/report/holders_text.h"
#include "analyzer/report/kept_text.h"
#include "analyzer/report/memory_text.h"
#include "analyzer/report/path_text.h"
#include "analyzer/report/peak_text.h"
#include "analyzer/report/process_text.h"
#include "analyzer/report/resident_text.h"
#include "analyzer/report/vocabulary.h"

#include <stdint.h>

enum { MOST_BRIEF = 5, MOST_SLOW = 8 };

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

// Enough to act on, in a few lines.
static void print_slow_growth(struct printer *printer, const json_t *cause)
{
    const json_t *finding = cause_clearest(cause);
    struct phrase holder = path_to_holder_when_seen(finding);
    if (*holder.text)
        printer_prose(printer, 2 * MARGIN, STYLE_BOLD, "%s", holder.text);
    if (field(finding_place(finding), "source")) {
        printer_tab(printer, 2 * MARGIN);
        printer_text(printer, STYLE_DIM, field(finding, "culprit") ? "culprit " : "allocated at ");
        statement_print(printer, finding_place(finding), STYLE_PLAIN);
        printer_newline(printer);
    }
    print_projection(printer, 2 * MARGIN, cause);
}

static void print_rest(struct printer *printer, const struct roster *roster, const struct section *section,
                       const json_t *causes, size_t in_full)
{
    size_t count = json_array_size(causes) - in_full, shown = 0;
    printer_gap(printer);
    printer_text(printer, section->style, "%s", vocabulary_heading("kind", section->key).text);
    printer_prose(printer, MARGIN, STYLE_PLAIN, "   %s %s (report --all shows %s)",
                  phrase_count((long long)count, "finding").text, section->rest, count == 1 ? "it" : "them");
    for (size_t i = in_full;
         i < json_array_size(causes) && shown < (section == &MINOR ? MOST_SLOW : MOST_BRIEF); i++, shown++) {
        cause_print_briefly(printer, roster, json_array_get(causes, i));
        if (section == &MINOR)
            print_slow_growth(printer, json_array_get(causes, i));
    }
    if (shown < count)
        printer_prose(printer, MARGIN, STYLE_DIM, "and %zu more", count - shown);
}

static void print_section(struct printer *printer, const json_t *report, const struct roster *roster,
                          const struct section *section, bool everything)
{
    json_t *causes = causes_from(field(report, section->key));
    for (size_t i = json_array_size(causes); section == &MINOR && !everything && i--;)
        if (growth_is_slight(cause_clearest(json_array_get(causes, i))))
            json_array_remove(causes, i);
    size_t count = json_array_size(causes), in_full = everything ? SIZE_MAX : section->in_full;
    // Descriptors have no size to rank them by, and run out long before memory does.
    for (size_t i = 0; section == &MINOR && i < count; i++) {
        if (i >= in_full && field(cause_typical(json_array_get(causes, i)), "handles")) {
            json_array_insert(causes, in_full++, json_array_get(causes, i));
            json_array_remove(causes, i + 1);
        }
    }
    for (size_t i = 0; i < count && i < in_full; i++) {
        const json_t *cause = json_array_get(causes, i);
        cause_print_headline(
            printer, cause, section->style,
            phrase("%s %zu of %zu",
                   vocabulary_heading("kind", growth_kind(section->key, cause_clearest(cause))).text, i + 1,
                   count)
                .text);
        if (section == &MINOR)
            print_projection(printer, MARGIN, cause);
        cause_print_details(printer, roster, cause);
    }
    if (count > in_full && section == &KEPT)
        kept_print(printer, roster, causes, MOST_BRIEF);
    else if (count > in_full)
        print_rest(printer, roster, section, causes, in_full);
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
    bool is_good = absence->kind == ABSENCE_CLEAN;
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

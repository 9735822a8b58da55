#include "analyzer/report/text.h"

#include "analyzer/report/cause.h"
#include "analyzer/report/fields.h"
#include "analyzer/report/finding_text.h"
#include "analyzer/report/memory_text.h"
#include "analyzer/report/process_text.h"
#include "analyzer/report/size.h"

#include <stdint.h>

enum { MOST_BRIEF = 5 };

struct section {
    const char *key, *label;
    enum style style;
    size_t in_full; // how many causes get their path
    const char *rest;
};

static const struct section SECTIONS[] = {
    {"leaks", "LEAK", STYLE_BAD, 5, "slower than those above"},
    {"pinned", "PINNED", STYLE_DOUBT, 2, "smaller than those above"},
    {"minor", "MINOR", STYLE_DOUBT, 0, "growing, but too slowly to fail the gate"},
};

static void print_rest(struct printer *printer, const struct roster *roster, const struct section *section,
                       const json_t *causes)
{
    size_t count = json_array_size(causes) - section->in_full;
    printer_gap(printer);
    printer_text(printer, section->style, "%s", section->label);
    printer_prose(printer, MARGIN, STYLE_PLAIN, "   %s %s (report --all shows %s)",
                  phrase_count((long long)count, "finding").text, section->rest,
                  count == 1 ? "its path" : "their paths");
    for (size_t i = 0; i < count && i < MOST_BRIEF; i++)
        cause_print_briefly(printer, roster, json_array_get(causes, section->in_full + i));
    if (count > MOST_BRIEF)
        printer_prose(printer, MARGIN, STYLE_DIM, "and %zu more", count - MOST_BRIEF);
}

static void print_section(struct printer *printer, const json_t *report, const struct roster *roster,
                          const struct section *section, bool everything)
{
    json_t *causes = causes_from(field(report, section->key));
    size_t count = json_array_size(causes), in_full = everything ? SIZE_MAX : section->in_full;
    for (size_t i = 0; i < count && i < in_full; i++)
        cause_print(printer, roster, json_array_get(causes, i), section->style,
                    phrase("%s %zu of %zu", section->label, i + 1, count).text);
    if (count > in_full)
        print_rest(printer, roster, section, causes);
    json_decref(causes);
}

struct evidence {
    long long judged_steps, unjudged_steps; // the most that any one process made
    double judged_seconds;
    bool incomplete;
};

static struct evidence weigh(const json_t *report)
{
    struct evidence evidence = {.incomplete = field_length(report, "warnings") > 0};
    FOR_EACH (process, field(report, "processes")) {
        bool judged = !field_is(process, "verdict", "undecided");
        long long *steps = judged ? &evidence.judged_steps : &evidence.unjudged_steps;
        if (process_has_steps(process) && field_integer(process, "steps") > *steps)
            *steps = field_integer(process, "steps");
        if (judged && field_number(process, "seconds") > evidence.judged_seconds)
            evidence.judged_seconds = field_number(process, "seconds");
        evidence.incomplete |= !field_flag(process, "complete");
    }
    return evidence;
}

static void print_verdict(struct printer *printer, enum style style, const char *label, const char *why)
{
    printer_gap(printer);
    printer_text(printer, style, "%s   ", label);
    printer_prose(printer, printer->column, STYLE_PLAIN, "%s", why);
}

// No leak was found: says whether that means there is none.
static void print_absence(struct printer *printer, const json_t *report)
{
    struct evidence evidence = weigh(report);
    const char *growth = field_length(report, "minor") ? "Only minor growth" : "Nothing grows";
    struct phrase why;
    bool decided = false;
    if (evidence.incomplete) {
        why =
            phrase("No leak shows in what was recorded, but part of the trace is missing: see the warnings.");
    } else if (evidence.judged_steps > 0) {
        decided = true;
        why = phrase("%s over %s.", growth, phrase_count(evidence.judged_steps, "step").text);
    } else if (evidence.unjudged_steps > 0) {
        why = phrase("Too few steps (%lld) to tell growth from warm-up. Run the loop for longer.",
                     evidence.unjudged_steps);
    } else if (evidence.judged_seconds > 0) {
        decided = true;
        why = phrase("%s over %s. No loop was found, so it was judged by time.", growth,
                     duration_phrase(evidence.judged_seconds).text);
    } else {
        why = phrase(
            "No loop was found, and the run was too short to judge by time. Run it for longer, or mark its "
            "steps with leaktrace.step() or leaktrace_step().");
    }
    print_verdict(printer, decided ? STYLE_GOOD : STYLE_DOUBT, decided ? "NO LEAK" : "CANNOT TELL", why.text);
}

void text_print_report(struct printer *printer, const json_t *report, bool everything)
{
    struct roster roster = roster_open(report);
    memory_print_post_mortem(printer, &roster);
    if (field_length(report, "leaks") == 0)
        print_absence(printer, report);
    for (size_t i = 0; i < sizeof SECTIONS / sizeof *SECTIONS; i++)
        print_section(printer, report, &roster, &SECTIONS[i], everything);
    memory_print_largest(printer, &roster);
    memory_print_devices(printer, &roster);
    processes_print(printer, &roster);
    warnings_print(printer, report, &roster);
    roster_close(&roster);
}

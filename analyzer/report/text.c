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
    {"minor", "MINOR", STYLE_BOLD, 0, "growing, but not enough to fail the gate"},
};

static void print_rest(struct printer *printer, const struct roster *roster, const struct section *section,
                       const json_t *causes)
{
    size_t count = json_array_size(causes) - section->in_full, shown = 0;
    printer_gap(printer);
    printer_text(printer, section->style, "%s", section->label);
    printer_prose(printer, MARGIN, STYLE_PLAIN, "   %s %s (report --all shows %s)",
                  phrase_count((long long)count, "finding").text, section->rest, count == 1 ? "it" : "them");
    for (size_t i = section->in_full; i < json_array_size(causes) && shown < MOST_BRIEF; i++) {
        const json_t *cause = json_array_get(causes, i);
        if (section->style == STYLE_BAD || !finding_is_slight(json_array_get(cause, 0))) {
            cause_print_briefly(printer, roster, cause);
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

static const json_t *failed_command(const struct roster *roster)
{
    FOR_EACH (process, roster->processes)
        if (process_failed(process) && roster_is_root(roster, process))
            return process;
    return NULL;
}

// Why the lack of a finding proves nothing; empty if it does.
static struct phrase doubt_about(const struct evidence *evidence, const struct roster *roster)
{
    const json_t *job = roster_unjudged_job(roster), *failed = failed_command(roster);
    long long steps = job ? field_integer(job, "steps") : evidence->unjudged_steps;
    if (evidence->incomplete)
        return phrase(
            "No leak shows in what was recorded, but part of the trace is missing: see the warnings.");
    if (!job && (evidence->judged_steps > 0 || (evidence->judged_seconds > 0 && steps == 0)))
        return phrase("%s", "");
    if (failed)
        return phrase("The command %s before it had made enough steps to judge.",
                      process_ending(failed).text);
    if (steps > 0)
        return phrase("Too few steps (%lld) to tell growth from warm-up. Run the loop for longer.", steps);
    return phrase("No loop was found, and the program did not allocate for long enough to be judged by time. "
                  "Run it for "
                  "longer, or mark its steps with leaktrace.step() or leaktrace_step().");
}

// No leak was found: says whether that means there is none.
static void print_absence(struct printer *printer, const json_t *report, const struct roster *roster)
{
    struct evidence evidence = weigh(report);
    struct phrase words = doubt_about(&evidence, roster);
    const json_t *fastest = json_array_get(field(report, "minor"), 0);
    printer_gap(printer);
    if (*words.text) {
        printer_text(printer, STYLE_DOUBT, "CANNOT TELL   ");
    } else {
        if (fastest && !finding_is_slight(fastest))
            printer_text(printer, STYLE_DOUBT, "NO LEAK THAT FAILS THE GATE   ");
        else
            printer_text(printer, STYLE_GOOD, "NO LEAK   ");
        words = fastest ? phrase("Only minor growth (the fastest: %s)", rate_phrase(fastest).text)
                        : phrase("Nothing grows");
        if (evidence.judged_steps > 0)
            phrase_append(&words, " over %s.", phrase_count(evidence.judged_steps, "step").text);
        else
            phrase_append(&words, " over %s. No loop was found, so it was judged by time.",
                          duration_phrase(evidence.judged_seconds).text);
    }
    printer_prose(printer, printer->column, STYLE_PLAIN, "%s", words.text);
}

void text_print_report(struct printer *printer, const json_t *report, bool everything)
{
    struct roster roster = roster_open(report);
    memory_print_post_mortem(printer, &roster);
    if (field_length(report, "leaks") == 0)
        print_absence(printer, report, &roster);
    for (size_t i = 0; i < sizeof SECTIONS / sizeof *SECTIONS; i++)
        print_section(printer, report, &roster, &SECTIONS[i], everything);
    memory_print_largest(printer, &roster);
    memory_print_devices(printer, &roster);
    processes_print(printer, &roster);
    warnings_print(printer, report, &roster);
    roster_close(&roster);
}

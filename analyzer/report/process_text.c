#include "analyzer/report/process_text.h"

#include "analyzer/report/cause.h"
#include "analyzer/report/fields.h"
#include "analyzer/report/place.h"
#include "analyzer/report/size.h"

#include <signal.h>
#include <string.h>

enum { CONTINUATION = 4, MOST_LINES = 8, MOST_WARNINGS = 8 };

struct phrase process_ending(const json_t *process)
{
    if (field_is(process, "ended", "killed"))
        return phrase(field_integer(process, "signal") == SIGTERM  ? "was terminated"
                      : field_integer(process, "signal") == SIGINT ? "was interrupted"
                                                                   : "was killed");
    if (field_is(process, "ended", "running"))
        return phrase("is still running");
    if (field_is(process, "ended", "detached"))
        return phrase("was left running");
    long long status = field_integer(process, "exit_code");
    return status ? phrase("exited with status %lld", status) : phrase("%s", "");
}

const char *process_verdict(const json_t *process, const char *verdict)
{
    if (strcmp(verdict, "undecided") == 0)
        return process_has_steps(process) ? "too short to judge" : "not judged";
    bool is_doubted = strcmp(verdict, "steady") == 0 && field_length(process, "doubts") > 0;
    return is_doubted ? "steady as far as the trace shows" : verdict;
}

static enum style style_of_verdict(const json_t *process)
{
    if (field_is(process, "verdict", "steady"))
        return field_length(process, "doubts") > 0 ? STYLE_DOUBT : STYLE_GOOD;
    return field_is(process, "verdict", "grows") ? STYLE_BAD : STYLE_PLAIN;
}

static bool is_worth_a_line(const struct roster *roster, const json_t *process)
{
    return process_has_steps(process) || !field_is(process, "verdict", "undecided") ||
           field_length(process, "doubts") > 0 ||
           (roster_is_root(roster, process) && !field_is(process, "ended", "exec"));
}

// "40 steps", or "38 to 40 steps" if the members differ.
static struct phrase steps_of(const json_t *members)
{
    long long least = field_integer(json_array_get(members, 0), "steps"), most = least;
    FOR_EACH (member, members) {
        long long steps = field_integer(member, "steps");
        least = steps < least ? steps : least;
        most = steps > most ? steps : most;
    }
    return least == most ? phrase_count(most, "step")
                         : phrase("%lld to %s", least, phrase_count(most, "step").text);
}

static struct phrase work_of(const json_t *members)
{
    const json_t *process = json_array_get(members, 0);
    struct phrase loop = place_brief(field(process, "loop"));
    struct phrase words = process_has_steps(process) ? steps_of(members) : phrase("no steps");
    if (field_is(process, "step_source", "marked"))
        phrase_append(&words, " marked by the program");
    else if (*loop.text)
        phrase_append(&words, " counted at %s", loop.text);
    if (json_array_size(members) == 1)
        phrase_append(&words, ", %s", duration_phrase(field_number(process, "seconds")).text);
    return words;
}

static void print_group(struct printer *printer, const struct roster *roster, const json_t *members)
{
    const json_t *process = json_array_get(members, 0);
    printer_text(printer, STYLE_PLAIN, "  %s: ", roster_name_all(roster, members).text);
    printer_text(printer, style_of_verdict(process), "%s",
                 process_verdict(process, field_text(process, "verdict")));
    printer_text(printer, STYLE_PLAIN, "; %s", work_of(members).text);
    struct phrase ending = process_ending(process);
    if (*ending.text) {
        printer_text(printer, STYLE_PLAIN, "; ");
        printer_text(printer, STYLE_DOUBT, "%s%s", json_array_size(members) > 1 ? "each " : "", ending.text);
    }
    printer_newline(printer);
}

static struct phrase likeness(const struct roster *roster, const json_t *process)
{
    return phrase("%s|%d|%d|%d|%s|%s|%s|%s", field_text(process, "verdict"),
                  field_length(process, "doubts") > 0, roster_is_worker(roster, process),
                  field(process, "rank") != NULL, field_text(process, "step_source"),
                  process_ending(process).text, place_brief(field(process, "loop")).text,
                  process_has_steps(process) ? "" : process_command(process).text);
}

// Lower comes first, so that what is cut from a long list matters least.
static int importance(const struct roster *roster, const json_t *process)
{
    if (field_is(process, "verdict", "grows") || field_length(process, "doubts") > 0 ||
        roster_is_root(roster, process))
        return 0;
    return process_has_steps(process) && !field_is(process, "verdict", "undecided") ? 1 : 2;
}

void processes_print(struct printer *printer, const struct roster *roster)
{
    json_t *groups = json_object();
    for (int level = 0; level <= 2; level++)
        FOR_EACH (process, roster->processes)
            if (is_worth_a_line(roster, process) && importance(roster, process) == level)
                group_add(groups, likeness(roster, process).text, process);
    groups = groups_finish(groups);

    size_t left = json_array_size(roster->processes);
    printer_gap(printer);
    printer_text(printer, STYLE_BOLD, "TRACED");
    printer_prose(printer, 0, STYLE_PLAIN, "   %s", phrase_count((long long)left, "process").text);
    FOR_EACH (members, groups) {
        if (members_index == MOST_LINES)
            break;
        print_group(printer, roster, members);
        left -= json_array_size(members);
    }
    if (left > 0)
        printer_prose(printer, MARGIN, STYLE_DIM, "%s%s", phrase_count((long long)left, "other process").text,
                      json_array_size(groups) > MOST_LINES ? ", which --format json lists"
                                                           : " without steps, not judged");
    json_decref(groups);
}

static void print_warning(struct printer *printer, size_t *count, const char *who, const char *warning)
{
    if (++*count > MOST_WARNINGS)
        return;
    if (*count == 1)
        printer_heading(printer, STYLE_DOUBT, "WARNINGS");
    printer_text(printer, STYLE_PLAIN, "  - ");
    printer_prose(printer, CONTINUATION, STYLE_PLAIN, "%s%s%s", who, *who ? ": " : "", warning);
}

void warnings_print(struct printer *printer, const json_t *report, const struct roster *roster)
{
    size_t count = 0;
    FOR_EACH (warning, field(report, "warnings"))
        print_warning(printer, &count, "", json_string_value(warning));

    json_t *groups = json_object();
    FOR_EACH (process, roster->processes)
        FOR_EACH (warning, field(process, "warnings"))
            group_add(groups, json_string_value(warning), process);
    for (void *at = json_object_iter(groups); at; at = json_object_iter_next(groups, at)) {
        bool alone = json_array_size(roster->processes) == 1;
        print_warning(printer, &count, alone ? "" : roster_name_all(roster, json_object_iter_value(at)).text,
                      json_object_iter_key(at));
    }
    json_decref(groups);
    if (count > MOST_WARNINGS)
        printer_prose(printer, MARGIN, STYLE_DIM, "and %zu more, which --format json lists",
                      count - MOST_WARNINGS);
}

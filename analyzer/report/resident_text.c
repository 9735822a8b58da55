#include "analyzer/report/resident_text.h"

#include "analyzer/report/cause.h"
#include "analyzer/report/fields.h"
#include "analyzer/report/peak_text.h"
#include "analyzer/report/place.h"
#include "analyzer/report/size.h"
#include "analyzer/report/vocabulary.h"

enum { BRIEF_PARTS = 4, MOST_DETAILS = 5, MOST_HOSTS = 4 };

// The `cause` of a finding that says the same.
static const char *same_finding(const json_t *cause)
{
    if (field_is(cause, "cause", "free_in_heap") || field_is(cause, "cause", "free_in_arenas"))
        return "fragmentation";
    return field_text(cause, "cause");
}

struct phrase resident_cause_words(const json_t *cause)
{
    const char *words = vocabulary_words("resident_cause", field_text(cause, "cause"));
    if (field(cause, "count"))
        return phrase("The number of %s kept rising, to %lld", words, field_integer(cause, "count"));
    return phrase("%s %s", size_phrase(field_number(cause, "bytes")).text, words);
}

bool resident_counts_grow(const json_t *report)
{
    FOR_EACH (process, field(report, "processes"))
        FOR_EACH (cause, field(field(process, "resident"), "causes"))
            if (field(cause, "count"))
                return true;
    return false;
}

// A worker has most of its parent's memory too, without being the one to ask.
static double unshared_bytes(const json_t *process)
{
    double bytes = field_number(field(process, "resident"), "bytes");
    FOR_EACH (part, field(field(process, "resident"), "parts"))
        bytes -= field_is(part, "name", "shared") ? field_number(part, "bytes") : 0;
    return bytes;
}

static const json_t *largest_process(const struct roster *roster)
{
    const json_t *largest = NULL;
    FOR_EACH (process, roster->processes)
        if (unshared_bytes(process) > unshared_bytes(largest))
            largest = process;
    return largest;
}

static bool is_told_by_finding(const json_t *report, const json_t *process, const json_t *cause)
{
    const char *same = same_finding(cause);
    FOR_EACH (finding, field(report, "leaks")) {
        bool tells = field_is(finding, "cause", same);
        FOR_EACH (handles, field(finding, "handles"))
            tells |= field_is(handles, "kind", field_text(cause, "cause"));
        if (tells && field_is(finding, "process", field_text(process, "id")))
            return true;
    }
    return false;
}

// One line for each kind, with the figure of the process that has the most. A leak has said it already.
static void print_causes(struct printer *printer, const json_t *report, const struct roster *roster)
{
    json_t *members = json_object(), *largest = json_object();
    FOR_EACH (process, roster->processes) {
        FOR_EACH (cause, field(field(process, "resident"), "causes")) {
            const char *kind = field_text(cause, "cause");
            if (is_told_by_finding(report, process, cause))
                continue;
            group_add(members, kind, process);
            if (field_number(cause, "bytes") >= field_number(field(largest, kind), "bytes"))
                json_object_set(largest, kind, cause);
        }
    }
    for (void *at = json_object_iter(members); at; at = json_object_iter_next(members, at)) {
        const json_t *cause = field(largest, json_object_iter_key(at)),
                     *processes = json_object_iter_value(at);
        struct phrase who = {""};
        if (json_array_size(processes) > 1 || process_needs_name(roster, json_array_get(processes, 0)))
            who = phrase(json_array_size(processes) > 1 ? " (the most among %s)" : " in %s",
                         roster_name_all(roster, processes).text);
        printer_prose(printer, MARGIN, STYLE_DOUBT, "%s%s. %s", resident_cause_words(cause).text, who.text,
                      field_text(cause, "advice"));
    }
    json_decref(members);
    json_decref(largest);
}

static void print_jobs(struct printer *printer, const json_t *report, const struct roster *roster)
{
    FOR_EACH (host, field(report, "resident"))
        if (field_integer(host, "processes") > 1 && host_index < MOST_HOSTS)
            printer_prose(printer, MARGIN, STYLE_PLAIN, "%s%s%s had %s together, counting shared pages once.",
                          phrase_count(field_integer(host, "processes"), "process").text,
                          roster->several_hosts ? " on " : "",
                          roster->several_hosts ? field_text(host, "host") : "",
                          size_phrase(field_number(host, "bytes")).text);
}

static void print_headline(struct printer *printer, const struct roster *roster, const json_t *process)
{
    printer_gap(printer);
    printer_text(printer, STYLE_BOLD, "RESIDENT   %s",
                 size_phrase(field_number(field(process, "resident"), "bytes")).text);
    if (process_needs_name(roster, process))
        printer_text(printer, STYLE_PLAIN, " in %s", roster_name(roster, process).text);
}

void resident_print_briefly(struct printer *printer, const json_t *report, const struct roster *roster)
{
    const json_t *process = largest_process(roster);
    if (!process)
        return;
    struct phrase parts = {""};
    FOR_EACH (part, field(field(process, "resident"), "parts"))
        if (part_index < BRIEF_PARTS)
            phrase_append(&parts, "%s %s %s", part_index ? "," : ":",
                          vocabulary_words("part", field_text(part, "name")),
                          size_phrase(field_number(part, "bytes")).text);
    print_headline(printer, roster, process);
    printer_prose(printer, MARGIN, STYLE_PLAIN, "%s", parts.text);
    print_jobs(printer, report, roster);
    print_causes(printer, report, roster);
}

static void print_details(struct printer *printer, const char *heading, const json_t *entries)
{
    FOR_EACH (entry, entries) {
        if (entry_index == MOST_DETAILS)
            break;
        if (!entry_index)
            printer_heading(printer, STYLE_DIM, heading);
        printer_text(printer, STYLE_PLAIN, "  %8s  ", size_phrase(field_number(entry, "bytes")).text);
        struct phrase name =
            field(entry, "name") ? phrase("%s", field_text(entry, "name")) : place_brief(entry);
        printer_text(printer, STYLE_PLACE, "%s", *name.text ? name.text : "before your code ran");
        if (field(entry, "source"))
            printer_text(printer, STYLE_PLAIN, "   %s", field_text(entry, "source"));
        printer_newline(printer);
    }
}

static void print_process(struct printer *printer, const struct roster *roster, const json_t *process)
{
    const json_t *resident = field(process, "resident");
    print_headline(printer, roster, process);
    if (field_integer(resident, "step") > 0)
        printer_text(printer, STYLE_PLAIN, ", in step %lld", field_integer(resident, "step"));
    printer_newline(printer);
    FOR_EACH (part, field(resident, "parts")) {
        share_print(printer, vocabulary_words("part", field_text(part, "name")), field_number(part, "bytes"),
                    field_number(resident, "bytes"), STYLE_DIM);
        printer_newline(printer);
    }
    print_details(printer, "  Of all that, imports brought in", field(resident, "imports"));
    print_details(printer, "  Mapped data files", field(resident, "mapped_files"));
    print_details(printer, "  Mapped by libraries for themselves", field(resident, "own_allocators"));
}

void resident_print(struct printer *printer, const json_t *report, const struct roster *roster,
                    bool everything)
{
    const json_t *largest = largest_process(roster);
    FOR_EACH (process, roster->processes)
        if (field(process, "resident") && (everything || process == largest))
            print_process(printer, roster, process);
    printer_gap(printer);
    print_jobs(printer, report, roster);
    print_causes(printer, NULL, roster);
}

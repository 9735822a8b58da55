#include "analyzer/report/holders_text.h"

#include "analyzer/report/fields.h"
#include "analyzer/report/finding_text.h"
#include "analyzer/report/mapped_text.h"
#include "analyzer/report/path_text.h"
#include "analyzer/report/place.h"
#include "analyzer/report/size.h"

enum { DEVICE_COLUMN = 12, NAME_COLUMN = 20, SITE_COLUMN = 80, LONGEST_NAME = 58, MOST_UNJUDGED = 5 };

static bool several_processes(const json_t *holders)
{
    FOR_EACH (holder, holders)
        if (!field_is(holder, "process", field_text(json_array_get(holders, 0), "process")))
            return true;
    return false;
}

static struct phrase name_of(const json_t *holder)
{
    struct phrase name = path_in_a_line(field(holder, "path"));
    return phrase_shortened(*name.text ? name.text : finding_holder(holder).text, LONGEST_NAME);
}

static void print_row(struct printer *printer, const json_t *holder, bool name_process)
{
    printer_text(printer, STYLE_BOLD, "%10s", size_phrase(field_number(holder, "bytes")).text);
    printer_tab(printer, DEVICE_COLUMN);
    printer_text(printer, STYLE_PLAIN, "%s", field_text(holder, "device"));
    printer_tab(printer, NAME_COLUMN);
    printer_text(printer, STYLE_PLAIN, "%s", name_of(holder).text);
    if (field_length(holder, "sites") > 0) {
        printer_tab(printer, SITE_COLUMN);
        printer_text(printer, STYLE_PLACE, "%s", place_brief(json_array_get(field(holder, "sites"), 0)).text);
    }
    if (name_process)
        printer_text(printer, STYLE_DIM, "   process %s", field_text(holder, "process"));
    printer_newline(printer);
    FOR_EACH (other, field(holder, "also_held_by")) {
        if (!other_index)
            printer_prose(printer, NAME_COLUMN, STYLE_DIM, "through %s",
                          path_to_holder(field(holder, "path")).text);
        printer_prose(printer, NAME_COLUMN, STYLE_DIM, "and by %s",
                      path_to_holder(field(other, "path")).text);
    }
    mapped_print(printer, NAME_COLUMN, holder);
    if (field(holder, "advice"))
        printer_prose(printer, NAME_COLUMN, STYLE_DIM, "%s", field_text(holder, "advice"));
}

// `whose` may be empty.
static void print_table(struct printer *printer, const json_t *holders, size_t most, const char *whose)
{
    bool several = several_processes(holders);
    long long step = field_integer(json_array_get(holders, 0), "step");
    printer_text(printer, STYLE_BOLD, "LARGEST HOLDERS");
    if (*whose)
        printer_text(printer, STYLE_PLAIN, "   of %s", whose);
    if (!several && step > 0)
        printer_text(printer, STYLE_PLAIN, "   in the snapshot at step %lld", step);
    printer_newline(printer);
    printer_gap(printer);
    printer_prose(printer, 0, STYLE_DIM, "%10s  %-*s%-*s%s", "size", NAME_COLUMN - DEVICE_COLUMN, "device",
                  SITE_COLUMN - NAME_COLUMN, "holder", "allocated at");
    for (size_t i = 0; i < json_array_size(holders) && i < most; i++)
        print_row(printer, json_array_get(holders, i), several);
    printer_gap(printer);
}

static void print_in_full(struct printer *printer, const json_t *holders)
{
    bool several = several_processes(holders);
    FOR_EACH (holder, holders) {
        printer_gap(printer);
        printer_text(printer, STYLE_BOLD, "HOLDER %zu of %zu   %s on %s", holder_index + 1,
                     json_array_size(holders), size_phrase(field_number(holder, "bytes")).text,
                     field_text(holder, "device"));
        printer_text(printer, STYLE_PLAIN, " in %s",
                     phrase_count(field_integer(holder, "objects"), "object").text);
        if (field_integer(holder, "step") > 0)
            printer_text(printer, STYLE_PLAIN, ", at step %lld", field_integer(holder, "step"));
        printer_text(printer, STYLE_PLAIN, "   %s", finding_holder(holder).text);
        if (several)
            printer_text(printer, STYLE_DIM, "   process %s", field_text(holder, "process"));
        printer_newline(printer);
        mapped_print(printer, MARGIN, holder);
        finding_print_evidence(printer, holder);
    }
}

void holders_print(struct printer *printer, const json_t *holders, bool paths)
{
    if (paths) {
        print_in_full(printer, holders);
        return;
    }
    print_table(printer, holders, json_array_size(holders), "");
    printer_prose(printer, 0, STYLE_DIM,
                  "--name, --site or --shape shows the whole path to those that match.");
}

static double bytes_held(const json_t *process)
{
    double bytes = 0;
    FOR_EACH (holder, field(process, "largest_holders"))
        bytes += field_number(holder, "bytes");
    return bytes;
}

// Ranks and workers are alike, and launchers hold little, so one process speaks for all.
static const json_t *largest_unjudged(const struct roster *roster)
{
    const json_t *largest = NULL;
    FOR_EACH (process, roster->processes)
        if (bytes_held(process) > bytes_held(largest))
            largest = process;
    return largest;
}

void holders_print_unjudged(struct printer *printer, const struct roster *roster)
{
    const json_t *process = largest_unjudged(roster);
    if (!process)
        return;
    printer_gap(printer);
    print_table(printer, field(process, "largest_holders"), MOST_UNJUDGED,
                json_array_size(roster->processes) > 1 ? roster_name(roster, process).text : "");
    printer_prose(printer, 0, STYLE_DIM, "These need not be leaks. `leaktrace why` shows the path to each.");
}

json_t *holders_unjudged_sentences(const struct roster *roster)
{
    const json_t *process = largest_unjudged(roster), *holders = field(process, "largest_holders");
    json_t *sentences = json_array();
    for (size_t i = 0; i < json_array_size(holders) && i < MOST_UNJUDGED; i++) {
        const json_t *holder = json_array_get(holders, i);
        struct phrase site = place_brief(json_array_get(field(holder, "sites"), 0));
        struct phrase words =
            phrase("%s on %s", size_phrase(field_number(holder, "bytes")).text, field_text(holder, "device"));
        if (json_array_size(roster->processes) > 1)
            phrase_append(&words, " in %s", roster_name(roster, process).text);
        json_array_append_new(sentences, json_sprintf("%s: %s%s%s", words.text, name_of(holder).text,
                                                      *site.text ? ", allocated at " : "", site.text));
    }
    return sentences;
}

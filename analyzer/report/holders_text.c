#include "analyzer/report/holders_text.h"

#include "analyzer/report/fields.h"
#include "analyzer/report/finding_text.h"
#include "analyzer/report/path_text.h"
#include "analyzer/report/place.h"
#include "analyzer/report/size.h"

enum { DEVICE_COLUMN = 12, NAME_COLUMN = 20, SITE_COLUMN = 80, LONGEST_NAME = 58 };

static bool several_processes(const json_t *holders)
{
    FOR_EACH (holder, holders)
        if (!field_is(holder, "process", field_text(json_array_get(holders, 0), "process")))
            return true;
    return false;
}

static void print_row(struct printer *printer, const json_t *holder, bool name_process)
{
    struct phrase name = path_in_a_line(field(holder, "path"));
    printer_text(printer, STYLE_BOLD, "%10s", size_phrase(field_number(holder, "bytes")).text);
    printer_tab(printer, DEVICE_COLUMN);
    printer_text(printer, STYLE_PLAIN, "%s", field_text(holder, "device"));
    printer_tab(printer, NAME_COLUMN);
    printer_text(printer, STYLE_PLAIN, "%s",
                 phrase_shortened(*name.text ? name.text : finding_holder(holder).text, LONGEST_NAME).text);
    if (field_length(holder, "sites") > 0) {
        printer_tab(printer, SITE_COLUMN);
        printer_text(printer, STYLE_PLACE, "%s", place_brief(json_array_get(field(holder, "sites"), 0)).text);
    }
    if (name_process)
        printer_text(printer, STYLE_DIM, "   process %s", field_text(holder, "process"));
    printer_newline(printer);
}

static void print_table(struct printer *printer, const json_t *holders)
{
    bool several = several_processes(holders);
    long long step = field_integer(json_array_get(holders, 0), "step");
    printer_text(printer, STYLE_BOLD, "LARGEST HOLDERS");
    if (!several && step > 0)
        printer_text(printer, STYLE_PLAIN, "   in the snapshot at step %lld", step);
    printer_newline(printer);
    printer_gap(printer);
    printer_prose(printer, 0, STYLE_DIM, "%10s  %-*s%-*s%s", "size", NAME_COLUMN - DEVICE_COLUMN, "device",
                  SITE_COLUMN - NAME_COLUMN, "holder", "allocated at");
    FOR_EACH (holder, holders)
        print_row(printer, holder, several);
    printer_gap(printer);
    printer_prose(printer, 0, STYLE_DIM,
                  "--name, --site or --shape shows the whole path to those that match.");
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
        finding_print_evidence(printer, holder);
    }
}

void holders_print(struct printer *printer, const json_t *holders, bool paths)
{
    if (paths)
        print_in_full(printer, holders);
    else
        print_table(printer, holders);
}

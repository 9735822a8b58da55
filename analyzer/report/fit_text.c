#include "analyzer/report/fit_text.h"

#include "analyzer/report/fields.h"
#include "analyzer/report/place.h"
#include "analyzer/report/size.h"
#include "analyzer/report/vocabulary.h"

enum { MOST_ROWS = 8, LONGEST_SOURCE = 60 };

static void print_headline(struct printer *printer, const json_t *fit)
{
    struct phrase limit = size_phrase(field_number(fit, "limit"));
    if (field_integer(fit, "largest") > 0)
        printer_prose(printer, 0, STYLE_GOOD, "FITS   up to size %lld within %s",
                      field_integer(fit, "largest"), limit.text);
    else if (field(fit, "limit"))
        printer_prose(printer, 0, STYLE_BAD, "DOES NOT FIT   within %s, at any size", limit.text);
    printer_text(printer, STYLE_BOLD, "PEAK   %s on %s at size %.10g",
                 size_phrase(field_number(fit, "bytes")).text, field_text(fit, "device"),
                 field_number(fit, "size"));
    if (field(fit, "phase"))
        printer_text(printer, STYLE_PLAIN, ", %s", vocabulary_words("phase", field_text(fit, "phase")));
    if (*place_brief(field(fit, "site")).text)
        printer_text(printer, STYLE_PLAIN, ", at %s", place_brief(field(fit, "site")).text);
    printer_newline(printer);
}

void fit_print(struct printer *printer, const json_t *fit)
{
    print_headline(printer, fit);
    struct phrase runs = {""};
    FOR_EACH (run, field(fit, "runs"))
        phrase_append(&runs, "%s%s at size %.10g", run_index ? ", " : "",
                      size_phrase(field_number(run, "bytes")).text, field_number(run, "size"));
    printer_prose(printer, MARGIN, STYLE_DIM, "predicted from %s", runs.text);
    FOR_EACH (site, field(fit, "sites")) {
        if (site_index == MOST_ROWS)
            break;
        if (!site_index)
            printer_heading(printer, STYLE_DIM, "  Tensors then, by line");
        printer_text(printer, STYLE_PLAIN, "  %8s  ", size_phrase(field_number(site, "bytes")).text);
        printer_text(printer, STYLE_PLACE, "%s",
                     *place_brief(site).text ? place_brief(site).text : "an unknown place");
        if (field(site, "source"))
            printer_text(printer, STYLE_PLAIN, "   %s",
                         phrase_shortened(field_text(site, "source"), LONGEST_SOURCE).text);
        printer_newline(printer);
    }
    printer_gap(printer);
    printer_prose(printer, 0, STYLE_DIM, "This is live memory. Leave room for %s.",
                  field_is(fit, "device", "cpu") ? "libraries, and for what malloc keeps"
                                                 : "the CUDA context, and for PyTorch's cache");
}

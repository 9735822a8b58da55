#include "analyzer/report/savings_text.h"

#include "analyzer/report/fields.h"
#include "analyzer/report/place.h"
#include "analyzer/report/size.h"
#include "analyzer/report/vocabulary.h"

enum { ADVICE_COLUMN = 16, MOST_NUMBERED = 24, BRIEF_HOLDERS = 3 };

static const double SMALLEST_SHARE = 0.01, BRIEF_SHARE = 0.05;

// "train.py:12 in evaluate()", and for a library's line the user's own as well.
static struct phrase where(const json_t *place)
{
    struct phrase words = place_brief(place);
    if (*place_function(place).text && field(place, "file"))
        phrase_append(&words, " in %s", place_function(place).text);
    if (field(place, "called_from"))
        phrase_append(&words, ", from %s", place_brief(field(place, "called_from")).text);
    return words;
}

static void print_change(struct printer *printer, const json_t *change, size_t number, const char *figure)
{
    printer_text(printer, STYLE_DIM, "  %2zu.", number);
    printer_text(printer, STYLE_GOOD, " %9s  ", figure);
    printer_text(printer, STYLE_PLACE, "%s", where(change).text);
    if (field(change, "holder") && !strstr(field_text(change, "advice"), field_text(change, "holder")))
        printer_text(printer, STYLE_BOLD, "   %s", field_text(change, "holder"));
    printer_text(printer, STYLE_DIM, "   %s",
                 !field_flag(change, "keeps_results") ? "may change results"
                 : field_is(change, "kind", "chunks") ? "same results, if rows are independent"
                                                      : "same results");
    printer_newline(printer);
    printer_prose(printer, ADVICE_COLUMN + 1, STYLE_PLAIN, "%s", field_text(change, "advice"));
}

struct listing {
    const json_t *changes[MOST_NUMBERED];
    size_t count;
};

// Prints it, unless it has a number already.
static size_t number_of(struct printer *printer, struct listing *listing, const json_t *change, double least)
{
    for (size_t i = 0; i < listing->count; i++)
        if (json_equal(listing->changes[i], change))
            return i + 1;
    if (listing->count < MOST_NUMBERED)
        listing->changes[listing->count++] = change;
    double bytes = field_number(change, "bytes");
    print_change(printer, change, listing->count,
                 !field(change, "bytes") ? "no figure"
                 : bytes < least         ? "not alone"
                                         : size_phrase(bytes).text);
    return listing->count;
}

static void print_plans(struct printer *printer, const json_t *peak, struct listing *listing)
{
    double total = field_number(peak, "bytes");
    FOR_EACH (plan, field(peak, "together"))
        FOR_EACH (change, field(plan, "changes"))
            number_of(printer, listing, change, SMALLEST_SHARE * total);
    FOR_EACH (lead, field(peak, "leads"))
        number_of(printer, listing, lead, 0);
    FOR_EACH (plan, field(peak, "together")) {
        struct phrase numbers = {""};
        FOR_EACH (change, field(plan, "changes"))
            phrase_append(&numbers, "%s%zu",
                          !change_index                                      ? ""
                          : change_index + 1 < field_length(plan, "changes") ? ", "
                                                                             : " and ",
                          number_of(printer, listing, change, 0));
        printer_prose(printer, MARGIN, STYLE_BOLD, "Together, %s save %s (%.0f%%)%s.", numbers.text,
                      size_phrase(field_number(plan, "bytes")).text,
                      100 * field_number(plan, "bytes") / total,
                      field_flag(plan, "keeps_results") ? ", with the same results" : "");
    }
}

void savings_print(struct printer *printer, const json_t *peak, size_t most, bool in_full)
{
    struct listing listing = {0};
    const json_t *windows = field(peak, "windows");
    bool has_any = in_full && field_length(peak, "savings") + field_length(peak, "leads") +
                                  field_length(peak, "together");
    FOR_EACH (change, field(peak, "savings"))
        has_any |= field_flag(change, "keeps_results");
    if (has_any)
        printer_heading(printer, STYLE_DIM, "  What each change alone would save");
    FOR_EACH (change, field(peak, "savings"))
        if (listing.count < most && (in_full || field_flag(change, "keeps_results")))
            number_of(printer, &listing, change, 0);
    if (!in_full)
        return;
    print_plans(printer, peak, &listing);
    if (field_length(peak, "phases") && !field_flag(windows, "have_peak"))
        printer_prose(
            printer, MARGIN, STYLE_DOUBT,
            "The peak fell outside the work that was recorded event by event, so no change is priced.");
    else if (field_length(peak, "phases") && field_integer(windows, "cut_short"))
        printer_prose(
            printer, MARGIN, STYLE_DOUBT,
            "Some work was too long to record to its end. A moment that was missed may limit a saving.");
}

void phases_print(struct printer *printer, const json_t *peak, size_t most)
{
    FOR_EACH (phase, field(peak, "phases")) {
        if (phase_index == most || field_length(peak, "phases") < 2)
            break;
        if (!phase_index)
            printer_heading(printer, STYLE_DIM, "  The highest of each kind of work");
        printer_text(printer, STYLE_PLAIN, "  %8s  %-12s", size_phrase(field_number(phase, "bytes")).text,
                     field_text(phase, "name"));
        printer_text(printer, STYLE_PLACE, "%s", where(phase).text);
        printer_newline(printer);
    }
}

void peak_holders_print(struct printer *printer, const json_t *peak, size_t most)
{
    FOR_EACH (holder, field(peak, "holders")) {
        if (holder_index == most ||
            field_number(holder, "bytes") < SMALLEST_SHARE * field_number(peak, "bytes"))
            break;
        if (!holder_index)
            printer_heading(printer, STYLE_DIM, "  By holder");
        printer_text(printer, STYLE_PLAIN, "  %8s  ", size_phrase(field_number(holder, "bytes")).text);
        printer_text(printer, STYLE_BOLD, "%s", field_text(holder, "name"));
        printer_text(printer, STYLE_DIM, "   %s", vocabulary_words("role", field_text(holder, "role")));
        printer_newline(printer);
    }
}

// A model, its graph and its optimizer go without saying.
void peak_holders_print_briefly(struct printer *printer, const json_t *peak)
{
    struct phrase words = {""};
    json_t *by_name = json_object(); // one holder has an entry for each role
    FOR_EACH (holder, field(peak, "holders"))
        if (!field_is(holder, "role", "parameters") && !field_is(holder, "role", "optimizer_state") &&
            !field_is(holder, "role", "gradients") && !field_is(holder, "role", "saved_for_backward"))
            json_object_set_new(
                by_name, field_text(holder, "name"),
                json_real(field_number(by_name, field_text(holder, "name")) + field_number(holder, "bytes")));
    size_t count = 0;
    const char *name = NULL;
    json_t *bytes = NULL;
    json_object_foreach(by_name, name,
                        bytes) if (count < BRIEF_HOLDERS &&
                                   json_real_value(bytes) >= BRIEF_SHARE * field_number(peak, "bytes"))
        phrase_append(&words, "%s%s holds %s", count++ ? ", " : "", name,
                      size_phrase(json_real_value(bytes)).text);
    json_decref(by_name);
    const json_t *phase = json_array_get(field(peak, "phases"), 0);
    if (count)
        printer_prose(printer, MARGIN, STYLE_PLAIN, "At %s, %s.", where(phase).text, words.text);
}

void peak_tensors_print(struct printer *printer, const json_t *peak, size_t most)
{
    FOR_EACH (tensor, field(peak, "tensors")) {
        if (tensor_index == most ||
            field_number(tensor, "bytes") < SMALLEST_SHARE * field_number(peak, "bytes"))
            break;
        if (!tensor_index)
            printer_heading(printer, STYLE_DIM, "  The largest tensors");
        struct phrase what = field_integer(tensor, "count") > 1
                                 ? phrase("%lld × ", field_integer(tensor, "count"))
                                 : phrase("%s", "");
        FOR_EACH (size, field(tensor, "shape"))
            phrase_append(&what, "%s%lld%s", size_index ? ", " : "[", (long long)json_integer_value(size),
                          size_index + 1 == field_length(tensor, "shape") ? "] " : "");
        const char *maker = field_text(tensor, field(tensor, "node") ? "node" : "operator");
        printer_text(printer, STYLE_PLAIN, "  %8s  %s", size_phrase(field_number(tensor, "bytes")).text,
                     what.text);
        printer_text(printer, STYLE_DIM, "%s%s%s%s%s  ", vocabulary_words("role", field_text(tensor, "role")),
                     *maker ? " from " : "", strrchr(maker, ':') ? strrchr(maker, ':') + 1 : maker,
                     *field_text(tensor, "module") ? " in " : "", field_text(tensor, "module"));
        printer_text(printer, STYLE_PLACE, " %s", place_brief(field(tensor, "site")).text);
        printer_newline(printer);
    }
}

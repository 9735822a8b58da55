#include "analyzer/report/finding_text.h"

#include "analyzer/report/cause.h"
#include "analyzer/report/fields.h"
#include "analyzer/report/growth_text.h"
#include "analyzer/report/handles_text.h"
#include "analyzer/report/path_text.h"
#include "analyzer/report/place.h"
#include "analyzer/report/size.h"
#include "analyzer/report/vocabulary.h"

enum { VALUE_COLUMN = 16, MOST_SITES = 3, LONGEST_SOURCE = 100 };

// A site below this share of the finding is noise beside the first.
static const double SMALLEST_SITE_SHARE = 0.02;

// "1.9 GiB on cuda:0, +48 MiB a step over 40 steps".
static struct phrase cause_total(const json_t *cause)
{
    const json_t *finding = cause_typical(cause);
    const char *extent = field(finding, "repeats") ? " in all" : "";
    if (handles_only(finding))
        return phrase("%s%s", handles_phrase(finding, "count").text,
                      json_array_size(cause) > 1 ? " each" : extent);
    struct phrase rate = growth_rate(finding);
    double least = field_number(finding, "bytes"), most = least;
    FOR_EACH (each, cause) {
        least = field_number(each, "bytes") < least ? field_number(each, "bytes") : least;
        most = field_number(each, "bytes") > most ? field_number(each, "bytes") : most;
    }
    // Of two, neither is typical.
    bool differ = json_array_size(cause) == 2 && most > 2 * least;
    return phrase("%s%s%s on %s%s%s", differ ? "up to " : "",
                  size_phrase(differ ? most : field_number(finding, "bytes")).text,
                  json_array_size(cause) > 1 ? " each" : extent, cause_devices(cause).text,
                  *rate.text ? ", " : "", rate.text);
}

static struct phrase cause_amount(const json_t *cause)
{
    struct phrase unit = growth_unit(cause_typical(cause));
    return phrase("%s%s%s", unit.text, *unit.text ? "; " : "", cause_total(cause).text);
}

struct phrase cause_in_a_line(const struct roster *roster, const json_t *cause)
{
    struct phrase who = cause_who(roster, cause);
    return phrase("%s, %s%s%s", cause_amount(cause).text, finding_holder(cause_clearest(cause)).text,
                  *who.text ? ", in " : "", who.text);
}

struct phrase finding_holder(const json_t *finding)
{
    const char *holder = vocabulary_words("held_by", field_text(finding, "held_by"));
    if (handles_only(finding) && field_length(finding, "path") == 0)
        return phrase(field_is(json_array_get(field(finding, "handles"), 0), "kind", "descriptors")
                          ? "never closed"
                          : "never ended");
    if (holder == field_text(finding, "held_by"))
        return phrase("holder unknown");
    if (field_is(finding, "held_by", "native") && field_is(finding, "reach", "unreachable"))
        return phrase("nothing points at it");
    return phrase("held %sby %s", field_flag(finding, "only_saved_or_hook") ? "only " : "", holder);
}

const json_t *finding_place(const json_t *finding)
{
    return field(finding, "culprit") ? field(finding, "culprit") : json_array_get(field(finding, "sites"), 0);
}

void statement_print(struct printer *printer, const json_t *place, enum style source_style)
{
    struct phrase where = place_full(place), function = place_function(place);
    printer_text(printer, STYLE_PLACE, "%s", *where.text ? where.text : "an unknown place");
    if (*field_text(place, "source"))
        printer_text(printer, source_style, "   %s",
                     phrase_shortened(field_text(place, "source"), LONGEST_SOURCE).text);
    else if (*function.text)
        printer_text(printer, STYLE_PLAIN, " in %s", function.text);
}

static void print_label(struct printer *printer, const char *label)
{
    printer_tab(printer, MARGIN);
    printer_text(printer, STYLE_DIM, "%s", label);
    printer_tab(printer, VALUE_COLUMN);
}

// Whose a statement is, unless it is the user's own, and the line of theirs that led to it.
static void print_origin(struct printer *printer, const json_t *place)
{
    const json_t *caller = field(place, "called_from"), *through = field(place, "through");
    if (through) {
        printer_tab(printer, VALUE_COLUMN);
        printer_text(printer, STYLE_DIM, "at the request of %s, ", field_text(through, "package"));
        statement_print(printer, through, STYLE_PLAIN);
        printer_newline(printer);
    }
    if (!caller)
        return;
    printer_tab(printer, VALUE_COLUMN);
    if (field(place, "package"))
        printer_text(printer, STYLE_DIM, "in %s, ", field_text(place, "package"));
    printer_text(printer, STYLE_DIM, "called from ");
    statement_print(printer, caller, STYLE_PLAIN);
    printer_newline(printer);
}

static void print_sites(struct printer *printer, const json_t *finding)
{
    const json_t *sites = field(finding, "sites");
    double total = 0;
    FOR_EACH (site, sites)
        total += field_number(site, "bytes");
    FOR_EACH (site, sites) {
        double bytes = field_number(site, "bytes");
        if (site_index == MOST_SITES || (site_index > 0 && bytes < SMALLEST_SITE_SHARE * total))
            break;
        print_label(printer, site_index ? "" : handles_only(finding) ? "made at" : "allocated at");
        statement_print(printer, site, STYLE_PLAIN);
        if (bytes < (1 - SMALLEST_SITE_SHARE) * total)
            printer_text(printer, STYLE_DIM, "   %s", size_phrase(bytes).text);
        printer_newline(printer);
        if (site_index == 0)
            print_origin(printer, site);
    }
}

static void print_culprit(struct printer *printer, const char *label, const json_t *culprit)
{
    if (!culprit)
        return;
    print_label(printer, label);
    statement_print(printer, culprit, STYLE_BOLD);
    printer_newline(printer);
    print_origin(printer, culprit);
    printer_prose(printer, VALUE_COLUMN, STYLE_DIM, "%s", field_text(culprit, "evidence"));
}

struct phrase finding_trial(const json_t *finding)
{
    double freed = field_number(finding, "frees_bytes"), held = field_number(finding, "snapshot_bytes");
    if (held <= 0 || field(finding, "retained_bytes")) // a holder has no marked reference
        return phrase("%s", "");
    size_t holders = 1 + field_length(finding, "also_held_by");
    long long step = field_integer(finding, "path_step");
    return phrase("%s this held %s. Removing %s would free %s.%s",
                  step > 0 ? phrase("At step %lld", step).text : "In the snapshot", size_phrase(held).text,
                  holders > 2   ? phrase("all %zu marked references", holders).text
                  : holders > 1 ? "both marked references"
                                : "the marked reference",
                  strcmp(size_phrase(freed).text, size_phrase(held).text)
                      ? phrase("%s of that", size_phrase(freed).text).text
                      : "all of it",
                  2 * freed < held ? " What holds the rest was not found." : "");
}

void finding_print_evidence(struct printer *printer, const json_t *finding)
{
    printer_gap(printer);
    if (field_integer(finding, "path_step") > 0)
        printer_prose(printer, MARGIN, STYLE_DIM, "At step %lld:", field_integer(finding, "path_step"));
    path_print(printer, field(finding, "path"));
    if (field(finding, "frozen"))
        printer_prose(printer, MARGIN, STYLE_PLAIN, "%s", growth_frozen(finding).text);
    else if (field_length(finding, "path") &&
             (field_is(finding, "reach", "uncollectable_cycle") ||
              field_is(finding, "reach", "awaiting_gc") || field_is(finding, "reach", "unseen_holder")))
        printer_prose(printer, MARGIN, STYLE_DIM, "%s",
                      vocabulary_words("reach", field_text(finding, "reach")));
    FOR_EACH (other, field(finding, "also_held_by")) {
        printer_gap(printer);
        printer_prose(printer, MARGIN, STYLE_DIM, "It is also held here, so remove this reference too:");
        path_print(printer, field(other, "path"));
    }

    printer_gap(printer);
    print_sites(printer, finding);
    print_culprit(printer, "culprit", field(finding, "culprit"));
    FOR_EACH (suspect, field(finding, "suspects"))
        print_culprit(printer, suspect_index ? "or" : "suspect", suspect);
    FOR_EACH (other, field(finding, "also_held_by"))
        if (!json_equal(field(other, "culprit"), field(finding, "culprit")))
            print_culprit(printer, "and", field(other, "culprit"));
    if (field(finding, "advice")) {
        print_label(printer, "what to do");
        printer_prose(printer, VALUE_COLUMN, STYLE_PLAIN, "%s", field_text(finding, "advice"));
    }
    if (*finding_trial(finding).text)
        printer_prose(printer, VALUE_COLUMN, STYLE_DIM, "%s", finding_trial(finding).text);
}

static void print_who(struct printer *printer, const struct roster *roster, const json_t *cause)
{
    struct phrase who = cause_who(roster, cause);
    if (*who.text)
        printer_prose(printer, MARGIN, STYLE_PLAIN, "in %s", who.text);
    json_t *differences = cause_differences(roster, cause);
    FOR_EACH (sentence, differences)
        printer_prose(printer, MARGIN, STYLE_DOUBT, "%s", json_string_value(sentence));
    json_decref(differences);
}

// The unit takes the total's place in the first line, and the total follows: both would not fit.
static struct phrase cause_opening(const json_t *cause)
{
    return field(cause_typical(cause), "repeats") ? growth_unit(cause_typical(cause)) : cause_total(cause);
}

static void print_total(struct printer *printer, int indent, const json_t *cause)
{
    if (field(cause_typical(cause), "repeats"))
        printer_prose(printer, indent, STYLE_PLAIN, "%s", cause_total(cause).text);
}

void cause_print_headline(struct printer *printer, const json_t *cause, enum style style, const char *label)
{
    const json_t *finding = cause_clearest(cause);
    printer_gap(printer);
    printer_text(printer, style, "%s", label);
    printer_text(printer, STYLE_BOLD, "   %s", cause_opening(cause).text);
    printer_text(printer, STYLE_PLAIN, "   %s", finding_holder(finding).text);
    printer_text(printer, STYLE_DIM, "   %s", field_text(finding, "id"));
    printer_newline(printer);
    print_total(printer, MARGIN, cause);
    if (*handles_remark(finding).text)
        printer_prose(printer, MARGIN, STYLE_PLAIN, "%s", handles_remark(finding).text);
    if (field(finding, "left_by_error") && !field(finding, "why_kept"))
        printer_prose(printer, MARGIN, STYLE_PLAIN, "%s", growth_error(finding).text);
    if (field(finding, "why_kept"))
        printer_prose(printer, MARGIN, STYLE_PLAIN, "%s", growth_why_kept(finding).text);
    if (*growth_use(finding).text)
        printer_prose(printer, MARGIN, STYLE_PLAIN, "%s", growth_use(finding).text);
}

void cause_print_details(struct printer *printer, const struct roster *roster, const json_t *cause)
{
    print_who(printer, roster, cause);
    finding_print_evidence(printer, cause_clearest(cause));
}

void cause_print_briefly(struct printer *printer, const struct roster *roster, const json_t *cause)
{
    const json_t *finding = cause_clearest(cause);
    struct phrase place = place_brief(finding_place(finding)), who = cause_who(roster, cause);
    printer_text(printer, STYLE_PLAIN, "  %s   %s", cause_opening(cause).text, finding_holder(finding).text);
    if (*place.text)
        printer_text(printer, STYLE_PLACE, "   %s", place.text);
    if (*who.text)
        printer_text(printer, STYLE_PLAIN, "   in %s", who.text);
    printer_text(printer, STYLE_DIM, "   %s", field_text(finding, "id"));
    printer_newline(printer);
    print_total(printer, 2 * MARGIN, cause);
    if (field(finding, "left_by_error") && !field(finding, "why_kept"))
        printer_prose(printer, 2 * MARGIN, STYLE_PLAIN, "%s", growth_error(finding).text);
}

#include "analyzer/report/watch_text.h"

#include "analyzer/report/fields.h"
#include "analyzer/report/finding_text.h"
#include "analyzer/report/path_text.h"
#include "analyzer/report/place.h"
#include "analyzer/report/roster.h"
#include "analyzer/report/safe_text.h"
#include "analyzer/report/size.h"

#include <math.h>

enum { LONGEST_HOLDER = 70, SECONDS_A_DAY = 24 * 3600 };

static const double NOTICEABLE = 0.1;

struct row {
    struct phrase key, subject, text, when_gone;
    double figure;
    enum style style;
    bool is_holder;
};

static void add_row(json_t *rows, struct row row)
{
    json_object_set_new(rows, row.key.text,
                        json_pack("{so so so sf si sb}", "subject", safe_json_string(row.subject.text),
                                  "text", safe_json_string(row.text.text), "when_gone",
                                  safe_json_string(row.when_gone.text), "figure", row.figure, "style",
                                  row.style, "is_holder", row.is_holder));
}

static void add_process(json_t *rows, const struct roster *roster, const json_t *process)
{
    double resident = field_number(process, "resident_now");
    struct row row = {phrase("%s", field_text(process, "id")), roster_name(roster, process),
                      .when_gone = {"is no longer recorded"}, .figure = resident, .style = STYLE_BOLD};
    row.text = phrase("resident %s", resident > 0 ? size_phrase(resident).text : "unknown from here");
    FOR_EACH (device, field(process, "devices")) {
        phrase_append(&row.text, ", live %s on %s", size_phrase(field_number(device, "live_bytes")).text,
                      field_text(device, "device"));
        row.figure += field_number(device, "live_bytes");
    }
    add_row(rows, row);
}

static void add_holder(json_t *rows, const json_t *process, const json_t *finding, enum style style)
{
    struct phrase holder = phrase_shortened(path_to_holder(field(finding, "path")).text, LONGEST_HOLDER);
    struct phrase place = place_brief(finding_place(finding));
    struct phrase name = *holder.text ? holder : finding_holder(finding);
    add_row(rows,
            (struct row){phrase("%s %s %s", field_text(process, "id"), field_text(finding, "device"),
                                field_text(finding, "id")),
                         phrase("pid %lld", field_integer(process, "pid")),
                         phrase("+%s a minute, %s, %s on %s   %s   %s",
                                size_phrase(60 * field_number(finding, "bytes_per_second")).text,
                                rate_phrase(finding).text, size_phrase(field_number(finding, "bytes")).text,
                                field_text(finding, "device"), name.text, place.text),
                         phrase("no longer listed   %s   %s", name.text, place.text),
                         field_number(finding, "bytes"), style, true});
}

// Returns how fast they grow on the host, in bytes a second.
static double add_holders(json_t *rows, const json_t *process, const json_t *findings, enum style style)
{
    double rate = 0;
    FOR_EACH (finding, findings) {
        if (!field_is(finding, "process", field_text(process, "id")) ||
            field_number(finding, "bytes_per_second") <= 0 || field_flag(finding, "bounded"))
            continue;
        add_holder(rows, process, finding, style);
        rate += field_is(finding, "device", "cpu") ? field_number(finding, "bytes_per_second") : 0;
    }
    return rate;
}

static void add_time_left(json_t *rows, const json_t *tightest, double rate)
{
    double left = field_number(tightest, "headroom"), seconds = rate > 0 ? left / rate : 0;
    struct row row = {{"limit"}, {"host memory"}, .figure = rate > 0 ? seconds : -left, .style = STYLE_BOLD};
    row.text =
        phrase("%s left of %s", size_phrase(left).text, size_phrase(field_number(tightest, "limit")).text);
    if (rate > 0)
        phrase_append(&row.text, ", which lasts %s at these rates",
                      seconds < 3 * SECONDS_A_DAY
                          ? duration_phrase(seconds).text
                          : phrase_count(llround(seconds / SECONDS_A_DAY), "day").text);
    add_row(rows, row);
}

json_t *watch_rows(const json_t *report)
{
    struct roster roster = roster_open(report);
    json_t *rows = json_object();
    const json_t *tightest = NULL;
    double rate = 0;
    FOR_EACH (process, roster.processes) {
        if (!field_is(process, "ended", "running"))
            continue;
        add_process(rows, &roster, process);
        double own = add_holders(rows, process, field(report, "leaks"), STYLE_BAD);
        own += add_holders(rows, process, field(report, "minor"), STYLE_PLAIN);
        if (!field(process, "headroom"))
            continue;
        rate += own;
        if (!tightest || field_number(process, "headroom") < field_number(tightest, "headroom"))
            tightest = process;
    }
    if (tightest)
        add_time_left(rows, tightest, rate);
    roster_close(&roster);
    return rows;
}

static void print_on_screen(struct printer *printer, const json_t *row)
{
    if (field_flag(row, "is_holder"))
        printer_tab(printer, MARGIN);
    else
        printer_text(printer, STYLE_BOLD, "%s: ", field_text(row, "subject"));
    printer_text(printer,
                 field_flag(row, "is_holder") ? (enum style)field_integer(row, "style") : STYLE_PLAIN, "%s",
                 field_text(row, "text"));
    printer_newline(printer);
}

void watch_print_screen(struct printer *printer, const json_t *rows, int most)
{
    const json_t *limit = field(rows, "limit");
    size_t left = json_object_size(rows) - (limit != NULL);
    if (limit)
        print_on_screen(printer, limit);
    printer_gap(printer);
    void *at = json_object_iter((json_t *)rows);
    for (int room = most - 3; left && room > 0;
         left--, room--, at = json_object_iter_next((json_t *)rows, at))
        print_on_screen(printer, json_object_iter_value(at));
    if (left)
        printer_prose(printer, 0, STYLE_DIM, "and %s", phrase_count((long long)left, "more line").text);
}

static void print_change(struct printer *printer, const char *time, const json_t *row, const char *key)
{
    if (!*field_text(row, key))
        return;
    printer_text(printer, STYLE_PLAIN, "%s %s: %s", time, field_text(row, "subject"), field_text(row, key));
    printer_newline(printer);
}

void watch_repeat_all(json_t *shown)
{
    for (void *at = json_object_iter(shown); at; at = json_object_iter_next(shown, at))
        json_object_set_new(json_object_iter_value(at), "is_due", json_true());
}

void watch_print_changes(struct printer *printer, const json_t *rows, json_t *shown, const char *time)
{
    for (void *at = json_object_iter(shown), *next; at; at = next) {
        next = json_object_iter_next(shown, at);
        if (!field(rows, json_object_iter_key(at))) {
            print_change(printer, time, json_object_iter_value(at), "when_gone");
            json_object_del(shown, json_object_iter_key(at));
        }
    }
    for (void *at = json_object_iter((json_t *)rows); at; at = json_object_iter_next((json_t *)rows, at)) {
        json_t *row = json_object_iter_value(at);
        const json_t *old = field(shown, json_object_iter_key(at));
        double before = field_number(old, "figure");
        if (!old || field_flag(old, "is_due") ||
            fabs(field_number(row, "figure") - before) > NOTICEABLE * fabs(before)) {
            print_change(printer, time, row, "text");
            json_object_set(shown, json_object_iter_key(at), row);
        }
    }
}

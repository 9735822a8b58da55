#include "analyzer/report/memory_text.h"

#include "analyzer/report/cause.h"
#include "analyzer/report/fields.h"
#include "analyzer/report/finding_text.h"
#include "analyzer/report/peak_text.h"
#include "analyzer/report/place.h"
#include "analyzer/report/savings_text.h"
#include "analyzer/report/size.h"
#include "analyzer/report/vocabulary.h"

#include <stdint.h>

enum { MOST_POST_MORTEMS = 3, MOST_DEVICES = 8 };

static struct phrase in_step(const json_t *moment)
{
    return field_integer(moment, "step") > 0 ? phrase(" in step %lld", field_integer(moment, "step"))
                                             : phrase("%s", "");
}

// The process's first leak on the device that ran out, or null.
static const json_t *leak_behind_failure(const json_t *report, const json_t *process)
{
    FOR_EACH (leak, field(report, "leaks"))
        if (field_is(leak, "process", field_text(process, "id")) &&
            field_is(leak, "device", field_text(field(process, "out_of_memory"), "device")))
            return leak;
    return NULL;
}

enum { SAVINGS_AT_FAILURE = 3 };

// With a leak, a remedy for anything else would only put off the failure.
static void print_held_at_failure(struct printer *printer, const json_t *failure, bool leaks)
{
    const json_t *held = field(failure, "held");
    double bytes = field_number(held, "bytes") + field_number(held, "cache_bytes");
    if (!held)
        return;
    printer_gap(printer);
    printer_prose(printer, MARGIN, STYLE_BOLD, "%s held %s then:", field_text(held, "device"),
                  size_phrase(bytes).text);
    peak_print_roles(printer, held, SIZE_MAX);
    printer_gap(printer);
    if (field_number(failure, "requested_bytes") > bytes) {
        printer_prose(
            printer, MARGIN, STYLE_PLAIN,
            "The request alone is larger than all that was held: check the sizes in that statement.");
    } else if (!leaks) {
        if (*peak_remedy(held).text)
            printer_prose(printer, MARGIN, STYLE_PLAIN, "%s", peak_remedy(held).text);
        savings_print(printer, held, SAVINGS_AT_FAILURE, false);
    }
}

// `members` failed at the same statement; one speaks for all, and one that leaks if there is any.
static void print_failure(struct printer *printer, const json_t *report, const struct roster *roster,
                          const json_t *members)
{
    const json_t *process = json_array_get(members, 0), *leak = NULL;
    for (size_t i = 0; i < json_array_size(members) && !leak; i++)
        if ((leak = leak_behind_failure(report, json_array_get(members, i))))
            process = json_array_get(members, i);
    const json_t *failure = field(process, "out_of_memory");
    printer_gap(printer);
    printer_text(printer, STYLE_BAD, "OUT OF MEMORY");
    printer_text(printer, STYLE_BOLD, "   a request for %s on %s failed%s",
                 size_phrase(field_number(failure, "requested_bytes")).text, field_text(failure, "device"),
                 in_step(failure).text);
    if (field_integer(failure, "failures") > 1)
        printer_text(printer, STYLE_PLAIN, ", the last of %s",
                     phrase_count(field_integer(failure, "failures"), "failure").text);
    printer_newline(printer);
    if (json_array_size(members) > 1)
        printer_prose(printer, MARGIN, STYLE_PLAIN, "in %s; the figures are those of %s",
                      roster_name_all(roster, members).text, roster_name(roster, process).text);
    else if (json_array_size(roster->processes) > 1)
        printer_prose(printer, MARGIN, STYLE_PLAIN, "in %s", roster_name(roster, process).text);
    if (field(failure, "site")) {
        printer_gap(printer);
        printer_tab(printer, MARGIN);
        statement_print(printer, field(failure, "site"), STYLE_BOLD);
        printer_newline(printer);
    }
    print_held_at_failure(printer, failure, leak != NULL);
    if (leak) {
        printer_gap(printer);
        printer_prose(printer, MARGIN, STYLE_PLAIN, "Fix the leak first: %s has taken %s on %s.",
                      field_text(leak, "id"), size_phrase(field_number(leak, "bytes")).text,
                      field_text(leak, "device"));
    }
}

void memory_print_post_mortem(struct printer *printer, const json_t *report, const struct roster *roster)
{
    json_t *groups = json_object();
    FOR_EACH (process, roster->processes)
        if (field(process, "out_of_memory"))
            group_add(groups, place_full(field(field(process, "out_of_memory"), "site")).text, process);
    groups = groups_finish(groups);
    FOR_EACH (members, groups) {
        if (members_index < MOST_POST_MORTEMS)
            print_failure(printer, report, roster, members);
        else
            printer_prose(printer, MARGIN, STYLE_PLAIN, "Also out of memory: %s.",
                          roster_name_all(roster, members).text);
    }
    json_decref(groups);
}

static struct phrase size_or_unknown(const json_t *device, const char *key)
{
    return field(device, key) ? size_phrase(field_number(device, key)) : phrase("not traced");
}

static void print_device(struct printer *printer, const struct roster *roster, const json_t *process,
                         const json_t *device)
{
    printer_text(printer, STYLE_PLAIN, "  %-8s%17s%22s%17s%18s", field_text(device, "device"),
                 size_or_unknown(device, "driver_bytes").text, size_or_unknown(device, "reserved_bytes").text,
                 size_or_unknown(device, "tensor_bytes").text, size_or_unknown(device, "outside_bytes").text);
    if (json_array_size(roster->processes) > 1)
        printer_text(printer, STYLE_PLAIN, "   %s", roster_name(roster, process).text);
    printer_newline(printer);
    if (field_number(device, "pool_bytes") > 0)
        printer_prose(printer, MARGIN, STYLE_DIM,
                      "Of that reserve, private pools keep %s beside their tensors.",
                      size_phrase(field_number(device, "pool_bytes")).text);
}

static void print_pinned(struct printer *printer, const struct roster *roster)
{
    double live = 0;
    double reserved = 0;
    FOR_EACH (process, roster->processes) {
        const json_t *pinned = field(json_array_get(field(process, "devices"), 0), "pinned");
        live += field_number(pinned, "live_bytes");
        reserved += field_number(pinned, "reserved_bytes");
    }
    if (reserved >= 1 << 20) // .item() pins a few bytes
        printer_prose(printer, MARGIN, STYLE_DIM,
                      "Pinned host memory: %s in use. PyTorch has reserved %s, as it rounds up and caches.",
                      size_phrase(live).text, size_phrase(reserved).text);
}

void memory_print_devices(struct printer *printer, const struct roster *roster)
{
    long long count = 0;
    FOR_EACH (process, roster->processes) {
        FOR_EACH (device, field(process, "devices")) {
            if (field_is(device, "device", "cpu") || ++count > MOST_DEVICES)
                continue;
            if (count == 1) {
                printer_gap(printer);
                printer_text(printer, STYLE_BOLD, "%-10s", "GPUS");
                printer_text(
                    printer, STYLE_DIM, "%17s%22s%17s%18s", vocabulary_words("amount", "driver_bytes"),
                    vocabulary_words("amount", "reserved_bytes"), vocabulary_words("amount", "tensor_bytes"),
                    vocabulary_words("amount", "outside_bytes"));
                printer_newline(printer);
            }
            print_device(printer, roster, process, device);
        }
    }
    if (count > MOST_DEVICES)
        printer_prose(printer, MARGIN, STYLE_DIM, "and %lld more, which --format json lists",
                      count - MOST_DEVICES);
    print_pinned(printer, roster);
}

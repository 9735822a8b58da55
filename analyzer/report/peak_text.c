#include "analyzer/report/peak_text.h"

#include "analyzer/report/cause.h"
#include "analyzer/report/fields.h"
#include "analyzer/report/finding_text.h"
#include "analyzer/report/mapped_text.h"
#include "analyzer/report/place.h"
#include "analyzer/report/savings_text.h"
#include "analyzer/report/size.h"
#include "analyzer/report/vocabulary.h"

#include <stdint.h>

enum {
    SIZE_COLUMN = 30,
    BAR_WIDTH = 20,
    BRIEF_ROLES = 4,
    MOST_ROWS = 10,
    BRIEF_SAVINGS = 1,
    ROLES_BESIDE_SAVINGS = 2,
    MOST_SAVINGS = 6,
    MOST_SHORT_ROWS = 6,
    MOST_IN_FULL = 4
};

// Rows and advice below this share of the peak are left out.
static const double SMALLEST_SHARE = 0.01;

// For the role that holds the most at out-of-memory.
static const struct {
    const char *role, *remedy;
} REMEDIES[] = {
    {"parameters", "Use a smaller dtype, or shard the model over more devices."},
    {"gradients", "Freeze what need not be trained, or shard the gradients."},
    {"optimizer_state", "Shard it, or use an optimizer that keeps less for each parameter."},
    {"saved_for_backward",
     "Use a smaller batch or activation checkpointing, or torch.no_grad() if no backward pass follows."},
    {"activations", "Use a smaller batch, or torch.no_grad() if no backward pass follows."},
    {"temporaries", "Use a smaller batch, or compute that line in chunks."},
    {"model_cache", "Use a smaller batch or shorter sequences."},
    {"leaks", "Fix the leak first."},
    {"other_tensors", "`leaktrace why` shows who holds them."},
    {"private_pools",
     "CUDA graphs or MemPools keep it. Drop those that are done with, or let graphs share one pool."},
    {"cache", "It is reserved but in no tensor: try PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True."},
    {"outside_pytorch", "A library or a custom kernel allocated it, not PyTorch's allocator."},
    {"python", "`leaktrace why` shows who holds them."},
};

static const char *remedy_for(const char *role)
{
    for (size_t i = 0; i < sizeof REMEDIES / sizeof *REMEDIES; i++)
        if (strcmp(role, REMEDIES[i].role) == 0)
            return REMEDIES[i].remedy;
    return NULL;
}

const char *peak_module_name(const json_t *module)
{
    return field_text(module, *field_text(module, "name") ? "name" : "model");
}

// Adds `item` to an array that has the largest `key` first.
static void insert_by(json_t *sorted, json_t *item, const char *key)
{
    size_t at = 0;
    while (at < json_array_size(sorted) &&
           field_number(json_array_get(sorted, at), key) >= field_number(item, key))
        at++;
    json_array_insert(sorted, at, item);
}

// A new array.
static json_t *roles_with_cache(const json_t *peak)
{
    json_t *roles = json_array();
    json_array_extend(roles, field(peak, "roles"));
    json_t *cache = json_pack("{ss sf}", "role", "cache", "bytes", field_number(peak, "cache_bytes"));
    if (field_number(peak, "cache_bytes") > 0)
        insert_by(roles, cache, "bytes");
    json_decref(cache);
    return roles;
}

bool process_needs_name(const struct roster *roster, const json_t *process)
{
    FOR_EACH (other, roster->processes)
        if (other != process && !field_is(other, "ended", "exec") &&
            (process_has_steps(other) || !process_has_steps(process)))
            return true;
    return false;
}

void share_print(struct printer *printer, const char *name, double bytes, double total, enum style style)
{
    double share = bytes < total ? bytes / total : 1;
    printer_text(printer, STYLE_PLAIN, "  %s", name);
    printer_tab(printer, SIZE_COLUMN);
    printer_text(printer, STYLE_PLAIN, "%8s %3s%%", size_phrase(bytes).text,
                 share < 0.01 ? "<1" : phrase("%.0f", 100 * share).text);
    struct phrase bar = {""};
    for (int cell = 0; cell + 0.5 <= share * BAR_WIDTH; cell++)
        phrase_append(&bar, "█");
    if (*bar.text)
        printer_text(printer, style, "  %s", bar.text);
}

static void end_share(struct printer *printer, enum style style, const char *note)
{
    if (*note) {
        printer_tab(printer, SIZE_COLUMN + BAR_WIDTH + 17);
        printer_text(printer, style, "%s", note);
    }
    printer_newline(printer);
}

void peak_print_roles(struct printer *printer, const json_t *peak, size_t most)
{
    json_t *roles = roles_with_cache(peak);
    double total = field_number(peak, "bytes") + field_number(peak, "cache_bytes");
    FOR_EACH (role, roles) {
        if (role_index == most || field_number(role, "bytes") < SMALLEST_SHARE * total)
            break;
        share_print(printer, vocabulary_words("role", field_text(role, "role")), field_number(role, "bytes"),
                    total, field_is(role, "role", "leaks") ? STYLE_BAD : STYLE_DIM);
        end_share(printer, STYLE_PLACE, place_brief(field(role, "site")).text);
    }
    json_decref(roles);
}

struct phrase peak_remedy(const json_t *peak)
{
    json_t *roles = roles_with_cache(peak);
    const char *role = field_text(json_array_get(roles, 0), "role");
    struct phrase words = remedy_for(role) ? phrase("The largest share: %s. %s",
                                                    vocabulary_words("role", role), remedy_for(role))
                                           : phrase("%s", "");
    json_decref(roles);
    return words;
}

// "h.*.attn" for "h.11.attn".
static struct phrase pattern_of(const json_t *module)
{
    struct phrase pattern = {""};
    for (const char *part = peak_module_name(module); *part; part += *part == '.') {
        int length = (int)strcspn(part, ".");
        bool is_index = length && strspn(part, "0123456789") == (size_t)length;
        phrase_append(&pattern, "%s%.*s", *pattern.text ? "." : "", is_index ? 1 : length,
                      is_index ? "*" : part);
        part += length;
    }
    return pattern;
}

static bool is_alike(const json_t *group, const json_t *module, const char *key)
{
    const json_t *first = field(group, "first");
    return field_is(group, "pattern", pattern_of(module).text) &&
           field_is(first, "model", field_text(module, "model")) &&
           field_is(first, "type", field_text(module, "type")) &&
           2 * field_number(module, key) >= field_number(first, key);
}

// A new array of {first, pattern, count, bytes}, largest first. The layers of a stack are one row, unless one
// stands out.
static json_t *group_modules(const json_t *peak, const char *key)
{
    json_t *modules = json_array(), *groups = json_array(), *sorted = json_array();
    FOR_EACH (module, field(peak, "modules"))
        if (field_number(module, key) > 0)
            insert_by(modules, module, key);
    FOR_EACH (module, modules) {
        size_t at = 0;
        while (at < json_array_size(groups) && !is_alike(json_array_get(groups, at), module, key))
            at++;
        if (at == json_array_size(groups))
            json_array_append_new(groups,
                                  json_pack("{sO ss}", "first", module, "pattern", pattern_of(module).text));
        json_t *group = json_array_get(groups, at);
        json_object_set_new(group, "count", json_integer(field_integer(group, "count") + 1));
        json_object_set_new(group, "bytes",
                            json_real(field_number(group, "bytes") + field_number(module, key)));
    }
    FOR_EACH (group, groups)
        if (field_number(group, "bytes") >= SMALLEST_SHARE * field_number(peak, "bytes"))
            insert_by(sorted, group, "bytes");
    json_decref(modules);
    json_decref(groups);
    return sorted;
}

static void print_modules(struct printer *printer, const json_t *peak, size_t most)
{
    json_t *groups = group_modules(peak, "bytes");
    FOR_EACH (group, groups) {
        const json_t *module = field(group, "first");
        long long count = field_integer(group, "count");
        if (group_index == most)
            break;
        if (!group_index)
            printer_heading(printer, STYLE_DIM, "  By the module that was running");
        printer_text(printer, STYLE_PLAIN, "  %8s  ", size_phrase(field_number(group, "bytes")).text);
        printer_text(printer, STYLE_BOLD, "%s",
                     count > 1 ? field_text(group, "pattern") : peak_module_name(module));
        printer_text(printer, STYLE_DIM, "   %s%s", count > 1 ? phrase("%lld × ", count).text : "",
                     *field_text(module, "name") ? field_text(module, "type") : "the model's own forward");
        printer_newline(printer);
    }
    json_decref(groups);
}

static void print_lines(struct printer *printer, const json_t *peak, size_t most)
{
    FOR_EACH (site, field(peak, "sites")) {
        if (site_index == most || field_number(site, "bytes") < SMALLEST_SHARE * field_number(peak, "bytes"))
            break;
        if (!site_index)
            printer_heading(printer, STYLE_DIM, "  By line");
        printer_text(printer, STYLE_PLAIN, "  %8s  ", size_phrase(field_number(site, "bytes")).text);
        printer_text(printer, STYLE_DIM, "%s", vocabulary_words("role", field_text(site, "role")));
        printer_tab(printer, SIZE_COLUMN + 8);
        printer_text(printer, STYLE_PLACE, "%s",
                     *place_brief(site).text ? place_brief(site).text : "an unknown place");
        if (field(site, "source"))
            printer_text(
                printer, STYLE_PLAIN, "   %s",
                phrase_shortened(field_text(site, "source"), printer->width > printer->column + 23
                                                                 ? printer->width - printer->column - 3
                                                                 : 20)
                    .text);
        printer_newline(printer);
    }
}

static void print_headline(struct printer *printer, const struct roster *roster, const json_t *process,
                           const json_t *peak)
{
    struct phrase when = {""};
    if (field_integer(peak, "step") > 0)
        phrase_append(&when, ", in step %lld", field_integer(peak, "step"));
    if (field(peak, "phase"))
        phrase_append(&when, ", %s", vocabulary_words("phase", field_text(peak, "phase")));
    if (process_needs_name(roster, process))
        phrase_append(&when, ", in %s", roster_name(roster, process).text);
    printer_gap(printer);
    printer_text(printer, STYLE_BOLD, "PEAK   %s%s on %s", field_flag(peak, "exact") ? "" : "at least ",
                 size_phrase(field_number(peak, "bytes")).text, field_text(peak, "device"));
    printer_text(printer, STYLE_PLAIN, "%s", when.text);
}

const json_t *peak_highest(const json_t *processes, const char *device, const json_t **peak)
{
    const json_t *highest = NULL;
    *peak = NULL;
    FOR_EACH (process, processes) {
        FOR_EACH (each, field(process, "peaks")) {
            if (field_is(each, "device", device) &&
                field_number(each, "bytes") > field_number(*peak, "bytes")) {
                highest = process;
                *peak = each;
            }
        }
    }
    return highest;
}

// A GPU runs out before the host does.
void peak_print_briefly(struct printer *printer, const struct roster *roster)
{
    const json_t *peak = NULL, *owner = peak_highest(roster->processes, "cpu", &peak);
    const json_t *failure = NULL;
    FOR_EACH (process, roster->processes) {
        failure = field(process, "out_of_memory") ? field(process, "out_of_memory") : failure;
        FOR_EACH (each, field(process, "peaks")) {
            if (!field_is(each, "device", "cpu") &&
                (field_is(peak, "device", "cpu") ||
                 field_number(each, "bytes") > field_number(peak, "bytes"))) {
                owner = process;
                peak = each;
            }
        }
    }
    // What was held when an allocation failed has been shown, but the program may have held more at another
    // time.
    if (!peak ||
        (failure && (!field(failure, "held") ||
                     field_number(peak, "bytes") < 1.1 * field_number(field(failure, "held"), "bytes"))))
        return;
    print_headline(printer, roster, owner, peak);
    printer_newline(printer);
    peak_print_roles(printer, peak, field_length(peak, "savings") ? ROLES_BESIDE_SAVINGS : BRIEF_ROLES);
    struct phrase others = ranks_with_other_peaks(roster);
    if (*others.text)
        printer_prose(printer, MARGIN, STYLE_DOUBT, "%s", others.text);
    peak_holders_print_briefly(printer, peak);
    savings_print(printer, peak, BRIEF_SAVINGS, false);
    printer_prose(printer, MARGIN, STYLE_DIM, "`leaktrace peak` shows %s.",
                  field_length(peak, "savings") ? "all that would save memory" : "it by line and by module");
}

static void print_in_full(struct printer *printer, const struct roster *roster, const json_t *process,
                          const json_t *peak, bool everything)
{
    print_headline(printer, roster, process, peak);
    printer_newline(printer);
    if (field(peak, "site")) {
        printer_text(printer, STYLE_DIM, "  reached%s%s at ", *field_text(peak, "module") ? " in " : "",
                     field_text(peak, "module"));
        statement_print(printer, field(peak, "site"), STYLE_PLAIN);
        printer_newline(printer);
    }
    savings_print(printer, peak, everything ? SIZE_MAX : MOST_SAVINGS, true);
    phases_print(printer, peak, everything ? SIZE_MAX : MOST_SHORT_ROWS);
    printer_gap(printer);
    peak_print_roles(printer, peak, SIZE_MAX);
    peak_holders_print(printer, peak, everything ? SIZE_MAX : MOST_SHORT_ROWS);
    peak_tensors_print(printer, peak, everything ? SIZE_MAX : MOST_SHORT_ROWS);
    mapped_print(printer, MARGIN, peak);
    print_lines(printer, peak, everything ? SIZE_MAX : MOST_ROWS);
    print_modules(printer, peak, everything ? SIZE_MAX : MOST_ROWS);
}

void peaks_print(struct printer *printer, const struct roster *roster, bool everything)
{
    long long shown = 0, others = 0;
    FOR_EACH (process, roster->processes) {
        FOR_EACH (peak, field(process, "peaks")) {
            const json_t *highest = NULL;
            if (!everything)
                peak_highest(roster->processes, field_text(peak, "device"), &highest);
            if (everything || (peak == highest && shown++ < MOST_IN_FULL))
                print_in_full(printer, roster, process, peak, everything);
            else
                others += !field_is(process, "ended", "exec");
        }
    }
    printer_gap(printer);
    if (others > 0)
        printer_prose(printer, 0, STYLE_DIM, "--all also shows %s, of other processes or devices.",
                      phrase_count(others, "peak").text);
    if (!everything && !shown)
        printer_prose(printer, 0, STYLE_PLAIN, "The trace shows no live memory.");
}

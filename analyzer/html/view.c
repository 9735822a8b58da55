#include "analyzer/html/view.h"

#include "analyzer/base/size.h"
#include "analyzer/report/absence.h"
#include "analyzer/report/cause.h"
#include "analyzer/report/fields.h"
#include "analyzer/report/finding_text.h"
#include "analyzer/report/growth_text.h"
#include "analyzer/report/handles_text.h"
#include "analyzer/report/mapped_text.h"
#include "analyzer/report/path_text.h"
#include "analyzer/report/process_text.h"
#include "analyzer/report/size.h"
#include "analyzer/report/vocabulary.h"

static const char *const KINDS[] = {"leaks", "kept", "minor", "pinned"};

enum urgency { OUT_OF_MEMORY, GROWS, DOUBTED, HAS_FINDING, INCOMPLETE, HAS_STEPS, IDLE, URGENCY_COUNT };

struct builder {
    const struct view_limits *limits;
    struct roster roster;
    json_t *totals;
    json_t *shares; // lists, by process id
};

static void add_to(json_t *object, const char *key, json_int_t amount)
{
    json_object_set_new(object, key, json_integer(field_integer(object, key) + amount));
}

static json_t *clip_text(const json_t *value, size_t limit)
{
    const char *text = json_string_value(value);
    if (json_string_length(value) <= limit)
        return json_copy((json_t *)value);
    while (limit > 0 && (text[limit] & 0xc0) == 0x80) // not inside a UTF-8 sequence
        limit--;
    return json_sprintf("%.*s…", (int)limit, text);
}

// A copy with long strings and lists cut short. An object says how long a list was in `<key>_total`.
static json_t *clip(const json_t *value, const struct view_limits *limits) // NOLINT(misc-no-recursion)
{
    if (json_is_string(value))
        return clip_text(value, limits->text);
    if (json_is_array(value)) {
        json_t *copy = json_array();
        for (size_t i = 0; i < json_array_size(value) && i < limits->items; i++)
            json_array_append_new(copy, clip(json_array_get(value, i), limits));
        return copy;
    }
    if (!json_is_object(value))
        return json_incref((json_t *)value);

    json_t *copy = json_object();
    for (void *at = json_object_iter((json_t *)value); at; at = json_object_iter_next((json_t *)value, at)) {
        const json_t *member = json_object_iter_value(at);
        json_object_set_new(copy, json_object_iter_key(at), clip(member, limits));
        if (json_array_size(member) > limits->items) {
            char key[64];
            snprintf(key, sizeof key, "%s_total", json_object_iter_key(at));
            add_to(copy, key, (json_int_t)json_array_size(member));
        }
    }
    return copy;
}

// Leaves out an empty phrase.
static void add_words(json_t *object, const char *key, struct phrase words)
{
    if (*words.text)
        json_object_set_new(object, key, json_string(words.text));
}

static json_t *describe_cause(const struct builder *builder, const char *kind, const json_t *cause)
{
    const json_t *finding = cause_clearest(cause);
    const json_t *process = roster_find(&builder->roster, field_text(finding, "process"));
    json_t *entry =
        json_pack("{ss sO sI ss ss so}", "kind", kind, "finding", finding, "findings",
                  (json_int_t)json_array_size(cause), "who", cause_who(&builder->roster, cause).text,
                  "shown_for", roster_name(&builder->roster, process).text, "differences",
                  cause_differences(&builder->roster, cause));
    add_words(entry, "held", finding_holder(finding));
    add_words(entry, "unit", growth_unit(finding));
    add_words(entry, "rate", growth_rate(finding));
    add_words(entry, "trial", finding_trial(finding));
    add_words(entry, "use", growth_use(finding));
    json_object_set_new(entry, "heading", json_string(growth_kind(kind, finding)));
    add_words(entry, "why_kept", growth_why_kept(finding));
    if (handles_only(finding))
        add_words(entry, "count", handles_phrase(finding, "count"));
    add_words(entry, "remark", handles_remark(finding));
    if (field(finding, "left_by_error") && !field(finding, "why_kept"))
        add_words(entry, "error", growth_error(finding));
    if (strcmp(kind, "minor") == 0)
        add_words(entry, "projection", growth_projection(finding));
    if (strcmp(kind, "kept") == 0)
        add_words(entry, "holder", path_to_holder(field(finding, "path")));
    FOR_EACH (member, cause)
        add_to(entry, "total_bytes", field_integer(member, "bytes"));
    json_t *clipped = clip(entry, builder->limits);
    json_decref(entry);
    return clipped;
}

static void add_causes(struct builder *builder, const char *kind, const json_t *findings, json_t *shown)
{
    json_t *causes = causes_from(findings);
    add_to(builder->totals, kind, (json_int_t)json_array_size(causes));
    FOR_EACH (cause, causes) {
        json_t *number = json_null();
        if (cause_index < builder->limits->causes) {
            number = json_integer((json_int_t)json_array_size(shown));
            json_array_append_new(shown, describe_cause(builder, kind, cause));
        }
        FOR_EACH (finding, cause) {
            json_t *share =
                json_pack("{sO ss ss ss sO?}", "cause", number, "kind", kind, "id", field_text(finding, "id"),
                          "device", field_text(finding, "device"), "timeline", field(finding, "timeline"));
            group_add(builder->shares, field_text(finding, "process"), share);
            json_decref(share);
        }
        json_decref(number);
    }
    json_decref(causes);
}

static enum urgency urgency_of(const struct builder *builder, const json_t *process)
{
    if (field(process, "out_of_memory"))
        return OUT_OF_MEMORY;
    if (field_is(process, "verdict", "grows"))
        return GROWS;
    if (field_length(process, "doubts") > 0)
        return DOUBTED;
    if (field(builder->shares, field_text(process, "id")))
        return HAS_FINDING;
    if (!field_flag(process, "complete"))
        return INCOMPLETE;
    return process_has_steps(process) ? HAS_STEPS : IDLE;
}

static json_t *describe_process(const struct builder *builder, const json_t *process)
{
    json_t *entry = json_copy((json_t *)process), *devices = json_array();
    json_t *shares = field(builder->shares, field_text(process, "id"));
    json_object_set_new(entry, "shares", shares ? json_incref(shares) : json_array());
    add_words(entry, "judged", phrase("%s", process_verdict(process, field_text(process, "verdict"))));
    add_words(entry, "ran", duration_phrase(field_number(process, "seconds")));
    add_words(entry, "ending", process_ending(process));
    FOR_EACH (device, field(process, "devices")) {
        json_t *copy = json_copy(device);
        add_words(copy, "judged", phrase("%s", process_verdict(process, field_text(device, "verdict"))));
        if (field_number(device, "bytes_per_step") > 0 || field_number(device, "bytes_per_second") > 0)
            add_words(copy, "rate", rate_phrase(device));
        json_array_append_new(devices, copy);
    }
    json_object_set_new(entry, "devices", devices);
    json_t *peaks = json_array();
    FOR_EACH (peak, field(process, "peaks")) {
        json_t *copy = json_copy(peak);
        add_words(copy, "mapped_words", mapped_sentence(peak));
        json_array_append_new(peaks, copy);
    }
    json_object_set_new(entry, "peaks", peaks);
    json_t *clipped = clip(entry, builder->limits);
    json_decref(entry);
    return clipped;
}

static json_t *most_urgent(const struct builder *builder)
{
    json_t *shown = json_array();
    for (enum urgency urgency = 0; urgency < URGENCY_COUNT; urgency++) {
        FOR_EACH (process, builder->roster.processes) {
            if (json_array_size(shown) == builder->limits->processes)
                return shown;
            if (urgency_of(builder, process) == urgency)
                json_array_append_new(shown, describe_process(builder, process));
        }
    }
    return shown;
}

// What the traced command ended as, after its execs.
static const json_t *traced_command(const struct roster *roster)
{
    FOR_EACH (process, roster->processes)
        if (!field_is(process, "ended", "exec") && roster_is_root(roster, process))
            return process;
    return json_array_get(roster->processes, 0);
}

// What the page says if there is no leak.
static json_t *describe_absence(const json_t *report, const struct roster *roster)
{
    struct absence absence = absence_weigh(report, roster);
    return json_pack("{ss ss ss}", "kind", absence_name(absence.kind), "cause", absence.cause.text, "words",
                     absence.words.text);
}

static json_t *size_scales(void)
{
    json_t *scales = json_array();
    for (const struct size_scale *scale = SIZE_SCALES; scale < SIZE_SCALES + SIZE_SCALE_COUNT; scale++)
        json_array_append_new(scales, json_pack("{sf sI si ss}", "below", scale->below, "unit_bytes",
                                                (json_int_t)scale->unit_bytes, "decimals", scale->decimals,
                                                "unit", scale->unit));
    return scales;
}

json_t *view_build(const json_t *report, const struct view_limits *limits)
{
    struct builder builder = {limits, roster_open(report), json_object(), json_object()};
    add_to(builder.totals, "processes", (json_int_t)field_length(report, "processes"));
    FOR_EACH (process, builder.roster.processes) {
        add_to(builder.totals, field_text(process, "verdict"), 1);
        add_to(builder.totals, "incomplete", !field_flag(process, "complete"));
        add_to(builder.totals, "out_of_memory", field(process, "out_of_memory") != NULL);
    }

    json_t *causes = json_array();
    for (size_t i = 0; i < sizeof KINDS / sizeof *KINDS; i++)
        add_causes(&builder, KINDS[i], field(report, KINDS[i]), causes);

    const json_t *root = traced_command(&builder.roster);
    json_t *head = json_pack("{ss sO? sO? ss}", "version", field_text(report, "leaktrace_version"),
                             "warnings", field(report, "warnings"), "command", field(root, "command"),
                             "ending", process_ending(root).text);
    json_object_set_new(head, "doubts", absence_doubts(&builder.roster));
    json_t *view = clip(head, limits);
    json_object_set_new(view, "absence", describe_absence(report, &builder.roster));
    json_object_set_new(view, "vocabulary", vocabulary_json());
    json_object_set_new(view, "sizes", size_scales());
    json_object_set_new(view, "edges", path_edge_words());
    json_object_set_new(view, "totals", builder.totals);
    json_object_set_new(view, "causes", causes);
    json_object_set_new(view, "processes", most_urgent(&builder));
    json_decref(head);
    json_decref(builder.shares);
    roster_close(&builder.roster);
    return view;
}

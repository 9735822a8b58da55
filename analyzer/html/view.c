#include "analyzer/html/view.h"

#include <stdbool.h>
#include <string.h>

static const char *const KINDS[] = {"leaks", "minor", "pinned"};

enum urgency { OUT_OF_MEMORY, GROWS, HAS_FINDING, INCOMPLETE, HAS_STEPS, IDLE, URGENCY_COUNT };

struct builder {
    const struct view_limits *limits;
    json_t *totals;
    json_t *processes; // by id
    json_t *shares;    // lists, by process id
};

static const char *text_of(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

static json_int_t integer_of(const json_t *object, const char *key)
{
    return json_integer_value(json_object_get(object, key));
}

static void add_to(json_t *object, const char *key, json_int_t amount)
{
    json_object_set_new(object, key, json_integer(integer_of(object, key) + amount));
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

static void note_share(struct builder *builder, const char *kind, const json_t *finding)
{
    const char *process = text_of(finding, "process");
    if (!json_object_get(builder->shares, process))
        json_object_set_new(builder->shares, process, json_array());
    json_array_append_new(json_object_get(builder->shares, process),
                          json_pack("{ss ss ss sO?}", "kind", kind, "id", text_of(finding, "id"), "device",
                                    text_of(finding, "device"), "timeline",
                                    json_object_get(finding, "timeline")));
}

// Merges one cause over the processes that have it. The report's order is kept.
static void add_causes(struct builder *builder, const char *kind, const json_t *findings, json_t *shown)
{
    json_t *causes = json_object();
    for (size_t i = 0; i < json_array_size(findings); i++) {
        json_t *finding = json_array_get(findings, i);
        const json_t *process = json_object_get(builder->processes, text_of(finding, "process"));
        json_t *rank = json_object_get(process, "rank");
        // Ranks hold the same leak on cuda:0, cuda:1 and so on; host memory is another matter.
        char key[64];
        snprintf(key, sizeof key, "%.16s %.3s", text_of(finding, "id"), text_of(finding, "device"));
        json_t *cause = json_object_get(causes, key);
        if (!cause) {
            cause = json_pack("{ss sO sO? sO? s[] s{}}", "kind", kind, "finding", finding, "pid",
                              json_object_get(process, "pid"), "rank", rank, "ranks", "seen");
            json_object_set_new(causes, key, cause);
        }
        json_t *seen = json_object_get(cause, "seen");
        if (!json_object_get(seen, text_of(finding, "process"))) {
            json_object_set_new(seen, text_of(finding, "process"), json_true());
            add_to(cause, "processes", 1);
            if (json_is_integer(rank))
                json_array_append(json_object_get(cause, "ranks"), rank);
        }
        add_to(cause, "total_bytes", integer_of(finding, "bytes"));
        note_share(builder, kind, finding);
    }

    add_to(builder->totals, kind, (json_int_t)json_object_size(causes));
    void *at = json_object_iter(causes);
    for (size_t i = 0; at && i < builder->limits->causes; i++, at = json_object_iter_next(causes, at)) {
        json_object_del(json_object_iter_value(at), "seen");
        json_array_append_new(shown, clip(json_object_iter_value(at), builder->limits));
    }
    json_decref(causes);
}

static enum urgency urgency_of(const struct builder *builder, const json_t *process)
{
    if (json_is_object(json_object_get(process, "out_of_memory")))
        return OUT_OF_MEMORY;
    if (strcmp(text_of(process, "verdict"), "grows") == 0)
        return GROWS;
    if (json_object_get(builder->shares, text_of(process, "id")))
        return HAS_FINDING;
    if (json_is_false(json_object_get(process, "complete")))
        return INCOMPLETE;
    return integer_of(process, "steps") > 0 ? HAS_STEPS : IDLE;
}

static json_t *most_urgent(const struct builder *builder, const json_t *processes)
{
    json_t *shown = json_array();
    for (enum urgency urgency = 0; urgency < URGENCY_COUNT; urgency++) {
        for (size_t i = 0; i < json_array_size(processes); i++) {
            json_t *process = json_array_get(processes, i);
            if (json_array_size(shown) == builder->limits->processes)
                return shown;
            if (urgency_of(builder, process) != urgency)
                continue;
            json_t *entry = json_copy(process);
            json_t *shares = json_object_get(builder->shares, text_of(process, "id"));
            json_object_set_new(entry, "shares", shares ? json_incref(shares) : json_array());
            json_array_append_new(shown, clip(entry, builder->limits));
            json_decref(entry);
        }
    }
    return shown;
}

// The first process without a parent, followed through its execs to the program that it ended as.
static const json_t *traced_command(const json_t *processes)
{
    const json_t *found = NULL;
    for (size_t i = 0; i < json_array_size(processes); i++) {
        const json_t *process = json_array_get(processes, i);
        bool replaces = found && strcmp(text_of(found, "ended"), "exec") == 0 &&
                        strcmp(text_of(process, "parent"), text_of(found, "id")) == 0 &&
                        integer_of(process, "pid") == integer_of(found, "pid");
        if (replaces || (!found && !json_is_string(json_object_get(process, "parent"))))
            found = process;
    }
    return found ? found : json_array_get(processes, 0);
}

json_t *view_build(const json_t *report, const struct view_limits *limits)
{
    struct builder builder = {limits, json_object(), json_object(), json_object()};
    const json_t *processes = json_object_get(report, "processes");
    json_t *warnings = json_object_get(report, "warnings");
    add_to(builder.totals, "processes", (json_int_t)json_array_size(processes));
    for (size_t i = 0; i < json_array_size(processes); i++) {
        json_t *process = json_array_get(processes, i);
        json_object_set(builder.processes, text_of(process, "id"), process);
        add_to(builder.totals, text_of(process, "verdict"), 1);
        add_to(builder.totals, "incomplete", json_is_false(json_object_get(process, "complete")));
        add_to(builder.totals, "out_of_memory", json_is_object(json_object_get(process, "out_of_memory")));
    }

    json_t *causes = json_array();
    for (size_t i = 0; i < sizeof KINDS / sizeof *KINDS; i++)
        add_causes(&builder, KINDS[i], json_object_get(report, KINDS[i]), causes);

    const json_t *root = traced_command(processes);
    json_t *head =
        json_pack("{ss sO? sO? ss ss sO?}", "version", text_of(report, "leaktrace_version"), "warnings",
                  warnings, "command", json_object_get(root, "command"), "host", text_of(root, "host"),
                  "ended", text_of(root, "ended"), "exit_code", json_object_get(root, "exit_code"));
    json_t *view = clip(head, limits);
    json_object_set_new(view, "totals", builder.totals);
    json_object_set_new(view, "causes", causes);
    json_object_set_new(view, "processes", most_urgent(&builder, processes));
    json_decref(head);
    json_decref(builder.processes);
    json_decref(builder.shares);
    return view;
}

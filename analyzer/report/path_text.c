#include "analyzer/report/path_text.h"

#include "analyzer/report/fields.h"
#include "analyzer/report/place.h"
#include "analyzer/report/safe_text.h"

enum { BRANCH = 3, WIDEST_INDENT = 36, LAST_NOTE_COLUMN = 84, LONGEST_NAME = 60, LONGEST_OBJECT = 120 };

static const struct edge_words {
    const char *edge, *unnamed, *named;
    bool autograd; // a reference that Python code does not show
} EDGE_WORDS[] = {
    {"root", "", "`%s`", false},
    {"global", "global", "global `%s`", false},
    {"local", "local", "local `%s`", false},
    {"temporary", "temporary", "temporary `%s`", false},
    {"attribute", "attribute", ".%s", false},
    {"item", "", "[%s]", false},
    {"key", "as a key", "as the key %s", false},
    {"closure", "closure", "closure variable `%s`", false},
    {"reference", "", "%s", false},
    {"pointer", "", "%s", false},
    {"hook", "hook", "hook `%s`", true},
    {"ctx_attribute", "ctx attribute", "ctx.%s", true},
    {"saved_tensor", "saved for backward", "saved for backward as `%s`", true},
    {"grad", ".grad", ".%s", false},
    {"view", "view of", "view (%s) of", false},
    {"grad_fn", "grad_fn", "%s", false},
    {"next_node", "earlier node", "%s", false},
    {"variable", ".variable", ".%s", false},
    {"base", "base", ".%s", false},
    {"tangent", "tangent", "tangent `%s`", false},
    {"storage", "", "%s", false},
};

static struct edge_words words_for(const json_t *hop)
{
    const char *edge = field_text(hop, "edge");
    for (size_t i = 0; i < sizeof EDGE_WORDS / sizeof *EDGE_WORDS; i++)
        if (strcmp(edge, EDGE_WORDS[i].edge) == 0)
            return EDGE_WORDS[i];
    return (struct edge_words){edge, edge, "%s", false};
}

json_t *path_edge_words(void)
{
    json_t *words = json_object();
    for (size_t i = 0; i < sizeof EDGE_WORDS / sizeof *EDGE_WORDS; i++)
        if (*EDGE_WORDS[i].unnamed)
            json_object_set_new(words, EDGE_WORDS[i].edge, json_string(EDGE_WORDS[i].unnamed));
    return words;
}

struct phrase path_reference(const json_t *hop)
{
    struct edge_words words = words_for(hop);
    struct phrase name = phrase_shortened(field_text(hop, "name"), LONGEST_NAME);
    return *name.text ? phrase(words.named, name.text) : phrase("%s", words.unnamed);
}

static struct phrase object_of(const json_t *hop)
{
    return phrase_shortened(field_text(hop, "object"), LONGEST_OBJECT);
}

// Where a hop's words begin. A long path is indented less, and in the end no further, to stay on the screen.
static int indent_of(const json_t *path, size_t depth)
{
    int step = BRANCH;
    while (step > 1 && step * json_array_size(path) > WIDEST_INDENT)
        step--;
    int indent = step * ((int)depth - 1);
    return depth == 0 ? MARGIN : MARGIN + BRANCH + (indent < WIDEST_INDENT ? indent : WIDEST_INDENT);
}

static int note_column(const json_t *path)
{
    int column = 0;
    FOR_EACH (hop, path) {
        int end = indent_of(path, hop_index) + safe_text_width(path_reference(hop).text) +
                  safe_text_width(object_of(hop).text) + (int)strlen(":    ");
        if (end > column && end <= LAST_NOTE_COLUMN)
            column = end;
    }
    return column;
}

static void print_hop(struct printer *printer, const json_t *path, size_t depth, int notes)
{
    const json_t *hop = json_array_get(path, depth);
    printer_tab(printer, depth == 0 ? MARGIN : indent_of(path, depth) - BRANCH);
    if (depth > 0)
        printer_text(printer, STYLE_DIM, "└─ ");
    struct phrase reference = path_reference(hop), place = place_brief(field(hop, "place"));
    if (*reference.text) {
        printer_text(printer, words_for(hop).autograd ? STYLE_DOUBT : STYLE_BOLD, "%s", reference.text);
        printer_text(printer, STYLE_PLAIN, ": ");
    }
    printer_text(printer, STYLE_PLAIN, "%s", object_of(hop).text);

    if (field_flag(hop, "closes_cycle")) {
        printer_tab(printer, notes);
        printer_text(printer, STYLE_DOUBT, "(the first object again)");
    } else if (*place.text) {
        printer_tab(printer, notes);
        printer_text(printer, STYLE_PLACE, "%s", place.text);
    }
    if (field_flag(hop, "break")) {
        printer_tab(printer, notes);
        printer_text(printer, STYLE_BAD, "<- break this reference");
    }
    printer_newline(printer);
}

void path_print(struct printer *printer, const json_t *path)
{
    int notes = note_column(path);
    for (size_t depth = 0; depth < json_array_size(path); depth++)
        print_hop(printer, path, depth, notes);
}

// The last named hop up to the reference to break: what lies beyond is the memory, not its holder.
static size_t holder_depth(const json_t *path)
{
    size_t depth = 0;
    FOR_EACH (hop, path) {
        if (field(hop, "name") && !field_is(hop, "edge", "item") && !field_flag(hop, "closes_cycle"))
            depth = hop_index;
        if (field_flag(hop, "break"))
            break;
    }
    return depth;
}

struct phrase path_to_holder(const json_t *path)
{
    enum { HOPS_AT_EACH_END = 3 };
    size_t last = holder_depth(path);
    struct phrase words = object_of(json_array_get(path, 0));
    for (size_t depth = 1; depth <= last; depth++) {
        const json_t *hop = json_array_get(path, depth);
        struct phrase reference = path_reference(hop);
        if (depth <= HOPS_AT_EACH_END || depth + HOPS_AT_EACH_END > last)
            phrase_append(&words, " > %s", *reference.text ? reference.text : object_of(hop).text);
        else if (depth == HOPS_AT_EACH_END + 1)
            phrase_append(&words, " > ...");
    }
    if (last > 0)
        phrase_append(&words, ": %s", object_of(json_array_get(path, last)).text);
    return words;
}

struct phrase path_in_a_line(const json_t *path)
{
    const json_t *root = json_array_get(path, 0), *holder = json_array_get(path, 1);
    if (!field(holder, "name"))
        return object_of(root);
    return phrase("%s in %s: %s", field_text(holder, "name"), object_of(root).text, object_of(holder).text);
}

struct phrase path_to_holder_when_seen(const json_t *finding)
{
    struct phrase holder = path_to_holder(field(finding, "path"));
    if (*holder.text && field_integer(finding, "path_step") > 0)
        phrase_append(&holder, " at step %lld", field_integer(finding, "path_step"));
    return holder;
}

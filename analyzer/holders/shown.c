#include "analyzer/holders/shown.h"

#include "analyzer/base/text.h"
#include "analyzer/holders/words.h"
#include "analyzer/knowledge/roles.h"
#include "analyzer/privacy/names.h"

#include <ctype.h>

enum { LONGEST_INDEX = 3 };

static const char DIGITS[] = "0123456789";

static void add_file(struct heap *heap, struct map *seen, const char *file, bool is_users)
{
    if (file && map_number(&heap->pool, seen, hash_string(0, file)) == heap->files.count)
        LIST_ADD(&heap->pool, heap->files, (struct program_file){.path = file, .is_users = is_users});
}

// Those with a function in a stack or in the snapshot.
static void list_files(struct heap *heap)
{
    struct map seen = {0};
    for (size_t i = 1; i < heap->process->functions.count; i++)
        add_file(heap, &seen, heap->process->functions.items[i].file, heap->process->functions.items[i].user);
    for (size_t i = 1; i < heap->snapshot.details.count; i++) {
        const struct detail *detail = &heap->snapshot.details.items[i];
        if (detail->frame_kind == FRAME_PYTHON)
            add_file(heap, &seen, detail->file, detail->user);
    }
}

static bool is_in_files(struct heap *heap, const char *name, bool of_user)
{
    if (!heap->files.count)
        list_files(heap);
    for (size_t i = 0; i < heap->files.count; i++) {
        struct program_file *file = &heap->files.items[i];
        if (file->is_users != of_user)
            continue;
        if (!file->text)
            file->text = places_read(heap->places, &heap->pool, file->path);
        if (name_find(file->text, name))
            return true;
    }
    return false;
}

// Some library has almost any short number in it.
static bool is_written(struct heap *heap, const char *name)
{
    return is_in_files(heap, name, true) || (name[strspn(name, DIGITS)] && is_in_files(heap, name, false));
}

// As Sequential numbers its layers, and as f"block{i}" does.
static bool is_numbered(struct heap *heap, const char *name)
{
    size_t length = strlen(name), stem = length;
    while (stem && isdigit((unsigned char)name[stem - 1]))
        stem--;
    return stem < length && length - stem <= LONGEST_INDEX &&
           (!stem || is_written(heap, pool_copy(&heap->pool, name, stem)));
}

// `type` is null for a module of the user's.
static bool may_be_named_from_data(struct heap *heap, const char *type)
{
    if (has_role(type, ROLE_KEYED_LAYERS))
        return true;
    for (const char *const *word = COMPUTING_WORDS; *word; word++)
        if (is_in_files(heap, *word, true))
            return !type || is_in_files(heap, type, true);
    return false;
}

// Much of a library's source is in no stack, and its C has none. So a plain name need not be found, unless
// the user's code could have made it.
static bool attribute_is_harmless(struct heap *heap, const char *name, const char *type)
{
    return (name_is_plain(name) && (*name == '_' || !may_be_named_from_data(heap, type))) ||
           is_numbered(heap, name) || is_written(heap, name);
}

static bool edge_is_harmless(struct heap *heap, const struct edge *edge, const char *name)
{
    const struct graph *graph = &heap->graph;
    enum node_kind kind = graph->nodes[edge->from].kind;
    if (edge->kind == EDGE_LOCAL || edge->kind == EDGE_CLOSURE || kind == NODE_STATIC)
        return true;
    if (kind == NODE_GLOBALS)
        return attribute_is_harmless(
            heap, name, node_detail(graph, edge->from)->user ? NULL : node_words(heap, edge->from));
    if (edge->kind != EDGE_ITEM)
        return attribute_is_harmless(heap, name, node_type_words(heap, edge->from));
    uint32_t via = heap->ownership.via[edge->from];
    if (via != NO_INDEX && graph->edges[via].kind != EDGE_ITEM &&
        has_role(edge_name(graph, &graph->edges[via]), ROLE_ATTRIBUTE_TABLE))
        return attribute_is_harmless(heap, name, node_type_words(heap, graph->edges[via].from));
    return is_written(heap, name);
}

bool key_is_data(struct heap *heap, const struct edge *edge)
{
    const char *name = edge->kind == EDGE_ITEM ? edge_name(&heap->graph, edge) : NULL;
    return name && name[strspn(name, DIGITS)] && !edge_is_harmless(heap, edge, name);
}

const char *shown_edge_name(struct heap *heap, const struct edge *edge)
{
    const char *name = edge_words(heap, edge);
    return !name || !*name || heap->places->show_values || edge_is_harmless(heap, edge, name) ? name
                                                                                              : HIDDEN_NAME;
}

const char *shown_layer_name(struct heap *heap, uint32_t layer)
{
    const struct layer *layers = heap->process->layers.items, *own = &layers[layer];
    if (!own->parent || heap->places->show_values ||
        attribute_is_harmless(heap, own->name, layers[own->parent].class))
        return own->name;
    // Numbered, since a module's name must be its own.
    uint32_t number = 1;
    for (uint32_t i = 1; i < layer; i++)
        number += layers[i].parent == own->parent;
    return pool_format(&heap->pool, "<hidden %u>", number);
}

const char *shown_layer_path(struct pool *pool, struct heap *heap, uint32_t layer)
{
    const struct layer *layers = heap->process->layers.items;
    const char *name = shown_layer_name(heap, layer);
    while (layers[layer = layers[layer].parent].parent)
        name = pool_format(pool, "%s.%s", shown_layer_name(heap, layer), name);
    return name;
}

const char *shown_variable(struct heap *heap, const char *name)
{
    return heap->places->show_values || attribute_is_harmless(heap, name, NULL) ? name : HIDDEN_NAME;
}

const char *shown_label(struct heap *heap, const char *label)
{
    char *rest = pool_format(&heap->pool, "%s", label);
    for (const char *word; !heap->places->show_values && (word = strsep(&rest, " %-.,:=/()"));)
        if (word[strspn(word, DIGITS)] && !name_is_plain(word) && !is_written(heap, word))
            return HIDDEN_NAME;
    return label;
}

#include "analyzer/findings/ids.h"

#include "analyzer/base/text.h"
#include "analyzer/holders/shown.h"
#include "analyzer/holders/signatures.h"
#include "analyzer/holders/words.h"
#include "analyzer/knowledge/roles.h"
#include "schemas/library_paths.h"

enum { MOST_FORMER_IDS = 16 };

static uint64_t hash_place(uint64_t hash, struct place place)
{
    return hash_string(hash_string(hash, file_name_of(place.file)), place.function);
}

static struct place place_of(struct places *places, uint32_t site)
{
    bool is_code = false;
    return site ? place_of_site(places, site, &is_code) : (struct place){0};
}

uint64_t id_of_site(struct places *places, uint32_t site)
{
    struct place place = place_of(places, site);
    return hash_string(hash_place(0, place), places_line(places, place));
}

bool id_is_by_site(const struct heap *heap, const struct explanation *explanation)
{
    return explanation->suspect == NO_HOP ||
           (explanation->held_by == HELD_BY_NATIVE && process_runs_python(heap->process));
}

enum keys { WRITTEN_KEYS, ALL_KEYS }; // released ids have the second

// The suspect reference, and the last named one before it.
static uint64_t hash_references(struct heap *heap, const struct explanation *explanation, enum keys keys)
{
    const struct route *route = &explanation->route;
    uint64_t hash = 0;
    for (size_t i = explanation->suspect + 1; i--;) {
        const struct edge *edge = route->edges.items[i];
        if (keys == WRITTEN_KEYS && explanation->mechanism == MECHANISM_CONTAINER && key_is_data(heap, edge))
            continue;
        // Released ids do without the names of context variables.
        struct edge nameless = {.from = edge->from, .to = edge->to, .kind = EDGE_REFERENCE};
        edge = has_role(node_type(&heap->graph, edge->from), ROLE_CONTEXT_STORE) ? &nameless : edge;
        const char *name = edge->kind == EDGE_ITEM ? NULL : edge_words(heap, edge);
        hash = hash_string(hop_hash(&heap->graph, hash, edge), edge_name(&heap->graph, edge) ? NULL : name);
        if (route->cycle_length || name)
            break;
    }
    return hash;
}

static uint64_t id_with(struct heap *heap, const struct explanation *explanation, struct place place,
                        const char *line, enum keys keys)
{
    uint64_t hash = hash_place(hash_references(heap, explanation, keys), place);
    return explanation->route.cycle_length ? hash_string(hash, line) : hash;
}

// The statement that goes into the id.
static struct place identifying_place(struct places *places, uint32_t site, const struct heap *heap,
                                      const struct explanation *explanation)
{
    if (!explanation || id_is_by_site(heap, explanation))
        return place_of(places, site);
    return explanation->culprit.evidence ? explanation->culprit.place
           : explanation->suspects.count ? explanation->suspects.items[0].place
                                         : place_of(places, site);
}

uint64_t id_of_explanation(struct heap *heap, const struct explanation *explanation, uint32_t site)
{
    if (id_is_by_site(heap, explanation))
        return id_of_site(heap->places, site);
    struct place place = identifying_place(heap->places, site, heap, explanation);
    return id_with(heap, explanation, place, places_line(heap->places, place), WRITTEN_KEYS);
}

// "Encoder.forward": the classes and functions round a Python statement. Null without the source.
static const char *scope_of(struct pool *pool, struct places *places, struct place place)
{
    const struct statement *statement = statement_at(places_syntax(places, place.file), place.line);
    const char *scope = NULL;
    for (const struct statement *block = statement; block; block = block->block)
        if (statement_begins(block, " def class "))
            scope = pool_format(pool, "%s%s%s", block->tokens.first[1].text, scope ? "." : "",
                                scope ? scope : "");
    return scope || !statement ? scope : "<module>";
}

// The first of the user's files to run, which is usually the script.
static const char *first_file(const struct process *process)
{
    for (size_t i = 1; i < process->functions.count; i++)
        if (process->functions.items[i].user && starts_with(process->functions.items[i].file, "/"))
            return process->functions.items[i].file;
    return NULL;
}

// Without what depends on where the program lies: its site-packages, or the folders that it shares with the
// script.
static const char *folder_of(struct pool *pool, const struct process *process, const char *file)
{
    const char *script = first_file(process), *name = file_name_of(file);
    const char *start = file + path_site_length(file);
    if (start == file && !script)
        return "";
    if (start == file)
        for (size_t i = 0; file[i] && file[i] == script[i]; i++)
            start = file[i] == '/' ? file + i + 1 : start;
    return pool_copy(pool, start, start < name ? (size_t)(name - start) - 1 : 0);
}

void ids_set_origin(json_t *finding, struct places *places, uint32_t site, const struct heap *heap,
                    const struct explanation *explanation)
{
    struct place place = identifying_place(places, site, heap, explanation);
    if (!place.file)
        return;
    struct pool pool = {0};
    const char *folder = folder_of(&pool, places->process, place.file);
    json_object_set_new(finding, "origin",
                        json_pack("{so so so}", "scope", json_text(scope_of(&pool, places, place)), "folder",
                                  json_text(folder), "statement", json_text(places_line(places, place))));
    pool_release(&pool);
}

static json_t *id_json(uint64_t id)
{
    return json_sprintf("%08x", (unsigned)(hash_mix(id, 0) >> 32));
}

bool ids_include(const json_t *finding, const json_t *id)
{
    const json_t *former = json_object_get(finding, "former_ids");
    for (size_t i = 0; i < json_array_size(former); i++)
        if (json_equal(id, json_array_get(former, i)))
            return true;
    return json_equal(id, json_object_get(finding, "id"));
}

// Takes over `id`.
static void add_former(json_t *finding, json_t *id)
{
    json_t *former = json_object_get(finding, "former_ids");
    if (!ids_include(finding, id) && json_array_size(former) < MOST_FORMER_IDS)
        json_array_append(former, id);
    json_decref(id);
}

// The first release knew only loose files: it took a stack's innermost frame in one, and quoted no other.
static struct place released_place(struct places *places, struct place place, const char **line)
{
    const struct process *process = places->process;
    struct place loose = place;
    for (uint32_t stack = place.stack; !place_is_loose(places, loose) && stack;
         stack = process->stacks.items[stack].parent)
        loose = place_of_frame(places, stack);
    *line = place_is_loose(places, loose) ? places_line(places, loose) : NULL;
    return place_is_loose(places, loose) ? loose : place;
}

static void add_released(json_t *finding, struct heap *heap, const struct explanation *explanation,
                         struct place place)
{
    const char *line = NULL;
    place = released_place(heap->places, place, &line);
    if (place_is_known(place))
        add_former(finding, id_json(id_with(heap, explanation, place, line, ALL_KEYS)));
}

void ids_set(json_t *finding, uint64_t id, struct places *places, uint32_t site, struct heap *heap,
             const struct explanation *explanation)
{
    json_object_set_new(finding, "id", id_json(id));
    json_object_set_new(finding, "former_ids", json_array());
    if (!explanation || id_is_by_site(heap, explanation)) {
        const char *line = NULL;
        uint64_t hash = hash_place(0, released_place(places, place_of(places, site), &line));
        add_former(finding, id_json(hash_string(hash, line)));
        return;
    }
    struct place place = identifying_place(places, site, heap, explanation);
    add_former(finding, id_json(id_with(heap, explanation, place, places_line(places, place), ALL_KEYS)));
    // It blamed what enlarged a container, and fell back on the site where it found no loose statement.
    add_released(finding, heap, explanation, explanation->culprit.place);
    add_released(finding, heap, explanation, site_statement(heap, explanation->store_site));
    if (!place_is_loose(places, explanation->culprit.place) || explanation->known->cause)
        add_released(finding, heap, explanation, place_of(places, site));
    if (explanation->rival && !id_is_by_site(heap, explanation->rival))
        add_released(finding, heap, explanation->rival, explanation->rival->culprit.place);
}

void ids_inherit(json_t *finding, const json_t *merged)
{
    const json_t *former = json_object_get(merged, "former_ids");
    if (merged && finding)
        add_former(finding, json_incref(json_object_get(merged, "id")));
    for (size_t i = 0; i < json_array_size(former); i++)
        add_former(finding, json_incref(json_array_get(former, i)));
}

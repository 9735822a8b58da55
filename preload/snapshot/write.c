// Chooses the objects worth keeping, and writes them and their edges.
#include "preload/snapshot/containers.h"
#include "preload/snapshot/describe.h"
#include "preload/snapshot/output.h"
#include "preload/snapshot/summary.h"
#include "preload/snapshot/walk.h"

enum { LARGEST_ENTRY = 512, MOST_UNEXPLAINED = 127 };

static struct encoder record;

static bool is_kept(object_id id)
{
    return OBJECT(id)->marks & MARK_KEPT;
}

static bool is_summarised(object_id id)
{
    return !is_kept(id) && summary_stands_for(id);
}

// An old object that Python's roots reach is kept with the one way by which it was first met.
static void keep(object_id id)
{
    while (id && !is_kept(id)) {
        struct object *object = OBJECT(id);
        object->marks |= MARK_KEPT;
        bool has_way =
            (object->marks & (MARK_YOUNG | MARK_ROOT | MARK_REACHED)) == MARK_REACHED && object->holder;
        if (has_way && (!(OBJECT(object->holder)->marks & (MARK_YOUNG | MARK_DETAILED)) ||
                        is_summarised(object->holder)))
            graph_suggest(object->holder, id, LINK_REFERENCE, RANK_CERTAIN, 0);
        id = has_way && !is_summarised(object->holder) ? object->holder : 0;
    }
}

// Any other keeps all its holders, or it would seem to have none.
static void choose_old_objects(void)
{
    ARRAY(struct edge) from_old = {0};
    for (size_t i = 0; i < graph.edges.count; i++)
        if (graph.edges.items[i].rank != RANK_DROPPED && !is_kept(graph.edges.items[i].from) &&
            !is_summarised(graph.edges.items[i].from))
            ARRAY_ADD(from_old, graph.edges.items[i]);
    for (bool changed = true; changed;) {
        changed = false;
        for (size_t i = from_old.count; i--;) {
            const struct edge *edge = &from_old.items[i];
            if (!is_kept(edge->from) && is_kept(edge->to)) {
                keep(edge->from);
                changed = true;
            }
        }
    }
}

static unsigned flags_of(object_id id)
{
    return (OBJECT(id)->marks & MARK_ROOT ? OBJECT_ROOT : 0) |
           (SORT(id)->traits & TRAIT_COUNTED ? OBJECT_COUNTED : 0) |
           (object_is_collectable(id) ? OBJECT_COLLECTABLE : 0) |
           (SORT(id)->class == CLASS_PYTHON && collector_has_frozen(id) ? OBJECT_FROZEN : 0) |
           (OBJECT(id)->marks & MARK_YOUNG ? 0 : OBJECT_OLD);
}

static uint32_t unexplained_references(object_id id)
{
    // Python's allocator loses nothing: a free list or a C module has it.
    if (SORT(id)->class == CLASS_PYTHON_BUFFER)
        return !(OBJECT(id)->marks & MARK_ROOT) && object_unexplained(id);
    uint32_t count = SORT(id)->traits & TRAIT_COUNTED ? object_unexplained(id) : 0;
    return count < MOST_UNEXPLAINED ? count : MOST_UNEXPLAINED;
}

static void encode_description(const struct description *description)
{
    if (description->flags & OBJECT_LABELLED)
        encode_number(&record, description->label);
    if (description->flags & OBJECT_PLACED) {
        encode_number(&record, description->frame_kind);
        encode_number(&record, description->file);
        encode_number(&record, description->place);
        encode_number(&record, description->user);
    }
    if (description->flags & OBJECT_SIZED) {
        encode_number(&record, description->length);
        encode_number(&record, description->most);
    }
    if (description->flags & OBJECT_SHAPED) {
        encode_number(&record, description->dtype);
        encode_number(&record, description->viewed);
        encode_number(&record, description->dimensions);
        for (size_t i = 0; i < description->dimensions; i++)
            encode_number(&record, description->sizes[i]);
    }
}

static uint32_t type_string;

static void name_type(uintptr_t type)
{
    type_string = output_string((const char *)type);
}

static void write_object(object_id id)
{
    uint64_t tag = object_block(id).tag;
    struct summary summary = summary_of(id);
    struct description description;
    describe(id, &description);
    type_string = 0;
    guarded(name_type, (uintptr_t)SORT(id)->type);
    bool own = tag && tag_birth(tag) >= shadow_first_birth;
    encode_number(&record, SORT(id)->class);
    encode_number(&record, flags_of(id) | description.flags | (summary.count > 1 ? OBJECT_SUMMARY : 0));
    encode_number(&record, type_string);
    encode_number(&record, own ? tag_site(tag) : 0);
    encode_number(&record, summary.bytes);
    encode_number(&record, own ? tag_birth(tag) - shadow_first_birth : 0);
    encode_number(&record, unexplained_references(id));
    if (summary.count > 1)
        encode_number(&record, summary.count);
    encode_description(&description);
}

static void flush_if_full(enum record_type type, bool last)
{
    if (record.length && (last || encode_room(&record) < LARGEST_ENTRY))
        output_record(&record, type);
}

static uint32_t write_objects(void)
{
    ARRAY(object_id) written = {0};
    for (object_id id = 1; id < graph.objects.count; id++) {
        if (is_kept(id)) {
            OBJECT(id)->number = (uint32_t)written.count;
            ARRAY_ADD(written, id);
        }
    }
    describe_names_start(written.items, (uint32_t)written.count);
    for (size_t i = 0; i < written.count; i++) {
        write_object(written.items[i]);
        flush_if_full(RECORD_OBJECTS, i + 1 == written.count);
    }
    return (uint32_t)written.count;
}

static bool is_written(const struct edge *edge)
{
    return edge->rank != RANK_DROPPED && (is_kept(edge->from) || is_summarised(edge->from)) &&
           is_kept(edge->to);
}

static uint32_t source_of(const struct edge *edge)
{
    return OBJECT(is_kept(edge->from) ? edge->from : summary_stands_for(edge->from))->number;
}

// `edges` begin with those of one object.
static void offer_if_container(const struct edge *edges, const struct edge *end)
{
    uint32_t fillings = 0;
    uint32_t last_birth = 0;
    for (const struct edge *edge = edges; edge < end && edge->from == edges->from; edge++) {
        uint32_t birth =
            OBJECT(edge->to)->marks & MARK_YOUNG ? tag_birth(object_block(edge->to).tag) : last_birth;
        fillings += birth != last_birth;
        last_birth = birth;
    }
    struct description description = {0};
    if (fillings > 2 && is_kept(edges->from) && SORT(edges->from)->class == CLASS_PYTHON)
        describe(edges->from, &description);
    if (description.length_at)
        containers_offer(OBJECT(edges->from)->number, object_self(edges->from), description.length_at,
                         fillings);
}

static size_t write_edges(uint32_t objects)
{
    ARRAY(size_t) next = {0};
    ARRAY(struct edge) sorted = {0};
    ARRAY_RESERVE(next, objects + (size_t)1);
    for (size_t i = 0; i < graph.edges.count; i++)
        if (is_written(&graph.edges.items[i]))
            next.items[source_of(&graph.edges.items[i]) + 1]++;
    for (uint32_t number = 0; number < objects; number++)
        next.items[number + 1] += next.items[number];
    sorted.count = next.items[objects];
    ARRAY_RESERVE(sorted, sorted.count + 1);
    for (size_t i = 0; i < graph.edges.count; i++)
        if (is_written(&graph.edges.items[i]))
            sorted.items[next.items[source_of(&graph.edges.items[i])]++] = graph.edges.items[i];

    int64_t last = 0;
    for (size_t i = 0; i < sorted.count; i++) {
        struct edge *edge = &sorted.items[i];
        if (!i || edge->from != edge[-1].from) {
            offer_if_container(edge, sorted.items + sorted.count);
            describe_edges_from(edge->from);
        }
        struct wording wording = describe_edge(edge);
        int64_t source = source_of(edge);
        encode_signed(&record, source - last);
        encode_signed(&record, OBJECT(edge->to)->number - source);
        encode_number(&record, wording.link);
        encode_number(&record, wording.name);
        last = source;
        flush_if_full(RECORD_EDGES, i + 1 == sorted.count);
    }
    return sorted.count;
}

bool graph_write(int fd)
{
    summaries_choose();
    choose_old_objects();
    output_start(fd);
    uint32_t objects = write_objects();
    size_t edges = write_edges(objects);
    containers_write();
    encode_number(&record, objects);
    encode_number(&record, edges);
    output_record(&record, RECORD_END);
    return output_finish();
}

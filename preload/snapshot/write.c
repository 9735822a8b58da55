// Chooses the objects worth keeping, and writes them and their edges.
#include "preload/snapshot/describe.h"
#include "preload/snapshot/output.h"
#include "preload/snapshot/walk.h"

enum { LARGEST_ENTRY = 512, MOST_UNEXPLAINED = 127 };

static struct encoder record;

static bool is_kept(object_id id)
{
    return OBJECT(id)->marks & MARK_KEPT;
}

// An old object that Python's roots reach is kept with the one way by which it was first met.
static void keep(object_id id)
{
    while (id && !is_kept(id)) {
        struct object *object = OBJECT(id);
        object->marks |= MARK_KEPT;
        bool has_way =
            (object->marks & (MARK_YOUNG | MARK_ROOT | MARK_REACHED)) == MARK_REACHED && object->other;
        if (has_way && !(OBJECT(object->other)->marks & (MARK_YOUNG | MARK_DETAILED)))
            graph_link(object->other, id, LINK_REFERENCE, RANK_CERTAIN, 0);
        id = has_way ? object->other : 0;
    }
}

// Any other keeps all its holders, or it would seem to have none.
static void choose_objects(void)
{
    for (object_id id = 1; id < graph.objects.count; id++)
        if (OBJECT(id)->marks & MARK_YOUNG)
            OBJECT(id)->marks |= MARK_KEPT;
    ARRAY(struct edge) from_old = {0};
    for (size_t i = 0; i < graph.edges.count; i++)
        if (graph.edges.items[i].rank != RANK_DROPPED && !is_kept(graph.edges.items[i].from))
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

static unsigned flags_of(const struct object *object)
{
    bool collectable = (object->marks & (MARK_TRACKED | MARK_REACHED | MARK_ALIVE)) == MARK_TRACKED;
    return (object->marks & MARK_ROOT ? OBJECT_ROOT : 0) |
           (object->marks & MARK_COUNTED ? OBJECT_COUNTED : 0) | (collectable ? OBJECT_COLLECTABLE : 0) |
           (object->marks & MARK_YOUNG ? 0 : OBJECT_OLD);
}

static uint32_t unexplained_references(const struct object *object)
{
    if (object->class ==
        CLASS_PYTHON_BUFFER) // Python's allocator loses nothing: a free list or a C module has it
        return !(object->marks & (MARK_CLAIMED | MARK_ROOT)) && !object->seen;
    uint32_t count = object->marks & MARK_COUNTED && object->references > object->seen
                         ? object->references - object->seen
                         : 0;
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
    const struct object *object = OBJECT(id);
    struct description description;
    describe(id, &description);
    type_string = 0;
    guarded(name_type, (uintptr_t)object->type);
    bool own = object->tag && tag_birth(object->tag) >= shadow_first_birth;
    encode_number(&record, object->class);
    encode_number(&record, flags_of(object) | description.flags);
    encode_number(&record, type_string);
    encode_number(&record, own ? tag_site(object->tag) : 0);
    encode_number(&record, object->size);
    encode_number(&record, own ? tag_birth(object->tag) - shadow_first_birth : 0);
    encode_number(&record, unexplained_references(object));
    encode_description(&description);
}

static void flush_if_full(enum record_type type, bool last)
{
    if (record.length && (last || encode_room(&record) < LARGEST_ENTRY))
        output_record(&record, type);
}

// Each object's number goes in its `scratch`.
static uint32_t write_objects(void)
{
    uint32_t count = 0;
    for (object_id id = 1; id < graph.objects.count; id++) {
        if (is_kept(id)) {
            OBJECT(id)->scratch = count++;
            write_object(id);
            flush_if_full(RECORD_OBJECTS, false);
        }
    }
    flush_if_full(RECORD_OBJECTS, true);
    return count;
}

static bool is_written(const struct edge *edge)
{
    return edge->rank != RANK_DROPPED && is_kept(edge->from) && is_kept(edge->to);
}

static size_t write_edges(uint32_t objects)
{
    ARRAY(size_t) next = {0};
    ARRAY(struct edge) sorted = {0};
    ARRAY_RESERVE(next, objects + (size_t)1);
    for (size_t i = 0; i < graph.edges.count; i++)
        if (is_written(&graph.edges.items[i]))
            next.items[OBJECT(graph.edges.items[i].from)->scratch + 1]++;
    for (uint32_t number = 0; number < objects; number++)
        next.items[number + 1] += next.items[number];
    sorted.count = next.items[objects];
    ARRAY_RESERVE(sorted, sorted.count + 1);
    for (size_t i = 0; i < graph.edges.count; i++)
        if (is_written(&graph.edges.items[i]))
            sorted.items[next.items[OBJECT(graph.edges.items[i].from)->scratch]++] = graph.edges.items[i];

    int64_t last = 0;
    for (size_t i = 0; i < sorted.count; i++) {
        struct edge *edge = &sorted.items[i];
        if (!i || edge->from != edge[-1].from)
            describe_edges_from(edge->from);
        describe_edge(edge);
        int64_t source = OBJECT(edge->from)->scratch;
        encode_signed(&record, source - last);
        encode_signed(&record, OBJECT(edge->to)->scratch - source);
        encode_number(&record, edge->link);
        encode_number(&record, edge->name);
        last = source;
        flush_if_full(RECORD_EDGES, i + 1 == sorted.count);
    }
    return sorted.count;
}

bool graph_write(int fd)
{
    choose_objects();
    output_start(fd);
    describe_start();
    uint32_t objects = write_objects();
    size_t edges = write_edges(objects);
    encode_number(&record, objects);
    encode_number(&record, edges);
    output_record(&record, RECORD_END);
    return output_finish();
}

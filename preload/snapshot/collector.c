// What Python's collector tracks, and what it would free.
#include "preload/core/table.h"
#include "preload/snapshot/cpython.h"
#include "preload/snapshot/maps.h"
#include "preload/snapshot/walk.h"

enum { GENERATIONS = 3 }; // the list after theirs has what gc.freeze() moved

static int lists_found;
static struct table frozen; // by address

bool collector_has_frozen(object_id id)
{
    return !(OBJECT(id)->marks & MARK_REACHED) && table_find(&frozen, object_self(id), 0);
}

static void note_tracked(uintptr_t object, bool is_frozen)
{
    object_id id = python_object_at(object);
    if (id && !is_frozen)
        OBJECT(id)->marks |= MARK_TRACKED;
    else if (id && !(OBJECT(id)->marks & MARK_REACHED))
        need_room(table_put(&frozen, object, 0, (void *)object));
}

static void add_collector_list(uintptr_t head)
{
    enum { FLAGS = 3 };
    uintptr_t at = FIELD(uintptr_t, head, 0) & ~(uintptr_t)FLAGS;
    if (!maps_find(at) || (FIELD(uintptr_t, at, 8) & ~(uintptr_t)FLAGS) != head)
        return;
    bool is_frozen = lists_found++ == GENERATIONS;
    for (; at && at != head; at = FIELD(uintptr_t, at, 0) & ~(uintptr_t)FLAGS) {
        prefetch_next_page((const void *)at, 1);
        note_tracked(at + GC_LINKS, is_frozen);
    }
}

// Free-threaded Python has no lists. A tracked object has a bit in its header, which is cleared before the
// object is freed. Its own way to visit them stops the world, which would wait for the threads that the copy
// lacks. So the segments of its allocator are searched, each being known by any object in it.
enum { SEGMENT = 32 << 20, OBJECT_ALIGNMENT = 16 };
static uintptr_t next_place, search_end;

// Tuples and tables point at types too, so every field of the header has to make sense.
static bool is_tracked_object(uintptr_t at)
{
    enum { MOST_FLAGS = 7, MOST_LOCK_BITS = 3, MOST_REFERENCES = 1 << 24 };
    const struct py_free_header *header = (const void *)at;
    if (!(header->gc_bits & GC_BIT_TRACKED) || header->flags > MOST_FLAGS || header->mutex > MOST_LOCK_BITS)
        return false;
    uint64_t shared = (uint64_t)(header->shared_count >> 2) + MOST_REFERENCES;
    return (shared < 2 * (uint64_t)MOST_REFERENCES ||
            shared - DEFERRED_COUNT < 2 * (uint64_t)MOST_REFERENCES) &&
           py_raw_count(at) && python_has_type(at) && py_type_of(at)->flags & TYPE_HAS_GC;
}

static void search_rest(uintptr_t unused)
{
    (void)unused;
    while (next_place < search_end) {
        uintptr_t at = next_place;
        next_place += OBJECT_ALIGNMENT;
        __atomic_signal_fence(__ATOMIC_SEQ_CST); // it must be passed if it faults
        if (!is_tracked_object(at))
            continue;
        note_tracked(at, ((const struct py_free_header *)at)->gc_bits & GC_BIT_FROZEN);
        next_place = at + python.layout->header;
    }
}

static void search_range(uintptr_t start, uintptr_t end)
{
    next_place = start > next_place ? start : next_place;
    search_end = end;
    while (!guarded(search_rest, 0))
        continue;
}

static void search_segments(void)
{
    struct table searched = {0};
    for (object_id id = 1, known = (object_id)graph.objects.count; id < known; id++) {
        enum object_class class = SORT(id)->class;
        if (!class_is_python_object(class) && class != CLASS_PYTHON_BUFFER)
            continue;
        uintptr_t address = object_self(id);
        uintptr_t start = address & -(uintptr_t)SEGMENT;
        const struct mapped *mapped = table_find(&searched, start, 0) ? NULL : maps_find(address);
        if (!mapped || mapped->from_file || mapped->start > start)
            continue;
        need_room(table_put(&searched, start, 0, (void *)start));
        next_place = 0;
        maps_each_written(start, start + SEGMENT < mapped->end ? start + SEGMENT : mapped->end, search_range);
    }
}

// Those that the walk itself has made, or that lie in a segment that was not searched.
static void note_if_tracked(uintptr_t id)
{
    const struct py_free_header *header = (const void *)object_self(id);
    if (header->gc_bits & GC_BIT_TRACKED)
        note_tracked(object_self(id), header->gc_bits & GC_BIT_FROZEN);
}

// The generations' list heads move a little between versions, and are easy to tell.
void collector_find_tracked(uintptr_t interpreter, bool only_youngest)
{
    if (python.layout->free_threaded) {
        if (!only_youngest)
            search_segments();
        for (object_id id = 1; only_youngest && id < graph.objects.count; id++)
            if (SORT(id)->class == CLASS_PYTHON && !(OBJECT(id)->marks & (MARK_TRACKED | MARK_REACHED)))
                guarded(note_if_tracked, id);
        return;
    }
    enum { FIRST_LIST = 8, LAST_YOUNG_LIST = 32, LAST_LIST = 112 };
    lists_found = 0;
    for (size_t offset = FIRST_LIST; offset <= (only_youngest ? LAST_YOUNG_LIST : LAST_LIST); offset += 8)
        guarded(add_collector_list, interpreter + python.layout->interpreter_gc + offset);
}

// The collector's own reasoning, on the objects that are not plainly alive: one that is referred to from
// outside the tracked objects is alive, and so is all that it leads to.

static object_id undecided(uintptr_t address)
{
    object_id id = address ? python_object_at(address) : 0;
    return object_is_collectable(id) ? id : 0;
}

static ARRAY(object_id) alive;
static uint32_t *internal; // by object: references from the undecided. Few of its pages are touched

static int count_internal(uintptr_t address, void *context)
{
    (void)context;
    internal[undecided(address)]++;
    return 0;
}

static int make_alive(uintptr_t address, void *context)
{
    (void)context;
    object_id id = undecided(address);
    if (id) {
        OBJECT(id)->marks |= MARK_ALIVE;
        ARRAY_ADD(alive, id);
    }
    return 0;
}

static void count_from(uintptr_t address)
{
    py_type_of(address)->traverse(address, count_internal, NULL);
}

static void judge(uintptr_t id)
{
    if (py_count(object_self(id)) != internal[id])
        make_alive(object_self(id), NULL);
}

static void spread_from(uintptr_t address)
{
    py_type_of(address)->traverse(address, make_alive, NULL);
}

void collector_imitate(void)
{
    ARRAY(object_id) candidates = {0};
    for (object_id id = 1; id < graph.objects.count; id++)
        if ((OBJECT(id)->marks & (MARK_TRACKED | MARK_REACHED)) == MARK_TRACKED)
            ARRAY_ADD(candidates, id);
    size_t bytes = graph.objects.count * sizeof *internal;
    internal = memory_map(bytes);
    need_room(internal);
    for (size_t i = 0; i < candidates.count; i++)
        guarded(count_from, object_self(candidates.items[i]));
    for (size_t i = 0; i < candidates.count; i++)
        guarded(judge, candidates.items[i]);
    for (size_t i = 0; i < alive.count; i++)
        guarded(spread_from, object_self(alive.items[i]));
    memory_unmap(internal, bytes);
    ARRAY_RELEASE(candidates);
    ARRAY_RELEASE(alive);
}

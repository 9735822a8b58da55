#include "preload/snapshot/inherited.h"

#include "preload/snapshot/cpython.h"
#include "preload/snapshot/walk.h"

struct inherited inherited;

bool inherited_object_was_passed(uintptr_t address)
{
    for (uintptr_t header = py_gc_links(); header <= py_gc_links() + PRE_HEADER; header += PRE_HEADER) {
        struct block block = shadow_find(address - header);
        if (block.size > header)
            return tag_is_inherited(block.tag) && !tag_is_old(block.tag);
    }
    return false;
}

// Only the process's own objects can.
static bool lacks_holder(object_id id)
{
    const struct object *object = OBJECT(id);
    if ((object->marks & (MARK_YOUNG | MARK_REACHED)) != MARK_YOUNG || object_is_collectable(id) ||
        tag_is_inherited(object_block(id).tag) || SORT(id)->traits & TRAIT_OPAQUE)
        return false;
    // Most that are unclaimed wait on free lists. One that explains a reference has been made a root.
    if (SORT(id)->class == CLASS_PYTHON_BUFFER)
        return object->unexplained && (object->marks & MARK_ROOT || object_block(id).size >= SMALL_PAGE ||
                                       python_buffer_is_object(id));
    if (object_unexplained(id))
        return true;
    // Whatever holds its holder may be missing instead.
    return SORT(id)->class == CLASS_PYTHON && tag_is_inherited(object_block(object->holder).tag) &&
           !(OBJECT(object->holder)->marks & MARK_REACHED);
}

// Any process has a few small objects whose holders cannot be seen, but no such tensors or arrays.
bool inherited_is_missed(void)
{
    enum { FEW_OBJECTS = 24, FEW_BYTES = 32 * 1024 };
    if (!inherited.passed)
        return false;
    size_t count = 0;
    uint64_t bytes = 0;
    for (object_id id = 1; id < graph.objects.count; id++) {
        if (!lacks_holder(id))
            continue;
        if (OBJECT(id)->marks & MARK_TORCH)
            return true;
        count += SORT(id)->class > CLASS_NATIVE ? 1 + SORT(id)->followers : 0;
        bytes += object_block(id).size;
    }
    for (const struct edge *edge = graph.edges.items; edge < graph.edges.items + graph.edges.count; edge++)
        bytes += edge->rank != RANK_DROPPED && !(OBJECT(edge->to)->marks & MARK_REACHED) &&
                         !tag_is_inherited(object_block(edge->to).tag) && lacks_holder(edge->from)
                     ? object_block(edge->to).size
                     : 0;
    return count >= FEW_OBJECTS || bytes >= FEW_BYTES;
}

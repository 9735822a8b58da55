// Reference counts are the check on pointers found by scanning. They are believed rank by rank, until an
// object's count is accounted for. What is still unexplained at the end is an owner that the walk did not
// see.
#include "preload/snapshot/walk.h"

static bool is_believed(const struct edge *edge)
{
    const struct object *target = OBJECT(edge->to);
    if (target->marks & MARK_COUNTED)
        return target->scratch < target->references; // `scratch` is `seen` before this rank
    if (target->marks & MARK_CLAIMED)
        return false;
    if (OBJECT(edge->from)->class == CLASS_PYTHON_BUFFER && target->class != CLASS_PYTHON_BUFFER)
        return false; // with no count to check it against, a leftover would pass for an owner
    return edge->rank < RANK_STACK || !target->scratch;
}

void edges_check(void)
{
    size_t count = 0;
    ARRAY(struct edge *) doubtful = {0};
    for (size_t i = 0; i < graph.edges.count; i++)
        if (graph.edges.items[i].rank != RANK_CERTAIN)
            ARRAY_ADD(doubtful, &graph.edges.items[i]);

    for (enum rank rank = RANK_OWNER; rank < RANK_DROPPED; rank++) {
        for (size_t i = 0; i < doubtful.count; i++) {
            struct object *target = OBJECT(doubtful.items[i]->to);
            target->scratch = target->seen;
            // Without a count, an owner's pointer rules out all others.
            if (rank == RANK_TYPED && target->seen && !(target->marks & MARK_COUNTED))
                target->marks |= MARK_CLAIMED;
        }
        for (size_t i = count = 0; i < doubtful.count; i++) {
            struct edge *edge = doubtful.items[i];
            if (edge->rank != rank)
                doubtful.items[count++] = edge;
            else if (is_believed(edge))
                OBJECT(edge->to)->seen++;
            else
                edge->rank = RANK_DROPPED;
        }
        doubtful.count = count;
    }
    // A block of Python's allocator that explains a reference is in use, by a module whose own data is not
    // traced.
    for (size_t i = 0; i < graph.edges.count; i++) {
        const struct edge *edge = &graph.edges.items[i];
        struct object *holder = OBJECT(edge->from);
        if (edge->rank == RANK_STACK && holder->class == CLASS_PYTHON_BUFFER && !holder->seen &&
            OBJECT(edge->to)->marks & MARK_COUNTED)
            holder->marks |= MARK_ROOT;
    }
}

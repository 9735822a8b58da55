#include "analyzer/holders/step_order.h"

// By the code of the function where their stacks part, or else by which first allocated. That alone would
// mislead, since what reads a history makes no node until the second step.
bool made_earlier_in_step(const struct heap *heap, const struct object *one, const struct object *other)
{
    const struct stack *stacks = heap->process->stacks.items;
    if (object_producer(heap, one) == object_producer(heap, other))
        return false;
    uint32_t a = object_site(heap, one)->stack;
    uint32_t b = object_site(heap, other)->stack;
    while (a && b && stacks[a].parent != stacks[b].parent) {
        uint32_t *deeper = stacks[a].parent > stacks[b].parent ? &a : &b;
        *deeper = stacks[*deeper].parent;
    }
    if (!a || !b || a == b || stacks[a].kind != FRAME_PYTHON || stacks[b].kind != FRAME_PYTHON ||
        stacks[a].code != stacks[b].code)
        return object_producer(heap, one) < object_producer(heap, other);
    return heap->process->version > 2 ? stacks[a].expression < stacks[b].expression
                                      : stacks[a].place < stacks[b].place;
}

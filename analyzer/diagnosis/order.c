#include "analyzer/diagnosis/order.h"

#include "analyzer/diagnosis/statements.h"

// By the statements of the function where their stacks part, or else by which first allocated. That alone
// would mislead, since what reads a history makes no node until the second step.
bool made_earlier_in_step(const struct scene *scene, const struct object *one, const struct object *other)
{
    const struct stack *stacks = scene->process->stacks.items;
    if (object_strand(scene, one) == object_strand(scene, other))
        return false;
    uint32_t a = object_site(scene, one)->stack;
    uint32_t b = object_site(scene, other)->stack;
    while (a && b && stacks[a].parent != stacks[b].parent) {
        uint32_t *deeper = stacks[a].parent > stacks[b].parent ? &a : &b;
        *deeper = stacks[*deeper].parent;
    }
    bool began_first = object_strand(scene, one) < object_strand(scene, other);
    if (!a || !b || stacks[a].kind != FRAME_PYTHON || stacks[b].kind != FRAME_PYTHON ||
        stacks[a].code != stacks[b].code || (stacks[a].place < stacks[b].place) == began_first)
        return began_first;
    // The lines of one statement run in any order.
    bool are_one = statement_of_place(scene->places, place_of_frame(scene->places, a)) ==
                   statement_of_place(scene->places, place_of_frame(scene->places, b));
    return are_one ? began_first : !began_first;
}

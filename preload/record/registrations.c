#include "preload/record/registrations.h"

#include "preload/record/activity.h"
#include "preload/record/piles.h"

enum { ROUNDS_FOR_LOOK = 2 }; // after the first

bool registration_is_under_way(const struct python_walker *walker)
{
    const struct python_level *top = walker->depth ? &walker->levels[walker->depth - 1] : NULL;
    for (int level = walker->depth - 1; top && top->is_work && level > top->caller; level--)
        if (walker->levels[level].function && walker->levels[level].function->registers_hook)
            return true;
    return false;
}

// Hooks with no tensor made between them are one round, as when each layer gets one. A temporary of the same
// size is gone by the next call, and so gives way to the true entry.
void registration_note(struct thread *thread, const struct stack *stack, uintptr_t entry)
{
    struct first_hook *first = stack->statement ? &stack->statement->first_hook : NULL;
    if (!first)
        return;
    if (!first->entry || first->entry == entry || shadow_find(first->entry).tag != first->tag) {
        *first = (struct first_hook){entry, .tag = shadow_find(entry).tag};
    } else if (first->tensors != LOAD(activity.tensors) && ++first->rounds == ROUNDS_FOR_LOOK &&
               LOAD(piles.want_snapshot) < WORTH_FIRST_LOOK) {
        STORE(piles.want_snapshot, WORTH_FIRST_LOOK);
        thread->until_poll = 0;
    }
    first->tensors = LOAD(activity.tensors);
}

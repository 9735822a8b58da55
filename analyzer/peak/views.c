// Storages that are kept for a small view.
#include "analyzer/knowledge/roles.h"
#include "analyzer/peak/changes.h"
#include "analyzer/peak/variables.h"

#include <math.h>

// As in `x[-1].sum()`: one statement made the view and computed something else from it.
static bool view_is_temporary(const struct peak_replay *replay, const struct usage *usage)
{
    const struct window_operator *slicer = &replay->windows->operators.items[usage->whole_reader];
    const struct window_operator *last = &replay->windows->operators.items[usage->last_reader];
    return !has_role(last->name, ROLE_MAKES_VIEW) && !has_role(last->name, ROLE_MAY_ALIAS) &&
           place_hash(change_place(replay, last->stack)) == place_hash(change_place(replay, slicer->stack));
}

// The last operator to take all of it made the view, if that made no data and only a part is read from then
// on.
void changes_of_views(const struct peak_replay *replay, changes *list)
{
    struct change_table table = {0};
    EACH_BLOCK (replay, block) {
        const struct usage *usage = &replay->usages->of[block];
        const struct window_operator *slicer = &replay->windows->operators.items[usage->whole_reader];
        int64_t bytes = replay->windows->blocks.items[block].bytes;
        if (!usage->viewed || 2 * usage->viewed > bytes || usage->is_exposed ||
            usage->use <= USE_OPTIMIZER_STATE || slicer->node || !has_role(slicer->name, ROLE_MAKES_VIEW) ||
            (usage->saved && usage->saved < slicer->first) || view_is_temporary(replay, usage))
            continue;
        struct place place = change_place(replay, slicer->stack);
        struct change *change = change_for(replay, &table, hash_mix(place_hash(place), usage->end_is_known));
        uint32_t from = operator_end(replay->windows, usage->whole_reader);
        change_shrink(replay, change, block, from, STILL_ALIVE, usage->viewed);
        change_add(replay, change, slicer->first, from, usage->viewed);
        const struct rise *top = &replay->points.items[replay->top];
        bool is_at_top = from <= top->time && top->time < replay->windows->blocks.items[block].died;
        if (change->kind && (change->holder || !is_at_top))
            continue;
        change->kind = "view";
        change->holder = is_at_top ? holder_at(replay, block, top) : NULL;
        change->place = place;
        change->keeps_results = true;
        change->is_lead = !usage->end_is_known;
        change->advice =
            pool_format(replay->pool,
                        "This view is at most %.0f%% of its tensor, and keeps all of it. Call .clone() on "
                        "the slice, and let go of the whole.",
                        ceil(100.0 * (double)usage->viewed / (double)bytes));
    }
    changes_take(replay, list, &table);
}

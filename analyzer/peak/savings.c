#include "analyzer/peak/savings.h"

#include "analyzer/peak/changes.h"

#include <stdlib.h>

enum { MOST_TRIED = 48 };

static int by_saving(const void *a, const void *b)
{
    const struct change *first = a, *second = b;
    int order = DESCENDING(first->saves, second->saves);
    order = order ? order : DESCENDING(first->keeps_results, second->keeps_results);
    return order ? order : strcmp(first->advice, second->advice);
}

// The most that it takes away at any one time, which no saving can exceed.
static int64_t most_taken(const struct peak_replay *replay, const struct change *change, int64_t *steps)
{
    size_t first = replay->points.count, end = 0, last_time = replay->windows->events.count;
    for (size_t i = 0; i < change->edits.count; i++) {
        const struct edit *edit = &change->edits.items[i];
        if (!edit->block)
            continue;
        size_t from = replay->point_from[edit->from],
               to = replay->point_from[edit->to < last_time ? edit->to : last_time];
        steps[from] += replay->windows->blocks.items[edit->block].bytes - edit->bytes;
        steps[to] -= replay->windows->blocks.items[edit->block].bytes - edit->bytes;
        first = from < first ? from : first;
        end = to >= end ? to + 1 : end;
    }
    int64_t taken = 0, most = 0;
    for (size_t i = first; i < end; steps[i++] = 0)
        most = (taken += steps[i]) > most ? taken : most;
    return most;
}

// Each next change is the one that does most for the highest moment so far and for the peak. So one that only
// uncovers another moment is taken too, if a later one then lowers that.
static struct plan find_plan(const struct peak_replay *replay, const changes *all, bool keeps_results)
{
    struct plan plan = {0}, best = {0};
    struct outcome_of_changes now = {replay->highest, replay->top, 0};
    while (plan.count < MOST_TOGETHER) {
        const struct change *chosen = NULL;
        struct outcome_of_changes after = {
            now.highest,
            .watched = replay_with(replay, plan.changes, plan.count, now.top).watched - replay_least(replay)};
        for (size_t i = 0; i < all->count; i++) {
            const struct change *change = plan.changes[plan.count] = &all->items[i];
            if (change->is_lead || (keeps_results && !change->keeps_results) ||
                !change_reaches(replay, change, replay->points.items[now.top].time))
                continue;
            struct outcome_of_changes outcome = replay_with(replay, plan.changes, plan.count + 1, now.top);
            if (4 * outcome.highest + outcome.watched < 4 * after.highest + after.watched) {
                after = outcome;
                chosen = change;
            }
        }
        if (!chosen)
            break;
        plan.changes[plan.count++] = chosen;
        plan.saves = replay->highest - (now = after).highest;
        best = plan.saves >= best.saves + 2 * replay_least(replay) ? plan : best;
    }
    return best;
}

struct savings savings_find(const struct peak_replay *replay)
{
    static void (*const finders[])(const struct peak_replay *, changes *) = {
        changes_of_variables, changes_of_views,  changes_of_graphs,  changes_of_layers,
        changes_of_chunks,    changes_of_copies, changes_of_training};
    struct savings savings = {0};
    changes *all = &savings.all;
    if (!replay->points.count || replay->points.items[replay->top].tensors < replay_least(replay))
        return savings;
    for (size_t i = 0; i < COUNT_OF(finders); i++)
        finders[i](replay, all);
    int64_t *steps = POOL_NEW(replay->pool, int64_t, replay->points.count + 1);
    for (size_t i = 0; i < all->count; i++)
        all->items[i].saves = most_taken(replay, &all->items[i], steps);
    LIST_SORT(*all, by_saving);
    while (all->count > MOST_TRIED || (all->count && all->items[all->count - 1].saves < replay_least(replay)))
        all->count--;
    for (size_t i = 0; i < all->count; i++) {
        struct change *change = &all->items[i];
        change->saves = replay->highest - replay_with(replay, &(const struct change *){change}, 1, 0).highest;
        change->is_lead |= !replay->has_peak;
    }
    LIST_SORT(*all, by_saving);
    savings.best = find_plan(replay, all, false);
    savings.same_results = find_plan(replay, all, true);
    return savings;
}

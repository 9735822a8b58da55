#include "analyzer/json/savings.h"

#include "analyzer/base/text.h"
#include "analyzer/findings/finding.h"
#include "analyzer/json/sort.h"
#include "analyzer/peak/changes.h"
#include "analyzer/peak/savings.h"

enum { MOST_SAVINGS = 12, MOST_LEADS = 4 };

static json_t *change_json(const struct peak_replay *replay, const struct change *change)
{
    json_t *place = place_json_or_null(replay->heap->places, change->place);
    json_t *json = json_pack("{ss so so sb}", "kind", change->kind, "holder", json_text(change->holder),
                             "advice", json_text(change->advice), "keeps_results", change->keeps_results);
    static const char *const keys[] = {"file", "line", "function", "package", "called_from"};
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        json_object_set(json, keys[i],
                        json_object_get(place, keys[i]) ? json_object_get(place, keys[i]) : json_null());
    json_decref(place);
    return json;
}

static json_t *priced_json(const struct peak_replay *replay, const struct change *change)
{
    json_t *json = change_json(replay, change);
    json_object_set_new(json, "bytes", amount_json(change->saves > 0 ? (double)change->saves : 0));
    return json;
}

static void add_plan(json_t *list, const struct peak_replay *replay, const struct plan *plan)
{
    json_t *steps = json_array();
    bool keeps_results = true;
    for (size_t i = 0; i < plan->count; i++) {
        json_array_append_new(steps, priced_json(replay, plan->changes[i]));
        keeps_results &= plan->changes[i]->keeps_results;
    }
    json_t *json = json_pack("{so sb so}", "bytes", amount_json((double)plan->saves), "keeps_results",
                             keeps_results, "changes", steps);
    if (plan->count > 1 &&
        (!json_array_size(list) || json_is_false(json_object_get(json_array_get(list, 0), "keeps_results"))))
        json_array_append(list, json);
    json_decref(json);
}

// What the change takes from the peak of what an earlier call of the model made, and where that was called.
static void add_earlier(json_t *list, const struct peak_replay *replay, const struct change *change)
{
    const char *kind = text_is(change->kind, "unused")          ? "output"
                       : text_is(change->kind, "micro_batches") ? "graph"
                       : text_is(change->kind, "gradients")     ? "gradients"
                                                                : NULL;
    const struct usages *usages = replay->usages;
    const struct rise *top = &replay->points.items[replay->top];
    uint32_t call = top->op, stack = 0;
    while (call && !usages->works[call].call)
        call--;
    int64_t bytes = 0;
    for (size_t i = 0; kind && i < change->edits.count; i++) {
        const struct edit *edit = &change->edits.items[i];
        const struct window_block *block = &replay->windows->blocks.items[edit->block];
        uint32_t caller = stack_calling_model(usages->process, block_stack(usages, edit->block));
        if (edit->block && edit->from <= top->time && top->time < edit->to &&
            block->maker < usages->works[call].call && (caller || text_is(kind, "gradients"))) {
            bytes += block->bytes;
            stack = caller ? caller : block_stack(usages, edit->block);
        }
    }
    bool is_user = false;
    if (bytes >= replay_least(replay))
        json_array_append_new(
            list, json_pack("{ss so so so so}", "kind", kind, "bytes", amount_json((double)bytes), "site",
                            place_json_or_null(replay->heap->places,
                                               place_of_stack(replay->heap->places, stack, &is_user)),
                            "holder", json_text(text_is(kind, "output") ? change->holder : NULL), "advice",
                            json_text(change->advice)));
}

void savings_set_json(json_t *peak, const struct peak_replay *replay)
{
    struct savings savings = savings_find(replay);
    json_t *priced = json_array(), *leads = json_array(), *together = json_array(), *earlier = json_array();
    for (size_t i = 0; i < savings.all.count; i++) {
        const struct change *change = &savings.all.items[i];
        if (!change->is_lead)
            add_earlier(earlier, replay, change);
        if (change->saves < replay_least(replay))
            continue;
        if (change->is_lead && json_array_size(leads) < MOST_LEADS)
            json_array_append_new(leads, change_json(replay, change));
        else if (!change->is_lead && json_array_size(priced) < MOST_SAVINGS)
            json_array_append_new(priced, priced_json(replay, change));
    }
    add_plan(together, replay, &savings.best);
    add_plan(together, replay, &savings.same_results);
    json_sort_descending(earlier, "bytes");
    json_object_set_new(peak, "savings", priced);
    json_object_set_new(peak, "leads", leads);
    json_object_set_new(peak, "together", together);
    json_object_set_new(peak, "earlier", earlier);
}

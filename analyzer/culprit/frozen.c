// gc.freeze() moves every object out of the collector's sight, so a cycle among them is never freed.
#include "analyzer/base/text.h"
#include "analyzer/culprit/blame.h"

static bool calls_freeze(const struct action *action, const void *unused)
{
    (void)unused;
    return action->kind == ACTION_CALLS && text_is(action->name, "freeze") &&
           (action->target.first == action->target.end ? action->value.first == action->value.end
                                                       : token_is(action->target.end - 1, "gc"));
}

bool route_is_frozen(const struct graph *graph, const struct route *route)
{
    for (size_t hops = 0; hops < route->cycle_length; hops++)
        if (node_object(graph, route_node(route, hops))->flags & OBJECT_FROZEN)
            return true;
    return false;
}

struct place place_of_freeze(struct heap *heap)
{
    struct map files = {0};
    struct place found = {0};
    for (size_t i = 1, count = 0; i < heap->process->functions.count; i++) {
        const struct function *function = &heap->process->functions.items[i];
        if (!function->source || map_number(&heap->pool, &files, hash_string(0, function->file)) < count)
            continue;
        count++;
        struct matches calls =
            statements_find(&heap->pool, heap->places, (struct place){.file = function->file}, SCOPE_FILE,
                            calls_freeze, NULL);
        if (calls.all.count + place_is_known(found) > 1)
            return (struct place){0};
        found = calls.all.count ? calls.all.items[0].place : found;
    }
    return found;
}

#include "analyzer/culprit/blame.h"

enum { MOST_TRIED = 24, MOST_SUSPECTS = 4, LONGEST_RECYCLED = 20 };

bool blame(const struct inquiry *inquiry, struct place place, const char *evidence)
{
    if (!place_is_known(place))
        return false;
    inquiry->explanation->culprit = (struct blamed){place, evidence};
    inquiry->explanation->suspects.count = 0;
    return true;
}

bool blame_one_of(const struct inquiry *inquiry, struct matches matches, const char *action)
{
    struct pool *pool = &inquiry->heap->pool;
    if (matches.all.count == 1)
        return blame(inquiry, matches.all.items[0].place,
                     pool_format(pool, "it is the only statement nearby that %s", action));
    if (matches.all.count <= MOST_SUSPECTS && !inquiry->explanation->suspects.count)
        for (size_t i = 0; i < matches.all.count; i++)
            LIST_ADD(pool, inquiry->explanation->suspects,
                     (struct blamed){matches.all.items[i].place, pool_format(pool, "it %s", action)});
    return false;
}

bool blame_nearby(const struct inquiry *inquiry, action_test *test, const void *wanted, const char *action)
{
    struct heap *heap = inquiry->heap;
    for (enum scope scope = SCOPE_FUNCTION; wanted && scope <= SCOPE_FILE; scope++) {
        struct place near = site_statement(heap, inquiry->explanation->site);
        for (size_t tried = 0, hops = inquiry->route->edges.count + 1; tried < MOST_TRIED;
             tried += place_is_known(near)) {
            // What a library made is often stored by its caller.
            for (struct place frame = near; place_is_known(frame); frame = place_outer(heap->places, frame))
                if (blame_one_of(inquiry,
                                 statements_find(&heap->pool, heap->places, frame, scope, test, wanted),
                                 action))
                    return true;
            if (!hops--)
                break;
            near = node_birthplace(heap, route_node(inquiry->route, hops));
            near = place_is_known(near) ? near : node_definition(heap, route_node(inquiry->route, hops));
        }
    }
    return false;
}

const struct object *newest_store(const struct graph *graph, uint32_t container)
{
    // A tuple has its items within itself, and only a short one may be an earlier tuple's block.
    bool is_long_tuple =
        node_is_python(graph, container, "tuple") && node_detail(graph, container)->length > LONGEST_RECYCLED;
    const struct object *newest = NULL;
    EACH_PART (graph, container, index) {
        const struct object *part = &graph->snapshot->objects.items[*index];
        bool store = part->class == CLASS_PYTHON_BUFFER || is_long_tuple ||
                     (part->class == CLASS_BLOCK && graph->nodes[container].kind == NODE_NATIVE);
        if (store && part->site && (!newest || part->birth > newest->birth))
            newest = part;
    }
    return newest;
}

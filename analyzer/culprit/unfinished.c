// Threads and tasks that never end. Whatever lists them meanwhile, the line to change is the one that starts
// them.
#include "analyzer/base/text.h"
#include "analyzer/culprit/blame.h"
#include "analyzer/holders/words.h"
#include "analyzer/knowledge/roles.h"

// "threading._active", if a container on the way to the one that grows has such a name; otherwise null.
static const char *registry_name(struct heap *heap, const struct explanation *explanation)
{
    for (size_t hops = explanation->mechanism == MECHANISM_CONTAINER ? explanation->container : 0; hops--;) {
        const struct edge *edge = explanation->route.edges.items[hops];
        const char *owner = heap->graph.nodes[edge->from].kind == NODE_GLOBALS
                                ? node_detail(&heap->graph, edge->from)->label
                                : node_type_words(heap, edge->from);
        const char *name = edge_words(heap, edge);
        name = owner && name ? pool_format(&heap->pool, "%s.%s", owner, name) : NULL;
        if (has_role(name, ROLE_REGISTRY))
            return name;
    }
    return NULL;
}

bool explanation_is_of_registry(struct heap *heap, const struct explanation *explanation)
{
    return registry_name(heap, explanation);
}

bool site_is_of_native_thread(const struct process *process, uint32_t site)
{
    const char *caller = process->modules.items[process->sites.items[site].module].path;
    return process_runs_python(process) && caller && !has_role(file_name_of(caller), ROLE_INTERPRETER);
}

struct start {
    struct place place;
    int64_t gain;
    bool is_near; // its file made or runs something on the route
};

static bool is_on_route(const struct inquiry *inquiry, const char *file)
{
    for (size_t hops = 0; hops <= inquiry->route->edges.count; hops++) {
        uint32_t node = route_node(inquiry->route, hops);
        if (text_is(node_detail(inquiry->graph, node)->file, file) ||
            text_is(node_birthplace(inquiry->heap, node).file, file))
            return true;
    }
    return false;
}

bool blame_thread_start(const struct inquiry *inquiry)
{
    struct heap *heap = inquiry->heap;
    struct map numbers = {0};
    LIST(struct start) starts = {0};
    for (uint32_t site = 1; site < heap->process->sites.count; site++) {
        struct place place = heap->process->sites.items[site].kind == SITE_THREAD &&
                                     !site_is_of_native_thread(heap->process, site)
                                 ? site_statement(heap, site)
                                 : (struct place){0};
        if (!place_is_known(place))
            continue;
        uint32_t number = map_number(&heap->pool, &numbers, place_hash(place));
        if (number >= starts.count)
            LIST_ADD(&heap->pool, starts, (struct start){place, .is_near = is_on_route(inquiry, place.file)});
        starts.items[number].gain += runs_in(heap->timeline->sites[site],
                                             (struct span){inquiry->explanation->since, heap->note->sample});
    }
    for (int must_be_near = 0; must_be_near <= 1; must_be_near++) {
        struct matches rising = {0};
        for (size_t i = 0; i < starts.count; i++)
            if (starts.items[i].gain >= 2 && starts.items[i].is_near >= must_be_near)
                LIST_ADD(&heap->pool, rising.all, (struct match){.place = starts.items[i].place});
        if (rising.all.count == 1)
            return blame(inquiry, rising.all.items[0].place,
                         "this line started the threads that did not end");
        if (must_be_near)
            blame_one_of(inquiry, rising, "started threads that did not end");
    }
    return false;
}

// A snapshot may come as asyncio.run() cancels the tasks that are left. What has them then is its own doing.
static bool loop_is_closing(const struct graph *graph)
{
    for (uint32_t node = 0; node < graph->count; node++)
        if (graph->nodes[node].kind == NODE_FRAME &&
            has_role(node_detail(graph, node)->label, ROLE_CANCELS_TASKS))
            return true;
    return false;
}

// In hops, or NO_HOP. A task that has ended has let go of its coroutine's variables.
static size_t unfinished_task(const struct inquiry *inquiry, bool *is_closing)
{
    const struct route *route = inquiry->route;
    for (size_t hops = 0; hops + 1 < route->edges.count; hops++) {
        if (!has_role(node_type(inquiry->graph, route_node(route, hops)), ROLE_TASK) ||
            node_object(inquiry->graph, route_node(route, hops))->birth < inquiry->explanation->since)
            continue;
        *is_closing = loop_is_closing(inquiry->graph);
        if (*is_closing || (inquiry->explanation->mechanism == MECHANISM_CONTAINER &&
                            hops > inquiry->explanation->container &&
                            has_role(node_type(inquiry->graph, route_node(route, hops + 1)), ROLE_SUSPENDED)))
            return hops;
    }
    return NO_HOP;
}

bool blame_unfinished(const struct inquiry *inquiry)
{
    struct explanation *explanation = inquiry->explanation;
    struct route *route = inquiry->route;
    const char *registry = registry_name(inquiry->heap, explanation);
    bool is_closing = false;
    size_t task = route->cycle_length ? NO_HOP : unfinished_task(inquiry, &is_closing);
    size_t hops = task != NO_HOP ? task : explanation->container + 1;
    if ((task == NO_HOP && !starts_with(registry, "threading.")) || hops >= route->edges.count)
        return false;
    // A list inside one task is that task's own affair.
    if (explanation->mechanism == MECHANISM_CONTAINER && explanation->container >= hops)
        return false;
    explanation->runner = task != NO_HOP ? "task" : "thread";
    explanation->culprit = (struct blamed){0};
    explanation->suspects.count = 0;
    if (task != NO_HOP || !blame_thread_start(inquiry))
        blame(inquiry, node_birthplace(inquiry->heap, route_node(route, hops)),
              pool_format(&inquiry->heap->pool, "this line made the %ss that did not end",
                          explanation->runner));
    if (!registry && !is_closing && hops == explanation->container + 1) // the program's own list of them
        return true;
    if (registry || is_closing) {
        route->start = route_node(route, hops);
        route->edges.items += hops;
        route->edges.count -= hops;
        hops = 0;
    }
    explanation->mechanism = MECHANISM_FRAMES;
    explanation->container = explanation->bound = 0;
    route->to_break = route_find(route, EDGE_LOCAL, hops);
    route->to_break = route->to_break == NO_HOP ? hops : route->to_break;
    return true;
}

// A finding, in the terms that the table of what is known asks about.
#include "analyzer/culprit/advice.h"
#include "analyzer/culprit/statements.h"
#include "analyzer/holders/words.h"
#include "analyzer/knowledge/roles.h"

enum { MOST_HOPS_TOLD = 64 };

struct facts {
    struct pool pool;
    LIST(struct fact) all;
};

static void tell(struct facts *facts, enum fact_kind kind, const char *text)
{
    if (text)
        LIST_ADD(&facts->pool, facts->all, (struct fact){kind, text});
}

static void tell_if(struct facts *facts, bool holds, const char *circumstance)
{
    tell(facts, FACT_OTHER, holds ? circumstance : NULL);
}

static void tell_site(struct facts *facts, struct places *places, uint32_t number)
{
    const struct process *process = places->process;
    tell_if(facts, !process_runs_python(process), "no_python");
    tell_if(facts, process_made_tensors(process), "runs_torch");
    tell_if(facts,
            process->sites.items[number].kind != SITE_TENSOR_DATA &&
                process->sites.items[number].device == HOST_DEVICE,
            "no_tensor_data");
    tell(facts, FACT_DEVICE, process->sites.items[number].device == HOST_DEVICE ? "cpu" : "cuda");
    tell(facts, FACT_NATIVE, place_of_caller(places, &process->sites.items[number]).function);
    tell(facts, FACT_NATIVE, process->modules.items[process->sites.items[number].module].path);
    for (uint32_t stack = site_stack(process, number); stack; stack = process->stacks.items[stack].parent) {
        struct place place = place_of_frame(places, stack);
        if (process->stacks.items[stack].kind == FRAME_PYTHON)
            tell(facts, FACT_FRAME, pool_format(&facts->pool, "%s:%s", place.file, place.function));
        else
            tell(facts, FACT_NATIVE, place.function);
    }
}

// Small blocks are recorded without the platform's frames. The statement's tensors have them.
static void tell_callees(struct facts *facts, struct heap *heap, uint32_t statement)
{
    const struct process *process = heap->process;
    bool *is_below = POOL_NEW(&facts->pool, bool, process->stacks.count);
    bool *was_told = POOL_NEW(&facts->pool, bool, process->functions.count);
    is_below[statement] = true;
    for (uint32_t i = statement + 1; statement && i < process->stacks.count; i++) {
        const struct stack *frame = &process->stacks.items[i];
        if (!(is_below[i] = is_below[frame->parent]) || frame->kind != FRAME_PYTHON || was_told[frame->code])
            continue;
        const struct function *function = &process->functions.items[frame->code];
        tell(facts, FACT_CALLEE, pool_format(&facts->pool, "%s:%s", function->file, function->name));
        was_told[frame->code] = true;
    }
}

// Where the cycle's first node of autograd was made.
static struct place statement_in_cycle(struct heap *heap, const struct route *route)
{
    for (size_t hops = 0; hops < route->cycle_length; hops++)
        if (heap->graph.nodes[route_node(route, hops)].kind == NODE_AUTOGRAD)
            return node_birthplace(heap, route_node(route, hops));
    return (struct place){0};
}

static bool tell_call(const struct action *action, const void *context)
{
    struct facts *facts = (struct facts *)context;
    if (action->kind == ACTION_CALLS && action->target.first < action->target.end)
        tell(facts, FACT_CULPRIT_CALLS,
             pool_format(&facts->pool, "%s.%s", action->target.end[-1].text, action->name));
    return false;
}

static void tell_route(struct facts *facts, struct heap *heap, const struct route *route)
{
    const struct graph *graph = &heap->graph;
    enum node_kind root = graph->nodes[route->start].kind;
    if (root == NODE_GLOBALS && !node_detail(graph, route->start)->user)
        tell(facts, FACT_ROOT, node_words(heap, route->start));
    if (root == NODE_STATIC && route->edges.count)
        tell(facts, FACT_ROOT, edge_words(heap, route->edges.items[0]));
    if (route->to_break != NO_HOP)
        tell(facts, FACT_MARKED, edge_kind_name(route->edges.items[route->to_break]->kind));
    for (size_t hops = 0; hops <= route->edges.count && hops < MOST_HOPS_TOLD; hops++) {
        tell(facts, FACT_TYPE, node_type(graph, route_node(route, hops)));
        const struct object *object = node_object(graph, route_node(route, hops));
        if (graph->nodes[route_node(route, hops)].kind == NODE_NATIVE && object->site)
            tell(facts, FACT_NATIVE, place_of_caller(heap->places, object_site(heap, object)).function);
        tell_if(facts, object->site && object_site(heap, object)->kind == SITE_DEVICE_POOL, "private_pool");
        tell_if(facts, object->class == CLASS_PYTHON_BUFFER && object->flags & OBJECT_COLLECTABLE,
                "free_list");
        if (hops) {
            tell(facts, FACT_EDGE, edge_kind_name(route->edges.items[hops - 1]->kind));
            tell(facts, FACT_NAME, edge_words(heap, route->edges.items[hops - 1]));
        }
    }
}

// A function keeps its defaults in a tuple and a dict, by references that have no name.
static bool is_default_argument(const struct graph *graph, const struct route *route, size_t hops)
{
    return hops >= 2 && node_is_python(graph, route_node(route, hops - 2), "function") &&
           route->edges.items[hops - 2]->kind == EDGE_REFERENCE &&
           route->edges.items[hops - 1]->kind == EDGE_ITEM;
}

static void tell_container(struct facts *facts, struct heap *heap, const struct explanation *explanation)
{
    const struct route *route = &explanation->route;
    size_t hops = explanation->container;
    uint32_t container = route_node(route, hops);
    tell(facts, FACT_CONTAINER, node_type_words(heap, container));
    if (hops < route->edges.count)
        tell(facts, FACT_ITEM,
             pool_format(&facts->pool, "%s %s", edge_kind_name(route->edges.items[hops]->kind),
                         node_type_words(heap, route_node(route, hops + 1))));
    for (size_t below = hops + 1; below < route->edges.count && below < MOST_HOPS_TOLD; below++)
        tell_if(facts, has_role(node_type(&heap->graph, route_node(route, below)), ROLE_SUSPENDED),
                "keeps_call");
    tell_if(facts, is_default_argument(&heap->graph, route, hops), "default_argument");
    tell_if(facts, route_find(route, EDGE_LOCAL, 0) >= hops, "in_no_call");
    bool registers_hooks = explanation_hook_edge(explanation);
    tell_if(facts, registers_hooks, "registers_hooks");
    tell_if(facts, route_find(route, EDGE_HOOK, hops) != NO_HOP, "carries_hook");
    tell_if(facts, explanation->bound,
            node_detail(&heap->graph, container)->length < explanation->bound ? "bounded" : "full");
    tell_if(facts, heap->graph.nodes[container].kind == NODE_NATIVE && process_runs_python(heap->process),
            "native_container");
}

static const struct known *look_up(struct facts *facts)
{
    const struct known *known = known_find(facts->all.items, facts->all.count);
    pool_release(&facts->pool);
    return known;
}

const struct known *known_for(struct heap *heap, const struct explanation *explanation, bool grows)
{
    static const char *const mechanisms[] = {"container", "history", "cycle", "lost",
                                             "frames",    "swells",  "kept"};
    struct facts facts = {0};
    struct span growth = {explanation->since + 1, heap->note->sample};
    tell(&facts, FACT_MECHANISM, mechanisms[explanation->mechanism]);
    tell(&facts, FACT_HELD_BY, held_by_name(explanation->held_by));
    tell(&facts, FACT_REACH, reach_name(explanation->reach));
    tell_if(&facts, grows, "grows");
    tell_if(&facts, explanation->mechanism == MECHANISM_SWELLS, "swells");
    tell_if(&facts, explanation->items_swell, "items_swell");
    tell_if(&facts, timeline_work(heap->timeline, CLOCK_BACKWARDS, growth) <= 0, "no_backward");
    tell_if(&facts, !heap->graph.nodes[explanation->route.start].counted, "uncounted");
    tell(&facts, FACT_OTHER, explanation->runner);
    tell_if(&facts, explanation->keeps_graphs, "keeps_graphs");
    tell_if(&facts, explanation->is_one_field, "one_field");
    tell_if(&facts, route_is_frozen(&heap->graph, &explanation->route), "frozen");
    tell_site(&facts, heap->places, explanation->site);
    tell_callees(&facts, heap, site_statement(heap, explanation->site).stack);
    if (explanation->route.cycle_length)
        tell_callees(&facts, heap, statement_in_cycle(heap, &explanation->route).stack);
    tell_route(&facts, heap, &explanation->route);
    statements_find(&facts.pool, heap->places, explanation->culprit.place, SCOPE_STATEMENT, tell_call,
                    &facts);
    if (explanation->mechanism == MECHANISM_CONTAINER)
        tell_container(&facts, heap, explanation);
    return look_up(&facts);
}

const struct known *known_for_site(struct places *places, uint32_t site, bool swells)
{
    struct facts facts = {0};
    tell(&facts, FACT_MECHANISM, "unknown");
    tell_if(&facts, swells, "swells");
    tell(&facts, FACT_HELD_BY, held_by_name(HELD_BY_UNKNOWN));
    tell_if(&facts, true, "grows");
    tell_site(&facts, places, site);
    return look_up(&facts);
}

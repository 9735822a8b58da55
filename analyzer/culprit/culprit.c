// The statement that made the reference to break, by the rule that is known for it, or else by its mechanism.
#include "analyzer/base/text.h"
#include "analyzer/culprit/blame.h"
#include "analyzer/holders/words.h"
#include "analyzer/knowledge/pattern.h"
#include "analyzer/knowledge/roles.h"

static struct matches find(const struct inquiry *inquiry, struct place near, enum scope scope,
                           action_test *test, const void *wanted)
{
    return statements_find(&inquiry->heap->pool, inquiry->heap->places, near, scope, test, wanted);
}

static bool blame_call(const struct inquiry *inquiry, enum role role, const char *action)
{
    return blame_nearby(inquiry, calls_role, &role, action);
}

static bool blame_hook(const struct inquiry *inquiry, const struct edge *edge)
{
    const struct graph *graph = inquiry->graph;
    const struct object *made = graph->nodes[edge->to].kind == NODE_HOOK ? node_object(graph, edge->to)
                                                                         : newest_store(graph, edge->to);
    struct place place = site_statement(inquiry->heap, made ? made->site : 0);
    if (!place_is_known(place))
        return blame_call(inquiry, ROLE_REGISTERS_HOOK, "registers a hook");
    enum role registers = ROLE_REGISTERS_HOOK;
    bool passed_on = graph->nodes[edge->from].kind == NODE_AUTOGRAD &&
                     has_role(node_type_words(inquiry->heap, edge->from), ROLE_PASSES_HOOKS_ON) &&
                     !find(inquiry, place, SCOPE_STATEMENT, calls_role, &registers).all.count;
    return !passed_on && blame(inquiry, place, "the hook was registered from this line");
}

static bool blame_pack_hook(const struct inquiry *inquiry, uint32_t hooks)
{
    // The pack hook comes first in the object.
    EACH_EDGE (inquiry->graph, hooks, edge) {
        if (!node_is_python(inquiry->graph, edge->to, "function") &&
            !node_is_python(inquiry->graph, edge->to, "method"))
            continue;
        struct place defined = node_definition(inquiry->heap, edge->to);
        if (ends_with(defined.function, "<lambda>"))
            return blame(inquiry, defined, "this pack hook's result is what the node keeps");
        return blame_one_of(inquiry, find(inquiry, defined, SCOPE_FUNCTION, returns_something, NULL),
                            "returns from the pack hook, whose result the node keeps");
    }
    return false;
}

struct member {
    const char *class, *name;
};

static bool sets_member(const struct action *action, const void *wanted)
{
    const struct member *member = wanted;
    return sets_attribute(action, member->name) &&
           text_is(statement_class_name(action->statement), member->class);
}

// An object is allocated by its class's caller, which may be far from the method that sets its attribute.
static bool blame_method(const struct inquiry *inquiry, uint32_t node, const char *name)
{
    const struct process *process = inquiry->heap->process;
    struct member member = {node_type_words(inquiry->heap, node), name};
    const char *last = NULL;
    for (size_t i = 1; name && i < process->functions.count; i++) {
        const char *file = process->functions.items[i].file;
        if (!process->functions.items[i].source || text_is(file, last))
            continue;
        struct matches found =
            find(inquiry, (struct place){.file = last = file}, SCOPE_FILE, sets_member, &member);
        if (found.all.count)
            return blame_one_of(inquiry, found, "sets that attribute in its class");
    }
    return false;
}

static bool blame_edge(const struct inquiry *inquiry, const struct edge *edge)
{
    struct heap *heap = inquiry->heap;
    const struct graph *graph = inquiry->graph;
    const char *name = edge_words(heap, edge);
    if (edge->kind == EDGE_HOOK)
        return blame_hook(inquiry, edge);
    if (edge->kind == EDGE_CTX && has_role(name, ROLE_SAVE_LIST))
        return blame_call(inquiry, ROLE_SAVES, "saves for backward");
    if (edge->kind == EDGE_CTX || (edge->kind == EDGE_ATTRIBUTE && !starts_with(name, "__")))
        return blame_nearby(inquiry, sets_attribute, name, "sets that attribute") ||
               blame_method(inquiry, edge->from, name);
    if (edge->kind == EDGE_SAVED && graph->nodes[edge->to].kind == NODE_SAVED_HOOKS)
        return blame_pack_hook(inquiry, edge->to);
    if (edge->kind == EDGE_GRAD)
        return blame(inquiry, node_birthplace(heap, edge->to),
                     "this line computed the gradient, together with a graph");
    if (edge->kind != EDGE_CLOSURE)
        return false;
    EACH_EDGE (graph, edge->to, content)
        if (content->to == edge->from)
            return blame(inquiry, node_birthplace(heap, edge->from),
                         "the function defined here refers to itself through its closure");
    return blame_nearby(inquiry, sets_variable, name, "sets that variable");
}

// A hook that stores a tensor with its graph closes the cycle there, not where it was registered.
static bool blame_store_in_hook(const struct inquiry *inquiry)
{
    enum { LONGEST_CALL = 4 };
    struct route *route = inquiry->route;
    for (size_t hook = route_find(route, EDGE_HOOK, 0); hook < route->cycle_length;
         hook = route_find(route, EDGE_HOOK, hook + 1)) {
        struct place function = {0};
        for (size_t i = hook; i < hook + LONGEST_CALL; i++) {
            const struct edge *edge = route->edges.items[i % route->cycle_length];
            const char *name = edge->kind == EDGE_CLOSURE || edge->kind == EDGE_ATTRIBUTE
                                   ? edge_words(inquiry->heap, edge)
                                   : NULL;
            action_test *test = edge->kind == EDGE_CLOSURE ? sets_variable : sets_attribute;
            if (name && blame_one_of(inquiry, find(inquiry, function, SCOPE_FUNCTION, test, name),
                                     "sets that name in the hook")) {
                route->to_break = i % route->cycle_length;
                return true;
            }
            struct place defined = node_definition(inquiry->heap, edge->to);
            function = place_is_known(defined) ? defined : function;
        }
    }
    return false;
}

static void blame_cycle(const struct inquiry *inquiry)
{
    enum { MOST_SUSPICION = 9, LEAST_SUSPICION = 4, LONGEST_SEARCHED = 64 };
    struct route *route = inquiry->route;
    if (blame_store_in_hook(inquiry))
        return;
    for (int suspicion = MOST_SUSPICION; suspicion >= LEAST_SUSPICION; suspicion--) {
        for (size_t i = 0; i < route->cycle_length && i < LONGEST_SEARCHED; i++) {
            size_t at = (route->to_break + i) % route->cycle_length;
            if (edge_suspicion(inquiry->graph, route->edges.items[at]) == suspicion &&
                blame_edge(inquiry, route->edges.items[at])) {
                route->to_break = at;
                return;
            }
        }
    }
}

// Code that the user never sees keeps the callbacks that it is given.
static void blame_giver(const struct inquiry *inquiry, uint32_t function)
{
    struct place defined = node_definition(inquiry->heap, function);
    const char *dot = defined.function ? strrchr(defined.function, '.') : NULL;
    if (ends_with(defined.function, "<lambda>"))
        blame(inquiry, defined, "the function that stays was made by this line");
    else
        blame_nearby(inquiry, passes_function, dot ? dot + 1 : defined.function, "hands that function over");
}

static void blame_kept(const struct inquiry *inquiry)
{
    const struct route *route = inquiry->route;
    const struct edge *edge = route->to_break == NO_HOP ? NULL : route->edges.items[route->to_break];
    if (!edge)
        return;
    if (edge->kind == EDGE_POINTER &&
        explanation_covers(inquiry->explanation, node_object(inquiry->graph, edge->from))) {
        blame(inquiry, node_birthplace(inquiry->heap, edge->from),
              "the block that holds the reference was allocated here");
    } else if (edge->kind != EDGE_LOCAL && edge->kind != EDGE_GLOBAL) {
        // A dataclass has no statement that sets its attribute.
        if (!blame_edge(inquiry, edge) && inquiry->explanation->is_chain &&
            !inquiry->explanation->suspects.count &&
            explanation_covers(inquiry->explanation, node_object(inquiry->graph, edge->from)))
            blame(inquiry, node_birthplace(inquiry->heap, edge->from),
                  "this line made the object that has that reference");
    } else {
        const char *name = edge_words(inquiry->heap, edge);
        struct place made = node_birthplace(inquiry->heap, edge->to);
        while (place_is_known(made) && !find(inquiry, made, SCOPE_STATEMENT, sets_variable, name).all.count)
            made = place_of_statement(inquiry->heap->places,
                                      inquiry->heap->process->stacks.items[made.stack].parent);
        if (!blame(inquiry, made, "this line made the object, and assigns it to that name") &&
            edge->kind == EDGE_GLOBAL && !node_detail(inquiry->graph, edge->from)->user)
            blame_giver(inquiry, edge->to);
    }
}

static bool stores_into(const struct action *action, const void *name)
{
    return action->kind != ACTION_RETURNS && tokens_mention(action->target, name);
}

static bool has_attribute(const struct action *action, const void *name)
{
    for (const struct token *at = action->statement->tokens.first; at < action->statement->tokens.end; at++)
        if (token_is(at, name) && token_is(at - 1, "."))
            return true;
    return false;
}

// Of the frames that made a value anew, the one in the code that keeps it. A library that only computed it
// for its caller is not to blame.
static struct place keeper_of(const struct inquiry *inquiry, uint32_t site)
{
    struct heap *heap = inquiry->heap;
    const struct route *route = inquiry->route;
    const struct edge *named = NULL;
    for (size_t i = route->to_break + 1; i-- && !named;)
        named = route->edges.items[i]->kind != EDGE_ITEM && edge_words(heap, route->edges.items[i])
                    ? route->edges.items[i]
                    : NULL;
    const char *name = named ? route_hop_name(heap, route, named) : NULL;
    bool is_attribute = named && named->kind != EDGE_LOCAL && named->kind != EDGE_GLOBAL;
    struct place frame = site_statement(heap, site);
    for (struct place outer = frame; place_is_known(outer); outer = place_outer(heap->places, outer)) {
        frame = outer;
        if (name &&
            (is_attribute ? find(inquiry, frame, SCOPE_FILE, has_attribute, name)
                          : find(inquiry, frame, SCOPE_STATEMENT, stores_into, name))
                .all.count &&
            (is_attribute || text_is(frame.file, node_detail(inquiry->graph, named->from)->file)))
            break;
    }
    return frame;
}

static bool enters(const struct action *action, const void *variable)
{
    if (statement_begins(action->statement, " with "))
        return tokens_mention(action->statement->tokens, variable);
    return action->kind == ACTION_CALLS && has_role(action->name, ROLE_ENTERS) &&
           (tokens_mention(action->target, variable) || tokens_mention(action->value, variable));
}

// The outermost `with` on the stack that makes that context. Or else the only call that does, or what enters
// its result.
static void blame_context(const struct inquiry *inquiry, const struct known *known)
{
    struct places *places = inquiry->heap->places;
    struct explanation *explanation = inquiry->explanation;
    for (struct place frame = site_statement(inquiry->heap, explanation->site); place_is_known(frame);
         frame = place_of_statement(places, places->process->stacks.items[frame.stack].parent))
        for (const struct statement *block = statement_of_place(places, frame);
             block && !statement_begins(block, " def "); block = block->block) {
            struct place header = {frame.file, frame.function, block->first_line, frame.stack};
            if (statement_begins(block, " with ") &&
                find(inquiry, header, SCOPE_STATEMENT, calls_pattern, known->call).all.count)
                blame(inquiry, header, known->evidence);
        }
    if (explanation->culprit.evidence || !blame_nearby(inquiry, calls_pattern, known->call, "makes it"))
        return;
    struct place made = explanation->culprit.place;
    const struct action *first =
        &places_syntax(places, made.file)->actions.items[statement_of_place(places, made)->first_action];
    struct matches entries = first->kind <= ACTION_SETS_ATTRIBUTE
                                 ? find(inquiry, made, SCOPE_FILE, enters, first->name)
                                 : (struct matches){0};
    blame(inquiry, entries.all.count == 1 ? entries.all.items[0].place : made, known->evidence);
}

struct wrapping {
    const char *call, *name;
};

// As a decorator of a function of that name, or in an assignment to it.
static bool wraps(const struct action *action, const void *wanted)
{
    const struct wrapping *wrapping = wanted;
    const struct statement *statement =
        action->statement->decorates ? action->statement->decorates : action->statement;
    if (!calls_pattern(action, wrapping->call))
        return false;
    const struct token *sign = tokens_find(statement->tokens, " = ");
    if (statement_begins(statement, " def "))
        return token_is(statement->tokens.first + 1, wrapping->name);
    for (const struct token *target = statement->tokens.first; sign < statement->tokens.end && target < sign;
         target++)
        if (token_is(target, wrapping->name) && (target + 1 == sign || token_is(target + 1, ",")))
            return true;
    return false;
}

static bool blame_maker_of_type(const struct inquiry *inquiry, const struct known *known)
{
    const struct route *route = inquiry->route;
    size_t hops = 0;
    while (hops < route->edges.count &&
           !pattern_matches(known->when[FACT_TYPE], node_type(inquiry->graph, route_node(route, hops))))
        hops++;
    // What an import made has no site, and Python 3.10 runs a decorator on the line of its `def`.
    size_t named =
        hops - (hops > 1 && (node_is_python(inquiry->graph, route_node(route, hops - 1), "cell") ||
                             node_is_python(inquiry->graph, route_node(route, hops - 1), "property")));
    while (named > 1 && !edge_words(inquiry->heap, route->edges.items[named - 1]))
        named--;
    struct wrapping wrapping = {known->call,
                                named ? edge_words(inquiry->heap, route->edges.items[named - 1]) : NULL};
    return (wrapping.name && blame_nearby(inquiry, wraps, &wrapping, "makes that object")) ||
           blame(inquiry, node_birthplace(inquiry->heap, route_node(route, hops)), known->evidence);
}

// In C the line is often in a wrapper such as xmalloc(), and only its callers tell which blocks these are.
static void blame_lost(const struct inquiry *inquiry)
{
    struct heap *heap = inquiry->heap;
    uint32_t site = inquiry->explanation->site;
    struct place calls[1 + MOST_INLINED_CALLERS];
    size_t count =
        places_of_native_calls(heap->places, site_stack(heap->process, site), calls, COUNT_OF(calls));
    const char *evidence = "the blocks allocated here are never freed, and nothing points at them";
    for (size_t i = 1; i < count; i++)
        evidence = pool_format(&heap->pool, "%s%s %s:%d", evidence, i > 1 ? ", from" : "; called from",
                               file_name_of(calls[i].file), calls[i].line);
    blame(inquiry, site_statement(heap, site), evidence);
}

static void blame_by_mechanism(const struct inquiry *inquiry)
{
    const struct explanation *explanation = inquiry->explanation;
    switch (explanation->mechanism) {
    case MECHANISM_CONTAINER:
        if (explanation_hook_edge(explanation))
            blame_hook(inquiry, explanation_hook_edge(explanation));
        else
            blame_adder(inquiry);
        break;
    case MECHANISM_HISTORY:
        blame(inquiry, keeper_of(inquiry, explanation->history_site),
              "the autograd node made here is the one that the next step links to");
        break;
    case MECHANISM_CYCLE:
        blame_cycle(inquiry);
        break;
    case MECHANISM_LOST:
        blame_lost(inquiry);
        break;
    case MECHANISM_SWELLS:
        blame(inquiry, keeper_of(inquiry, explanation->site),
              "this line allocated the object's memory anew, larger than before");
        break;
    case MECHANISM_FRAMES:
        // Earlier traces do not show where threads start.
        if (inquiry->heap->process->version < 3 ? blame_call(inquiry, ROLE_STARTS_THREAD, "starts a thread")
                                                : blame_thread_start(inquiry))
            inquiry->explanation->runner = "thread";
        break;
    case MECHANISM_KEPT:
        blame_kept(inquiry);
        break;
    }
}

static struct place users_line(struct heap *heap, struct place place)
{
    bool is_user = false;
    return place_of_stack(heap->places, place.stack, &is_user);
}

void culprit_find(struct heap *heap, struct explanation *explanation)
{
    const struct inquiry inquiry = {heap, &heap->graph, explanation, &explanation->route};
    const struct known *known = explanation->known;
    bool has_item =
        explanation->mechanism == MECHANISM_CONTAINER && explanation->container < inquiry.route->edges.count;
    if (known->line == LINE_OF_SITE)
        blame(&inquiry, site_statement(heap, explanation->site), known->evidence);
    else if (known->line == LINE_OF_ITEM && has_item)
        blame(&inquiry,
              users_line(heap, node_birthplace(heap, route_node(inquiry.route, explanation->container + 1))),
              known->evidence);
    else if (known->line == LINE_OF_CALL)
        blame_context(&inquiry, known);
    else if (known->line == LINE_BY_MECHANISM ||
             (known->line == LINE_OF_TYPE && !blame_maker_of_type(&inquiry, known)))
        blame_by_mechanism(&inquiry);
}

// Which statement adds a container's items. The one that last enlarged it is known to add something; if
// others do too, the one to blame is the one whose value comes from where the memory was allocated.
#include "analyzer/base/text.h"
#include "analyzer/culprit/blame.h"
#include "analyzer/holders/words.h"
#include "analyzer/knowledge/roles.h"

enum { MOST_FRAMES = 16 };

struct search {
    const struct inquiry *inquiry;
    const char *name; // the variable or attribute that leads to the container, or null
    const char *key;  // under that, or null
    struct place enlarger;
    const struct action *enlarging; // what the enlarger's statement adds to, if it can be seen to
    LIST(struct place) origins;     // the frames that allocated the memory and the item
    struct matches adders;
};

static void find_names(struct search *search)
{
    struct heap *heap = search->inquiry->heap;
    const struct route *route = search->inquiry->route;
    for (size_t hops = search->inquiry->explanation->container; hops-- && !search->name;) {
        const struct edge *edge = route->edges.items[hops];
        const char *name = edge_words(heap, edge);
        if (edge->kind == EDGE_ITEM && !search->key && name && *name > '9')
            search->key = name;
        else if (edge->kind != EDGE_ITEM && !has_role(name, ROLE_QUEUE_STORE))
            search->name = name;
    }
    if (search->key && has_role(search->name, ROLE_ATTRIBUTE_TABLE)) {
        search->name = search->key;
        search->key = NULL;
    }
}

static bool adds(const struct action *action, const void *unused)
{
    (void)unused;
    return action->kind == ACTION_ADDS;
}

// A library's `append` or `__setitem__` only does what its caller asks.
static struct place asker_of(struct places *places, struct place place)
{
    while (method_adds(place.function) && place_provenance(places, place).author != AUTHOR_USER &&
           place_is_known(place_outer(places, place)))
        place = place_outer(places, place);
    return place;
}

// The last name of a target, not counting keys.
static const char *target_name(const struct action *action)
{
    const char *name = NULL;
    for (const struct token *at = action->target.first; at < action->target.end; at = token_skip(at))
        name = at->kind == TOKEN_NAME && !token_is(at + 1, "(") ? at->text : name;
    return name;
}

static const char *literal_key(const struct action *action)
{
    const char *key = NULL;
    for (const struct token *at = action->target.first; at < action->target.end; at++)
        key = at->kind == TOKEN_STRING && at[-1].partner == 2 ? at->text : key;
    return key;
}

static bool adds_to_name(const struct action *action, const void *name)
{
    return action->kind == ACTION_ADDS && text_is(target_name(action), name);
}

struct wanted {
    const struct search *search;
    const struct syntax *syntax;
};

static bool adds_to_container(const struct action *action, const void *context)
{
    const struct wanted *wanted = context;
    const struct search *search = wanted->search;
    if (action->kind != ACTION_ADDS || action == search->enlarging)
        return action->kind == ACTION_ADDS;
    if (search->key && tokens_lead_to(wanted->syntax, action->statement, action->target, search->key))
        return true;
    if (search->key && literal_key(action))
        return false;
    // It may go by another name where it is filled, such as a parameter's.
    if (search->enlarging && action->statement->function == search->enlarging->statement->function &&
        target_name(action) && text_is(target_name(action), target_name(search->enlarging)))
        return true;
    return search->name &&
           (text_is(target_name(action), search->name) ||
            (text_is(target_name(action), action->target.first->text) &&
             tokens_lead_to(wanted->syntax, action->statement, action->target, search->name)));
}

static void add_adders_near(struct search *search, struct place near, enum scope scope)
{
    struct heap *heap = search->inquiry->heap;
    struct wanted wanted = {search, places_syntax(heap->places, near.file)};
    struct matches found =
        statements_find(&heap->pool, heap->places, near, scope, adds_to_container, &wanted);
    for (size_t i = 0; i < found.all.count; i++) {
        size_t at = 0;
        while (at < search->adders.all.count &&
               search->adders.all.items[at].action->statement != found.all.items[i].action->statement)
            at++;
        if (at == search->adders.all.count)
            LIST_ADD(&heap->pool, search->adders.all, found.all.items[i]);
    }
}

static void add_origins(struct search *search, struct place place)
{
    struct heap *heap = search->inquiry->heap;
    for (int i = 0; i < MOST_FRAMES && place_is_known(place); i++, place = place_outer(heap->places, place))
        LIST_ADD(&heap->pool, search->origins, place);
}

// A function of the user's may return the memory to one that keeps it.
static void add_callers_of_origins(struct search *search)
{
    struct heap *heap = search->inquiry->heap;
    for (size_t i = 0; i < search->origins.count && search->origins.count < (size_t)4 * MOST_FRAMES; i++) {
        uint32_t stack = search->origins.items[i].stack;
        struct place caller = place_of_statement(heap->places, heap->process->stacks.items[stack].parent);
        if (place_is_known(caller))
            LIST_ADD(&heap->pool, search->origins, caller);
    }
}

static bool adds_the_memory(const struct search *search, const struct match *adder)
{
    struct places *places = search->inquiry->heap->places;
    for (size_t i = 0; i < search->origins.count; i++)
        if (text_is(search->origins.items[i].file, adder->place.file) &&
            value_comes_from(places_syntax(places, adder->place.file), adder->action,
                             statement_of_place(places, search->origins.items[i])))
            return true;
    return false;
}

static bool adds_no_number(const struct search *search, const struct match *adder)
{
    (void)search;
    return !value_is_number(adder->action->value);
}

// An assignment by index, or an update(), makes a dict longer, but not a list.
static bool can_lengthen(const struct search *search, const struct match *adder)
{
    const struct inquiry *inquiry = search->inquiry;
    return !node_is_python(inquiry->graph, route_node(inquiry->route, inquiry->explanation->container),
                           "list") ||
           !(text_is(adder->action->name, "]") || text_is(adder->action->name, "update"));
}

// One file may have several classes that fill an attribute of the same name.
static bool is_in_class_on_route(const struct search *search, const struct match *adder)
{
    const char *class = statement_class_name(adder->action->statement);
    if (search->enlarging && (!class || adder->action == search->enlarging))
        return true;
    for (size_t hops = 0; class && hops <= search->inquiry->explanation->container; hops++)
        if (text_is(class, node_type_words(search->inquiry->heap, route_node(search->inquiry->route, hops))))
            return true;
    return false;
}

// The `if` that a statement's branch belongs to, or null.
static const struct statement *choice_of(const struct statement *statement)
{
    const struct statement *branch = statement->block;
    while (branch && statement_begins(branch, " elif else "))
        branch = branch->previous;
    return branch && statement_begins(branch, " if ") ? branch : NULL;
}

// If the enlarger's other branch added much too, it would have been seen to allocate at some time.
static bool may_have_run(const struct search *search, const struct match *adder)
{
    const struct process *process = search->inquiry->heap->process;
    const struct statement *statement = adder->action->statement;
    if (!search->enlarging || statement->block == search->enlarging->statement->block ||
        !choice_of(statement) || choice_of(statement) != choice_of(search->enlarging->statement))
        return true;
    for (size_t i = 1; i < process->stacks.count; i++) {
        const struct stack *frame = &process->stacks.items[i];
        if (frame->kind == FRAME_PYTHON && (int)frame->place >= statement->first_line &&
            (int)frame->place <= statement->last_line &&
            text_is(process->functions.items[frame->code].file, adder->place.file))
            return true;
    }
    return false;
}

// Returns whether any passed. If none did, all stay.
static bool keep_those(struct search *search, bool (*passes)(const struct search *, const struct match *))
{
    size_t count = 0;
    for (size_t i = 0; i < search->adders.all.count; i++)
        if (passes(search, &search->adders.all.items[i]))
            search->adders.all.items[count++] = search->adders.all.items[i];
    search->adders.all.count = count ? count : search->adders.all.count;
    return count;
}

static bool has_enlarger(const struct search *search)
{
    for (size_t i = 0; i < search->adders.all.count; i++)
        if (search->adders.all.items[i].action == search->enlarging)
            return true;
    return false;
}

static int64_t times_run(const struct heap *heap, uint32_t site)
{
    const struct timeline *timeline = heap->timeline;
    struct series runs =
        runs_of_statement(timeline, timeline->counted[heap->process->sites.items[site].stack]);
    return series_at(runs, heap->note->sample).blocks;
}

static bool adds_to_name_on_route(const struct search *search, struct place place)
{
    struct heap *heap = search->inquiry->heap;
    for (size_t hops = 0; hops < search->inquiry->explanation->container; hops++)
        if (statements_find(&heap->pool, heap->places, place, SCOPE_STATEMENT, adds_to_name,
                            edge_words(heap, search->inquiry->route->edges.items[hops]))
                .all.count)
            return true;
    return false;
}

static void find_enlarger(struct search *search, uint32_t container)
{
    struct heap *heap = search->inquiry->heap;
    struct explanation *explanation = search->inquiry->explanation;
    const struct object *store = newest_store(&heap->graph, container);
    const struct object *itself = node_object(&heap->graph, container);
    // A store that was made with its container, as a deque's is, enlarged nothing, even if a sample came
    // between the two. A list's own block may be recycled.
    struct place made = site_statement(heap, store ? store->site : 0);
    bool made_adds = statements_find(&heap->pool, heap->places, made, SCOPE_STATEMENT, adds, NULL).all.count;
    bool is_early = store && store->birth <= explanation->since;
    bool is_first =
        store && (store->birth <= itself->birth + 1 && made.stack == site_statement(heap, itself->site).stack
                      ? is_early || (!made_adds && store != itself)
                      : is_early && !made_adds && times_run(heap, store->site) == 1 &&
                            node_detail(&heap->graph, container)->length > FIRST_ROOM);
    // A small dict's table comes from a free list, and may have been made for any call's keywords.
    bool may_be_recycled = node_is_python(&heap->graph, container, "dict") &&
                           node_detail(&heap->graph, container)->length <= FIRST_ROOM &&
                           !adds_to_name_on_route(search, made);
    explanation->store_site =
        store && store->birth >= explanation->since && !is_first && !may_be_recycled ? store->site : 0;
    // The call that put the first item in made room for a few more, which others added.
    bool is_set_up = explanation->store_site && node_detail(&heap->graph, container)->length <= FIRST_ROOM &&
                     times_run(heap, explanation->store_site) == 1 &&
                     !runs_depth(heap->timeline, heap->process->sites.items[explanation->store_site].stack) &&
                     times_run(heap, explanation->site) > 2;
    search->enlarger =
        is_set_up ? (struct place){0} : asker_of(heap->places, site_statement(heap, explanation->store_site));
    struct matches actions =
        statements_find(&heap->pool, heap->places, search->enlarger, SCOPE_STATEMENT, adds, NULL);
    search->enlarging = actions.all.count ? actions.all.items[0].action : NULL;
}

static bool mentions(struct heap *heap, struct place place, const char *name)
{
    const struct statement *statement = statement_of_place(heap->places, place);
    return !statement || !name || tokens_mention(statement->tokens, name);
}

// The platform wraps what it is given in an entry of its own, such as a timer. Many statements may fill its
// table, so the one that enlarged it says less than the one that made the entry.
static bool blame_maker_of_entry(const struct search *search)
{
    const struct inquiry *inquiry = search->inquiry;
    size_t hops = inquiry->explanation->container + 1;
    uint32_t entry = hops <= inquiry->route->edges.count ? route_node(inquiry->route, hops) : NO_INDEX;
    bool is_interpreters_table = hops == 2 && node_is_interpreter(inquiry->graph, inquiry->route->start) &&
                                 inquiry->graph->nodes[route_node(inquiry->route, 1)].kind != NODE_PYTHON;
    if (entry == NO_INDEX || hops == inquiry->route->edges.count ||
        (inquiry->graph->nodes[entry].kind != NODE_PYTHON && !is_interpreters_table) ||
        !starts_with(search->name, "_"))
        return false;
    const char *type = node_type_words(inquiry->heap, entry);
    struct place made = node_birthplace(inquiry->heap, entry);
    return !mentions(inquiry->heap, made, type) &&
           statements_find(&inquiry->heap->pool, inquiry->heap->places, made, SCOPE_FILE, adds_to_name,
                           search->name)
                   .all.count == 0 &&
           blame(inquiry, made,
                 pool_format(&inquiry->heap->pool, "the %s that stays was made by this line", type));
}

bool blame_adder(const struct inquiry *inquiry)
{
    struct heap *heap = inquiry->heap;
    size_t hops = inquiry->explanation->container;
    uint32_t container = route_node(inquiry->route, hops);
    struct search search = {.inquiry = inquiry};
    find_names(&search);
    find_enlarger(&search, container);
    const char *enlarged =
        pool_format(&heap->pool, "this line last made the %s larger",
                    inquiry->graph->nodes[container].kind == NODE_PYTHON ? node_type_words(heap, container)
                                                                         : "container");
    if (!search.enlarging && (blame_maker_of_entry(&search) || blame(inquiry, search.enlarger, enlarged)))
        return true; // a call adds it, out of sight

    add_origins(&search, site_statement(heap, inquiry->explanation->site));
    if (hops < inquiry->route->edges.count)
        add_origins(&search, node_birthplace(heap, route_node(inquiry->route, hops + 1)));
    add_adders_near(&search, search.enlarger, SCOPE_FILE);
    for (size_t i = 0; i < search.origins.count; i++)
        add_adders_near(&search, search.origins.items[i], search.enlarging ? SCOPE_FUNCTION : SCOPE_FILE);
    for (size_t i = hops + 1; i-- && !search.adders.all.count;)
        add_adders_near(&search, node_birthplace(heap, route_node(inquiry->route, i)), SCOPE_FILE);

    bool is_tied = search.adders.all.count > 1 && keep_those(&search, adds_the_memory);
    if (search.adders.all.count > 1 && !is_tied) {
        add_callers_of_origins(&search);
        is_tied = keep_those(&search, adds_the_memory);
    }
    keep_those(&search, adds_no_number);
    keep_those(&search, can_lengthen);
    keep_those(&search, may_have_run);
    keep_those(&search, is_in_class_on_route);
    if (has_enlarger(&search) && (is_tied || search.adders.all.count == 1))
        return blame(inquiry, search.enlarger, enlarged);
    return blame_one_of(inquiry, search.adders,
                        is_tied ? "adds this memory to that name" : "adds to that name");
}

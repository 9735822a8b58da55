// A record that is wanted, and would be small but for one field. The line to change is the one that sets the
// field, not the one that keeps the record.
#include "analyzer/base/text.h"
#include "analyzer/culprit/blame.h"
#include "analyzer/holders/words.h"
#include "analyzer/knowledge/roles.h"

enum { MOST_FRAMES = 16 };

static const double NEARLY_ALL = 0.9;

static struct place adder_of(const struct explanation *explanation)
{
    return explanation->suspects.count ? explanation->suspects.items[0].place : explanation->culprit.place;
}

// The program looks at its list of records, and nowhere takes any out.
static bool are_wanted(const struct inquiry *inquiry)
{
    const struct explanation *explanation = inquiry->explanation;
    struct places *places = inquiry->heap->places;
    if (place_provenance(places, adder_of(explanation)).author != AUTHOR_USER)
        return true;
    const char *name =
        explanation->container
            ? edge_words(inquiry->heap, inquiry->route->edges.items[explanation->container - 1])
            : NULL;
    if (!name || !node_is_python(inquiry->graph, route_node(inquiry->route, explanation->container), "list"))
        return false;
    const struct syntax *syntax = places_syntax(places, adder_of(explanation).file);
    bool is_read = false;
    for (size_t i = 0; i < syntax->statements.count; i++) {
        const struct statement *statement = &syntax->statements.items[i];
        for (const struct token *at = statement->tokens.first; at < statement->tokens.end; at++) {
            if (!token_is(at, name))
                continue;
            const char *method = token_is(at + 1, ".") ? at[2].text : NULL;
            if (has_role(method, ROLE_REMOVES) || statement_begins(statement, " del "))
                return false;
            bool is_only_counted = at[1].partner < 0 && token_is(at + at[1].partner, "len");
            is_read |= !method && !is_only_counted &&
                       (statement_begins(statement, " for return ") ||
                        !token_is_among(tokens_find((struct tokens){at, statement->tokens.end}, " = += "),
                                        " = += "));
        }
    }
    return is_read;
}

struct field {
    const struct syntax *syntax;
    const struct statement *origin, *adder;
    const char *name;
    bool is_key;
};

// As in `notes["name"] = value` or `set_note("name", value)`, and not in a dict's display or a look-up.
static bool names_key(const struct action *action, const char *name)
{
    const struct statement *statement = action->statement;
    for (const struct token *at = statement->tokens.first; at < statement->tokens.end; at++)
        if (at->kind == TOKEN_STRING && text_is(at->text, name) &&
            token_is_among(at - 1, action->kind == ACTION_ADDS ? " ( [ = " : " ( = ") &&
            token_is_among(at + 1, " , ] "))
            return true;
    return false;
}

static bool sets_field(const struct action *action, const void *wanted)
{
    const struct field *field = wanted;
    bool fits = field->is_key ? (action->kind == ACTION_ADDS || action->kind == ACTION_CALLS) &&
                                    names_key(action, field->name)
                              : action->kind == ACTION_SETS_ATTRIBUTE && text_is(action->name, field->name);
    return fits && action->statement != field->adder &&
           !ends_with(statement_function_name(action->statement), "init__") &&
           value_comes_from(field->syntax, action, field->origin);
}

static bool blame_setter(const struct inquiry *inquiry, const struct edge *edge, struct place origin)
{
    struct heap *heap = inquiry->heap;
    for (int i = 0; i < MOST_FRAMES && place_is_known(origin); i++) {
        struct field field = {places_syntax(heap->places, origin.file),
                              statement_of_place(heap->places, origin),
                              statement_of_place(heap->places, adder_of(inquiry->explanation)),
                              edge_words(heap, edge), edge->kind == EDGE_ITEM};
        struct matches setters =
            place_provenance(heap->places, origin).author == AUTHOR_USER
                ? statements_find(&heap->pool, heap->places, origin, SCOPE_FILE, sets_field, &field)
                : (struct matches){0};
        if (setters.all.count == 1)
            return blame_one_of(inquiry, setters, "puts this memory into that field");
        origin = place_of_statement(heap->places, heap->process->stacks.items[origin.stack].parent);
    }
    return false;
}

bool blame_heavy_field(const struct inquiry *inquiry, const struct grouping *grouping)
{
    struct explanation *explanation = inquiry->explanation;
    struct route *route = inquiry->route;
    size_t record = explanation->container + 1;
    if (record >= route->edges.count || !place_is_known(adder_of(explanation)) || explanation->known->cause ||
        explanation_hook_edge(explanation) || !are_wanted(inquiry))
        return false;
    for (size_t i = record; i < route->edges.count; i++) {
        const struct edge *edge = route->edges.items[i];
        if (inquiry->graph->nodes[edge->from].kind != NODE_PYTHON ||
            grouping->below[edge->to] < NEARLY_ALL * grouping->below[route_node(route, record)])
            return false;
        if ((edge->kind == EDGE_ATTRIBUTE || edge->kind == EDGE_ITEM) && edge_words(inquiry->heap, edge) &&
            (blame_setter(inquiry, edge, site_statement(inquiry->heap, explanation->site)) ||
             blame_setter(inquiry, edge, node_birthplace(inquiry->heap, edge->to)))) {
            route->to_break = i;
            return explanation->is_one_field = true;
        }
    }
    return false;
}

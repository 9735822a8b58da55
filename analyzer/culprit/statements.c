#include "analyzer/culprit/statements.h"

#include "analyzer/base/text.h"
#include "analyzer/knowledge/pattern.h"
#include "analyzer/knowledge/roles.h"

enum { MOST_STEPS_BACK = 8 };

static bool ends_in_call(struct tokens value, enum role role)
{
    const struct token *open = value.first < value.end ? value.end - 1 + value.end[-1].partner : value.first;
    return open > value.first && token_is(open, "(") && has_role(open[-1].text, role) &&
           tokens_find(value, " , ") == value.end;
}

bool value_is_number(struct tokens value)
{
    bool has_name = false;
    for (const struct token *at = value.first; at < value.end; at++)
        has_name |= at->partner || (at->kind == TOKEN_NAME && !token_is_among(at, " None True False "));
    return !has_name || ends_in_call(value, ROLE_GIVES_NUMBER);
}

// Whether an operand's chain of calls has one that drops the graph.
static bool is_detached(struct tokens operand)
{
    bool detached = false;
    for (const struct token *at = operand.first; at < operand.end; at = token_skip(at)) {
        if (at->kind != TOKEN_NAME && !at->partner && !token_is(at, "."))
            return false;
        detached |= token_is(at - 1, ".") && token_is(at + 1, "(") && has_role(at->text, ROLE_DROPS_GRAPH);
    }
    return detached;
}

static bool may_keep_graph(struct tokens value)
{
    if (value.first < value.end && value.first->partner > 0 &&
        value.first + value.first->partner + 1 == value.end)
        value = (struct tokens){value.first + 1, value.end - 1};
    for (const struct token *end = NULL; value.first < value.end; value.first = end + 1) {
        struct tokens element = {value.first, end = tokens_find(value, " , ")};
        if (!value_is_number(element) && !is_detached(element))
            return true;
    }
    return false;
}

bool sets_attribute(const struct action *action, const void *wanted)
{
    return action->kind == ACTION_SETS_ATTRIBUTE && text_is(action->name, wanted) &&
           may_keep_graph(action->value);
}

bool sets_variable(const struct action *action, const void *wanted)
{
    return action->kind == ACTION_SETS_VARIABLE && text_is(action->name, wanted) &&
           may_keep_graph(action->value);
}

bool passes_function(const struct action *action, const void *wanted)
{
    for (const struct token *at = action->value.first; action->kind == ACTION_CALLS && at < action->value.end;
         at++)
        if (at->kind == TOKEN_NAME && token_is(at, wanted) && token_is_among(at + 1, " , ) "))
            return true;
    return false;
}

bool returns_something(const struct action *action, const void *wanted)
{
    (void)wanted;
    return action->kind == ACTION_RETURNS && may_keep_graph(action->value);
}

bool calls_role(const struct action *action, const void *wanted)
{
    return action->kind == ACTION_CALLS && has_role(action->name, *(const enum role *)wanted);
}

bool calls_pattern(const struct action *action, const void *wanted)
{
    return action->kind == ACTION_CALLS && pattern_matches(wanted, action->name);
}

const struct statement *statement_of_place(struct places *places, struct place place)
{
    return statement_at(places_syntax(places, place.file), place.line);
}

// A function's first line is that of its first decorator.
static const struct statement *function_at(const struct statement *statement)
{
    const struct statement *header = statement->decorates ? statement->decorates : statement;
    return statement_begins(header, " def ") ? header : statement->function;
}

static bool is_within(const struct statement *statement, const struct statement *function)
{
    while (statement && statement->function != function)
        statement = statement->function;
    return statement;
}

struct matches statements_find(struct pool *pool, struct places *places, struct place near, enum scope scope,
                               action_test *test, const void *wanted)
{
    struct matches matches = {0};
    const struct syntax *syntax = places_syntax(places, near.file);
    const struct statement *here = statement_at(syntax, near.line);
    const struct statement *function = here ? function_at(here) : NULL;
    if (scope != SCOPE_FILE && (!here || (scope == SCOPE_FUNCTION && !function)))
        return matches;
    const struct statement *last = NULL;
    for (size_t i = 0; i < syntax->actions.count; i++) {
        const struct action *action = &syntax->actions.items[i];
        bool in_scope = scope == SCOPE_STATEMENT
                            ? action->statement == here
                            : scope == SCOPE_FILE || is_within(action->statement, function);
        if (!in_scope || action->statement == last || !test(action, wanted))
            continue;
        last = action->statement;
        // Who called `near` says nothing of another function.
        uint32_t stack = here && last->function == here->function ? near.stack : 0;
        LIST_ADD(pool, matches.all,
                 (struct match){{near.file, statement_function_name(last), action->line, stack}, action});
    }
    return matches;
}

// The name of an attribute or of an argument is no variable.
static bool uses_variable(struct tokens tokens, const char *name)
{
    for (const struct token *at = tokens.first; at < tokens.end; at++)
        if (token_is(at, name) && !token_is(at - 1, ".") && !token_is(at + 1, "="))
            return true;
    return false;
}

struct trail {
    const struct syntax *syntax;
    const char *name;               // sought; or
    const struct statement *origin; // likewise
    int budget;                     // keeps a long function cheap
};

// Follows each variable back to the statements above that set it or add to it.
// NOLINTNEXTLINE(misc-no-recursion): `steps` bounds it
static bool follow(struct trail *trail, const struct statement *statement, struct tokens tokens, int steps)
{
    if (trail->name ? tokens_mention(tokens, trail->name) : statement == trail->origin)
        return true;
    for (size_t i = statement->first_action; steps && i-- && trail->budget > 0; trail->budget--) {
        const struct action *action = &trail->syntax->actions.items[i];
        if (statement->function && action->statement < statement->function)
            break;
        bool is_plain_add =
            action->kind == ACTION_ADDS && trail->origin && !token_is(action->target.first, "self");
        if (action->statement->function == statement->function &&
            (action->kind == ACTION_SETS_VARIABLE || is_plain_add) &&
            uses_variable(tokens, action->target.first->text) && !value_is_number(action->value) &&
            follow(trail, action->statement, action->value, steps - 1))
            return true;
    }
    return false;
}

enum { BUDGET = 20000 };

bool tokens_lead_to(const struct syntax *syntax, const struct statement *statement, struct tokens tokens,
                    const char *name)
{
    struct tokens head = {tokens.first, tokens.first + (tokens.first < tokens.end)};
    return tokens_mention(tokens, name) ||
           follow(&(struct trail){syntax, name, NULL, BUDGET}, statement, head, 2);
}

bool value_comes_from(const struct syntax *syntax, const struct action *action,
                      const struct statement *origin)
{
    return origin && origin->function == action->statement->function && !value_is_number(action->value) &&
           follow(&(struct trail){syntax, NULL, origin, BUDGET}, action->statement, action->value,
                  MOST_STEPS_BACK);
}

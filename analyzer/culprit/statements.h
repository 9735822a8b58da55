// Searches Python source, for references that leave no allocation behind.
#pragma once

#include "analyzer/symbols/places.h"

struct match {
    struct place place;
    const struct action *action;
};

struct matches {
    LIST(struct match) all; // one for each statement
};

// Whether an action is the one sought.
typedef bool action_test(const struct action *action, const void *wanted);

// These take a name. Setting it to None or to a detached tensor is how references are avoided, and does not
// count.
action_test sets_attribute, sets_variable;
action_test passes_function; // takes its name
action_test returns_something;
action_test calls_role;    // takes an enum role
action_test calls_pattern; // takes a pattern

enum scope { SCOPE_STATEMENT, SCOPE_FUNCTION, SCOPE_FILE };

// A function is the one that `near` lies in or defines, with those inside it. The pool holds the result.
struct matches statements_find(struct pool *pool, struct places *places, struct place near, enum scope scope,
                               action_test *test, const void *wanted);

// The statement at a place, or null.
const struct statement *statement_of_place(struct places *places, struct place place);

// Whether an expression is a literal, or ends in a call that gives a number.
bool value_is_number(struct tokens value);

// Whether `tokens` of `statement` mention the name, or a variable that its function took from that name.
bool tokens_lead_to(const struct syntax *syntax, const struct statement *statement, struct tokens tokens,
                    const char *name);

// Whether an action's value is, or is computed from, what `origin` gave, in the same function.
bool value_comes_from(const struct syntax *syntax, const struct action *action,
                      const struct statement *origin);

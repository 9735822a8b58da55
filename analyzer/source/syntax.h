// A Python file's statements, and what each does to names. It needs no interpreter, so a trace gives the same
// report on any machine.
#pragma once

#include "analyzer/source/tokens.h"

// A simple statement, or the header of a compound one.
struct statement {
    struct tokens tokens; // without `async`
    int first_line, last_line;
    const struct statement *block;     // the header that it stands under, or null
    const struct statement *function;  // the innermost `def` above it, or null
    const struct statement *previous;  // in the same block, or null
    const struct statement *decorates; // the header that a decorator stands before, or null
    size_t first_action;
};

enum action_kind {
    ACTION_SETS_VARIABLE,  // name = value, also in `for` and `with`
    ACTION_SETS_ATTRIBUTE, // target.name = value
    ACTION_ADDS,           // target.append(value), target[key] = value, target += value and the like
    ACTION_CALLS,          // target.name(value)
    ACTION_RETURNS         // also a lambda's result
};

struct action {
    enum action_kind kind;
    const char *name;
    struct tokens target, value;
    int line;
    const struct statement *statement;
};

struct syntax {
    LIST(struct statement) statements;
    LIST(struct action) actions;
};

struct syntax syntax_parse(struct pool *pool, const char *text);

// The statement that a line belongs to, or null. If several share the line, the last.
const struct statement *statement_at(const struct syntax *syntax, int line);

bool statement_begins(const struct statement *statement, const char *words);
bool statement_adds(const struct syntax *syntax, const struct statement *statement); // to a container
bool statement_has_comprehension(const struct statement *statement);

// "<module>" outside any.
const char *statement_function_name(const struct statement *statement);

// Null outside any.
const char *statement_class_name(const struct statement *statement);

// Adds what one statement does.
void actions_read(struct pool *pool, struct syntax *syntax, const struct statement *statement);

// Whether calling a method of this name puts something into its object.
bool method_adds(const char *name);

// What one statement sets, adds to, calls and returns.
#include "analyzer/source/syntax.h"

static const char ADDING_METHODS[] =
    " append appendleft extend extendleft add put put_nowait insert setdefault push __setitem__ ";
static const char ADDING_FUNCTIONS[] = " heappush insort insort_left insort_right ";
static const char AUGMENTED[] = " += -= *= /= //= %= @= &= |= ^= **= <<= >>= ";
static const char KEYWORDS[] = " and as assert await del elif else for from if in is lambda not or return "
                               "while with yield ";

struct reader {
    struct pool *pool;
    struct syntax *syntax;
    const struct statement *statement;
};

static void add(const struct reader *reader, enum action_kind kind, const struct token *name,
                struct tokens target, struct tokens value)
{
    LIST_ADD(reader->pool, reader->syntax->actions,
             (struct action){kind, name->text, target, value, name->line, reader->statement});
}

bool method_adds(const char *name)
{
    return name && token_is_among(&(struct token){TOKEN_NAME, .text = name}, ADDING_METHODS);
}

static bool ends_operand(const struct token *token)
{
    return token->partner < 0 || token->kind == TOKEN_STRING ||
           (token->kind == TOKEN_NAME && !token_is_among(token, KEYWORDS));
}

// The chain of names, calls and subscripts that ends before `end`.
static struct tokens operand_before(const struct token *end)
{
    const struct token *first = end;
    for (bool more = true; more && ends_operand(first - 1);) {
        first += first[-1].partner - 1;
        more = first->partner > 0 || token_is(first - 1, ".");
        first -= token_is(first - 1, ".");
    }
    return (struct tokens){first, end};
}

static size_t count_elements(struct tokens list)
{
    size_t count = 0;
    for (; list.first < list.end; list.first = tokens_find(list, " , ") + 1)
        count++;
    return count;
}

// NOLINTNEXTLINE(misc-no-recursion): `depth` bounds it
static void read_targets(const struct reader *reader, struct tokens targets, struct tokens values, int depth)
{
    enum { DEEPEST = 8 };
    bool in_pairs = count_elements(targets) == count_elements(values);
    for (const struct token *end = NULL; targets.first < targets.end; targets.first = end + 1) {
        end = tokens_find(targets, " , ");
        const struct token *first = targets.first + token_is(targets.first, "*");
        const struct token *last = end - 1;
        struct tokens value = {values.first, in_pairs ? tokens_find(values, " , ") : values.end};
        values.first = in_pairs && value.end < values.end ? value.end + 1 : values.first;
        if (first >= end)
            continue;
        if (first->partner > 0 && first + first->partner == last && depth < DEEPEST)
            read_targets(reader, (struct tokens){first + 1, last}, value, depth + 1);
        else if (last->partner < 0)
            add(reader, ACTION_ADDS, last, (struct tokens){first, end}, value);
        else if (last->kind == TOKEN_NAME && (first == last || token_is(last - 1, ".")))
            add(reader, first == last ? ACTION_SETS_VARIABLE : ACTION_SETS_ATTRIBUTE, last,
                (struct tokens){first, end}, value);
    }
}

static void read_assignment(const struct reader *reader, struct tokens all)
{
    const struct token *sign = tokens_find(all, AUGMENTED);
    if (sign < all.end) {
        struct tokens target = {all.first, sign};
        struct tokens value = {sign + 1, all.end};
        read_targets(reader, target, value, 0);
        if (token_is_among(sign, " += |= ") && sign[-1].kind == TOKEN_NAME)
            add(reader, ACTION_ADDS, sign, target, value);
        return;
    }
    // A lambda's defaults have the same sign.
    struct tokens left = {all.first, tokens_find(all, " lambda ")};
    struct tokens value = all;
    while ((sign = tokens_find((struct tokens){value.first, left.end}, " = ")) < left.end)
        value.first = sign + 1;
    for (; left.first < value.first; left.first = sign + 1) {
        sign = tokens_find(left, " = ");
        read_targets(reader, (struct tokens){left.first, tokens_find(left, " = : ")}, value, 0);
    }
}

static void read_call(const struct reader *reader, const struct token *name)
{
    struct tokens arguments = {name + 2, name + 1 + name[1].partner};
    struct tokens object = token_is(name - 1, ".") ? operand_before(name - 1) : (struct tokens){name, name};
    struct tokens first = {arguments.first, tokens_find(arguments, " , ")};
    struct tokens rest = {first.end + (first.end < arguments.end), arguments.end};
    add(reader, ACTION_CALLS, name, object, arguments);
    if (token_is_among(name, ADDING_FUNCTIONS))
        add(reader, ACTION_ADDS, name, first, rest);
    else if (object.first < object.end && (method_adds(name->text) || token_is(name, "update")))
        add(reader, ACTION_ADDS, name, object, arguments);
    else if (token_is(name, "setattr") && rest.first->kind == TOKEN_STRING && rest.first + 2 < rest.end)
        add(reader, ACTION_SETS_ATTRIBUTE, rest.first, first, (struct tokens){rest.first + 2, rest.end});
}

// Up to the first of `words`, or to the bracket that closes round it.
static struct tokens stretch_from(const struct token *first, const struct token *end, const char *words)
{
    const struct token *at = first;
    while (at < end && at->partner >= 0 && !token_is_among(at, words))
        at = token_skip(at);
    return (struct tokens){first < end ? first : end, at < end ? at : end};
}

static void read_expression_at(const struct reader *reader, const struct token *at, const struct token *end)
{
    if (token_is(at, "for")) {
        struct tokens targets = stretch_from(at + 1, end, " in ");
        read_targets(reader, targets, stretch_from(targets.end + 1, end, " for if "), 0);
    } else if (token_is(at, "as")) {
        read_targets(reader, stretch_from(at + 1, end, " , "), operand_before(at), 0);
    } else if (token_is(at, ":=")) {
        read_targets(reader, (struct tokens){at - 1, at}, stretch_from(at + 1, end, " , "), 0);
    } else if (token_is(at, "lambda")) {
        add(reader, ACTION_RETURNS, at, (struct tokens){at, at},
            stretch_from(stretch_from(at, end, " : ").end + 1, end, " , "));
    } else if (at->kind == TOKEN_NAME && ends_operand(at) && at[1].partner > 0 && token_is(at + 1, "(")) {
        read_call(reader, at);
    }
}

void actions_read(struct pool *pool, struct syntax *syntax, const struct statement *statement)
{
    const struct reader reader = {pool, syntax, statement};
    struct tokens all = statement->tokens;
    if (statement_begins(statement, " def class import from "))
        return;
    if (statement_begins(statement, " @ ") && all.end[-1].kind == TOKEN_NAME) // a decorator is called
        add(&reader, ACTION_CALLS, all.end - 1, (struct tokens){all.first, all.first},
            (struct tokens){all.end, all.end});
    if (statement_begins(statement, " return "))
        add(&reader, ACTION_RETURNS, all.first, (struct tokens){all.first, all.first},
            (struct tokens){all.first + 1, all.end});
    else
        read_assignment(&reader, all);
    for (const struct token *at = all.first; at < all.end; at++)
        read_expression_at(&reader, at, all.end);
}

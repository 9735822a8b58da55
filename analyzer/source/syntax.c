#include "analyzer/source/syntax.h"

static const char HEADERS[] = " if elif else for while try except finally with def class ";
static const char SOFT_HEADERS[] = " match case ";

// A lambda has a colon of its own.
static const struct token *header_colon(struct tokens line)
{
    const struct token *at = tokens_find(line, " : lambda ");
    for (int lambdas = 0; at < line.end && (lambdas || !token_is(at, ":"));
         at = tokens_find((struct tokens){at + 1, line.end}, " : lambda "))
        lambdas += token_is(at, ":") ? -1 : 1;
    return at;
}

struct parser {
    struct pool *pool;
    struct syntax syntax;
    LIST(size_t) blocks; // by statement: its header + 1, or 0
    LIST(struct open_block {
        size_t header;
        int column;
    })
    open;
};

static void add_statement(struct parser *parser, struct tokens tokens)
{
    if (tokens.first == tokens.end)
        return;
    LIST_ADD(parser->pool, parser->blocks,
             parser->open.count ? parser->open.items[parser->open.count - 1].header + 1 : 0);
    LIST_ADD(parser->pool, parser->syntax.statements,
             (struct statement){tokens, tokens.first->line, .last_line = tokens.end->line});
}

static void read_line(struct parser *parser, struct tokens line)
{
    int column = line.first->column;
    while (parser->open.count && parser->open.items[parser->open.count - 1].column >= column)
        parser->open.count--;
    line.first += token_is(line.first, "async");
    const struct token *colon = header_colon(line);
    if (colon < line.end && (token_is_among(line.first, HEADERS) ||
                             (token_is_among(line.first, SOFT_HEADERS) && colon + 1 == line.end))) {
        add_statement(parser, (struct tokens){line.first, colon});
        LIST_ADD(parser->pool, parser->open, (struct open_block){parser->blocks.count - 1, column});
        line.first = colon + 1;
    }
    for (const struct token *end = NULL; line.first < line.end; line.first = end + 1)
        add_statement(parser, (struct tokens){line.first, end = tokens_find(line, " ; ")});
}

struct syntax syntax_parse(struct pool *pool, const char *text)
{
    struct parser parser = {.pool = pool};
    struct tokens all = tokens_read(pool, text);
    for (const struct token *end = all.first; end < all.end; end++) {
        if (end->kind != TOKEN_END_OF_LINE)
            continue;
        if (end > all.first)
            read_line(&parser, (struct tokens){all.first, end});
        all.first = end + 1;
    }
    struct syntax *syntax = &parser.syntax;
    for (size_t i = 0; i < syntax->statements.count; i++) {
        struct statement *statement = &syntax->statements.items[i];
        const struct statement *block = statement->block =
            parser.blocks.items[i] ? &syntax->statements.items[parser.blocks.items[i] - 1] : NULL;
        statement->function = !block || statement_begins(block, " def ") ? block : block->function;
        const struct statement *before = i ? statement - 1 : NULL;
        while (before && before != block && before->block != block)
            before = before->block;
        statement->previous = before == block ? NULL : before;
        statement->first_action = syntax->actions.count;
        actions_read(pool, syntax, statement);
    }
    for (size_t i = syntax->statements.count; i-- > 1;) {
        struct statement *next = &syntax->statements.items[i];
        if (statement_begins(next - 1, " @ "))
            next[-1].decorates = next->decorates ? next->decorates : next;
    }
    return *syntax;
}

const struct statement *statement_at(const struct syntax *syntax, int line)
{
    size_t low = 0;
    for (size_t high = syntax->statements.count; low < high;) {
        size_t middle = (low + high) / 2;
        if (syntax->statements.items[middle].first_line > line)
            high = middle;
        else
            low = middle + 1;
    }
    return low && syntax->statements.items[low - 1].last_line >= line ? &syntax->statements.items[low - 1]
                                                                      : NULL;
}

bool statement_begins(const struct statement *statement, const char *words)
{
    return token_is_among(statement->tokens.first, words);
}

bool statement_adds(const struct syntax *syntax, const struct statement *statement)
{
    for (size_t i = statement->first_action;
         i < syntax->actions.count && syntax->actions.items[i].statement == statement; i++)
        if (syntax->actions.items[i].kind == ACTION_ADDS)
            return true;
    return false;
}

bool statement_has_comprehension(const struct statement *statement)
{
    for (const struct token *at = statement->tokens.first + 1; at < statement->tokens.end; at++)
        if (token_is(at, "for"))
            return true;
    return false;
}

const char *statement_function_name(const struct statement *statement)
{
    return statement->function ? statement->function->tokens.first[1].text : "<module>";
}

const char *statement_class_name(const struct statement *statement)
{
    while (statement && !statement_begins(statement, " class "))
        statement = statement->block;
    return statement ? statement->tokens.first[1].text : NULL;
}

#include "analyzer/source/tokens.h"

#include <ctype.h>
#include <string.h>

enum { DEEPEST_STRING = 200 }; // Python allows 150 within each other

struct lexer {
    struct pool *pool;
    const char *at, *line_start;
    int line;
    LIST(struct token) tokens;
    LIST(size_t) open_brackets;
};

static bool is_word(char c)
{
    return isalnum((unsigned char)c) || c == '_' || (unsigned char)c > 127;
}

static void advance(struct lexer *lexer, size_t count)
{
    for (; count && *lexer->at; count--) {
        if (*lexer->at++ == '\n') {
            lexer->line++;
            lexer->line_start = lexer->at;
        }
    }
}

static struct token *add(struct lexer *lexer, enum token_kind kind, size_t length)
{
    LIST_ADD(lexer->pool, lexer->tokens,
             (struct token){kind, pool_copy(lexer->pool, lexer->at, length), lexer->line,
                            (int)(lexer->at - lexer->line_start), 0});
    advance(lexer, length);
    return &lexer->tokens.items[lexer->tokens.count - 1];
}

// The length of a string's prefix at `at`, or -1 if no string begins there.
static int string_prefix(const char *at)
{
    size_t length = strspn(at, "rRbBuUfFtT");
    return length <= 2 && (at[length] == '"' || at[length] == '\'') ? (int)length : -1;
}

static size_t quote_count(const char *open)
{
    return open[1] == *open && open[2] == *open ? 3 : 1;
}

static const char *string_end(const char *start, int depth);

// From after the brace that opens a field of an f-string to after the one that closes it. Since Python 3.12
// its expression may have comments, line breaks and strings in any quotes. Its format is plain text, with
// fields of its own.
// NOLINTNEXTLINE(misc-no-recursion): `depth` bounds it
static const char *field_end(const char *at, int depth)
{
    bool in_format = false;
    for (int brackets = 0; *at && depth < DEEPEST_STRING;) {
        int prefix = is_word(at[-1]) && is_word(*at) ? -1 : string_prefix(at);
        if (*at == '}' && !brackets)
            return at + 1;
        if (in_format) {
            at = *at == '{' ? field_end(at + 1, depth + 1) : at + 1;
        } else if (prefix >= 0) {
            const char *open = at + prefix;
            at = string_end(at, depth + 1);
            at += *at == *open ? quote_count(open) : 0;
        } else if (*at == '#') {
            at += strcspn(at, "\n");
        } else {
            in_format = *at == ':' && !brackets;
            brackets += !!strchr("([{", *at) - (brackets && strchr(")]}", *at));
            at++;
        }
    }
    return at;
}

// Where the string that begins at `start` has its closing quotes, or breaks off.
// NOLINTNEXTLINE(misc-no-recursion): `depth` bounds it
static const char *string_end(const char *start, int depth)
{
    size_t prefix = (size_t)string_prefix(start);
    const char *open = start + prefix;
    size_t quotes = quote_count(open);
    bool has_fields = strcspn(start, "fFtT'\"") < prefix;
    const char *at = open + quotes;
    while (*at && (quotes == 3 || *at != '\n') && strncmp(at, open, quotes) != 0) {
        if (*at == '\\' && at[1] && at[1] != '{')
            at += at[1] == '\r' && at[2] == '\n' ? 3 : 2;
        else if (has_fields && *at == '{')
            at = at[1] == '{' ? at + 2 : field_end(at + 1, depth);
        else
            at++;
    }
    return at;
}

static void read_string(struct lexer *lexer)
{
    const char *start = lexer->at;
    const char *open = start + string_prefix(start);
    const char *end = string_end(start, 0);
    struct token *token = add(lexer, TOKEN_STRING, (size_t)(end - start));
    token->text += open - start + quote_count(open);
    advance(lexer, *end == *open ? quote_count(open) : 0);
}

static void read_operator(struct lexer *lexer)
{
    const char *at = lexer->at;
    size_t length = 1 + ((strchr("*/<>", *at) && at[1] == *at) || (*at == '-' && at[1] == '>'));
    length += at[length] == '=' && strchr("+-*/%@&|^<>=!:", *at);
    struct token *token = add(lexer, TOKEN_OPERATOR, length);
    if (strchr("([{", *at)) {
        LIST_ADD(lexer->pool, lexer->open_brackets, lexer->tokens.count - 1);
    } else if (strchr(")]}", *at) && lexer->open_brackets.count) {
        struct token *open = &lexer->tokens.items[lexer->open_brackets.items[--lexer->open_brackets.count]];
        token->partner = -(open->partner = (int)(token - open));
    }
}

static void read_next(struct lexer *lexer)
{
    const char *at = lexer->at;
    size_t word = 0;
    while (is_word(at[word]))
        word++;
    if (*at == '#')
        advance(lexer, strcspn(at, "\n"));
    else if (*at == '\\')
        advance(lexer, strcspn(at, "\n") + 1);
    else if (*at == '\n' && !lexer->open_brackets.count &&
             lexer->tokens.items[lexer->tokens.count - 1].kind != TOKEN_END_OF_LINE)
        add(lexer, TOKEN_END_OF_LINE, 1);
    else if (*at == '\f') // it resets the indentation
        lexer->line_start = ++lexer->at;
    else if (isspace((unsigned char)*at))
        advance(lexer, 1);
    else if (string_prefix(at) >= 0)
        read_string(lexer);
    else if (word)
        add(lexer, isdigit((unsigned char)*at) ? TOKEN_NUMBER : TOKEN_NAME, word);
    else
        read_operator(lexer);
}

struct tokens tokens_read(struct pool *pool, const char *text)
{
    text += strncmp(text, "\ufeff", strlen("\ufeff")) ? 0 : strlen("\ufeff");
    struct lexer lexer = {pool, text, text, .line = 1};
    add(&lexer, TOKEN_END_OF_LINE, 0);
    while (*lexer.at)
        read_next(&lexer);
    add(&lexer, TOKEN_END_OF_LINE, 0);
    return (struct tokens){lexer.tokens.items + 1, lexer.tokens.items + lexer.tokens.count};
}

bool token_is(const struct token *token, const char *text)
{
    return token->kind != TOKEN_STRING && !strcmp(token->text, text);
}

bool token_is_among(const struct token *token, const char *words)
{
    if (token->kind != TOKEN_NAME && token->kind != TOKEN_OPERATOR)
        return false;
    for (const char *at = words; (at = strstr(at + 1, token->text));)
        if (at[-1] == ' ' && at[strlen(token->text)] == ' ')
            return true;
    return false;
}

const struct token *tokens_find(struct tokens tokens, const char *words)
{
    const struct token *at = tokens.first;
    while (at < tokens.end && !token_is_among(at, words))
        at = token_skip(at);
    return at < tokens.end ? at : tokens.end;
}

bool tokens_mention(struct tokens tokens, const char *name)
{
    for (const struct token *at = tokens.first; at < tokens.end; at++)
        if ((at->kind == TOKEN_NAME || at->kind == TOKEN_STRING) && !strcmp(at->text, name))
            return true;
    return false;
}

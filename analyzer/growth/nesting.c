#include "analyzer/growth/nesting.h"

#include "analyzer/base/text.h"

static size_t indentation(const char *line)
{
    return strspn(line, " \t");
}

static const char *text_of(const char *line)
{
    return line + indentation(line);
}

// Blank lines, comments and lone brackets say nothing of structure.
static bool is_code(const char *line)
{
    return *text_of(line) && !strchr("#/{})", *text_of(line));
}

static bool starts_loop(const char *line)
{
    static const char *const words[] = {"for ", "for(", "while ", "while(", "do {"};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (starts_with(text_of(line), words[i]))
            return true;
    return false;
}

// The nearest line above that is indented less, or `at` itself.
static size_t enclosing(struct source source, size_t at)
{
    for (size_t i = at; i--;)
        if (is_code(source.lines.items[i]) &&
            indentation(source.lines.items[i]) < indentation(source.lines.items[at]))
            return i;
    return at;
}

static struct nesting nesting_in_c(struct source source, size_t at)
{
    struct nesting nesting = {.is_header = starts_loop(source.lines.items[at])};
    for (size_t above = 0; (above = enclosing(source, at)) != at; at = above)
        nesting.depth += starts_loop(source.lines.items[above]);
    return nesting;
}

const struct statement *enclosing_for(const struct statement *statement)
{
    while ((statement = statement->block) && !statement_begins(statement, " def "))
        if (statement_begins(statement, " for "))
            return statement;
    return NULL;
}

bool always_runs_with(const struct statement *statement, const struct statement *other)
{
    for (const struct statement *between = statement; between < other; between++)
        if (statement_begins(between, " continue break return raise "))
            return false;
    return statement->block == other->block;
}

static struct nesting nesting_in_python(const struct syntax *syntax, const struct statement *statement)
{
    struct nesting nesting = {statement_begins(statement, " while "), statement_has_comprehension(statement),
                              statement_begins(statement, " for "), statement_adds(syntax, statement),
                              statement};
    while ((statement = statement->block) && !statement_begins(statement, " def "))
        nesting.depth += statement_begins(statement, " for while ");
    return nesting;
}

struct nesting nesting_of(struct places *places, struct place place)
{
    const struct syntax *syntax = places_syntax(places, place.file);
    const struct statement *statement = statement_at(syntax, place.line);
    if (statement)
        return nesting_in_python(syntax, statement);
    struct source source = places_source(places, place.file);
    return source.python || place.line < 1 || (size_t)place.line > source.lines.count
               ? (struct nesting){.depth = 1}
               : nesting_in_c(source, (size_t)place.line - 1);
}

#include "analyzer/peak/source.h"

#include "analyzer/base/text.h"

static const struct statement *statement_of_frame(const struct peak_replay *replay, uint32_t frame)
{
    const char *file = frame_file(replay->usages->process, frame);
    return file ? statement_at(places_syntax(replay->heap->places, file),
                               (int)replay->usages->process->stacks.items[frame].place)
                : NULL;
}

// Within one run of a statement its expressions only move on, and one call of a model does not begin twice.
uint32_t statement_end(const struct peak_replay *replay, uint32_t op, uint32_t frame, uint32_t limit)
{
    const struct windows *windows = replay->windows;
    const struct stack *frames = replay->usages->process->stacks.items, *own = &frames[frame];
    const struct statement *statement = statement_of_frame(replay, frame);
    uint64_t first_line = statement ? (uint64_t)statement->first_line : own->place;
    uint64_t last_line = statement ? (uint64_t)statement->last_line : own->place;
    uint32_t next = op + 1;
    for (; frame && next < windows->operators.count && windows->operators.items[next].first < limit; next++) {
        uint32_t at = windows->operators.items[next].stack;
        while (at && frames[at].parent != own->parent)
            at = frames[at].parent;
        bool calls_again =
            windows->operators.items[next].begins_call && windows->operators.items[next - 1].layer;
        if (!at || frames[at].code != own->code || frames[at].place < first_line ||
            frames[at].place > last_line || frames[at].expression < own->expression ||
            (&frames[at] == own && calls_again))
            break;
        own = &frames[at];
    }
    return operator_end(windows, next - 1);
}

static bool is_within(const struct statement *statement, const struct statement *block)
{
    while (statement && statement != block)
        statement = statement->block;
    return statement;
}

// One past the last statement under a header.
static const struct statement *end_of_block(const struct syntax *syntax, const struct statement *header)
{
    const struct statement *end = header ? header + 1 : syntax->statements.items;
    while (end < syntax->statements.items + syntax->statements.count && (!header || is_within(end, header)))
        end++;
    return end;
}

static size_t count_names(struct tokens tokens, const char *name, bool is_attribute)
{
    size_t count = 0;
    for (const struct token *token = tokens.first; token < tokens.end; token++)
        count +=
            token->kind == TOKEN_NAME && token_is(token, name) && token_is(token - 1, ".") == is_attribute;
    return count;
}

struct mention {
    const struct statement *statement; // null if there is none
    bool uses, sets;
};

static struct mention mention_in(const struct syntax *syntax, const struct statement *statement,
                                 const char *name)
{
    bool is_attribute = starts_with(name, "self.");
    name += is_attribute ? strlen("self.") : 0;
    size_t names = count_names(statement->tokens, name, is_attribute), targets = 0;
    for (size_t i = statement->first_action;
         i < syntax->actions.count && syntax->actions.items[i].statement == statement; i++)
        targets +=
            syntax->actions.items[i].kind == (is_attribute ? ACTION_SETS_ATTRIBUTE : ACTION_SETS_VARIABLE) &&
            text_is(syntax->actions.items[i].name, name);
    return (struct mention){statement, names > targets, targets > 0};
}

static struct mention first_mention(const struct syntax *syntax, const struct statement *function,
                                    const struct statement *first, const struct statement *end,
                                    const char *name, bool must_set)
{
    for (const struct statement *each = first; each < end; each++) {
        struct mention mention =
            each->function == function ? mention_in(syntax, each, name) : (struct mention){0};
        if (mention.sets || (mention.uses && !must_set))
            return mention;
    }
    return (struct mention){0};
}

// False if only the module's own code calls it, and does so before `from`.
static bool may_run_later(const struct syntax *syntax, const struct statement *function,
                          const struct statement *from)
{
    const struct statement *end = syntax->statements.items + syntax->statements.count;
    bool is_called = false;
    for (const struct statement *each = syntax->statements.items; each < end; each++) {
        if (each == function || !tokens_mention(each->tokens, function->tokens.first[1].text))
            continue;
        if (each >= from || each->function)
            return true;
        is_called = true;
    }
    return !is_called;
}

// The line at which a function first names it, if that is a use; or 0. One that only adds to it is the last
// choice. `from` is null, or a statement of the module's own, before which calls do not count.
static int expected_at(const struct syntax *syntax, const char *name, const struct statement *from)
{
    const struct statement *end = syntax->statements.items + syntax->statements.count;
    int adder = 0;
    for (const struct statement *each = syntax->statements.items; each < end; each++) {
        struct mention first =
            statement_begins(each, " def ") && !tokens_mention(each->tokens, name)
                ? first_mention(syntax, each, each + 1, end_of_block(syntax, each), name, false)
                : (struct mention){0};
        if (!first.uses || (from && !may_run_later(syntax, each, from)))
            continue;
        if (!statement_adds(syntax, first.statement))
            return first.statement->first_line;
        adder = first.statement->first_line;
    }
    return adder;
}

struct deletion deletion_of(const struct peak_replay *replay, const struct window_holding *holding,
                            uint32_t frame)
{
    const struct process *process = replay->usages->process;
    const struct statement *last = statement_of_frame(replay, frame);
    struct deletion deletion = {0};
    if (!last || !holding->name)
        return deletion;
    const struct syntax *syntax = places_syntax(replay->heap->places, frame_file(process, frame));
    if (holding->kind != VARIABLE_LOCAL && last->function)
        deletion.shared_at = expected_at(syntax, holding->name, NULL);
    if (process->stacks.items[frame].code != process->stacks.items[holding->stack].code)
        return deletion;
    struct mention in_last = mention_in(syntax, last, holding->name);
    deletion.is_replaced = in_last.sets && in_last.uses;
    const struct statement *from = last + 1, *setting_loop = NULL;
    for (const struct statement *block = last->block; block != last->function && !setting_loop;
         block = block->block) {
        if (!statement_begins(block, " for while "))
            continue;
        if (first_mention(syntax, last->function, block, end_of_block(syntax, block), holding->name, true)
                .sets) {
            setting_loop = block;
        } else {
            deletion.loop_at = block->first_line;
            from = end_of_block(syntax, block);
        }
    }
    // From there on to the end of the function; and round the loop, as far as the statement that sets it.
    struct mention next = first_mention(syntax, last->function, from, end_of_block(syntax, last->function),
                                        holding->name, false);
    if (!next.uses && setting_loop)
        next = first_mention(syntax, last->function, setting_loop, from, holding->name, false);
    deletion.used_at = next.uses ? next.statement->first_line
                       : last->function
                           ? 0
                           : expected_at(syntax, holding->name, setting_loop ? setting_loop : from);
    return deletion;
}

// A global may be used by any function, and a local by one that is defined within its own.
bool variable_is_done(const struct peak_replay *replay, const struct window_holding *holding, uint32_t frame)
{
    const struct process *process = replay->usages->process;
    const struct statement *last = statement_of_frame(replay, frame);
    if (!last || !holding->name || holding->kind > VARIABLE_GLOBAL ||
        process->stacks.items[frame].code != process->stacks.items[holding->stack].code)
        return false;
    const struct statement *from = last + 1;
    for (const struct statement *block = last->block; block && block != last->function; block = block->block)
        from = statement_begins(block, " for while ") ? block : from;
    const struct syntax *syntax = places_syntax(replay->heap->places, frame_file(process, frame));
    for (size_t i = 0; i < syntax->statements.count; i++) {
        const struct statement *each = &syntax->statements.items[i];
        bool is_in_scope = holding->kind == VARIABLE_GLOBAL || is_within(each, last->function);
        if (is_in_scope && (each >= from || each->function != last->function) &&
            !statement_begins(each, " del ") && tokens_mention(each->tokens, holding->name))
            return false;
    }
    return true;
}

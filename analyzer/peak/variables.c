#include "analyzer/peak/variables.h"

#include "analyzer/base/text.h"
#include "analyzer/holders/shown.h"
#include "analyzer/knowledge/peaks.h"
#include "analyzer/knowledge/roles.h"

#include <stdlib.h>

uint64_t variable_key(const struct process *process, const struct window_holding *holding)
{
    bool is_local = holding->kind == VARIABLE_LOCAL;
    return hash_string(hash_mix(holding->kind + 1, is_local ? process->stacks.items[holding->stack].code : 0),
                       holding->name);
}

const char *variable_name(const struct peak_replay *replay, const struct window_holding *holding)
{
    const char *name = holding->name ? holding->name : "";
    if (holding->kind == VARIABLE_EXCEPTION)
        return "the exception that is being handled";
    if (holding->kind == VARIABLE_ATTRIBUTE && starts_with(name, "self."))
        return pool_format(replay->pool, "self.%s", shown_variable(replay->heap, name + strlen("self.")));
    return holding->kind == VARIABLE_LOCAL ? name : shown_variable(replay->heap, name);
}

static uint32_t frame_of_function(const struct process *process, uint32_t function, uint32_t stack)
{
    const struct stack *frames = process->stacks.items;
    while (stack && (frames[stack].kind != FRAME_PYTHON || frames[stack].code != function))
        stack = frames[stack].parent;
    return stack;
}

bool variable_is_platforms(const struct process *process, const struct window_holding *holding)
{
    return holding->kind == VARIABLE_LOCAL &&
           frame_is_platform(process, &process->stacks.items[holding->stack]);
}

// The last few operators may be another thread's.
bool variable_lasts_until(const struct peak_replay *replay, const struct window_holding *holding,
                          uint32_t time)
{
    enum { LAST_FEW = 3 };
    const struct windows *windows = replay->windows;
    const struct process *process = replay->usages->process;
    uint32_t last = operator_at(windows, time);
    if (holding->kind != VARIABLE_LOCAL || time >= windows->events.count ||
        windows->events.items[time].kind == WINDOW_OPEN)
        return true;
    for (uint32_t i = last; i && i + LAST_FEW > last; i--)
        if (frame_of_function(process, process->stacks.items[holding->stack].code,
                              windows->operators.items[i].stack))
            return true;
    return false;
}

// The `except` whose block a frame stands in, or null.
static const struct statement *handler_of(const struct peak_replay *replay, uint32_t stack)
{
    const struct process *process = replay->usages->process;
    const struct stack *frame = &process->stacks.items[stack];
    if (!frame_file(process, stack) || frame_is_platform(process, frame))
        return NULL;
    const struct statement *statement =
        statement_at(places_syntax(replay->heap->places, frame_file(process, stack)), (int)frame->place);
    for (; statement && !statement_begins(statement, " def "); statement = statement->block)
        if (statement_begins(statement, " except "))
            return statement;
    return NULL;
}

// The innermost that stands in an `except` block.
static uint32_t handler_frame(const struct peak_replay *replay, uint32_t stack)
{
    while (stack && !handler_of(replay, stack))
        stack = replay->usages->process->stacks.items[stack].parent;
    return stack;
}

bool variable_is_handled(const struct peak_replay *replay, const struct window_holding *holding)
{
    const struct statement *handler =
        holding->flags & HOLDING_BY_EXCEPTION && holding->name ? handler_of(replay, holding->stack) : NULL;
    return holding->kind == VARIABLE_EXCEPTION || (handler && tokens_mention(handler->tokens, holding->name));
}

uint32_t variable_frame(const struct peak_replay *replay, const struct window_holding *holding,
                        uint32_t stack)
{
    const struct process *process = replay->usages->process;
    uint32_t own = !holding                              ? 0
                   : holding->kind == VARIABLE_EXCEPTION ? handler_frame(replay, holding->stack)
                                                         : holding->stack;
    uint32_t frame = own ? frame_of_function(process, process->stacks.items[own].code, stack) : 0;
    for (; !frame && stack; stack = process->stacks.items[stack].parent)
        frame = frame_is_platform(process, &process->stacks.items[stack]) ? 0 : stack;
    return frame;
}

// An optimizer only borrows parameters.
static bool is_vague(const struct usages *usages, const struct window_holding *holding)
{
    return holding->flags & HOLDING_BY_GRAPH || has_role(holding->name, ROLE_SAYS_LITTLE) ||
           (usages->of[holding->block].use <= USE_GRADIENTS && has_role(holding->name, ROLE_NAMES_OPTIMIZER));
}

// Of those that held a block at once, the one that was seen most often, or else the outermost, is its owner,
// and the others borrow it.
static const struct window_holding *most_lasting(const struct usages *usages,
                                                 const struct window_holding *first)
{
    uint32_t site = usages->windows.blocks.items[first->block].site;
    const struct window_holding *best = first;
    size_t most = 0;
    EACH_HOLDING (usages, site, rival) {
        size_t count = 0;
        if (rival->time != first->time || rival->block != first->block || is_vague(usages, rival))
            continue;
        EACH_HOLDING (usages, site, other)
            count += other->name == rival->name && other->kind == rival->kind;
        bool is_outer = rival->kind != VARIABLE_GLOBAL && rival->stack < best->stack;
        best = count > most || (count == most && is_outer) ? rival : best;
        most = count > most ? count : most;
    }
    return best;
}

// The look that is nearest to the block's age counts, and a clear name comes before a vague one.
static const struct window_holding *holding_at(const struct peak_replay *replay, uint32_t block,
                                               const struct rise *point)
{
    const struct usages *usages = replay->usages;
    const struct window_block *own = &replay->windows->blocks.items[block];
    uint32_t stack = replay->windows->operators.items[point->op].stack;
    const struct window_holding *best = NULL;
    int64_t best_cost = INT64_MAX;
    EACH_HOLDING (usages, own->site, holding) {
        const struct window_block *other = &replay->windows->blocks.items[holding->block];
        int64_t later = ((int64_t)holding->time - other->born) - ((int64_t)point->time - own->born);
        bool is_graphs = holding->flags & HOLDING_BY_GRAPH && usages->of[block].use > USE_GRADIENTS;
        int64_t cost =
            2 * llabs(later) + (other != own) + ((int64_t)is_vague(usages, holding) << (is_graphs ? 0 : 34));
        if (cost >= best_cost || usages->of[holding->block].use != usages->of[block].use)
            continue;
        uint32_t function = usages->process->stacks.items[holding->stack].code;
        uint32_t frame = frame_of_function(usages->process, function, stack);
        // What the statement under way has made is not assigned yet.
        bool is_early = later > 0 && frame && holding->stack != frame &&
                        frame == frame_of_function(usages->process, function, block_stack(usages, block));
        bool is_in_scope = holding->kind == VARIABLE_EXCEPTION
                               ? handler_frame(replay, stack)
                               : !is_early && (holding->kind != VARIABLE_LOCAL || frame);
        best = is_in_scope ? holding : best;
        best_cost = is_in_scope ? cost : best_cost;
    }
    return best && !variable_is_platforms(usages->process, best) ? most_lasting(usages, best) : NULL;
}

const char *holder_at(const struct peak_replay *replay, uint32_t block, const struct rise *point)
{
    enum use role = usage_role(replay->usages, block, point->time);
    for (const struct known_buffer *row = KNOWN_BUFFERS; row->made_in; row++)
        if ((role == USE_COMMUNICATION || role == USE_PARAMETERS) &&
            stack_find(replay->usages->process, block_stack(replay->usages, block), row->made_in))
            return row->holder;
    if (role == USE_SAVED)
        return "the autograd graph";
    bool is_new = role == USE_TEMPORARIES || replay->windows->blocks.items[block].maker == point->op;
    const struct window_holding *holding = is_new ? NULL : holding_at(replay, block, point);
    return holding ? variable_name(replay, holding) : role == USE_OPTIMIZER_STATE ? "the optimizer" : NULL;
}

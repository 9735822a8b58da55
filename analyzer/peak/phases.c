#include "analyzer/peak/phases.h"

#include "analyzer/base/text.h"
#include "analyzer/knowledge/pattern.h"
#include "analyzer/knowledge/roles.h"
#include "schemas/library_paths.h"

#include <stdio.h>

const char *phase_name(enum phase phase)
{
    static const char *const names[PHASES] = {"other",      "forward",    "backward", "optimizer",
                                              "evaluation", "generation", "loading",  "saving"};
    return names[phase];
}

static bool is_in(const struct function *function, const char *folder)
{
    return function->file && strstr(function->file, folder);
}

bool frame_is_platform(const struct process *process, const struct stack *frame)
{
    const struct function *function = frame_function(process, frame);
    if (!function->file || function->user)
        return false;
    size_t folder = path_site_length(function->file);
    return !folder || package_is_platform(function->file + folder, strcspn(function->file + folder, "/."));
}

static bool calls_module(const struct function *function)
{
    return text_is(function->name, "_call_impl") || text_is(function->name, "_wrapped_call_impl");
}

uint32_t stack_calling_model(const struct process *process, uint32_t stack)
{
    uint32_t caller = 0;
    for (const struct stack *frame = NULL; stack; stack = frame->parent)
        if (calls_module(frame_function(process, frame = &process->stacks.items[stack])))
            caller = frame->parent;
    return caller;
}

uint32_t stack_find(const struct process *process, uint32_t stack, const char *pattern)
{
    for (; stack; stack = process->stacks.items[stack].parent) {
        const struct function *function = frame_function(process, &process->stacks.items[stack]);
        char text[512];
        if (function->file && snprintf(text, sizeof text, "%s:%s", function->file, function->name) > 0 &&
            pattern_matches(pattern, text))
            return stack;
    }
    return 0;
}

// An optimizer may be given a closure that runs the whole step, so only its own `step` counts within it.
enum phase phase_of_stack(const struct process *process, uint32_t stack)
{
    enum phase phase = PHASE_OTHER;
    const char *inner = "step";
    for (const struct stack *frame = NULL; stack; stack = frame->parent) {
        const struct function *function = frame_function(process, frame = &process->stacks.items[stack]);
        if (is_in(function, "/torch/autograd/") &&
            (text_is(function->name, "backward") || text_is(function->name, "grad")))
            return PHASE_BACKWARD;
        if (!phase && calls_module(function))
            phase = PHASE_FORWARD;
        else if (!phase && is_in(function, "/torch/optim/") && text_is(inner, "step"))
            phase = PHASE_OPTIMIZER;
        else if (function->file && !frame_is_platform(process, frame))
            inner = function->name;
    }
    return phase;
}

bool stack_is_made_by_layers(const struct process *process, uint32_t stack)
{
    const struct stack *frame = &process->stacks.items[stack];
    for (; frame_is_platform(process, frame); frame = &process->stacks.items[frame->parent])
        if (is_in(frame_function(process, frame), "/torch/nn/modules/"))
            return true;
    return false;
}

struct known_stack {
    bool is_known;
    enum phase phase;
    uint32_t frame, root; // the second is its outermost function
};

static struct known_stack study_stack(const struct process *process, uint32_t stack)
{
    struct known_stack known = {true, phase_of_stack(process, stack), 0, 0};
    uint32_t caller = stack_calling_model(process, stack);
    bool may_be_other = known.phase <= PHASE_FORWARD;
    for (uint32_t at = caller ? caller : stack; at; at = process->stacks.items[at].parent) {
        const struct function *function = frame_function(process, &process->stacks.items[at]);
        known.root = (uint32_t)(function - process->functions.items);
        known.frame = !known.frame && function->user && !has_role(function->name, ROLE_COMPREHENSION)
                          ? at
                          : known.frame;
        if (may_be_other && has_role(function->name, ROLE_GENERATES))
            known.phase = PHASE_GENERATION;
        else if (may_be_other && !caller && !function->user && has_role(function->name, ROLE_LOADS_WEIGHTS))
            known.phase = PHASE_LOADING;
        else if (may_be_other && !caller && !function->user && has_role(function->name, ROLE_SAVES_WEIGHTS))
            known.phase = PHASE_SAVING;
    }
    known.frame = known.frame ? known.frame : stack;
    return known;
}

static bool is_under_function(const struct process *process, uint32_t stack, uint32_t frame)
{
    const struct stack *frames = process->stacks.items;
    while (stack &&
           (frames[stack].code != frames[frame].code || frames[stack].parent != frames[frame].parent))
        stack = frames[stack].parent;
    return stack;
}

// What a function does after it has called a model, such as computing a loss, belongs with that call.
struct work *phases_find(struct pool *pool, const struct process *process, const struct windows *windows)
{
    struct pool scratch = {0};
    struct work *works = POOL_NEW(pool, struct work, windows->operators.count);
    struct known_stack *stacks = POOL_NEW(&scratch, struct known_stack, process->stacks.count);
    bool *has_nodes = POOL_NEW(&scratch, bool, windows->operators.count);
    for (size_t i = 0; i < windows->events.count; i++)
        has_nodes[windows->events.items[i].op] |= windows->events.items[i].kind == WINDOW_NODE_MADE;
    for (uint32_t i = 1, call = 0, root = 0; i < windows->operators.count; i++) {
        const struct window_operator *entry = &windows->operators.items[i];
        if (!stacks[entry->stack].is_known)
            stacks[entry->stack] = study_stack(process, entry->stack);
        struct work work = {entry->node ? PHASE_BACKWARD : stacks[entry->stack].phase,
                            .frame = stacks[entry->stack].frame};
        // Another thread, such as a collective's or a loader's, works for what the program does meanwhile.
        if (work.phase)
            root = stacks[entry->stack].root;
        bool is_native = !stacks[entry->stack].root && frame_file(process, works[i - 1].frame);
        if (!work.phase && (is_native || (root && root != stacks[entry->stack].root))) {
            works[i] = works[i - 1];
            works[i].is_aside = !is_native;
            continue;
        }
        bool is_in_model = entry->layer && work.phase != PHASE_BACKWARD;
        if (is_in_model && (entry->begins_call || !call))
            call = i;
        else if (work.phase > PHASE_FORWARD && work.phase != PHASE_GENERATION)
            call = 0;
        if (!work.phase &&
            (has_nodes[i] || (call && is_under_function(process, entry->stack, works[call].frame))))
            work.phase = PHASE_FORWARD;
        work.call = call;
        has_nodes[call] |= call && work.phase == PHASE_FORWARD && has_nodes[i];
        works[i] = work;
    }
    for (size_t i = 1; i < windows->operators.count; i++)
        if (works[i].phase == PHASE_FORWARD && works[i].call && !has_nodes[works[i].call])
            works[i].phase = PHASE_EVALUATION;
    pool_release(&scratch);
    return works;
}

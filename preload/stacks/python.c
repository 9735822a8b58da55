#include "preload/stacks/python.h"

static const py_object *module_call; // the code of nn.Module.__call__, once it has been seen

static void classify(struct python_level *levels, int index)
{
    struct python_level *level = &levels[index];
    level->user = (int16_t)(index ? levels[index - 1].user : -1);
    level->import = (int16_t)(index ? levels[index - 1].import : -1);
    const struct function *function = level->function;
    level->caller = (int16_t)(function && !function->platform ? index
                              : index                         ? levels[index - 1].caller
                                                              : -1);
    if (function && function->user && !(function->unnamed && level->import >= 0)) {
        level->user = (int16_t)index;
        level->import = -1; // the top level of one of the user's modules may be the whole program
    } else if (function && function->importlib && level->import < 0) {
        level->import = (int16_t)index;
    }
    level->is_work = level->import < 0 && !(level->caller >= 0 && levels[level->caller].function->ours);
}

enum file_kind { FILE_USERS, FILE_LIBRARY, FILE_IMPORTLIB };

// A name's address may be reused, but that only puts off a walk.
static enum file_kind file_kind_of(struct python_walker *walker, const py_object *code)
{
    uintptr_t file = FIELD(uintptr_t, code, python.layout->code_file);
    uintptr_t *known = &walker->files[file / 16 % COUNT_OF(walker->files)];
    if ((*known ^ file) > FILE_IMPORTLIB) {
        const struct function *function = function_of(code);
        if (!function || function->user)
            return FILE_USERS;
        *known = file | (function->importlib ? FILE_IMPORTLIB : FILE_LIBRARY);
    }
    return *known ^ file;
}

bool python_is_importing(struct python_walker *walker)
{
    const struct py_layout *layout = python.layout;
    enum file_kind kind = FILE_LIBRARY;
    for (const py_frame *frame = python_begin_walk(walker, layout); frame && kind == FILE_LIBRARY;
         frame = frame_previous(layout, frame))
        if (!frame_is_shim(layout, frame))
            kind = file_kind_of(walker, frame_code(layout, frame));
    RELEASE(walker->walking, false);
    return kind == FILE_IMPORTLIB;
}

int python_running_modules(struct python_walker *walker, uintptr_t *modules, int most)
{
    const struct py_layout *layout = python.layout;
    int count = 0;
    for (const py_frame *frame = python_begin_walk(walker, layout); frame && count < most;
         frame = frame_previous(layout, frame))
        if (!frame_is_shim(layout, frame) && frame_code(layout, frame) == LOAD(module_call))
            count += (modules[count] = frame_local(layout, frame, 0)) != 0;
    RELEASE(walker->walking, false);
    return count;
}

ALWAYS_INLINE int read_frames(struct python_walker *walker)
{
    const struct py_layout layout = *python.layout;
    const py_object *call = LOAD(module_call);
    uintptr_t inner = 0;
    uintptr_t outer = 0;
    int depth = 0;
    for (const py_frame *frame = walker->top = python_begin_walk(walker, &layout);
         frame && depth < PYTHON_DEPTH; frame = frame_previous(&layout, frame)) {
        if (frame_is_shim(&layout, frame))
            continue;
        const py_object *code = walker->fresh[depth].code = frame_code(&layout, frame);
        walker->fresh[depth++].position = frame_position(&layout, frame);
        if (code == call) {
            outer = frame_local(&layout, frame, 0);
            inner = inner ? inner : outer;
        }
    }
    RELEASE(walker->walking, false);
    walker->left_modules |= outer != walker->outer_module;
    walker->module = inner;
    walker->outer_module = outer;
    return depth;
}

__attribute__((noinline)) static void find_modules_by(struct python_walker *walker, const py_object *code)
{
    STORE(module_call, code);
    read_frames(walker);
}

__attribute__((noinline)) static int walk_anew(struct python_walker *walker)
{
    int depth = read_frames(walker);
    struct python_level *levels = walker->levels;
    int index = 0;
    for (int shared = depth < walker->depth ? depth : walker->depth; index < shared; index++)
        if (levels[index].position != walker->fresh[depth - 1 - index].position ||
            levels[index].code != walker->fresh[depth - 1 - index].code)
            break;
    walker->streak = depth == walker->depth && index >= depth - 1 ? walker->streak + 1 : 0;
    for (; index < depth; index++) {
        const py_object *code = walker->fresh[depth - 1 - index].code;
        if (index >= walker->depth || levels[index].code != code) {
            levels[index].function = function_of(code);
            if (UNLIKELY(!LOAD(module_call)) && levels[index].function &&
                levels[index].function->calls_module)
                find_modules_by(walker, code);
        }
        levels[index].code = code;
        levels[index].position = walker->fresh[depth - 1 - index].position;
        levels[index].stack = NULL;
        classify(levels, index);
    }
    return walker->depth = depth;
}

// Whether `top` has the same callers as the last walk found, with the same modules running.
ALWAYS_INLINE bool has_same_callers(const struct python_walker *walker, const struct py_layout *layout,
                                    const py_frame *top)
{
    const struct python_level *level = &walker->levels[walker->depth - 1];
    const py_object *top_code = level->code;
    const py_object *call = LOAD(module_call);
    uintptr_t inner = 0;
    uintptr_t outer = 0;
    for (const py_frame *frame = frame_previous(layout, top); frame; frame = frame_previous(layout, frame)) {
        if (frame_is_shim(layout, frame))
            continue;
        if (level-- == walker->levels || frame_position(layout, frame) != level->position ||
            frame_code(layout, frame) != level->code)
            return false;
        if (level->code == call) {
            outer = frame_local(layout, frame, 0);
            inner = inner ? inner : outer;
        }
    }
    return level == walker->levels && top_code != call && inner == walker->module &&
           outer == walker->outer_module;
}

// Ends a walk that found the callers as they were.
ALWAYS_INLINE int move_top(struct python_walker *walker, uint32_t position)
{
    struct python_level *top = &walker->levels[walker->depth - 1];
    RELEASE(walker->walking, false);
    if (position != top->position)
        top->stack = NULL;
    top->position = position;
    walker->streak++;
    return walker->depth;
}

// Mostly only the innermost frame has moved on.
int python_walk(struct python_walker *walker)
{
    const struct py_layout *layout = python.layout;
    const py_frame *frame = walker->depth ? python_begin_walk(walker, layout) : NULL;
    struct python_level *top = frame && frame == walker->top ? &walker->levels[walker->depth - 1] : NULL;
    if (!top || frame_is_shim(layout, frame) || frame_code(layout, frame) != top->code ||
        !has_same_callers(walker, layout, frame))
        return walk_anew(walker);
    return move_top(walker, frame_position(layout, frame));
}

static const py_frame *frame_at(struct python_walker *walker, int level)
{
    const struct py_layout *layout = python.layout;
    const py_frame *frame = python_begin_walk(walker, layout);
    for (int at = walker->depth; frame && (frame_is_shim(layout, frame) || --at > level);)
        frame = frame_previous(layout, frame);
    return frame;
}

const py_frame *python_frame(struct python_walker *walker, int level)
{
    const py_frame *frame = frame_at(walker, level);
    RELEASE(walker->walking, false);
    return frame;
}

uintptr_t python_local(struct python_walker *walker, int level, int index)
{
    const py_frame *frame = frame_at(walker, level);
    uintptr_t local = frame ? frame_local(python.layout, frame, index) : 0;
    RELEASE(walker->walking, false);
    return local;
}

// Only the statement's own function and its caller are looked into, which spares a walk within libraries.
enum progress python_progress(struct python_walker *walker, const struct stack *statement)
{
    int level = statement->depth - 1;
    if (level >= walker->depth || walker->levels[level].stack != statement)
        return PROGRESS_WITHIN;
    const py_frame *frame = python_begin_walk(walker, python.layout);
    const py_object *code = frame ? frame_code(python.layout, frame) : NULL;
    RELEASE(walker->walking, false);
    if ((code != walker->levels[level].code && !(level && code == walker->levels[level - 1].code)) ||
        python_stands_still(walker))
        return PROGRESS_WITHIN;
    bool was_in_call = walker->depth > level + 1;
    int depth = python_walk(walker);
    if (depth <= level || python_stack(walker, level) != statement)
        return PROGRESS_LEFT;
    return was_in_call && depth == level + 1 ? PROGRESS_RETURNED : PROGRESS_WITHIN;
}

int python_walk_lazily(struct python_walker *walker)
{
    enum { LONG_STREAK = 4096, CHECK_EVERY = 16 };
    if (walker->streak < LONG_STREAK || walker->streak % CHECK_EVERY == 0 || !walker->depth)
        return python_walk(walker);
    const struct py_layout *layout = python.layout;
    const py_frame *frame = python_begin_walk(walker, layout);
    return frame && frame == walker->top &&
                   frame_code(layout, frame) == walker->levels[walker->depth - 1].code
               ? move_top(walker, frame_position(layout, frame))
               : walk_anew(walker);
}

ALWAYS_INLINE struct stack *called_from(struct stack *parent, const struct python_level *level)
{
    return level->function
               ? stack_python(parent, level->function, level->code, code_offset(level->code, level->position))
               : parent;
}

struct stack *python_stack_slowly(struct python_walker *walker, int level)
{
    int known = level;
    while (known >= 0 && !walker->levels[known].stack)
        known--;
    struct stack *stack = known >= 0 ? walker->levels[known].stack : &stack_root;
    while (known++ < level)
        stack = walker->levels[known].stack = called_from(stack, &walker->levels[known]);
    return stack;
}

struct stack *python_leaf(const struct python_walker *walker)
{
    return called_from(&stack_root, &walker->levels[walker->depth - 1]);
}

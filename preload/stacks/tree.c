#include "preload/stacks/tree.h"

#include "preload/core/ledger.h"
#include "preload/core/log.h"
#include "preload/core/memory.h"
#include "preload/core/warn.h"
#include "preload/python/frames.h"

struct stack stack_root;
struct table tree_stacks, tree_sites, tree_makers;
uint64_t tree_caller_cache[CALLER_CACHE];
static struct table statements;
static struct statement without_stack = {.stackless = true};
static uint32_t stacks_logged;

struct frame {
    uint64_t key;
    enum frame_kind kind;
    struct function *function;
    uint32_t module;
    uint64_t place;
    bool user;
    int offset;
};

static bool log_stack(const struct stack *parent, const struct frame *frame)
{
    if (frame->function && !function_log(frame->function))
        return false;
    encode_number(&log_record, parent->id);
    encode_number(&log_record, frame->kind);
    encode_number(&log_record, frame->function ? frame->function->id : frame->module);
    encode_number(&log_record, frame->place);
    encode_number(&log_record, frame->offset);
    return log_append(RECORD_STACK) && ++stacks_logged;
}

// In native code with a frame of the user's, the libraries below it are as PyTorch is to Python.
static bool is_counted(const struct stack *parent, const struct frame *frame)
{
    if (frame->function)
        return !frame->function->platform && !parent->in_model;
    return frame->kind == FRAME_NATIVE && !python.is_program && (frame->user || !parent->in_users_code);
}

static struct statement *statement_for(const struct stack *parent, const struct frame *frame)
{
    if (!is_counted(parent, frame) && parent->statement && (parent->counted || !frame->function))
        return parent->statement;
    struct statement *statement = table_find(&statements, frame->key, 0);
    if (!statement && (statement = memory_keep(sizeof *statement))) {
        statement->function = frame->function;
        table_put(&statements, frame->key, 0, statement);
    }
    return statement;
}

static bool is_recursive(const struct stack *parent, const struct frame *frame)
{
    const struct stack *caller = frame->function && is_counted(parent, frame) ? parent->counted : NULL;
    while (caller && caller->statement->function != frame->function)
        caller = caller->parent->counted;
    return caller;
}

// One call into a library, such as building a model, must leave room for the work that follows.
static bool call_has_had_its_share(const struct stack *parent)
{
    enum { SHARE = 32 << 20 };
    static const struct stack *call;
    static size_t kept_before;
    while (parent->parent && !parent->is_users)
        parent = parent->parent;
    if (__atomic_exchange_n(&call, parent, __ATOMIC_RELAXED) != parent || memory_kept() < LOAD(kept_before))
        STORE(kept_before, memory_kept());
    return memory_kept() > LOAD(kept_before) + SHARE;
}

static struct stack *make(struct stack *parent, struct frame frame)
{
    bool old = frame.kind == FRAME_IMPORT || frame.kind == FRAME_STARTUP;
    if (code_tables_full(frame.user || old) || (!frame.user && !old && call_has_had_its_share(parent))) {
        warn_note("there were too many different stacks to keep them all; later ones lack some frames");
        return parent;
    }
    lock_take(&log_lock);
    struct stack *stack = table_find(&tree_stacks, (uintptr_t)parent, frame.key);
    struct statement *statement = stack ? NULL : statement_for(parent, &frame);
    if (statement && log_stack(parent, &frame) && (stack = memory_keep(sizeof *stack))) {
        *stack = (struct stack){parent,
                                is_counted(parent, &frame) ? stack : parent->counted,
                                statement,
                                stacks_logged,
                                (uint32_t)frame.place,
                                parent->depth + 1,
                                frame.user || parent->in_users_code,
                                parent->in_model || (frame.function && frame.function->calls_module),
                                .is_users = frame.user,
                                .old = old,
                                .is_recursive = is_recursive(parent, &frame)};
        statement->calls_model |= stack->in_model;
        statement->makes_layers |= frame.function && frame.function->makes_layer;
        if (frame.function && frame.function->is_comprehension && stack->counted == stack &&
            parent->counted && !statement->comprehension_of)
            statement->comprehension_of = parent->counted->statement;
        table_put(&tree_stacks, (uintptr_t)parent, frame.key, stack);
    }
    lock_drop(&log_lock);
    return stack ? stack : parent;
}

// Python does one expression's work in another of its instructions once it has specialised them.
struct stack *stack_make_python(struct stack *parent, struct function *function, const py_object *code,
                                int offset)
{
    struct expression expression = code_expression_at(code, offset);
    struct stack *stack = make(parent, (struct frame){.key = python_frame_key(function, expression.offset),
                                                      .kind = FRAME_PYTHON,
                                                      .function = function,
                                                      .place = (uint32_t)expression.line,
                                                      .user = function->user,
                                                      .offset = expression.offset});
    if (stack != parent && offset != expression.offset) {
        lock_take(&log_lock);
        table_put(&tree_stacks, (uintptr_t)parent, python_frame_key(function, offset), stack);
        lock_drop(&log_lock);
    }
    return stack;
}

struct stack *stack_make_native(struct stack *parent, const struct address *address)
{
    return make(parent, (struct frame){(uintptr_t)address, FRAME_NATIVE, NULL, address->module,
                                       address->offset, .user = address->user});
}

struct stack *stack_old(struct stack *parent, enum frame_kind kind)
{
    struct stack *stack = table_find(&tree_stacks, (uintptr_t)parent, kind);
    return stack ? stack : make(parent, (struct frame){.key = kind, .kind = kind});
}

uint32_t site_make(struct stack *stack, enum site_kind kind, int device, uintptr_t caller,
                   const struct site_layer *layer)
{
    const struct address *address = caller ? address_of(caller) : NULL;
    if (caller && !address)
        return 0;
    uint64_t key = site_key(stack, kind, device);
    uintptr_t within = layer ? (uintptr_t)layer->key : caller;
    lock_take(&log_lock);
    uintptr_t site = (uintptr_t)table_find(&tree_sites, key, within);
    if (!site) {
        encode_number(&log_record, kind);
        encode_number(&log_record, device + 1);
        encode_number(&log_record, stack->id);
        encode_number(&log_record, address ? address->module : 0);
        encode_number(&log_record, address ? address->offset : 0);
        if (layer)
            encode_number(&log_record, layer->id);
        bool is_live = kind < SITE_FIRST_COUNT && kind != SITE_DEVICE_RESERVED;
        bool grows = is_live && !stack->old;
        struct statement *statement = stack->statement ? stack->statement : &without_stack;
        site = ledger_add_site(grows, grows ? statement : NULL);
        if (site && is_live)
            ledger_count_as_live((uint32_t)site, kind, device);
        bool is_data = kind == SITE_TENSOR_DATA || kind == SITE_DEVICE_BLOCK || kind == SITE_PINNED;
        bool is_array =
            (kind == SITE_MALLOC || kind == SITE_PYTHON) && stack->statement; // as far as can be told
        if (site && grows && (is_data || kind == SITE_NODE || kind == SITE_MAPPING || is_array))
            table_put(&tree_makers, site, 0, statement);
        if (site && kind == SITE_NODE)
            table_put(&tree_makers, site, SITE_NODE, statement);
        statement->makes_readable_data |= is_data;
        if (site)
            table_put(&tree_sites, key, within, (void *)site);
    }
    lock_drop(&log_lock);
    return (uint32_t)site;
}

uint32_t site_of_caller_slowly(uintptr_t caller)
{
    uint32_t site = site_of(&stack_root, caller ? SITE_MALLOC : SITE_PYTHON, -1, caller);
    RELEASE(tree_caller_cache[caller % CALLER_CACHE], caller / CALLER_CACHE << SITE_BITS | site);
    return site;
}

static void clear_caller_cache(void)
{
    for (size_t i = 0; i < CALLER_CACHE; i++)
        if (LOAD(tree_caller_cache[i])) // a short process never touches these pages
            STORE(tree_caller_cache[i], 0);
}

void tree_forget_unloaded_code(void)
{
    lock_take(&log_lock);
    for (uintptr_t start = 0, end = 0; code_forget_unloaded(&start, &end);) {
        table_forget(&tree_sites, start, end + 1);
        clear_caller_cache();
    }
    lock_drop(&log_lock);
}

void tree_after_fork(void)
{
    code_after_fork();
    stack_root = (struct stack){0};
    tree_stacks = tree_sites = tree_makers = statements = (struct table){0};
    clear_caller_cache();
    without_stack = (struct statement){.stackless = true};
    stacks_logged = 0;
}

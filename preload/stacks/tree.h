// Every stack seen so far, as a tree: a stack is its innermost frame, and leads to the stack that called it.
// Sites are a stack, a kind and the address that called the allocator. Look-ups take no lock.
#pragma once

#include "preload/stacks/code.h"

// What record/loops.c keeps for each stack.
struct visits {
    uint32_t count;
    uint32_t calls;        // in how many of the parent's visits they fell
    uint32_t parent_count; // the parent's count at the latest
    uint32_t section;
    uint32_t first_site;
    bool has_tensors;
    bool forks; // tensors were made under more than one of its children
    struct loop *loop;
};

struct stack {
    struct stack *parent;
    uint32_t id;
    uint16_t depth;
    bool user;
    bool old; // start-up or an import
    struct visits visits;
};

extern struct stack stack_root; // no frames
extern struct table tree_stacks, tree_sites;

struct stack *stack_make_python(struct stack *parent, struct function *function, const py_object *code,
                                int offset);
struct stack *stack_make_native(struct stack *parent, const struct address *address);
uint32_t site_make(struct stack *stack, enum site_kind kind, int device, uintptr_t caller);

// Each of these three gives `parent` itself if there is no room for another stack.

static inline struct stack *stack_python(struct stack *parent, struct function *function,
                                         const py_object *code, int offset)
{
    uint64_t frame = (uintptr_t)function ^ (uint64_t)offset << 44;
    struct stack *stack = table_find(&tree_stacks, (uintptr_t)parent, frame);
    return LIKELY(stack) ? stack : stack_make_python(parent, function, code, offset);
}

static inline struct stack *stack_native(struct stack *parent, const struct address *address)
{
    struct stack *stack = table_find(&tree_stacks, (uintptr_t)parent, (uintptr_t)address);
    return LIKELY(stack) ? stack : stack_make_native(parent, address);
}

// FRAME_IMPORT or FRAME_STARTUP.
struct stack *stack_old(struct stack *parent, enum frame_kind kind);

static inline uint64_t site_key(const struct stack *stack, enum site_kind kind, int device)
{
    return (uintptr_t)stack ^ (uint64_t)kind << 47 ^ (uint64_t)(device + 1) << 52;
}

// Returns 0 if there is no room. `device` is -1 for the host.
ALWAYS_INLINE uint32_t site_of(struct stack *stack, enum site_kind kind, int device, uintptr_t caller)
{
    uintptr_t site = (uintptr_t)table_find(&tree_sites, site_key(stack, kind, device), caller);
    return LIKELY(site) ? (uint32_t)site : site_make(stack, kind, device, caller);
}

// Call after dlclose: the addresses of the libraries that it unloaded may be reused.
void tree_forget_unloaded_code(void);

void tree_after_fork(void);

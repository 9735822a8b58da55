// Every stack seen so far, as a tree: a stack is its innermost frame, and leads to the stack that called it.
// Sites are a stack, a kind and the address that called the allocator. Look-ups take no lock.
#pragma once

#include "preload/core/peak.h"
#include "preload/core/recent.h"
#include "preload/stacks/code.h"

// What record/piles.c knows of a statement's survivors: its live bytes as one of its runs begins.
struct growth {
    uint32_t section;
    uint32_t rises;                 // of the survivors to a new high
    uint32_t first_rise, last_rise; // runs
    uint32_t birth_at_check, pile_runs_at_check;
    bool rose_at_check;
    uint32_t snapshots,
        rises_seen;          // how many there had been at the last rise; and the rises before the latest
    uint32_t first_read;     // run
    uint32_t leftover_after; // snapshots + 1, while it counts as having a leftover that none has seen
    bool may_fail;           // it rises fast, or has graphs
    bool has_asked;          // for a snapshot
    bool is_watched;         // for reads
    int64_t survivors, seen; // their high; and what it was at the latest snapshot
    int64_t first_survivors, node_survivors;
    uint32_t node_rises;
    int64_t highest; // of its live bytes, in or between runs
    int64_t bytes_read, watched_until;
    struct recent blocks_read;
    uint64_t tensors_at_rise;
};

// A place in the code, whoever called it: a stack's innermost frame whose runs are counted, or else just its
// innermost.
struct statement {
    bool stackless;                  // it stands for the sites that have no stack
    const struct function *function; // null in native code
    uint64_t bytes_at_run;           // as a stack's, for those that are recursive
    bool makes_readable_data, makes_layers, calls_model;
    const struct statement *comprehension_of; // the statement that first called it, if it is in one
    bool repeats_alone;                       // it was seen to, in full detail
    uint8_t entries; // runs that began elsewhere, in full detail; counted up to a few dozen
    uint32_t runs, next_check;
    uint32_t runs_at_sample;              // before the one that its latest run began after
    uint32_t birth_at_run, birth_at_read; // as its latest run began; and + 1, when its tensors were last read
    int64_t bytes, node_bytes;            // live, as of the last drain
    struct growth growth;
    struct first_hook {
        uintptr_t entry;       // in a table of hooks
        uint64_t tag, tensors; // of that block; and how many had been made at the statement's latest hook
        uint32_t rounds;       // of further hooks that it has outlived
    } first_hook;
};

struct stack {
    struct stack *parent;
    struct stack *counted; // itself or the nearest caller whose runs are counted, or null; see record/runs.h
    struct statement *statement;
    uint32_t id, line; // the second, of a Python frame
    uint16_t depth;
    bool in_users_code;       // this frame or a caller
    bool in_model;            // an nn.Module's call is under way
    bool is_users;            // this frame
    bool old;                 // start-up or an import
    bool is_recursive;        // a caller is in the same Python function
    uint32_t tensor_sites[3]; // on the host, from SITE_TENSOR_DATA on; 0 until first used
    uint32_t python_site, runs_site, repeats_site; // likewise
    uint8_t inner_loops;   // times that it repeated alone, and was then seen to be left
    uint64_t first_place;  // stands for the first allocation of its latest run
    uint64_t bytes_at_run; // allocated by the process before its latest run
};

extern struct stack stack_root; // no frames
extern struct table tree_stacks, tree_sites, tree_makers;

// Null unless the site may be of tensor data, of arrays or of nodes.
static inline struct statement *statement_of_site(uint32_t site)
{
    return table_find(&tree_makers, site, 0);
}

static inline bool site_is_of_nodes(uint32_t site)
{
    return table_find(&tree_makers, site, SITE_NODE);
}

struct stack *stack_make_python(struct stack *parent, struct function *function, const py_object *code,
                                int offset);
struct stack *stack_make_native(struct stack *parent, const struct address *address);

// A site within an nn.Module is found by `key`, in place of its caller.
struct site_layer {
    const void *key;
    uint32_t id;
};

// `layer` may be null.
uint32_t site_make(struct stack *stack, enum site_kind kind, int device, uintptr_t caller,
                   const struct site_layer *layer);

static inline uint64_t python_frame_key(const struct function *function, int offset)
{
    return (uintptr_t)function ^ (uint64_t)offset << 44;
}

// Each of these three gives `parent` itself if there is no room for another stack.

static inline struct stack *stack_python(struct stack *parent, struct function *function,
                                         const py_object *code, int offset)
{
    struct stack *stack = table_find(&tree_stacks, (uintptr_t)parent, python_frame_key(function, offset));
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
    return LIKELY(site) ? (uint32_t)site : site_make(stack, kind, device, caller, NULL);
}

// The same, but a tensor's sites are kept in their stack, which the caller is about to read anyway. Their
// caller does not vary.
ALWAYS_INLINE uint32_t site_at_hand(struct stack *stack, enum site_kind kind, int device, uintptr_t caller)
{
    if (kind < SITE_TENSOR_DATA || kind > SITE_NODE || device >= 0)
        return site_of(stack, kind, device, caller);
    uint32_t *kept = &stack->tensor_sites[kind - SITE_TENSOR_DATA];
    if (UNLIKELY(!ACQUIRE(*kept)))
        RELEASE(*kept, site_of(stack, kind, device, caller));
    return ACQUIRE(*kept);
}

ALWAYS_INLINE uint32_t site_of_python_objects(struct stack *stack)
{
    if (UNLIKELY(!ACQUIRE(stack->python_site)))
        RELEASE(stack->python_site, site_of(stack, SITE_PYTHON, -1, 0));
    return ACQUIRE(stack->python_site);
}

// The busiest sites have no stack, and would be scattered over the large table. Each word here holds the rest
// of a caller's address, above its site.
enum { CALLER_CACHE = 1024 };
extern uint64_t tree_caller_cache[CALLER_CACHE];
uint32_t site_of_caller_slowly(uintptr_t caller);

// The site without a stack for a caller of malloc; for caller 0, that of Python's objects.
ALWAYS_INLINE uint32_t site_of_caller(uintptr_t caller)
{
    uint64_t site = ACQUIRE(tree_caller_cache[caller % CALLER_CACHE]) ^ caller / CALLER_CACHE << SITE_BITS;
    return LIKELY(site - 1 < (1U << SITE_BITS) - 1) ? (uint32_t)site : site_of_caller_slowly(caller);
}

// Call after dlclose: the addresses of the libraries that it unloaded may be reused.
void tree_forget_unloaded_code(void);

void tree_after_fork(void);

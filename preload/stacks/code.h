// The code that frames stand in: Python functions, and addresses in native modules. Each is made once and
// lives for ever. Look-ups take no lock. Null means that there was no room.
#pragma once

#include "preload/core/table.h"
#include "preload/python/runtime.h"

struct function {
    uint32_t id;    // 0 until it is in the log
    bool user;      // loose: see packages.h
    bool platform;  // of PyTorch, NumPy or the standard library, and so no statement
    bool unnamed;   // from `python -c`, or from a library's exec(); only its callers tell which
    bool importlib; // part of the import machinery
    bool ours;      // part of leaktrace's Python package
    bool calls_module, runs_backward, steps_optimizer, starts_script;
    bool makes_layer, registers_hook, is_comprehension;
    uint8_t worker_count; // if it adds a worker to an executor, the local variable that counts those; else 0
    const char *file, *name;
};

// How to get from a frame to its caller: CFA = (bp or sp) + cfa_offset.
struct unwind_rule {
    enum { RULE_UNKNOWN, RULE_FROM_SP, RULE_FROM_BP, RULE_FRAME_RECORD, RULE_OUTERMOST } base;
    int32_t cfa_offset;
    int32_t saved_pc; // from the CFA
    int32_t saved_bp; // from the CFA; 0 if bp is unchanged
};

struct address {
    uint32_t hot_site; // set while this caller allocates too often for its stacks to be unwound
    uint32_t calls;
    int64_t window_start;
    struct unwind_rule rule;
    uint32_t module; // 0 outside any
    bool user, ours;
    uint64_t offset;
};

extern struct table code_functions, code_addresses;

struct function *function_make(const py_object *code, uint64_t stamp);
struct address *address_make(uintptr_t pc);

static inline struct function *function_of(const py_object *code)
{
    // A code object's address may be reused, but hardly with the same names and line table.
    const struct py_layout *layout = python.layout;
    uint64_t stamp = FIELD(uint64_t, code, layout->code_file) ^
                     FIELD(uint64_t, code, layout->code_name) << 8 ^
                     FIELD(uint64_t, code, layout->code_lines) << 16;
    struct function *function = table_find(&code_functions, (uintptr_t)code, stamp);
    return LIKELY(function) ? function : function_make(code, stamp);
}

static inline struct address *address_of(uintptr_t pc)
{
    struct address *address = table_find(&code_addresses, 0, pc);
    return LIKELY(address) ? address : address_make(pc);
}

// Needs the log's lock.
bool function_log(struct function *function);

// Forgets one module that is no longer loaded, and gives its extent. Needs the log's lock.
bool code_forget_unloaded(uintptr_t *start, uintptr_t *end);

// By its path alone.
bool code_file_is_users(const char *file);

// Absolute, in a buffer that the log's lock guards.
const char *code_module_path(const struct link_map *object);

// Whether the tables have taken all the memory that they may, for the user's code or for libraries.
bool code_tables_full(bool user);

void code_after_fork(void);

// What is known of the ways in which memory stays: a table of patterns, each with its line and its remedy.
#pragma once

#include <stdbool.h>
#include <stddef.h>

// What a pattern can ask about. A finding has any number of facts of each kind.
enum fact_kind {
    FACT_MECHANISM, // container, history, cycle, lost, frames, swells, kept; or unknown, without a snapshot
    FACT_HELD_BY,   // as in the report, and so is the next
    FACT_REACH,
    FACT_ROOT,      // the library module, or the static variable, that the path starts from
    FACT_EDGE,      // the kind of any edge on the path
    FACT_NAME,      // likewise its name
    FACT_TYPE,      // and the type of any object
    FACT_MARKED,    // the kind of the edge to break
    FACT_CONTAINER, // the type of the container that gains items
    FACT_ITEM,      // the kind of the edge to one of them, a space, and its type
    FACT_FRAME,     // "file:function", for each Python frame that allocated the memory
    FACT_NATIVE, // each native function that did, with its file, or that allocated a native block on the path
    FACT_CALLEE, // "file:function", for each Python function that was seen to run below their statement
    FACT_CULPRIT_CALLS, // "object.method"
    FACT_DEVICE,        // cpu or cuda
    // grows, bounded, full, items_swell, swells, no_python, runs_torch, no_backward, no_tensor_data,
    // uncounted, native_container, registers_hooks, carries_hook, private_pool, keeps_call, default_argument,
    // thread, task, one_field, frozen, free_list
    FACT_OTHER,
    FACT_KINDS
};

struct fact {
    enum fact_kind kind;
    const char *text;
};

enum line_rule {
    LINE_BY_MECHANISM,
    LINE_NONE,
    LINE_OF_SITE, // what allocated the memory
    LINE_OF_ITEM, // the user's line that made the container's item
    LINE_OF_TYPE, // what made the object that fits the pattern's type, or else makes the `call`
    LINE_OF_CALL  // what entered the context that `call` makes
};

struct known {
    const char *when[FACT_KINDS]; // patterns; each must fit some fact of its kind
    const char *cause;            // for the report, or null
    bool is_one;                  // all that it holds in a process is one finding
    bool is_bounded;              // a cache that stops growing by itself
    bool is_internal;             // a user can do nothing about it, so it is not listed while it is small
    enum line_rule line;
    const char *call;
    const char *evidence; // for `line`
    // May have {name}, {field}, {container}, {hook}, {ctx}, {root}, {bound}, {fate} and {no_grad}.
    const char *remedy;
};

// The first row that fits. One always does.
const struct known *known_find(const struct fact *facts, size_t count);

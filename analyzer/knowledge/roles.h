// The names by which PyTorch's and CPython's own parts are told.
#pragma once

#include <stdbool.h>

enum role {
    ROLE_HOOK_TABLE,      // an attribute that holds a dict of hooks
    ROLE_ATTRIBUTE_TABLE, // an attribute whose items the user sees as attributes
    ROLE_LAYER_TABLE,
    ROLE_KEYED_LAYERS,  // a module whose children are named by keys
    ROLE_SAVE_LIST,     // the attribute of a ctx that holds what it is about to save
    ROLE_QUEUE_STORE,   // the attribute that holds a queue's items; the queue has the bound
    ROLE_THREAD_LOCAL,  // a type with two dicts between it and its attributes
    ROLE_CONTEXT_STORE, // a type in which a Context keeps its variables
    ROLE_RECYCLED,      // a type whose memory is reused through a free list
    ROLE_CACHE,         // a type that bounds the table that it refers to
    ROLE_ARRAY,         // a type that reads a tensor's data without an operator
    ROLE_SUSPENDED,     // a type that keeps the variables of an unfinished call
    ROLE_REGISTRY, // "owner.name": where Python lists the threads, processes and tasks that have not ended
    ROLE_COMPREHENSION,
    ROLE_WEAK_TABLE,
    ROLE_TASK,
    ROLE_CANCELS_TASKS, // the function in which asyncio.run() ends what is left
    ROLE_REMOVES,       // a method that takes items out
    ROLE_LEAF_NODE,     // mangled, as are the next two
    ROLE_TANGENT,
    ROLE_HOOK_LIST,
    ROLE_PASSES_HOOKS_ON, // a node that is given its module's hooks in each forward pass
    ROLE_INTERPRETER,     // a native module's file
    ROLE_GPU_ALLOCATOR,   // likewise
    ROLE_LOADER_WORKER,   // the file of a DataLoader worker's loop
    ROLE_FETCHES_BATCH,   // and of what that calls for each batch
    ROLE_HIDES_READS,     // a file whose code takes tensors' data without an operator
    ROLE_PRESENTS,        // a file of a library that draws, prints or writes out results
    ROLE_TAGGED,          // a mangled type that only tagged pointers lead to, so that it seems lost
    ROLE_TEST_RUNNER,     // a file
    ROLE_RUNS_TEST,
    ROLE_REGISTERS_HOOK, // a method, as are the rest
    ROLE_SAVES,
    ROLE_STARTS_THREAD,
    ROLE_ENTERS,
    ROLE_DROPS_GRAPH,
    ROLE_GIVES_NUMBER,
    ROLE_GENERATES,
    ROLE_LOADS_WEIGHTS,
    ROLE_SAVES_WEIGHTS,
    ROLE_NAMES_OPTIMIZER, // a variable, as is the next
    ROLE_SAYS_LITTLE,
    ROLE_LAUNCHES_KERNELS, // a file, whose kernels run with no tensor made
    ROLE_MAKES_VIEW,       // an operator, as are the rest
    ROLE_MAKES_DATA,
    ROLE_MAY_ALIAS, // an operator that may return its input, or a view of all of it
    ROLE_HAS_STATE, // the class or the file of a layer that may update buffers in its forward pass
    ROLE_JOINS,
};

// False for null.
bool has_role(const char *name, enum role role);

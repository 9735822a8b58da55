// Reads which modules an nn.Module contains. Other threads may be changing or freeing them, as the GIL is not
// held, so every read goes through the kernel, where a bad address is only an error. `memory` is from
// peek_open.
#pragma once

#include "preload/python/runtime.h"

enum { LONGEST_LABEL = 96 };

// The name of an object's class, or an empty string.
void submodules_class(int memory, uintptr_t module, char name[LONGEST_LABEL]);

// Goes through one of a module's tables, such as `_modules`.
struct submodules {
    int memory;
    uintptr_t entries, values; // the second is 0 unless the values lie apart from the keys
    size_t next, count, entry_size;
};

struct submodules submodules_table(int memory, uintptr_t module, const char *table);

// The same for any dict, and for an object's attributes.
struct submodules submodules_items(int memory, uintptr_t dict);
struct submodules submodules_attributes(int memory, uintptr_t object);

// Where a torch.Tensor's data starts; anything, for another object.
uintptr_t submodules_tensor_data(int memory, uintptr_t tensor);

// 0 after the last.
uintptr_t submodules_next(struct submodules *walk, char name[LONGEST_LABEL]);

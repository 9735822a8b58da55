// Changes a pointer in a loaded object's data: a slot of its offset table, or of a virtual table.
#pragma once

#include <link.h>
#include <stdbool.h>

// Also where the loader has made the page read-only. False if the slot did not hold `old`, or cannot be
// written.
bool patch_pointer(void **slot, void *old, void *new);

// A place in which the loader puts the address of a symbol.
struct slot {
    const struct link_map *object;
    const char *name;
    void **address;
    bool is_variable; // a pointer in the object's own data, and not in its offset table
};

typedef void slot_visitor(const struct slot *slot, void *context);
void slots_each(const struct link_map *object, slot_visitor *visit, void *context);

// Whether it is a lazy one that awaits its first call.
bool slot_is_unbound(const struct slot *slot);

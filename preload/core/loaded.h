// The loader's list of objects, which other threads may be changing.
//
// The loader's own lock will not do: its holder may be waiting for the GIL or for one of our locks, and a
// forked child inherits it taken. Instead searches and dlclose take turns, each waiting a bounded time.
#pragma once

#include <link.h>
#include <stdbool.h>
#include <stdint.h>

// The program itself. Only a copy may follow its `l_next`.
const struct link_map *object_first(void);

// Whether this library was opened by a running program, not preloaded. It then interposes nothing by itself.
bool loaded_late(void);

// The first object in load order for which `matches` is true, or null. One that is still being loaded, and
// so may yet fail to load, is left out. `matches` must not block.
const struct link_map *object_find(bool (*matches)(const struct link_map *, void *), void *context);

// Whether it was there from the start, and so is never unloaded.
bool object_is_permanent(const struct link_map *object);

// For a thread that holds the loader's lock. Its searches need not wait for a dlclose, which is waiting for
// it.
void objects_hold_still(bool is_held);

// These bracket dlclose.
void objects_begin_unloading(void);
void objects_end_unloading(void);

// The object that `address` lies in, and its extent.
struct object_extent {
    const struct link_map *object;
    uintptr_t start, end;
    const void *unwind_index; // its .eh_frame_hdr, or null
};
bool object_at(const void *address, struct object_extent *found);

// An object's program headers, and how many there are.
const ElfW(Phdr) * object_segments(const struct link_map *object, size_t *count);

// The first object whose file name, without its directory, starts with `prefix`, or null.
const struct link_map *object_named(const char *prefix);

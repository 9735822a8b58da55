// Live memory that is not on the heap: the program's mappings, and what GPU back ends report.
// Callers hold `regions_lock`.
#pragma once

#include "preload/blocks/shadow.h"
#include "preload/core/lock.h"

extern struct lock regions_lock;

// In a mapping's tag: it is private, of a file, and PyTorch's.
#define MAPPING_OF_TENSORS ((uint64_t)1 << 63)

// Readable without the lock.
extern struct mappings_total {
    int64_t bytes;
    int64_t shared; // how many
} mappings_total;

// The one that has `address`; its tag is 0 if there is none.
struct block mappings_find(uintptr_t address);

// Adds a mapping, which must overlap no other. False if there is no memory.
bool mappings_add(uintptr_t start, struct block block);

// Removes a mapping that overlaps the range, whole, and returns its start; 0 when none is left.
uintptr_t mappings_take(uintptr_t start, uintptr_t end, struct block *block);

// Each `space` has keys of its own. Returns the block replaced; or this one, if there was no memory.
struct block keyed_put(enum site_kind space, uint64_t key, struct block block);
struct block keyed_find(enum site_kind space, uint64_t key);
struct block keyed_take(enum site_kind space, uint64_t key);

// Mappings come in the order of their addresses.
void mappings_each(shadow_visitor *visit, void *context);
void keyed_each(enum site_kind space, shadow_visitor *visit, void *context);

// The tensor data that starts at `address`, on any device. Call this one without the lock.
struct block data_at(uintptr_t address);

void regions_release(void);

// Forgets everything, which belongs to the parent.
void regions_after_fork(void);

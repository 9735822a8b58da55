// Where each object is, and which object is at an address.
//
// The heap's young blocks come first, in the order of their addresses. Such an object's `place` is its offset
// in a stretch of 1 MiB; MARK_ODD_PLACE adds half a unit. Then come the mappings, also in order, and then the
// rest as they are met.
#pragma once

#include "preload/snapshot/graph.h"

enum { PLACE_UNIT = 16, IDS_PER_HINT = 32, FILTER_SHIFT = 5, FILTER_BITS = 1 << 26 };

struct stretch {
    uintptr_t start;
    object_id first;
    uint32_t directory; // see addresses.c
};

struct births {
    uint32_t oldest, newest;
    bool known;
};

struct addresses {
    object_id heap_end, blocks_end;
    ARRAY(struct stretch) stretches; // the last only marks the end
    ARRAY(uint32_t) hints;           // the stretch of every IDS_PER_HINTth object
    ARRAY(uintptr_t) others;         // from heap_end on
    ARRAY(struct block) other_blocks;
    ARRAY(uintptr_t) with_old_blocks; // stretches that have old native blocks
    ARRAY(struct births) births;      // by site, of this process's own blocks
    uint64_t *filter;
};
extern struct addresses addresses;

// Starts the graph with the live blocks.
void addresses_load(void);

// Empties the graph.
void addresses_forget(void);

// Adds an object that is not one of those. `block` may be blank.
object_id object_add(uintptr_t address, struct block block, const struct sort *sort, unsigned marks);

ALWAYS_INLINE uintptr_t object_offset(object_id id)
{
    return (uintptr_t)OBJECT(id)->place * PLACE_UNIT +
           (OBJECT(id)->marks & MARK_ODD_PLACE ? PLACE_UNIT / 2 : 0);
}

// Of its block; or, if it has none, of whatever it stands for.
ALWAYS_INLINE uintptr_t object_address(object_id id)
{
    if (id >= addresses.heap_end)
        return addresses.others.items[id - addresses.heap_end];
    const struct stretch *stretch = &addresses.stretches.items[addresses.hints.items[id / IDS_PER_HINT]];
    while (stretch[1].first <= id)
        stretch++;
    return stretch->start + object_offset(id);
}

// Where the object itself starts.
ALWAYS_INLINE uintptr_t object_self(object_id id)
{
    return object_address(id) + SORT(id)->offset;
}

struct block object_find_block(object_id id);

ALWAYS_INLINE struct block object_block(object_id id)
{
    return LIKELY(SORT(id)->block.tag) ? SORT(id)->block : object_find_block(id);
}

ALWAYS_INLINE uintptr_t object_end(object_id id)
{
    return object_address(id) + object_block(id).size;
}

// For a pass that reads every block in turn.
ALWAYS_INLINE void prefetch_object_ahead(object_id id)
{
    enum { AHEAD = 16 };
    if (id + AHEAD < addresses.heap_end) {
        const char *start = (const char *)object_address(id + AHEAD);
        for (size_t offset = 0; offset < 3 * 64; offset += 64)
            __builtin_prefetch(start + offset);
    }
}

struct found {
    object_id id;
    uintptr_t address; // of its block
};

// The young block that holds `address`.
struct found block_at(uintptr_t address);

// A look-up misses the cache twice: in a directory, and then at the object that this names.
void prefetch_directory_at(uintptr_t address);
void prefetch_block_at(uintptr_t address);

// Objects that are found by their exact address: device memory and a tensor's adopted parts, which are young,
// and Python's old objects.
object_id young_exactly_at(uintptr_t address);
object_id old_exactly_at(uintptr_t address);
void object_register(object_id id);

// Likewise for an old one: at the address's slot, and then at the object.
void prefetch_slot_at(uintptr_t address);
void prefetch_object_at(uintptr_t address);

// False for nearly every word that points neither at the first few pages of something young, nor into a young
// native block.
ALWAYS_INLINE bool may_be_young(uintptr_t word)
{
    // No branch, since pointers and numbers come in no order that could be predicted.
    uintptr_t is_address = word - 0x10000 < (uintptr_t)1 << ARCH_ADDRESS_BITS;
    uintptr_t bit = (word >> FILTER_SHIFT) % FILTER_BITS & -is_address;
    return addresses.filter[bit / 64] >> bit % 64 & is_address;
}

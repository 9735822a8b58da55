// A thread's newest small blocks, which are in no side table or ring yet. Most die here, at almost no cost.
// One is placed like any other when a newer one finds no free slot, or a sample is taken.
//
// Only a table's own thread fills or places a slot. Any thread may empty one, by freeing its block.
#pragma once

#include "preload/blocks/shadow.h"

enum { YOUNG_SLOTS = 1024, YOUNG_MOVING = 1 }; // the second is added to an address while it is being placed

// A block's maker is the caller of malloc, or 0 for Python, or its site plus this.
#define YOUNG_SITE ((uintptr_t)1 << 50)

struct young_table {
    struct young_block {
        uintptr_t address; // 0 if the slot is empty
        uint64_t note;     // the size, and above it the maker
    } slots[YOUNG_SLOTS];
    _Alignas(64) uint64_t births; // that no ring has counted yet
};

// Null once the few that there are have been given out.
struct young_table *young_add_table(void);

ALWAYS_INLINE struct young_block *young_slot(struct young_table *table, uintptr_t address)
{
    return &table->slots[(uint32_t)address * 0x9e3779b1U / ((1ULL << 32) / YOUNG_SLOTS)];
}

// For a block whose own slot is taken. It is in the same cache line.
ALWAYS_INLINE struct young_block *young_slot_beside(const struct young_block *slot)
{
    return (struct young_block *)((uintptr_t)slot ^ sizeof *slot);
}

ALWAYS_INLINE void young_fill(struct young_table *table, struct young_block *slot, uintptr_t address,
                              size_t size, uintptr_t maker)
{
    STORE(slot->note, maker * SHADOW_LARGE + size);
    RELEASE(slot->address, address);
    table->births++;
}

// False if the caller has no table, or both slots are taken. It replaces a block whose free was never seen.
ALWAYS_INLINE bool young_try_add(struct young_table *table, uintptr_t address, size_t size, uintptr_t maker)
{
    if (UNLIKELY(!table))
        return false;
    struct young_block *slot = young_slot(table, address);
    uintptr_t other = LOAD(slot->address);
    if (UNLIKELY(other) && other != address && LOAD((slot = young_slot_beside(slot))->address))
        return false;
    young_fill(table, slot, address, size, maker);
    return true;
}

static inline uintptr_t young_maker(uint64_t note)
{
    return note / SHADOW_LARGE;
}

// It is newer than any sample, and may have no site of its own yet.
ALWAYS_INLINE struct block young_unpack(uint64_t note)
{
    uint64_t kind = young_maker(note) ? BLOCK_NATIVE : BLOCK_PYTHON;
    uint64_t site = young_maker(note) & YOUNG_SITE ? tag_site(young_maker(note)) : SITE_UNKNOWN;
    return (struct block){site | ((1ULL << BIRTH_BITS) - 1) << TAG_BIRTH | kind << TAG_KIND,
                          note % SHADOW_LARGE};
}

// Removes a block from the caller's own table, which may be null, and returns the slot that it had. A null
// address may seem to be there.
ALWAYS_INLINE struct young_block *young_remove(struct young_table *table, uintptr_t address)
{
    if (!table)
        return NULL;
    struct young_block *slot = young_slot(table, address);
    if (UNLIKELY(LOAD(slot->address) != address) &&
        LOAD((slot = young_slot_beside(slot))->address) != address)
        return NULL;
    STORE(slot->address, 0);
    return slot;
}

// The same, but returns the block.
ALWAYS_INLINE struct block young_take(struct young_table *table, uintptr_t address)
{
    const struct young_block *slot = address ? young_remove(table, address) : NULL;
    return slot ? young_unpack(LOAD(slot->note)) : (struct block){0};
}

// Returns the address of the slot's block, or 0. The caller must put that block in the side table, and then
// empty the slot; a thread that frees it waits meanwhile.
uintptr_t young_begin_move(struct young_block *slot);

// For an address that is neither in the caller's own table nor in the side table. Removes it from another
// thread's table and returns no block, as it was never counted; or returns it if it has just been placed.
struct block young_take_from_others(const struct young_table *own, uintptr_t address);
extern size_t young_table_count;

struct block young_find(uintptr_t address);

// For a new process, which has only one thread: moves every block to the side table, uncounted, and takes
// the tables back.
void young_inherit(uint32_t birth);

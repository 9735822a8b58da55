#include "preload/blocks/young.h"

#include "preload/core/clock.h"

enum { MOST_TABLES = 16, LONGEST_WAIT = 1000 }; // milliseconds

static struct young_table tables[MOST_TABLES] __attribute__((aligned(SMALL_PAGE)));
size_t young_table_count;

struct young_table *young_add_table(void)
{
    size_t count = LOAD(young_table_count);
    while (count < MOST_TABLES && !__atomic_compare_exchange_n(&young_table_count, &count, count + 1, false,
                                                               __ATOMIC_RELEASE, __ATOMIC_RELAXED))
        continue;
    if (count == MOST_TABLES)
        return NULL;
    if (tables[count].births) // its thread in an earlier recording may have gone on filling it
        memset(&tables[count], 0, sizeof *tables);
    return &tables[count];
}

uintptr_t young_begin_move(struct young_block *slot)
{
    uintptr_t address = LOAD(slot->address);
    return address && __atomic_compare_exchange_n(&slot->address, &address, address + YOUNG_MOVING, false,
                                                  __ATOMIC_ACQUIRE, __ATOMIC_RELAXED)
               ? address
               : 0;
}

// The wait has a limit, since the mover may be stopped, or have been left behind by a fork.
static void wait_until_moved(const struct young_block *slot, uintptr_t address)
{
    for (int tries = 0; ACQUIRE(slot->address) == address + YOUNG_MOVING && tries < 10 * LONGEST_WAIT;
         tries++)
        sys_sleep(MILLISECOND / 10);
}

// Whichever of its two slots has the block, if either does.
static struct young_block *slot_of(struct young_table *table, uintptr_t address)
{
    struct young_block *slot = young_slot(table, address);
    return ACQUIRE(slot->address) - address <= YOUNG_MOVING ? slot : young_slot_beside(slot);
}

struct block young_take_from_others(const struct young_table *own, uintptr_t address)
{
    size_t count = address ? ACQUIRE(young_table_count) : 0;
    for (struct young_table *table = tables; table < tables + count; table++) {
        struct young_block *slot = slot_of(table, address);
        uintptr_t seen = table == own ? 0 : ACQUIRE(slot->address);
        if (seen == address &&
            __atomic_compare_exchange_n(&slot->address, &seen, 0, false, __ATOMIC_ACQUIRE, __ATOMIC_ACQUIRE))
            return (struct block){0};
        if (seen == address + YOUNG_MOVING)
            wait_until_moved(slot, address);
    }
    return count > (own != NULL) ? shadow_take(address) : (struct block){0};
}

struct block young_find(uintptr_t address)
{
    for (size_t i = address ? ACQUIRE(young_table_count) : 0; i--;) {
        const struct young_block *slot = slot_of(&tables[i], address);
        if (ACQUIRE(slot->address) == address)
            return young_unpack(LOAD(slot->note));
    }
    return (struct block){0};
}

void young_inherit(uint32_t birth)
{
    for (; young_table_count; young_table_count--) {
        struct young_block *slots = tables[young_table_count - 1].slots;
        for (struct young_block *slot = slots; slot < slots + YOUNG_SLOTS; slot++) {
            struct block block = young_unpack(slot->note);
            block.tag ^= (uint64_t)(tag_birth(block.tag) ^ birth) << TAG_BIRTH;
            if (slot->address)
                shadow_put(slot->address & ~(uintptr_t)YOUNG_MOVING, block);
            slot->address = 0;
        }
    }
}

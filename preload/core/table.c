#include "preload/core/table.h"

#include "preload/core/memory.h"

// Returns whether the key is new.
static bool place(struct table_slots *all, uint64_t first, uint64_t second, void *value)
{
    for (size_t i = table_hash(first, second);; i++) {
        struct table_slot *slot = &all->slots[i & all->mask];
        bool empty = !slot->value;
        if (empty) {
            slot->first = first;
            slot->second = second;
        }
        if (slot->first == first && slot->second == second) {
            RELEASE(slot->value, value);
            return empty;
        }
    }
}

// The old slots stay mapped, as a reader may still be in them.
static bool grow(struct table *table)
{
    const struct table_slots *old = table->slots;
    size_t count = old ? 2 * (old->mask + 1) : 128;
    struct table_slots *all = memory_keep(sizeof *all + count * sizeof *all->slots);
    if (!all)
        return false;
    all->mask = count - 1;
    for (size_t i = 0; old && i <= old->mask; i++)
        if (old->slots[i].value && old->slots[i].second != UINT64_MAX)
            place(all, old->slots[i].first, old->slots[i].second, old->slots[i].value);
    RELEASE(table->slots, all);
    return true;
}

bool table_put(struct table *table, uint64_t first, uint64_t second, void *value)
{
    if ((!table->slots || 8 * table->used >= 5 * table->slots->mask) && !grow(table))
        return false;
    table->used += place(table->slots, first, second, value);
    return true;
}

void table_forget(struct table *table, uint64_t start, uint64_t end)
{
    struct table_slots *all = table->slots;
    for (size_t i = 0; all && i <= all->mask; i++)
        if (all->slots[i].value && all->slots[i].second >= start && all->slots[i].second < end)
            STORE(all->slots[i].second, UINT64_MAX);
}

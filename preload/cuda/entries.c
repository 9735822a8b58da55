#include "preload/cuda/entries.h"

#include <stdbool.h>

#include "preload/core/memory.h"

enum { FIRST_CAPACITY = 256 };

static size_t home_of(const struct entry_table *table, uint64_t key)
{
    // The top bits of the product, because device addresses differ only above bit 20.
    return (key * 0x9e3779b97f4a7c15) >> (64 - __builtin_ctzll(table->capacity));
}

// The entry for `key`, or the free place where it belongs.
static struct entry *place_of(const struct entry_table *table, uint64_t key)
{
    size_t index = home_of(table, key);
    while (table->entries[index].key && table->entries[index].key != key)
        index = (index + 1) & (table->capacity - 1);
    return &table->entries[index];
}

static bool grow(struct entry_table *table)
{
    struct entry_table larger = {.capacity = table->capacity ? 2 * table->capacity : FIRST_CAPACITY,
                                 .count = table->count};
    larger.entries = memory_map(larger.capacity * sizeof(struct entry));
    if (!larger.entries)
        return false;
    for (size_t i = 0; i < table->capacity; i++)
        if (table->entries[i].key)
            *place_of(&larger, table->entries[i].key) = table->entries[i];
    if (table->entries)
        memory_unmap(table->entries, table->capacity * sizeof(struct entry));
    *table = larger;
    return true;
}

struct entry *entry_find(const struct entry_table *table, uint64_t key)
{
    if (!table->count)
        return NULL;
    struct entry *entry = place_of(table, key);
    return entry->key ? entry : NULL;
}

struct entry *entry_add(struct entry_table *table, struct entry entry)
{
    if (2 * table->count >= table->capacity && !grow(table))
        return NULL;
    struct entry *place = place_of(table, entry.key);
    *place = entry;
    table->count++;
    return place;
}

void entry_remove(struct entry_table *table, struct entry *entry)
{
    size_t mask = table->capacity - 1, hole = (size_t)(entry - table->entries);
    for (size_t next = (hole + 1) & mask; table->entries[next].key; next = (next + 1) & mask) {
        size_t from_home = (next - home_of(table, table->entries[next].key)) & mask;
        if (from_home >= ((next - hole) & mask)) {
            table->entries[hole] = table->entries[next];
            hole = next;
        }
    }
    table->entries[hole].key = 0;
    table->count--;
}

#include "preload/blocks/regions.h"

#include "preload/blocks/keepers.h"
#include "preload/blocks/reserves.h"
#include "preload/core/log.h"
#include "preload/core/memory.h"

struct region {
    uint64_t key;
    struct block block;
};

struct regions {
    struct region *all;
    size_t count, capacity;
};

struct lock regions_lock;
struct mappings_total mappings_total;
static struct regions mappings;                // sorted
static struct regions keyed[SITE_FIRST_COUNT]; // hashed, with linear probing

// The first mapping that ends after `address`.
static size_t mapping_after(uintptr_t address)
{
    size_t low = 0;
    for (size_t high = mappings.count; low < high;) {
        size_t middle = (low + high) / 2;
        if (mappings.all[middle].key + mappings.all[middle].block.size > address)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

static void count(struct block block, int sign)
{
    STORE(mappings_total.bytes, mappings_total.bytes + sign * (int64_t)block.size);
    bool is_shared = tag_kind(block.tag) == BLOCK_DATA && !(block.tag & MAPPING_OF_TENSORS);
    STORE(mappings_total.shared, mappings_total.shared + (is_shared ? sign : 0));
}

struct block mappings_find(uintptr_t address)
{
    size_t index = mapping_after(address);
    return index < mappings.count && mappings.all[index].key <= address ? mappings.all[index].block
                                                                        : (struct block){0};
}

bool mappings_add(uintptr_t start, struct block block)
{
    if (mappings.count == mappings.capacity) {
        size_t capacity = mappings.capacity ? 2 * mappings.capacity : 512;
        void *grown = memory_remap(mappings.all, mappings.capacity * sizeof *mappings.all,
                                   capacity * sizeof *mappings.all);
        if (!grown) {
            log_note_loss(LOSS_MEMORY);
            return false;
        }
        mappings.all = grown;
        mappings.capacity = capacity;
    }
    size_t index = mapping_after(start);
    memmove(mappings.all + index + 1, mappings.all + index,
            (mappings.count++ - index) * sizeof *mappings.all);
    mappings.all[index] = (struct region){start, block};
    count(block, 1);
    return true;
}

uintptr_t mappings_take(uintptr_t start, uintptr_t end, struct block *block)
{
    size_t index = mapping_after(start);
    if (index == mappings.count || mappings.all[index].key >= end)
        return 0;
    struct region found = mappings.all[index];
    memmove(mappings.all + index, mappings.all + index + 1,
            (--mappings.count - index) * sizeof *mappings.all);
    *block = found.block;
    count(found.block, -1);
    return found.key;
}

static size_t home_of(const struct regions *table, uint64_t key)
{
    return hash_mix(0, key) & (table->capacity - 1);
}

static struct region *slot_for(const struct regions *table, uint64_t key)
{
    size_t index = home_of(table, key);
    while (table->all[index].block.tag && table->all[index].key != key)
        index = (index + 1) & (table->capacity - 1);
    return &table->all[index];
}

static bool grow(struct regions *table)
{
    struct regions grown = {NULL, table->count, table->capacity ? 2 * table->capacity : 512};
    grown.all = memory_map(grown.capacity * sizeof *grown.all);
    if (!grown.all)
        return false;
    for (size_t i = 0; i < table->capacity; i++)
        if (table->all[i].block.tag)
            *slot_for(&grown, table->all[i].key) = table->all[i];
    memory_unmap(table->all, table->capacity * sizeof *table->all);
    *table = grown;
    return true;
}

struct block keyed_put(enum site_kind space, uint64_t key, struct block block)
{
    struct regions *table = &keyed[space];
    if (2 * table->count >= table->capacity && !grow(table)) {
        log_note_loss(LOSS_MEMORY);
        return block;
    }
    struct region *slot = slot_for(table, key);
    struct block old = slot->block;
    table->count += !old.tag;
    *slot = (struct region){key, block};
    return old;
}

struct block keyed_find(enum site_kind space, uint64_t key)
{
    return keyed[space].count ? slot_for(&keyed[space], key)->block : (struct block){0};
}

struct block keyed_take(enum site_kind space, uint64_t key)
{
    struct regions *table = &keyed[space];
    struct region *slot = table->count ? slot_for(table, key) : NULL;
    if (!slot || !slot->block.tag)
        return (struct block){0};
    struct block old = slot->block;
    size_t mask = table->capacity - 1;
    size_t hole = slot - table->all;
    for (size_t next = (hole + 1) & mask; table->all[next].block.tag; next = (next + 1) & mask) {
        if (((next - home_of(table, table->all[next].key)) & mask) >= ((next - hole) & mask)) {
            table->all[hole] = table->all[next];
            hole = next;
        }
    }
    table->all[hole] = (struct region){0};
    table->count--;
    return old;
}

void mappings_each(shadow_visitor *visit, void *context)
{
    for (size_t i = 0; i < mappings.count; i++)
        visit(mappings.all[i].key, mappings.all[i].block, context);
}

void keyed_each(enum site_kind space, shadow_visitor *visit, void *context)
{
    for (size_t i = 0; i < keyed[space].capacity; i++)
        if (keyed[space].all[i].block.tag)
            visit(keyed[space].all[i].key, keyed[space].all[i].block, context);
}

void regions_release(void)
{
    memory_unmap(mappings.all, mappings.capacity * sizeof *mappings.all);
    for (size_t i = 0; i < COUNT_OF(keyed); i++)
        memory_unmap(keyed[i].all, keyed[i].capacity * sizeof *keyed[i].all);
    regions_after_fork();
}

void regions_after_fork(void)
{
    reserves_after_fork(regions_lock.state);
    regions_lock = (struct lock){0};
    mappings = (struct regions){0};
    mappings_total = (struct mappings_total){0};
    keepers = (struct keepers){0};
    memset(keyed, 0, sizeof keyed);
}

struct block data_at(uintptr_t address)
{
    struct block block = shadow_find(address);
    if (!block.tag && address) {
        lock_take(&regions_lock);
        block = keyed_find(SITE_DEVICE_BLOCK, address);
        block = block.tag ? block : keyed_find(SITE_PINNED, address);
        block = block.tag ? block : mappings_find(address);
        lock_drop(&regions_lock);
    }
    return tag_kind(block.tag) == BLOCK_DATA ? block : (struct block){0};
}

#include "analyzer/base/map.h"

#include "schemas/trace_format.h"

static struct map_slot *slot_for(const struct map *map, uint64_t key)
{
    size_t at = hash_mix(hash_mix(0, key), 0);
    while (map->slots[at & (map->capacity - 1)].index && map->slots[at & (map->capacity - 1)].key != key)
        at++;
    return &map->slots[at & (map->capacity - 1)];
}

uint32_t map_number(struct pool *pool, struct map *map, uint64_t key)
{
    if (2 * map->count >= map->capacity) {
        struct map old = *map;
        map->capacity = old.capacity ? 4 * old.capacity : 16;
        map->slots = POOL_NEW(pool, struct map_slot, map->capacity);
        for (size_t i = 0; i < old.capacity; i++)
            if (old.slots[i].index)
                *slot_for(map, old.slots[i].key) = old.slots[i];
    }
    struct map_slot *slot = slot_for(map, key);
    if (!slot->index)
        *slot = (struct map_slot){key, (uint32_t)++map->count};
    return slot->index - 1;
}

bool map_has(const struct map *map, uint64_t key)
{
    return map->count && slot_for(map, key)->index;
}

uint64_t hash_string(uint64_t hash, const char *string)
{
    return hash_bytes(hash, string ? string : "", string ? strlen(string) : 0);
}

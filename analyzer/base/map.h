// A hash map from a 64-bit key to an index. Empty when zero.
#pragma once

#include "analyzer/base/pool.h"

#include <stdbool.h>
#include <stdint.h>

struct map {
    struct map_slot {
        uint64_t key;
        uint32_t index; // + 1
    } * slots;
    size_t count, capacity;
};

// Keys are numbered from 0 as they are first seen, so a new one gets the map's count before the call.
uint32_t map_number(struct pool *pool, struct map *map, uint64_t key);

bool map_has(const struct map *map, uint64_t key);

// Null is hashed like the empty string.
uint64_t hash_string(uint64_t hash, const char *string);

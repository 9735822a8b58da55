// The last few distinct keys that were seen, to tell a repeat cheaply. Empty when zero.
#pragma once

#include "preload/core/sys.h"

struct recent {
    uint64_t keys[8];
    uint32_t count; // that were ever added
};

// False if it is there already.
static inline bool recent_add(struct recent *recent, uint64_t key)
{
    for (size_t i = 0; i < COUNT_OF(recent->keys) && i < recent->count; i++)
        if (recent->keys[i] == key)
            return false;
    recent->keys[recent->count++ % COUNT_OF(recent->keys)] = key;
    return true;
}

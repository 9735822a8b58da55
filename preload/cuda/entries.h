// A hash table of driver objects, in pages of its own. All zero is an empty table. The caller locks.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct entry {
    uint64_t key;      // an address or a handle; never 0
    uint64_t born;     // the ledger's clock when it was added
    uint64_t size;     // of a mapping or a handle
    uint64_t owner;    // the context that takes the memory with it, or the handle behind a mapping
    uint64_t known_as; // the recorder's key for it
    int device;
    uint32_t references;
    unsigned ledgers; // a bit for each device_ledger that counts it
    bool is_unplaced; // a handle from outside PyTorch's allocator, until it is first mapped
};

struct entry_table {
    struct entry *entries; // a key of 0 marks a free place
    size_t capacity, count;
};

// Pointers to entries hold until the table next changes.
struct entry *entry_find(const struct entry_table *table, uint64_t key);

// Adds an entry whose key is not in the table yet. Null when there is no memory for it.
struct entry *entry_add(struct entry_table *table, struct entry entry);

// A later entry may move into the removed one's place.
void entry_remove(struct entry_table *table, struct entry *entry);

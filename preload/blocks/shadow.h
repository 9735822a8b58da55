// What is known about each live heap block, found from its address with no lock and no search.
//
// Small blocks have a word for every 32 bytes of address space, and the hooks see to it that no two start
// that close. Large ones have two words for every 4 KiB. Both maps are radix trees, filled in on demand.
// The first leaves of small blocks are plain arrays, which are fastest; later ones are sparse, unless
// the heap is dense.
#pragma once

#include "preload/blocks/sparse.h"
#include "schemas/trace_format.h"

enum { SHADOW_GRANULE = 32, SHADOW_LARGE = 4096, BIRTH_BITS = 22 };
enum block_kind { BLOCK_NATIVE, BLOCK_PYTHON, BLOCK_DATA };

// A block's tag, from the lowest bit: site (22), birth (22), kind (2), old (1). Above those, a small block's
// word has its size (12) and its place in the granule (5); a large block's has its place (12).
enum { TAG_BIRTH = SITE_BITS, TAG_KIND = 44, TAG_OLD = 46, TAG_BITS = 47, SMALL_PLACE = TAG_BITS + 12 };

struct block {
    uint64_t tag; // 0 for no block
    uint64_t size;
};

static inline uint32_t tag_site(uint64_t tag)
{
    return tag & ((1U << SITE_BITS) - 1);
}

static inline uint32_t tag_birth(uint64_t tag)
{
    return (tag >> TAG_BIRTH) & ((1U << BIRTH_BITS) - 1);
}

static inline enum block_kind tag_kind(uint64_t tag)
{
    return (tag >> TAG_KIND) & 3;
}

static inline bool tag_is_old(uint64_t tag)
{
    return (tag >> TAG_OLD) & 1;
}

// Births count on through a fork; blocks born before this are the parent's.
extern uint32_t shadow_first_birth;

enum {
    TOP_SHIFT = 34,
    TOP_COUNT = 1 << (ARCH_ADDRESS_BITS - TOP_SHIFT),
    LEAF_SHIFT = 20,
    MIDDLE_COUNT = 1 << 14
};

enum { SMALL_WORDS = (1 << LEAF_SHIFT) / SHADOW_GRANULE, LEAF_IS_PLAIN = 1 };

struct shadow_middle {
    struct shadow_leaf {
        uintptr_t small; // an array of words + LEAF_IS_PLAIN, or a struct sparse_words
        struct block *large;
        uint64_t written; // a bit for each page of a plain array that is counted as the tracer's memory
    } leaves[MIDDLE_COUNT];
};
extern struct shadow_middle *shadow_top[TOP_COUNT];

ALWAYS_INLINE struct shadow_leaf *shadow_leaf_of(uintptr_t address)
{
    struct shadow_middle *middle = ACQUIRE(shadow_top[(address >> TOP_SHIFT) % TOP_COUNT]);
    return middle ? &middle->leaves[(address >> LEAF_SHIFT) % MIDDLE_COUNT] : NULL;
}

// Null unless the leaf is a plain one.
ALWAYS_INLINE uint64_t *shadow_plain_word(const struct shadow_leaf *leaf, uintptr_t address)
{
    uintptr_t small = leaf ? ACQUIRE(leaf->small) : 0;
    return small & LEAF_IS_PLAIN
               ? (uint64_t *)(small - LEAF_IS_PLAIN) + address / SHADOW_GRANULE % SMALL_WORDS
               : NULL;
}

// Most of what a small block costs is the wait for its word, which finding its site can hide.
ALWAYS_INLINE void shadow_prefetch(uintptr_t address)
{
    __builtin_prefetch(shadow_plain_word(shadow_leaf_of(address), address), 1);
}

ALWAYS_INLINE uint64_t shadow_page_bit(uintptr_t address)
{
    return (uint64_t)1 << address / (SMALL_PAGE / sizeof(uint64_t) * SHADOW_GRANULE) % 64;
}

ALWAYS_INLINE struct block shadow_unpack(uint64_t word)
{
    return (struct block){word & ((1ULL << TAG_BITS) - 1), (word >> TAG_BITS) % SHADOW_LARGE};
}

struct block shadow_put_slowly(uintptr_t address, struct block block);
struct block shadow_take_slowly(struct shadow_leaf *leaf, uintptr_t address);

ALWAYS_INLINE struct block shadow_put_small(uint64_t *word, uintptr_t address, struct block block)
{
    uint64_t old = arch_read_by_writing(word);
    STORE(*word, block.tag | block.size << TAG_BITS | address << SMALL_PLACE);
    return shadow_unpack(old);
}

// Returns the block that this one replaces, if its free was never seen; or this one, if there was no memory.
ALWAYS_INLINE struct block shadow_put(uintptr_t address, struct block block)
{
    const struct shadow_leaf *leaf = block.size < SHADOW_LARGE ? shadow_leaf_of(address) : NULL;
    uint64_t *word = shadow_plain_word(leaf, address);
    return LIKELY(word && LOAD(leaf->written) & shadow_page_bit(address))
               ? shadow_put_small(word, address, block)
               : shadow_put_slowly(address, block);
}

ALWAYS_INLINE struct block shadow_take_small(uint64_t *word, uintptr_t address)
{
    uint64_t old = word ? LOAD(*word) : 0;
    if (!old || old >> SMALL_PLACE != address % SHADOW_GRANULE)
        return (struct block){0};
    STORE(*word, 0);
    return shadow_unpack(old);
}

// Removes and returns the block that starts at `address`. Call it before the memory can be reused.
ALWAYS_INLINE struct block shadow_take(uintptr_t address)
{
    struct shadow_leaf *leaf = shadow_leaf_of(address);
    uint64_t *word = shadow_plain_word(leaf, address);
    struct block block =
        shadow_take_small(word && LOAD(leaf->written) & shadow_page_bit(address) ? word : NULL, address);
    bool is_settled = LIKELY(block.tag) || !leaf || (!ACQUIRE(leaf->large) && (word || !LOAD(leaf->small)));
    return is_settled ? block : shadow_take_slowly(leaf, address);
}

// Null if there has never been a small block near.
ALWAYS_INLINE uint64_t *shadow_word(const struct shadow_leaf *leaf, uintptr_t address)
{
    uintptr_t small = ACQUIRE(leaf->small);
    return !small || small & LEAF_IS_PLAIN
               ? shadow_plain_word(leaf, address)
               : sparse_find((struct sparse_words *)small, address / SHADOW_GRANULE % SMALL_WORDS);
}

struct block shadow_find_slowly(const struct shadow_leaf *leaf, uintptr_t address);

// The block that starts at `address`, even a young one.
ALWAYS_INLINE struct block shadow_find(uintptr_t address)
{
    const struct shadow_leaf *leaf = shadow_leaf_of(address);
    if (!leaf)
        return (struct block){0};
    const uint64_t *word = shadow_word(leaf, address);
    return word && *word && *word >> SMALL_PLACE == address % SHADOW_GRANULE
               ? shadow_unpack(*word)
               : shadow_find_slowly(leaf, address);
}

// The MiB of address space that have had small blocks, counted only as far as a large program's start-up
// goes.
uint32_t shadow_first_megabytes(void);

// Visits blocks in the order of their addresses.
typedef void shadow_visitor(uintptr_t address, struct block block, void *context);
void shadow_each(bool small_too, shadow_visitor *visit, void *context);

// Only those that start in the same 1 << LEAF_SHIFT bytes as a block at `address`.
void shadow_each_near(uintptr_t address, shadow_visitor *visit, void *context);

// The small blocks that start on a page; and the large one, with its address. Other threads may be at work.
void shadow_each_small_on_page(uintptr_t page, shadow_visitor *visit, void *context);
struct block shadow_large_on_page(uintptr_t page, uintptr_t *start);

// Forgets every block, and gives the memory back. The leaves stay mapped, since `free` looks at them at any
// time.
void shadow_clear(void);

#include "preload/blocks/shadow.h"

#include "preload/blocks/young.h"
#include "preload/core/log.h"
#include "preload/core/memory.h"

#include <sys/mman.h>

enum {
    LARGE_SLOTS = (1 << LEAF_SHIFT) / SHADOW_LARGE,
    PLAIN_BYTES = SMALL_WORDS * sizeof(uint64_t),
    FIRST_DENSE_LEAF = 16, // a small program maps no batch
    FIRST_LEAVES = 224     // are plain. `import torch` takes about 180, and fills 30 MiB of them
};
_Static_assert(SPARSE_LINES *LINE_WORDS == SMALL_WORDS, "both kinds of leaf cover the same addresses");
_Static_assert(PLAIN_BYTES / SMALL_PAGE == 64, "`written` has a bit for each page");

struct shadow_middle *shadow_top[TOP_COUNT];
uint32_t shadow_first_birth;
static uint32_t small_leaves;

// Returns what `place` then holds: new memory + `mark`, or what was there. Lock-free, since a signal handler
// may allocate while this is under way.
static void *ensure(void *place, size_t size, int mark)
{
    void *present = __atomic_load_n((void **)place, __ATOMIC_ACQUIRE);
    char *made = present ? NULL : memory_map(size);
    if (!made)
        return present;
    if (size > SMALL_PAGE)
        SYS(SYS_madvise, made, size, MADV_NOHUGEPAGE); // sparse, so huge pages would be mostly waste
    if (__atomic_compare_exchange_n((void **)place, &present, made + mark, false, __ATOMIC_ACQ_REL,
                                    __ATOMIC_ACQUIRE)) {
        memory_count(SMALL_PAGE - (int64_t)size); // the rest counts as it is written
        return made + mark;
    }
    memory_unmap(made, size);
    return present;
}

static struct sparse_words *sparse_of(const struct shadow_leaf *leaf)
{
    uintptr_t small = ACQUIRE(leaf->small);
    return small & LEAF_IS_PLAIN ? NULL : (struct sparse_words *)small;
}

static bool is_dense(uintptr_t address)
{
    enum { PROBES = 16, STRIDE = (1 << LEAF_SHIFT) / PROBES };
    uintptr_t first = (address & -((uintptr_t)1 << LEAF_SHIFT)) + STRIDE / 2;
    int empty = 0;
    for (uintptr_t probe = 0; probe < PROBES && empty <= PROBES / 3; probe++) {
        const uint64_t *words = shadow_word(shadow_leaf_of(address), first + probe * STRIDE);
        uint64_t any = 0;
        for (size_t i = 0; words && i < LINE_WORDS; i++)
            any |= LOAD(words[i]);
        empty += !any;
    }
    return empty <= PROBES / 3;
}

// Several are mapped together, or they would lie between the pieces of the heap and so spread it out.
static char *take_dense_words(void)
{
    enum { BATCH = 32, POPULATE_WRITE = 23 };
    static uintptr_t stock; // the next, + how many are left
    uintptr_t seen = LOAD(stock);
    while (seen % SMALL_PAGE && !__atomic_compare_exchange_n(&stock, &seen, seen + PLAIN_BYTES - 1, false,
                                                             __ATOMIC_RELAXED, __ATOMIC_RELAXED))
        continue;
    char *words =
        seen % SMALL_PAGE ? (char *)(seen - seen % SMALL_PAGE) : memory_map((size_t)BATCH * PLAIN_BYTES);
    if (words && !(seen % SMALL_PAGE)) {
        memory_count(-(int64_t)BATCH * PLAIN_BYTES);
        STORE(stock, (uintptr_t)words + PLAIN_BYTES + BATCH - 1);
    }
    if (words)
        SYS(SYS_madvise, words, PLAIN_BYTES, POPULATE_WRITE); // cheaper than faults, where the kernel has it
    return words;
}

static void count_pages(struct shadow_leaf *leaf, uint64_t pages)
{
    uint64_t fresh = pages & ~__atomic_fetch_or(&leaf->written, pages, __ATOMIC_RELAXED);
    memory_count((int64_t)__builtin_popcountll(fresh) * SMALL_PAGE);
}

// The leaf before this one may not be full yet, so the one before that says whether the heap is dense.
static void add_small_leaf(struct shadow_leaf *leaf, uintptr_t address)
{
    static uintptr_t recent[2];
    uint32_t count = __atomic_add_fetch(&small_leaves, 1, __ATOMIC_RELAXED);
    uintptr_t earlier = __atomic_exchange_n(&recent[count % 2], address, __ATOMIC_ACQ_REL);
    char *words = count > FIRST_DENSE_LEAF && earlier && is_dense(earlier) ? take_dense_words() : NULL;
    uintptr_t none = 0;
    if (words)
        count_pages(leaf, UINT64_MAX);
    if (words)
        __atomic_compare_exchange_n(&leaf->small, &none, (uintptr_t)words + LEAF_IS_PLAIN, false,
                                    __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE);
    else if (count <= FIRST_LEAVES)
        ensure(&leaf->small, PLAIN_BYTES, LEAF_IS_PLAIN);
    else
        ensure(&leaf->small, sizeof(struct sparse_words), 0);
}

static uint64_t *ensure_word(struct shadow_leaf *leaf, uintptr_t address)
{
    if (!LOAD(leaf->small))
        add_small_leaf(leaf, address);
    struct sparse_words *sparse = sparse_of(leaf);
    if (sparse)
        return sparse_ensure(sparse, address / SHADOW_GRANULE % SMALL_WORDS);
    count_pages(leaf, shadow_page_bit(address));
    return shadow_plain_word(leaf, address);
}

uint32_t shadow_first_megabytes(void)
{
    uint32_t count = LOAD(small_leaves);
    return count < FIRST_LEAVES ? count : FIRST_LEAVES;
}

static struct block unpack_large(struct block slot)
{
    return (struct block){shadow_unpack(slot.tag).tag, slot.size};
}

struct block shadow_put_slowly(uintptr_t address, struct block block)
{
    ensure(&shadow_top[(address >> TOP_SHIFT) % TOP_COUNT], sizeof(struct shadow_middle), 0);
    struct shadow_leaf *leaf = shadow_leaf_of(address);
    uint64_t *word = leaf && block.size < SHADOW_LARGE ? ensure_word(leaf, address) : NULL;
    if (word)
        return shadow_put_small(word, address, block);
    struct block *slots = leaf && block.size >= SHADOW_LARGE ? ensure(&leaf->large, SMALL_PAGE, 0) : NULL;
    if (!slots) {
        log_note_loss(LOSS_MEMORY);
        return block;
    }
    struct block *slot = slots + address / SHADOW_LARGE % LARGE_SLOTS;
    struct block old = unpack_large(*slot);
    slot->size = block.size;
    RELEASE(slot->tag, block.tag | address % SHADOW_LARGE << TAG_BITS);
    return old;
}

// Null unless a large block starts at `address`.
static struct block *large_slot(const struct shadow_leaf *leaf, uintptr_t address)
{
    struct block *slots = address % 8 ? NULL : ACQUIRE(leaf->large);
    struct block *slot = slots ? slots + address / SHADOW_LARGE % LARGE_SLOTS : NULL;
    uint64_t tag = slot ? ACQUIRE(slot->tag) : 0;
    return tag && tag >> TAG_BITS == address % SHADOW_LARGE ? slot : NULL;
}

struct block shadow_take_slowly(struct shadow_leaf *leaf, uintptr_t address)
{
    struct block small = shadow_take_small(sparse_of(leaf) ? shadow_word(leaf, address) : NULL, address);
    struct block *slot = small.tag ? NULL : large_slot(leaf, address);
    if (!slot)
        return small;
    struct block old = unpack_large(*slot);
    STORE(slot->tag, 0);
    return old;
}

struct block shadow_find_slowly(const struct shadow_leaf *leaf, uintptr_t address)
{
    const struct block *slot = large_slot(leaf, address);
    return slot ? unpack_large(*slot) : young_find(address);
}

// Reading words that were never written would fault their page in.
static void each_on_page(uintptr_t page, const struct shadow_leaf *leaf, shadow_visitor *visit, void *context)
{
    uintptr_t small = ACQUIRE(leaf->small);
    if (!small || (small & LEAF_IS_PLAIN && !(LOAD(leaf->written) & shadow_page_bit(page))))
        return;
    for (uintptr_t start = page; start < page + SHADOW_LARGE; start += (size_t)LINE_WORDS * SHADOW_GRANULE) {
        const uint64_t *words = shadow_word(leaf, start);
        if (!words)
            continue;
        prefetch_next_page(words, LINE_WORDS * sizeof *words);
        uint32_t used = 0; // a branch for each word could not be predicted
        for (size_t i = 0; i < LINE_WORDS; i++)
            used |= (uint32_t)(words[i] != 0) << i;
        for (; used; used &= used - 1) {
            size_t i = __builtin_ctz(used);
            uint64_t word = LOAD(words[i]);
            if (word)
                visit(start + i * SHADOW_GRANULE + (word >> SMALL_PLACE), shadow_unpack(word), context);
        }
    }
}

static void each_in_leaf(uintptr_t base, struct shadow_leaf leaf, shadow_visitor *visit, void *context)
{
    for (size_t slot = 0; slot < LARGE_SLOTS; slot++, base += SHADOW_LARGE) {
        // A large block reaches past its granule, so any small ones there come before it.
        each_on_page(base, &leaf, visit, context);
        struct block copy = leaf.large ? leaf.large[slot] : (struct block){0};
        if (copy.tag)
            visit(base + (copy.tag >> TAG_BITS), unpack_large(copy), context);
    }
}

void shadow_each(bool small_too, shadow_visitor *visit, void *context)
{
    for (uintptr_t top = 0; top < TOP_COUNT; top++) {
        const struct shadow_middle *middle = ACQUIRE(shadow_top[top]);
        for (uintptr_t index = 0; middle && index < MIDDLE_COUNT; index++) {
            struct shadow_leaf leaf = {.small = small_too ? middle->leaves[index].small : 0,
                                       .large = middle->leaves[index].large,
                                       .written = middle->leaves[index].written};
            if (leaf.small || leaf.large)
                each_in_leaf(top << TOP_SHIFT | index << LEAF_SHIFT, leaf, visit, context);
        }
    }
}

void shadow_each_near(uintptr_t address, shadow_visitor *visit, void *context)
{
    each_in_leaf(address >> LEAF_SHIFT << LEAF_SHIFT, *shadow_leaf_of(address), visit, context);
}

void shadow_each_small_on_page(uintptr_t page, shadow_visitor *visit, void *context)
{
    const struct shadow_leaf *leaf = shadow_leaf_of(page);
    if (leaf)
        each_on_page(page, leaf, visit, context);
}

struct block shadow_large_on_page(uintptr_t page, uintptr_t *start)
{
    const struct shadow_leaf *leaf = shadow_leaf_of(page);
    const struct block *slots = leaf ? ACQUIRE(leaf->large) : NULL;
    const struct block *slot = slots ? slots + page / SHADOW_LARGE % LARGE_SLOTS : NULL;
    uint64_t tag = slot ? ACQUIRE(slot->tag) : 0;
    *start = page + (tag >> TAG_BITS);
    return tag ? unpack_large((struct block){tag, slot->size}) : (struct block){0};
}

void shadow_clear(void)
{
    for (uintptr_t top = 0; top < TOP_COUNT; top++) {
        for (size_t index = 0; shadow_top[top] && index < MIDDLE_COUNT; index++) {
            struct shadow_leaf *leaf = &shadow_top[top]->leaves[index];
            if (leaf->written)
                STORE(leaf->written, 0);
            if (leaf->small)
                SYS(SYS_madvise, leaf->small & ~(uintptr_t)LEAF_IS_PLAIN,
                    sparse_of(leaf) ? sizeof(struct sparse_words) : PLAIN_BYTES, MADV_DONTNEED);
            if (leaf->large)
                SYS(SYS_madvise, leaf->large, SMALL_PAGE, MADV_DONTNEED);
        }
    }
}

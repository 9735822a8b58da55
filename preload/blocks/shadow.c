#include "preload/blocks/shadow.h"

#include "preload/core/log.h"
#include "preload/core/memory.h"

#include <sys/mman.h>

enum {
    SMALL_WORDS = (1 << LEAF_SHIFT) / SHADOW_GRANULE,
    SMALL_LEAF = SMALL_WORDS * sizeof(uint64_t),
    LARGE_SLOTS = (1 << LEAF_SHIFT) / SHADOW_LARGE,
    WORDS_PER_SLOT = SMALL_WORDS / LARGE_SLOTS
};

struct shadow_middle *shadow_top[TOP_COUNT];
uint32_t shadow_first_birth;

// Lock-free, since a signal handler may allocate while this is under way.
static void *ensure(void *place, size_t size)
{
    void *present = __atomic_load_n((void **)place, __ATOMIC_ACQUIRE);
    void *made = present ? NULL : memory_map(size);
    if (!made)
        return present;
    if (size > PAGE)
        SYS(SYS_madvise, made, size, MADV_NOHUGEPAGE); // sparse, so huge pages would be mostly waste
    if (__atomic_compare_exchange_n((void **)place, &present, made, false, __ATOMIC_ACQ_REL,
                                    __ATOMIC_ACQUIRE))
        return made;
    memory_unmap(made, size);
    return present;
}

static struct block unpack_large(struct block slot)
{
    return (struct block){shadow_unpack(slot.tag).tag, slot.size};
}

struct block shadow_put_slowly(uintptr_t address, struct block block)
{
    struct shadow_middle *middle = ensure(&shadow_top[(address >> TOP_SHIFT) % TOP_COUNT], sizeof *middle);
    size_t index = (address >> LEAF_SHIFT) % MIDDLE_COUNT;
    uint64_t *words =
        middle && block.size < SHADOW_LARGE ? ensure(&middle->leaves[index].small, SMALL_LEAF) : NULL;
    if (words)
        return shadow_put_small(words + address / SHADOW_GRANULE % SMALL_WORDS, address, block);
    struct block *leaf =
        middle && block.size >= SHADOW_LARGE ? ensure(&middle->leaves[index].large, PAGE) : NULL;
    if (!leaf) {
        log_note_loss(LOSS_MEMORY);
        return block;
    }
    struct block *slot = leaf + address / SHADOW_LARGE % LARGE_SLOTS;
    struct block old = unpack_large(*slot);
    slot->size = block.size;
    RELEASE(slot->tag, block.tag | address % SHADOW_LARGE << TAG_BITS);
    return old;
}

struct block shadow_take_large(struct block *slot, uintptr_t address)
{
    uint64_t tag = ACQUIRE(slot->tag);
    if (!tag || tag >> TAG_BITS != address % SHADOW_LARGE)
        return (struct block){0};
    struct block old = unpack_large(*slot);
    STORE(slot->tag, 0);
    return old;
}

static void each_in_leaf(uintptr_t base, const uint64_t *small, const struct block *large,
                         shadow_visitor *visit, void *context)
{
    for (size_t slot = 0; slot < LARGE_SLOTS; slot++) {
        if (small)
            prefetch_next_page(small + slot * WORDS_PER_SLOT, WORDS_PER_SLOT * sizeof *small);
        // A large block reaches past its granule, so any small ones there come before it.
        for (size_t word = slot * WORDS_PER_SLOT; small && word < (slot + 1) * WORDS_PER_SLOT; word++)
            if (small[word])
                visit(base + word * SHADOW_GRANULE + (small[word] >> SMALL_PLACE), shadow_unpack(small[word]),
                      context);
        struct block copy = large ? large[slot] : (struct block){0};
        if (copy.tag)
            visit(base + slot * SHADOW_LARGE + (copy.tag >> TAG_BITS), unpack_large(copy), context);
    }
}

void shadow_each(bool small_too, shadow_visitor *visit, void *context)
{
    for (uintptr_t top = 0; top < TOP_COUNT; top++) {
        const struct shadow_middle *middle = ACQUIRE(shadow_top[top]);
        for (uintptr_t index = 0; middle && index < MIDDLE_COUNT; index++) {
            const uint64_t *small = small_too ? middle->leaves[index].small : NULL;
            if (small || middle->leaves[index].large)
                each_in_leaf(top << TOP_SHIFT | index << LEAF_SHIFT, small, middle->leaves[index].large,
                             visit, context);
        }
    }
}

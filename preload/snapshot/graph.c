#include "preload/snapshot/graph.h"

#include "preload/blocks/regions.h"
#include "preload/core/ledger.h"
#include "preload/python/runtime.h"

enum { FEW_BLOCKS = 100000 };

struct graph graph;

static ARRAY(uintptr_t) starts; // of the blocks, by id: a search touches less memory here
static object_id heap_end;

struct exact {
    uint32_t low_bits; // of the address
    object_id id;
};
static ARRAY(struct exact) exact;
static size_t exact_mask;

object_id graph_add(struct object object)
{
    ARRAY_ADD(graph.objects, object);
    return (object_id)graph.objects.count - 1;
}

void graph_link(object_id from, object_id to, enum link link, enum rank rank, uint32_t name)
{
    ARRAY_ADD(graph.edges, (struct edge){from, to, name, link, rank});
}

void graph_filter_add(uintptr_t start, uint64_t size)
{
    uintptr_t last = start + (size > 2 * (uint64_t)PAGE ? 2 * (uint64_t)PAGE : size) - !!size;
    for (uintptr_t bit = start >> FILTER_SHIFT; bit <= last >> FILTER_SHIFT; bit++)
        graph.filter[bit % FILTER_BITS / 8] |= 1 << bit % 8;
}

static object_id add_young(uintptr_t address, struct block block)
{
    static const uint8_t classes[] = {[BLOCK_NATIVE] = CLASS_BLOCK,
                                      [BLOCK_PYTHON] = CLASS_PYTHON_BUFFER,
                                      [BLOCK_DATA] = CLASS_DATA,
                                      CLASS_DATA};
    graph_filter_add(address, block.size);
    return graph_add((struct object){address, address, block.size, block.tag, .marks = MARK_YOUNG,
                                     .class = classes[tag_kind(block.tag)]});
}

static void add_block(uintptr_t address, struct block block, void *context)
{
    (void)context;
    if (!tag_is_old(block.tag)) {
        add_young(address, block);
        ARRAY_ADD(starts, address);
    }
}

static void add_device_block(uintptr_t key, struct block block, void *context)
{
    (void)context;
    object_id id = add_young(key, block);
    if (!graph_exactly(key))
        graph_register(id);
}

void graph_start(void)
{
    // A small process touches so little of it that clearing huge pages would be most of the walk.
    size_t bytes = 0;
    bool large = python.object || LOAD(ledger.blocks) > FEW_BLOCKS;
    graph.filter = large ? NULL : memory_map(FILTER_BITS / 8);
    if (!graph.filter)
        graph.filter = array_grow(NULL, &bytes, FILTER_BITS / 8);
    graph_add((struct object){0});
    ARRAY_ADD(starts, 0);
    shadow_each(true, add_block, NULL);
    heap_end = (object_id)graph.objects.count;
    mappings_each(add_block, NULL);
    graph.blocks_end = (object_id)graph.objects.count;
    keyed_each(SITE_DEVICE_BLOCK, add_device_block, NULL);
    keyed_each(SITE_DEVICE_OTHER, add_device_block, NULL);
    keyed_each(SITE_PINNED, add_device_block, NULL);
}

static object_id search(object_id first, object_id end, uintptr_t address)
{
    if (first == end || address < starts.items[first])
        return 0;
    for (object_id count = end - first; count > 1; count -= count / 2)
        first += starts.items[first + count / 2] <= address ? count / 2 : 0;
    uint64_t offset = address - starts.items[first];
    return !offset || offset < OBJECT(first)->size ? first : 0;
}

object_id graph_block_at(uintptr_t address)
{
    object_id id = search(1, heap_end, address);
    return id ? id : search(heap_end, graph.blocks_end, address);
}

// Neighbours in memory stay neighbours here, which spares most cache misses.
static size_t home_of(uintptr_t address)
{
    return (address >> 5) + (hash_mix(0, address >> 10) >> 8);
}

void graph_prefetch_slot(uintptr_t address)
{
    __builtin_prefetch(exact.items + (home_of(address) & exact_mask));
}

void graph_prefetch_object(uintptr_t address)
{
    if (exact.items)
        __builtin_prefetch(OBJECT(exact.items[home_of(address) & exact_mask].id));
}

static struct exact *exact_slot(uintptr_t address)
{
    for (size_t index = home_of(address);; index++) {
        struct exact *slot = &exact.items[index & exact_mask];
        if (!slot->id || (slot->low_bits == (uint32_t)address && OBJECT(slot->id)->self == address))
            return slot;
    }
}

object_id graph_exactly(uintptr_t address)
{
    return exact.count ? exact_slot(address)->id : 0;
}

static void grow_exact(void)
{
    __typeof__(exact) old = exact;
    size_t old_size = old.items ? exact_mask + 1 : 0;
    exact_mask = old_size ? 2 * old_size - 1 : (python.object ? 1 << 20 : 1 << 10) - 1;
    exact.items = NULL;
    exact.bytes = 0;
    ARRAY_RESERVE(exact, exact_mask + 1);
    for (size_t i = 0; i < old_size; i++)
        if (old.items[i].id)
            *exact_slot(OBJECT(old.items[i].id)->self) = old.items[i];
    memory_unmap(old.items, old.bytes);
}

void graph_register(object_id id)
{
    if (!exact.items || 5 * exact.count >= 3 * exact_mask)
        grow_exact();
    *exact_slot(OBJECT(id)->self) = (struct exact){(uint32_t)OBJECT(id)->self, id};
    exact.count++;
}

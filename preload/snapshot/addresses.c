#include "preload/snapshot/addresses.h"

#include "preload/blocks/regions.h"
#include "preload/core/ledger.h"
#include "preload/core/table.h"
#include "preload/python/runtime.h"
#include "preload/snapshot/inherited.h"
#include "preload/snapshot/thinning.h"

enum { STRETCH = 1 << LEAF_SHIFT, GRANULES_PER_ENTRY = 32, ENTRIES = SMALL_WORDS / GRANULES_PER_ENTRY };

struct addresses addresses;

// A stretch with many blocks has a directory, which turns an address into an object without a search.
struct entry {
    uint32_t starts; // a bit for each granule in which a block starts
    object_id first;
};
static ARRAY(struct entry) entries;
static uint32_t
    *stretch_numbers[TOP_COUNT]; // laid out like the side table. Inside a block, that of its start

static struct table origins; // sorts, by block
static struct table young_by_address;
static uintptr_t last_with_old, last_granule;

// A slot has a few bits of the address's hash, and above them the object's index among the others + 1.
enum { CHECK_BITS = 4, CHECK_MASK = (1 << CHECK_BITS) - 1 };
static ARRAY(uint32_t) exact;
static size_t exact_mask;

// A native block may be held by a pointer into its middle, as Rust's hash tables are. Taking in too many such
// bytes would fill the filter.
static uint64_t inner_bytes;

ALWAYS_INLINE void add_to_filter(uintptr_t start, struct block block)
{
    enum { HEAD = 2 * SMALL_PAGE, MOST_INNER_BYTES = (1U << FILTER_SHIFT) / 4 * FILTER_BITS };
    uint64_t size = block.size;
    if (UNLIKELY(size > HEAD)) {
        bool whole = tag_kind(block.tag) == BLOCK_NATIVE && inner_bytes + size <= MOST_INNER_BYTES;
        inner_bytes += whole ? size : 0;
        size = whole ? size : HEAD;
    }
    uintptr_t last = (start + size - !!size) >> FILTER_SHIFT;
    for (uintptr_t bit = start >> FILTER_SHIFT; bit <= last; bit = (bit | 63) + 1) {
        uint64_t bits = last - bit >= 63 ? UINT64_MAX : ((uint64_t)2 << (last - bit)) - 1;
        addresses.filter[bit % FILTER_BITS / 64] |= bits << bit % 64;
    }
}

object_id object_add(uintptr_t address, struct block block, const struct sort *sort, unsigned marks)
{
    uint32_t number = graph_sort(sort);
    if (block.tag) {
        addresses.other_blocks.count = addresses.others.count;
        ARRAY_ADD(addresses.other_blocks, block);
    }
    if (marks & MARK_YOUNG)
        add_to_filter(address, block);
    ARRAY_ADD(addresses.others, address);
    ARRAY_ADD(graph.objects, (struct object){.marks = marks, .sort = number, .unexplained = 1});
    return (object_id)graph.objects.count - 1;
}

struct block object_find_block(object_id id)
{
    if (id < addresses.heap_end)
        return shadow_find(object_address(id));
    size_t index = id - addresses.heap_end;
    return index < addresses.other_blocks.count ? addresses.other_blocks.items[index] : (struct block){0};
}

static void note_birth(uint64_t tag)
{
    ARRAY_RESERVE(addresses.births, tag_site(tag) + (size_t)1);
    struct births *births = &addresses.births.items[tag_site(tag)];
    uint32_t birth = tag_birth(tag);
    if (birth >= shadow_first_birth) {
        births->oldest = birth < births->oldest || !births->known ? birth : births->oldest;
        births->newest = birth > births->newest ? birth : births->newest;
        births->known = true;
    }
}

// Going back to the side table for a size would miss the cache, so equal blocks get a sort of their own,
// unless there are too many kinds.
static uint32_t add_sort(struct block block)
{
    enum { MOST_SORTS = 1 << 15 };
    static const uint8_t classes[] = {[BLOCK_NATIVE] = CLASS_BLOCK,
                                      [BLOCK_PYTHON] = CLASS_PYTHON_BUFFER,
                                      [BLOCK_DATA] = CLASS_DATA,
                                      CLASS_DATA};
    note_birth(block.tag);
    struct sort sort = {
        .origin = graph.sorts.count, .class = classes[tag_kind(block.tag)], .site = tag_site(block.tag)};
    if (graph.sorts.count < MOST_SORTS)
        sort.block = block;
    else
        block = (struct block){sort.site, UINT64_MAX - 1 - sort.class};
    uintptr_t number = (uintptr_t)table_find(&origins, block.tag, block.size);
    if (!number) {
        number = graph_sort(&sort);
        need_room(table_put(&origins, block.tag, block.size, (void *)number));
    }
    return (uint32_t)number;
}

ALWAYS_INLINE uint32_t sort_of_block(struct block block)
{
    uintptr_t number = (uintptr_t)table_find(&origins, block.tag, block.size);
    return LIKELY(number) ? (uint32_t)number : add_sort(block);
}

static struct stretch *last_stretch(void)
{
    return &addresses.stretches.items[addresses.stretches.count - 1];
}

static void add_directory(struct stretch *stretch, object_id end)
{
    ARRAY_RESERVE(entries, entries.count + ENTRIES);
    struct entry *directory = entries.items + entries.count;
    entries.count += ENTRIES;
    stretch->directory = entries.count / ENTRIES;
    object_id id = stretch->first;
    for (size_t i = 0; i < ENTRIES; i++) {
        struct entry entry = {0, id};
        for (size_t granule = 0;
             id < end &&
             (granule = OBJECT(id)->place * PLACE_UNIT / SHADOW_GRANULE) / GRANULES_PER_ENTRY == i;
             id++)
            entry.starts |= 1U << granule % GRANULES_PER_ENTRY;
        directory[i] = entry;
    }
}

static void start_stretch(uintptr_t start)
{
    object_id first = (object_id)graph.objects.count;
    if ((first - last_stretch()->first) * sizeof(struct object) >= ENTRIES * sizeof(struct entry) / 8)
        add_directory(last_stretch(), first);
    ARRAY_ADD(addresses.stretches, (struct stretch){start, first, 0});
}

static void number_stretch(uintptr_t start)
{
    uint32_t **numbers = &stretch_numbers[(start >> TOP_SHIFT) % TOP_COUNT];
    need_room(*numbers || (*numbers = memory_map(MIDDLE_COUNT * sizeof **numbers)));
    (*numbers)[(start >> LEAF_SHIFT) % MIDDLE_COUNT] = addresses.stretches.count - 1;
}

static void add_heap_block(uintptr_t address, struct block block, void *context)
{
    (void)context;
    uintptr_t start = address & -(uintptr_t)STRETCH;
    if (tag_is_old(block.tag)) {
        if (start != last_with_old && tag_kind(block.tag) == BLOCK_NATIVE)
            ARRAY_ADD(addresses.with_old_blocks, last_with_old = start);
        return;
    }
    // Two start in one granule only if the freeing of one of them was not seen.
    if (address / SHADOW_GRANULE <= last_granule)
        return;
    last_granule = address / SHADOW_GRANULE;
    bool large = graph.objects.count > SMALL_HEAP;
    if (large && tag_is_inherited(block.tag) && inherited_passes_over(block.tag))
        return;
    uint32_t sort = sort_of_block(block);
    if (large && tag_kind(block.tag) == BLOCK_PYTHON && thinning_absorbs(address, sort))
        return;
    if (start != last_stretch()->start) {
        start_stretch(start);
        number_stretch(start);
    }
    for (uintptr_t next = start + STRETCH; next < address + block.size; next += STRETCH)
        number_stretch(next);
    if (graph.objects.count % IDS_PER_HINT == 0)
        ARRAY_ADD(addresses.hints, addresses.stretches.count - 1);
    ARRAY_ADD(graph.objects,
              (struct object){.marks = MARK_YOUNG | (address % PLACE_UNIT ? MARK_ODD_PLACE : 0),
                              .place = (address - start) / PLACE_UNIT,
                              .both = sort | 1U << SORT_BITS});
    add_to_filter(address, block);
}

static object_id add_young(uintptr_t address, struct block block)
{
    uint32_t sort = sort_of_block(block);
    return object_add(address, block, &graph.sorts.items[sort], MARK_YOUNG);
}

static void add_mapping(uintptr_t address, struct block block, void *context)
{
    (void)context;
    if (!tag_is_old(block.tag))
        add_young(address, block);
}

static void add_device_block(uintptr_t key, struct block block, void *context)
{
    (void)context;
    object_id id = add_young(key, block);
    if (!young_exactly_at(key))
        object_register(id);
}

void addresses_load(void)
{
    // A small process touches so little of it that clearing huge pages would be most of the walk.
    size_t bytes = 0;
    bool large = python.object || LOAD(ledger.blocks) > SMALL_HEAP;
    addresses.filter = large ? NULL : memory_map(FILTER_BITS / 8);
    if (!addresses.filter)
        addresses.filter = array_grow(NULL, &bytes, FILTER_BITS / 8);
    graph_sort(&(struct sort){0});
    ARRAY_ADD(graph.objects, (struct object){0});
    ARRAY_ADD(addresses.stretches, (struct stretch){0});
    ARRAY_ADD(addresses.hints, 0);
    shadow_each(true, add_heap_block, NULL);
    thinning_finish();
    start_stretch(UINTPTR_MAX);
    addresses.heap_end = (object_id)graph.objects.count;
    mappings_each(add_mapping, NULL);
    addresses.blocks_end = (object_id)graph.objects.count;
    keyed_each(SITE_DEVICE_BLOCK, add_device_block, NULL);
    keyed_each(SITE_DEVICE_OTHER, add_device_block, NULL);
    keyed_each(SITE_PINNED, add_device_block, NULL);
    keyed_each(SITE_DEVICE_POOL, add_device_block, NULL);
    graph.large = graph.objects.count > SMALL_HEAP;
}

void addresses_forget(void)
{
    ARRAY_RELEASE(addresses.stretches);
    ARRAY_RELEASE(addresses.hints);
    ARRAY_RELEASE(addresses.others);
    ARRAY_RELEASE(addresses.other_blocks);
    ARRAY_RELEASE(addresses.with_old_blocks);
    ARRAY_RELEASE(entries);
    ARRAY_RELEASE(exact);
    memory_unmap(addresses.filter, FILTER_BITS / 8);
    memset(stretch_numbers, 0, sizeof stretch_numbers);
    origins = young_by_address = (struct table){0};
    exact_mask = last_with_old = last_granule = inner_bytes = 0;
    graph_forget();
}

// The compiler's own is a call, unless it may assume a newer processor.
ALWAYS_INLINE uint32_t count_bits(uint32_t bits)
{
    bits -= bits >> 1 & 0x55555555;
    bits = (bits & 0x33333333) + (bits >> 2 & 0x33333333);
    return ((bits + (bits >> 4)) & 0x0f0f0f0f) * 0x01010101 >> 24;
}

static struct found search(object_id first, object_id end, uintptr_t address)
{
    if (first == end || address < object_address(first))
        return (struct found){0};
    for (object_id count = end - first; count > 1; count -= count / 2)
        first += object_address(first + count / 2) <= address ? count / 2 : 0;
    return (struct found){first, object_address(first)};
}

ALWAYS_INLINE const struct stretch *stretch_at(uintptr_t address)
{
    const uint32_t *numbers = address >> ARCH_ADDRESS_BITS ? NULL : stretch_numbers[address >> TOP_SHIFT];
    return &addresses.stretches.items[numbers ? numbers[(address >> LEAF_SHIFT) % MIDDLE_COUNT] : 0];
}

// Null if the stretch has no directory that covers the address.
ALWAYS_INLINE const struct entry *entry_at(const struct stretch *stretch, uintptr_t address)
{
    if (!stretch->directory || address - stretch->start >= STRETCH)
        return NULL;
    return &entries.items[(stretch->directory - (size_t)1) * ENTRIES +
                          address % STRETCH / SHADOW_GRANULE / GRANULES_PER_ENTRY];
}

// The last that starts in the address's granule or before it.
ALWAYS_INLINE object_id last_in_entry(const struct entry *entry, uintptr_t address)
{
    return entry->first - 1 +
           count_bits(entry->starts << (31 - address / SHADOW_GRANULE % GRANULES_PER_ENTRY));
}

void prefetch_directory_at(uintptr_t address)
{
    __builtin_prefetch(entry_at(stretch_at(address), address));
}

void prefetch_block_at(uintptr_t address)
{
    const struct entry *entry = entry_at(stretch_at(address), address);
    if (entry)
        __builtin_prefetch(OBJECT(last_in_entry(entry, address)));
}

// The last that starts at or before `address`.
ALWAYS_INLINE struct found heap_block_before(uintptr_t address)
{
    const struct stretch *stretch = stretch_at(address);
    const struct entry *entry = entry_at(stretch, address);
    if (!entry)
        return stretch->first ? search(stretch->first - 1, stretch[1].first, address) : (struct found){0};
    object_id id = last_in_entry(entry, address);
    uintptr_t start = stretch->start + object_offset(id);
    if (LIKELY(id >= stretch->first && start <= address))
        return (struct found){id, start};
    id -= id >= stretch->first;
    return (struct found){id, object_address(id)};
}

struct found block_at(uintptr_t address)
{
    struct found found = heap_block_before(address);
    if (found.id && (address == found.address || address - found.address < object_block(found.id).size))
        return found;
    found = search(addresses.heap_end, addresses.blocks_end, address);
    return found.id && address < object_end(found.id) ? found : (struct found){0};
}

// Neighbours in memory stay neighbours here, which spares most cache misses.
static size_t home_of(uintptr_t address)
{
    return (address >> 5) + (hash_mix(0, address >> 10) >> 8);
}

static uint32_t check_of(uintptr_t address)
{
    return address * 0x9e3779b97f4a7c15U >> (64 - CHECK_BITS);
}

static object_id object_in_slot(uint32_t slot)
{
    return slot ? addresses.heap_end + (slot >> CHECK_BITS) - 1 : 0;
}

void prefetch_slot_at(uintptr_t address)
{
    __builtin_prefetch(exact.items + (home_of(address) & exact_mask));
}

void prefetch_object_at(uintptr_t address)
{
    uint32_t slot = exact.items ? exact.items[home_of(address) & exact_mask] : 0;
    __builtin_prefetch(OBJECT(object_in_slot(slot)));
    __builtin_prefetch(addresses.others.items + (slot >> CHECK_BITS));
}

ALWAYS_INLINE uint32_t *exact_slot(uintptr_t address)
{
    uint32_t check = check_of(address);
    for (size_t index = home_of(address);; index++) {
        uint32_t *slot = &exact.items[index & exact_mask];
        if (!*slot ||
            ((*slot & CHECK_MASK) == check && addresses.others.items[(*slot >> CHECK_BITS) - 1] == address))
            return slot;
    }
}

object_id young_exactly_at(uintptr_t address)
{
    return (object_id)(uintptr_t)table_find(&young_by_address, address, 0);
}

object_id old_exactly_at(uintptr_t address)
{
    return exact.count ? object_in_slot(*exact_slot(address)) : 0;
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
        if (old.items[i])
            *exact_slot(object_address(object_in_slot(old.items[i]))) = old.items[i];
    ARRAY_RELEASE(old);
}

void object_register(object_id id)
{
    if (OBJECT(id)->marks & MARK_YOUNG) {
        need_room(table_put(&young_by_address, object_address(id), 0, (void *)(uintptr_t)id));
        return;
    }
    if (!exact.items || 2 * exact.count >= exact_mask)
        grow_exact();
    uint32_t index = id - addresses.heap_end + 1;
    need_room(!(index >> (32 - CHECK_BITS)));
    *exact_slot(object_address(id)) = index << CHECK_BITS | check_of(object_address(id));
    exact.count++;
}

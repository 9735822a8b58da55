#include "preload/snapshot/earlier.h"

#include "preload/blocks/next.h"
#include "preload/core/log.h"
#include "preload/snapshot/glibc_heap.h"
#include "preload/snapshot/walk.h"

// In a StorageImpl. The size is believed only if the block bears it out.
enum { STORAGE_DATA = 16, STORAGE_BYTES = 48, CHUNK_HEADER = 16 };

struct earlier_sites earlier_sites;
static ARRAY(uintptr_t) storages;

static struct block block_of(uint32_t site, enum block_kind kind, uint64_t size)
{
    return (struct block){site | (uint64_t)shadow_first_birth << TAG_BIRTH | (uint64_t)kind << TAG_KIND,
                          size};
}

// One that the tracer saw being aligned starts further into its mapping.
static bool is_known(uintptr_t address)
{
    bool known = shadow_find(address).tag;
    for (uintptr_t aligned = 2 * (uintptr_t)CHUNK_HEADER;
         address % PAGE == CHUNK_HEADER && aligned <= SMALL_PAGE; aligned *= 2)
        known |= shadow_find(address - CHUNK_HEADER + aligned).size > SMALL_PAGE;
    return known;
}

static void note_if_storage(uintptr_t address)
{
    if (type_class_at(address) == CLASS_STORAGE && FIELD(uint32_t, address, 8))
        ARRAY_ADD(storages, address);
}

static void add_block(uintptr_t address, uint64_t size)
{
    if (is_known(address))
        return;
    shadow_put(address, block_of(earlier_sites.blocks, BLOCK_NATIVE, size));
    guarded(note_if_storage, address);
}

static void mark_data(uintptr_t storage)
{
    uintptr_t data = FIELD(uintptr_t, storage, STORAGE_DATA);
    uintptr_t start = shadow_find(data).tag ? data : ((data - 1) & -(uintptr_t)PAGE) + CHUNK_HEADER;
    struct block block = shadow_find(start);
    if (tag_site(block.tag) != earlier_sites.blocks || data - start >= block.size)
        return;
    uint64_t room = block.size - (data - start);
    uint64_t bytes = FIELD(uint64_t, storage, STORAGE_BYTES);
    if (!bytes || bytes > room || room - bytes > 2 * (uint64_t)PAGE)
        return;
    shadow_take(start);
    shadow_put(data, block_of(earlier_sites.tensor_data, BLOCK_DATA, bytes));
}

void earlier_blocks_add(void)
{
    if (!earlier_sites.blocks || !earlier_sites.tensor_data || !next_allocator.is_glibc)
        return;
    if (!glibc_heap_each(add_block))
        log_note_loss(LOSS_EARLIER_BLOCKS);
    for (size_t i = 0; i < storages.count; i++)
        guarded(mark_data, storages.items[i]);
    ARRAY_RELEASE(storages);
}

// Imports leave a million blocks, and hardly any holds a tensor or something new.
static bool needs_a_reason(object_id id)
{
    return id && !(OBJECT(id)->marks & (MARK_TORCH | MARK_KEPT)) &&
           (OBJECT(id)->marks & MARK_YOUNG ? SORT(id)->site == earlier_sites.blocks
                                           : !(OBJECT(id)->marks & MARK_REACHED));
}

// For the moment, MARK_KEPT says that an object leads to one that matters.
static void mark_holders(void)
{
    ARRAY(uint32_t) first_into = {0}; // an edge's index + 1
    ARRAY(uint32_t) next_into = {0};
    ARRAY(object_id) work = {0};
    ARRAY_RESERVE(first_into, graph.objects.count);
    ARRAY_RESERVE(next_into, graph.edges.count + 1);
    for (uint32_t i = 0; i < graph.edges.count; i++) {
        const struct edge *edge = &graph.edges.items[i];
        if (edge->rank != RANK_DROPPED) {
            next_into.items[i] = first_into.items[edge->to];
            first_into.items[edge->to] = i + 1;
        }
    }
    for (object_id id = 1; id < graph.objects.count; id++)
        if (OBJECT(id)->marks & MARK_YOUNG && !needs_a_reason(id))
            ARRAY_ADD(work, id);
    while (work.count) {
        object_id id = work.items[--work.count];
        object_id holder = OBJECT(id)->marks & MARK_UNLISTED ? OBJECT(id)->holder : 0;
        for (uint32_t edge = first_into.items[id];; edge = next_into.items[edge - 1]) {
            if (needs_a_reason(holder)) {
                OBJECT(holder)->marks |= MARK_KEPT;
                ARRAY_ADD(work, holder);
            }
            if (!edge)
                break;
            holder = graph.edges.items[edge - 1].from;
        }
    }
    ARRAY_RELEASE(first_into);
    ARRAY_RELEASE(next_into);
    ARRAY_RELEASE(work);
}

static bool is_left_out(object_id id)
{
    return OBJECT(id)->marks & MARK_YOUNG && needs_a_reason(id);
}

void earlier_blocks_prune(void)
{
    if (!earlier_sites.blocks)
        return;
    mark_holders();
    size_t count = 0;
    for (size_t i = 0; i < graph.edges.count; i++)
        if (!is_left_out(graph.edges.items[i].from) && !is_left_out(graph.edges.items[i].to))
            graph.edges.items[count++] = graph.edges.items[i];
    graph.edges.count = count;
    for (object_id id = 1; id < graph.objects.count; id++) {
        if (is_left_out(id)) {
            OBJECT(id)->marks &= ~(MARK_YOUNG | MARK_UNLISTED);
            OBJECT(id)->holder = 0;
        }
        OBJECT(id)->marks &= ~MARK_KEPT;
    }
}

#include "preload/snapshot/glibc_heap.h"

#include "preload/blocks/next.h"
#include "preload/core/symbols.h"
#include "preload/core/text.h"
#include "preload/snapshot/array.h"
#include "preload/snapshot/guard.h"
#include "preload/snapshot/maps.h"

#include <string.h>

// A chunk has the size of the one before it, its own size with these flags, and then the program's block.
enum { PREVIOUS_IN_USE = 1, IS_MAPPED = 2, FLAGS = 7, HEADER = 16, SMALLEST = 32 };

// A thread's heap starts with its arena, the heap before it and its size. It is aligned to its greatest size,
// which some releases make four huge pages.
enum {
    LARGEST_HEAP = 64 << 20,
    HEAP_ALIGNMENT = 8 << 20,
    HEAP_SIZE = 16,
    HEAP_HEADER = 32,
    CONVINCING_CHUNKS = 16
};

static void (*visit_block)(uintptr_t address, uint64_t size);
static ARRAY(struct mapped) regions;
static struct mapped main_heap;
static uintptr_t heap_end, next_unread;
static uint64_t bytes_in_chains;

static struct {
    bool has_unknown_mappings;
    uint64_t heap_bytes; // 0 before 2.33
} expected;

// 0 unless a chunk of a heap could start there.
static uint64_t chunk_size(uintptr_t chunk)
{
    uint64_t word = chunk + SMALLEST <= heap_end ? FIELD(uint64_t, chunk, 8) : 0;
    uint64_t size = word & ~(uint64_t)FLAGS;
    return !(word & IS_MAPPED) && size % HEADER == 0 && size >= SMALLEST && size <= heap_end - chunk ? size
                                                                                                     : 0;
}

static bool starts_chain(uintptr_t chunk)
{
    for (int count = 0; count < CONVINCING_CHUNKS && chunk < heap_end; count++) {
        uint64_t size = chunk_size(chunk);
        if (!size)
            return false;
        chunk += size;
    }
    return true;
}

// The chain is picked up again where it breaks: after an arena's own state, or where another thread was
// splitting a chunk when the copy was made.
static void read_heap(uintptr_t chunk)
{
    while (chunk < heap_end) {
        while (chunk < heap_end && !starts_chain(chunk))
            chunk += HEADER;
        for (uint64_t size = 0; (size = chunk_size(chunk)); chunk += size) {
            bytes_in_chains += size;
            if (chunk + size < heap_end && FIELD(uint64_t, chunk + size, 8) & PREVIOUS_IN_USE)
                visit_block(chunk + HEADER, size - sizeof(uint64_t));
        }
    }
}

// Pinned memory that was left out of the copy splits its mapping.
static bool is_thread_heap(uintptr_t page)
{
    uint64_t size = FIELD(uint64_t, page, HEAP_SIZE);
    return page % HEAP_ALIGNMENT == 0 && FIELD(uintptr_t, page, 0) % HEAP_ALIGNMENT < SMALL_PAGE &&
           maps_find(FIELD(uintptr_t, page, 0)) && FIELD(uintptr_t, page, 8) % HEAP_ALIGNMENT == 0 && size &&
           size % PAGE == 0 && size <= LARGEST_HEAP && maps_find(page + size - 1);
}

// Of a chunk that has a mapping to itself, which starts there; or 0. From 2.43 on, its size leaves the header
// out, and the word before says whether its pages are huge.
static uint64_t mapping_size(uintptr_t page)
{
    enum { HAS_HUGE_PAGES = 1 };
    uint64_t size = FIELD(uint64_t, page, 8) - IS_MAPPED;
    size += size % PAGE ? HEADER : 0;
    return FIELD(uint64_t, page, 0) <= HAS_HUGE_PAGES && size % PAGE == 0 && !(size >> ARCH_ADDRESS_BITS)
               ? size
               : 0;
}

// Where brk fails, or with glibc.malloc.hugetlb=2, the main heap is in mappings that have no header. Each
// ends with its last chunk, or with two empty ones. Returns the end of its chunks, or 0.
static uintptr_t end_of_headerless_heap(uintptr_t page, const struct mapped *mapped)
{
    enum { LEAST_HEAP = 128 << 10 };
    if (FIELD(uint64_t, page, 0) || (FIELD(uint64_t, page, 8) & FLAGS) != PREVIOUS_IN_USE)
        return 0;
    heap_end = mapped->end;
    uintptr_t chunk = page;
    size_t count = 0;
    for (uint64_t size = 0; (size = chunk_size(chunk)); count++)
        chunk += size;
    bool is_fenced =
        (chunk + SMALLEST) % PAGE == 0 && (FIELD(uint64_t, chunk, 8) & ~(uint64_t)FLAGS) == HEADER;
    return chunk - page >= LEAST_HEAP && (chunk % PAGE == 0 || is_fenced || count >= CONVINCING_CHUNKS)
               ? chunk
               : 0;
}

// The kernel joins neighbouring mappings, so any page may start a heap, or a chunk that was mapped alone.
static void read_page(uintptr_t page)
{
    const struct mapped *mapped = maps_find(page);
    if (!mapped)
        return;
    uint64_t size = mapping_size(page);
    if (is_thread_heap(page)) {
        next_unread = heap_end = page + FIELD(uint64_t, page, HEAP_SIZE);
        read_heap(page + HEAP_HEADER);
    } else if (size && maps_find(page + size - 1)) {
        next_unread = page + size;
        visit_block(page + HEADER, size - HEADER);
    } else if ((heap_end = end_of_headerless_heap(page, mapped))) {
        next_unread = heap_end;
        read_heap(page);
    }
}

static void read_pages(uintptr_t start, uintptr_t end)
{
    for (uintptr_t page = start; page < end; page += PAGE)
        if (page >= next_unread)
            guarded(read_page, page);
}

static void note_region(const struct mapped *mapped, const char *path)
{
    if (!strcmp(path, "[heap]"))
        main_heap = (struct mapped){.start = main_heap.start ? main_heap.start : mapped->start};
    else if (maps_find(mapped->start) &&
             (!*path || text_starts_with(path, "[anon:") || text_starts_with(path, "/anon_hugepage")))
        ARRAY_ADD(regions, *mapped);
}

void glibc_heap_prepare(void)
{
    enum { ALWAYS_MAPPED = 33 << 20 }; // and too large for its free to move malloc's threshold
    struct totals {                    // struct mallinfo2
        size_t in_heaps, others[9];
    } (*ask)(void) = symbol_next("mallinfo2");
    expected.heap_bytes = ask ? ask().in_heaps : 0;
    char *block = next_allocator.malloc(ALWAYS_MAPPED);
    uintptr_t chunk = (uintptr_t)block - HEADER;
    expected.has_unknown_mappings = block && FIELD(uint64_t, chunk, 8) & IS_MAPPED &&
                                    (chunk % PAGE || mapping_size(chunk) - ALWAYS_MAPPED > ALWAYS_MAPPED);
    next_allocator.free(block);
}

bool glibc_heap_each(void (*visit)(uintptr_t address, uint64_t size))
{
    visit_block = visit;
    maps_each(note_region);
    heap_end = SYS(SYS_brk, 0);
    if (main_heap.start)
        guarded(read_heap, main_heap.start);
    for (size_t i = 0; i < regions.count; i++)
        maps_each_written(regions.items[i].start, regions.items[i].end, read_pages);
    ARRAY_RELEASE(regions);
    // Other threads may have given memory back since malloc was asked.
    return !expected.has_unknown_mappings && 2 * bytes_in_chains + MIB >= expected.heap_bytes;
}

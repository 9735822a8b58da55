#include "preload/census/pages.h"

#include "preload/blocks/regions.h"
#include "preload/core/clock.h"
#include "preload/core/loaded.h"
#include "preload/core/memory.h"

enum {
    SAMPLED_PAGES = 1024,
    BATCH = 1024,           // pages
    MOST_SCANNED = 1 << 24, // of one mapping, beyond those that are resident
    SMALL_PARTS = CENSUS_COPIED + 1
};

// The parts of a heap's pages that no large block covers.
struct gaps {
    int64_t bytes, sampled;
    int64_t held[SMALL_PARTS]; // in those sampled
};

static struct {
    struct uncounted {
        struct range range; // its start moves on
        uintptr_t last;     // that is worth scanning
        int64_t bytes;
        enum zone zone;
    } * items;
    size_t count, bytes;
} uncounted;

static struct {
    struct census *census;
    struct census_request request;
    size_t counted;
    uint64_t stride;
    struct gaps gaps[ZONE_ARENA + 1];
    uintptr_t block_start; // of the last large block
    struct block block;
    struct range reserve; // the next
    const struct reserve_owner *owner;
    uint64_t entries[BATCH];
} scan;

void pages_begin(struct census *census, struct census_request request)
{
    memset(&scan, 0, offsetof(__typeof__(scan), entries));
    scan.census = census;
    scan.request = request;
    uncounted = (__typeof__(uncounted)){0}; // after a fork, it may have been half changed
    scan.stride = (uint64_t)request.private_bytes / SMALL_PAGE / SAMPLED_PAGES + 1;
}

// The parent may have let go of a tensor, which then is the child's alone without having been copied.
static enum census_figure part_of(struct block block, int64_t bytes)
{
    if (tag_kind(block.tag) == BLOCK_DATA)
        return CENSUS_TENSORS;
    if (!scan.request.shares_with_parent || tag_birth(block.tag) >= shadow_first_birth)
        return tag_kind(block.tag) == BLOCK_PYTHON ? CENSUS_PYTHON : CENSUS_NATIVE;
    if (!tag_is_old(block.tag) && tag_birth(block.tag) >= scan.request.parents_first_birth)
        site_tally_add(&scan.census->copied, tag_site(block.tag), bytes, 0);
    return CENSUS_COPIED;
}

static void add_small_block(uintptr_t address, struct block block, void *context)
{
    enum { HEADER = 8, ALIGNMENT = 16, LEAST = 32 };
    (void)address;
    int64_t *held = context;
    int64_t bytes = (int64_t)(block.size + HEADER + ALIGNMENT - 1) & -ALIGNMENT;
    held[part_of(block, (int64_t)(block.size * scan.stride))] += bytes < LEAST ? LEAST : bytes;
}

static bool is_sampled(uintptr_t page)
{
    return (hash_mix(0, page / SMALL_PAGE) >> 16) % scan.stride == 0;
}

static void count_gap(uintptr_t page, int64_t bytes, struct gaps *gaps)
{
    gaps->bytes += bytes;
    if (!is_sampled(page))
        return;
    int64_t held[SMALL_PARTS] = {0};
    shadow_each_small_on_page(page, add_small_block, held);
    gaps->sampled += bytes;
    for (int part = 0; part < SMALL_PARTS; part++)
        gaps->held[part] += held[part];
}

static bool is_allocation(uintptr_t page)
{
    lock_take(&regions_lock);
    bool found = mappings_find(page).tag;
    lock_drop(&regions_lock);
    return found;
}

static void count_reserved(uintptr_t page, int64_t bytes)
{
    int64_t held[SMALL_PARTS] = {0};
    bool is_copy = scan.owner->inherited && scan.request.shares_with_parent;
    if (is_copy && is_sampled(page))
        shadow_each_small_on_page(page, add_small_block, held);
    scan.census->figures[is_copy                 ? CENSUS_COPIED
                         : scan.owner->is_python ? CENSUS_PYTHON
                                                 : CENSUS_NATIVE] += bytes;
    if (!is_copy && !scan.owner->is_python && !is_allocation(page))
        scan.census->by_owner[scan.owner - reserve_owners] += bytes;
}

static int64_t count_large_block(uintptr_t page)
{
    uintptr_t start = scan.block_start > page ? scan.block_start : page;
    uintptr_t end = scan.block_start + scan.block.size;
    int64_t bytes = (int64_t)(end < page + SMALL_PAGE ? end : page + SMALL_PAGE) - (int64_t)start;
    if (bytes <= 0)
        return 0;
    scan.census->figures[part_of(scan.block, bytes)] += bytes;
    return bytes;
}

static void count_rest(uintptr_t page, int64_t bytes, enum zone zone, uintptr_t end)
{
    if (page >= scan.reserve.end) {
        scan.reserve = (struct range){page, end};
        lock_take(&regions_lock);
        scan.owner = reserves_find(&scan.reserve);
        lock_drop(&regions_lock);
    }
    int64_t *figures = scan.census->figures;
    if (scan.owner && page >= scan.reserve.start)
        count_reserved(page, bytes);
    else if (zone <= ZONE_ARENA)
        count_gap(page, bytes, &scan.gaps[zone]);
    else if (zone == ZONE_STACK)
        figures[CENSUS_STACKS] += bytes;
    else if (zone == ZONE_STATICS && scan.request.shares_with_parent)
        figures[CENSUS_COPIED] += bytes;
    else // the ends of a block that has a mapping to itself are malloc's
        figures[zone == ZONE_STATICS || bytes < SMALL_PAGE ? CENSUS_NATIVE : CENSUS_UNEXPLAINED] += bytes;
}

// Returns whether it is resident and anonymous.
static bool count_small_page(uintptr_t page, uint64_t entry, enum zone zone, uintptr_t end)
{
    enum { PRESENT = 63, NOT_ANONYMOUS = 61, EXCLUSIVE = 56 };
    bool counts = entry >> PRESENT && !(entry >> NOT_ANONYMOUS & 1);
    bool is_own = counts && (entry >> EXCLUSIVE & 1 || !scan.request.shares_with_parent);
    int64_t covered = is_own ? count_large_block(page) : 0;
    uintptr_t start = 0;
    struct block block = shadow_large_on_page(page, &start);
    if (block.tag) {
        scan.block = block;
        scan.block_start = start;
        covered += is_own ? count_large_block(page) : 0;
    }
    if (is_own && covered < SMALL_PAGE)
        count_rest(page, SMALL_PAGE - covered, zone, end);
    else if (counts && !is_own)
        scan.census->figures[CENSUS_INHERITED] += SMALL_PAGE;
    return counts;
}

// The side table goes by the smallest size of page.
static bool count_page(uintptr_t page, uint64_t entry, enum zone zone, uintptr_t end)
{
    bool counts = false;
    for (uintptr_t part = page; part < page + PAGE; part += SMALL_PAGE)
        counts = count_small_page(part, entry, zone, end);
    return counts;
}

void pages_add(struct range range, int64_t bytes, enum zone zone)
{
    uintptr_t last = range.start + bytes + (uintptr_t)MOST_SCANNED * PAGE;
    if (MEMORY_FIT_ONE_MORE(uncounted))
        uncounted.items[uncounted.count++] = (struct uncounted){range, last, bytes, zone};
    else
        scan.census->figures[CENSUS_UNEXPLAINED] += bytes;
}

// False if there is no more to count.
static bool count_batch(int pagemap, struct uncounted *left)
{
    uintptr_t page = left->range.start;
    size_t count = (left->range.end - page) / PAGE < BATCH ? (left->range.end - page) / PAGE : BATCH;
    if (!count || SYS(SYS_pread64, pagemap, scan.entries, count * 8, page / PAGE * 8) != (long)count * 8)
        return false;
    for (size_t i = 0; i < count && left->bytes > 0; i++, page += PAGE)
        left->bytes -= count_page(page, scan.entries[i], left->zone, left->range.end) ? PAGE : 0;
    left->range.start = page;
    return page < left->range.end && page < left->last && left->bytes > 0;
}

bool pages_count(int64_t until)
{
    int pagemap = sys_open("/proc/self/pagemap", O_RDONLY);
    while (scan.counted < uncounted.count && clock_read(CLOCK_THREAD_CPUTIME_ID) < until)
        if (!count_batch(pagemap, &uncounted.items[scan.counted]))
            scan.census->figures[CENSUS_UNEXPLAINED] += uncounted.items[scan.counted++].bytes;
    if (pagemap >= 0)
        SYS(SYS_close, pagemap);
    return scan.counted == uncounted.count;
}

static void share_out(const struct gaps *gaps, enum census_figure free_part)
{
    int64_t held = 0;
    for (int part = 0; part < SMALL_PARTS; part++)
        held += gaps->held[part];
    int64_t whole = held > gaps->sampled ? held : gaps->sampled;
    int64_t left = gaps->bytes;
    for (int part = 0; whole && part < SMALL_PARTS; part++) {
        int64_t bytes = gaps->bytes * gaps->held[part] / whole;
        scan.census->figures[part] += bytes;
        left -= bytes;
    }
    // Blocks from before an attach are in no table, and look like gaps.
    scan.census->figures[loaded_late() ? CENSUS_UNEXPLAINED : whole ? free_part : CENSUS_NATIVE] += left;
}

void pages_end(void)
{
    share_out(&scan.gaps[ZONE_MAIN_HEAP], CENSUS_FREE_IN_HEAP);
    share_out(&scan.gaps[ZONE_ARENA], CENSUS_FREE_IN_ARENAS);
    memory_unmap(uncounted.items, uncounted.bytes);
    uncounted = (__typeof__(uncounted)){0};
}

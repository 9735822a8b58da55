#include "preload/snapshot/spared.h"

#include "preload/blocks/next.h"
#include "preload/core/memory.h"
#include "preload/snapshot/snapshot.h"

#include <errno.h>
#include <sys/mman.h>

enum {
    SPARED_BLOCK = 256 * 1024,        // data blocks from this size on are left out of the copy...
    SPARED_TOTAL = 2 << 20,           // ...if they add up to this
    MOST_SPARED = 8192,               // each splits a mapping, and a process may have only so many
    SMALLER_SPARED_BLOCK = 32 * 1024, // these go too, while there are few
    FEW_SPARED = 1024,
    MOST_ADVISED = 1024,
    PIECE = 64 * 1024, // of free heap: too small for glibc to map it apart
    MOST_PIECES = 2048
};

struct piece {
    struct piece *next;
};

struct spared {
    size_t count, data_bytes;
    struct piece *borrowed;
    struct {
        uintptr_t start, length;
    } ranges[MOST_SPARED];
};

static struct {
    size_t count; // may pass MOST_ADVISED
    struct {
        uintptr_t start, end;
    } ranges[MOST_ADVISED];
} advised;

void snapshot_respect_advice(uintptr_t start, size_t length)
{
    for (size_t i = 0; i < LOAD(advised.count) && i < MOST_ADVISED; i++)
        if (LOAD(advised.ranges[i].start) <= start && start + length <= LOAD(advised.ranges[i].end))
            return;
    size_t index = __atomic_fetch_add(&advised.count, 1, __ATOMIC_RELAXED);
    if (index < MOST_ADVISED) {
        STORE(advised.ranges[index].start, start);
        STORE(advised.ranges[index].end, start + length);
    }
}

static bool was_advised(uintptr_t start, uintptr_t end)
{
    size_t count = LOAD(advised.count);
    for (size_t i = 0; i < count; i++)
        if (i == MOST_ADVISED || (LOAD(advised.ranges[i].start) < end && start < LOAD(advised.ranges[i].end)))
            return true;
    return false;
}

// Adds the whole pages between the two.
static bool add_range(struct spared *spared, uintptr_t start, uintptr_t end)
{
    if (start == end || spared->count == MOST_SPARED || was_advised(start, end))
        return false;
    start = (start + PAGE - 1) & -(uintptr_t)PAGE;
    spared->ranges[spared->count].start = start;
    spared->ranges[spared->count++].length = (end - start) & -(uintptr_t)PAGE;
    return true;
}

static void add_data(uintptr_t address, struct block block, void *context)
{
    struct spared *spared = context;
    size_t least = spared->count < FEW_SPARED ? SMALLER_SPARED_BLOCK : SPARED_BLOCK;
    if (tag_kind(block.tag) == BLOCK_DATA && block.size >= least &&
        add_range(spared, address, address + block.size))
        spared->data_bytes += block.size;
}

// The rest of a step writes its tensors to the gaps that earlier steps left. Allocating those gaps is the one
// way to be sure that they are free, and stay so. It ends where the heap would have to grow.
static void borrow_free_heap(struct spared *spared)
{
    enum { CHUNK_HEADER = 16 };
    uintptr_t heap_end = SYS(SYS_brk, 0);
    uintptr_t start = 0;
    uintptr_t end = 0;
    for (int count = 0; count < MOST_PIECES && end < heap_end; count++) {
        struct piece *piece = next_allocator.malloc(PIECE);
        if (!piece)
            break;
        piece->next = spared->borrowed;
        spared->borrowed = piece;
        if ((uintptr_t)piece != end + CHUNK_HEADER) {
            add_range(spared, start, end);
            start = (uintptr_t)piece;
        }
        end = (uintptr_t)piece + PIECE;
    }
    add_range(spared, start, end);
}

struct spared *spared_find(bool may_allocate)
{
    struct spared *spared = memory_map(sizeof *spared);
    if (!spared)
        return NULL;
    shadow_each(false, add_data, spared);
    if (spared->data_bytes < SPARED_TOTAL) {
        spared->count = spared->data_bytes = 0;
    } else if (may_allocate && next_allocator.is_glibc && !next_allocator.displaced) {
        int saved_errno = errno;
        borrow_free_heap(spared);
        errno = saved_errno;
    }
    return spared;
}

static void advise(const struct spared *spared, int advice)
{
    for (size_t i = 0; spared && i < spared->count; i++)
        SYS(SYS_madvise, spared->ranges[i].start, spared->ranges[i].length, advice);
}

void spared_leave_out(const struct spared *spared)
{
    advise(spared, MADV_DONTFORK);
}

void spared_restore(struct spared *spared)
{
    int saved_errno = errno;
    advise(spared, MADV_DOFORK);
    while (spared && spared->borrowed) {
        struct piece *piece = spared->borrowed;
        spared->borrowed = piece->next;
        STORE(piece->next, NULL); // or a later snapshot might take it for a pointer of the program's
        next_allocator.free(piece);
    }
    memory_unmap(spared, sizeof *spared);
    errno = saved_errno;
}

int64_t spared_data_bytes(const struct spared *spared)
{
    return spared ? (int64_t)spared->data_bytes : 0;
}

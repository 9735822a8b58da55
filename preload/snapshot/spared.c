#include "preload/snapshot/spared.h"

#include "preload/blocks/next.h"
#include "preload/blocks/shadow.h"
#include "preload/core/loaded.h"
#include "preload/core/memory.h"
#include "preload/snapshot/advice.h"
#include "preload/snapshot/pinned.h"

#include <errno.h>
#include <sys/mman.h>

enum {
    SPARED_BLOCK = 256 * 1024,        // data blocks from this size on are left out of the copy...
    SPARED_TOTAL = 2 << 20,           // ...if they add up to this
    MOST_SPARED = 8192,               // each splits a mapping, and a process may have only so many
    SMALLER_SPARED_BLOCK = 32 * 1024, // these go too, while there are few
    FEW_SPARED = 1024,
    PIECE = 64 * 1024, // of free heap: too small for glibc to map it apart
    MOST_PIECES = 2048
};

struct piece {
    struct piece *next;
};

struct spared {
    size_t count, data_bytes;
    struct piece *borrowed;
    struct pinned pinned;
    struct range ranges[MOST_SPARED];
};

// Adds the whole pages between the two.
static bool add_range(struct spared *spared, uintptr_t start, uintptr_t end)
{
    if (start == end || spared->count == MOST_SPARED)
        return false;
    spared->ranges[spared->count++] =
        (struct range){(start + PAGE - 1) & -(uintptr_t)PAGE, end & -(uintptr_t)PAGE};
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
    if (!loaded_late()) // or the copy could not follow the heap's chunks to the older blocks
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

void spared_free(struct spared *spared)
{
    int saved_errno = errno;
    while (spared->borrowed) {
        struct piece *piece = spared->borrowed;
        spared->borrowed = piece->next;
        STORE(piece->next, NULL); // or a later snapshot might take it for a pointer of the program's
        next_allocator.free(piece);
    }
    pinned_release(&spared->pinned);
    memory_unmap(spared, sizeof *spared);
    errno = saved_errno;
}

static void advise(const struct spared *spared, int advice)
{
    for (size_t i = 0; i < spared->pinned.pages.count; i++)
        advice_give_around(spared->pinned.pages.items[i], advice);
    for (size_t i = 0; i < spared->count; i++)
        advice_give_around(spared->ranges[i], advice);
}

void spared_leave_out(struct spared *spared)
{
    pinned_find(&spared->pinned);
    if (!advice_is_complete()) {
        int64_t missed = spared->pinned.unplaced_bytes + pinned_placed_bytes(&spared->pinned);
        pinned_release(&spared->pinned);
        spared->pinned = (struct pinned){.unplaced_bytes = missed};
        spared->count = spared->data_bytes = 0;
    }
    advise(spared, MADV_DONTFORK);
}

void spared_restore(const struct spared *spared)
{
    advise(spared, MADV_DOFORK);
}

void spared_replace(const struct spared *spared)
{
    pinned_replace(&spared->pinned);
}

int64_t spared_data_bytes(const struct spared *spared)
{
    return (int64_t)spared->data_bytes;
}

int64_t spared_missed_pinned_bytes(const struct spared *spared)
{
    return spared->pinned.unplaced_bytes;
}

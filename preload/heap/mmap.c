// Mappings that take memory: writable, and anonymous or shared. A private view of a file can always be
// dropped, and a reservation costs nothing.
#include "preload/blocks/next.h"
#include "preload/blocks/regions.h"
#include "preload/core/symbols.h"
#include "preload/record/event.h"

#include <stdarg.h>
#include <sys/mman.h>

static size_t in_pages(size_t length)
{
    return (length + PAGE - 1) & -(size_t)PAGE;
}

// An allocator's mappings are counted as the blocks in them. It may be starting up, too, and hold its own
// locks.
static struct thread *enter_for(uintptr_t caller)
{
    const struct next_allocator *next = heap_next();
    return self.forwarding || (caller >= next->start && caller < next->end) ? NULL : thread_enter();
}

static void add(struct thread *thread, uintptr_t start, struct block block)
{
    if (block.tag && block.size && mappings_add(start, block))
        thread_push(thread, tag_site(block.tag), block.size, false);
}

// Returns the tag of a mapping that was in the range, or 0. Needs the regions' lock.
static uint64_t remove_range(struct thread *thread, uintptr_t start, uintptr_t end)
{
    uint64_t tag = 0;
    struct block block;
    for (uintptr_t found = 0; (found = mappings_take(start, end, &block));) {
        tag = block.tag;
        event_push_free(thread, block);
        add(thread, found, (struct block){tag, found < start ? start - found : 0});
        add(thread, end, (struct block){tag, found + block.size > end ? found + block.size - end : 0});
        thread_make_room(thread);
    }
    return tag;
}

static void *map(void *hint, size_t length, int protection, int flags, int fd, off_t offset, uintptr_t caller)
{
    void *start = NEXT(mmap)(hint, length, protection, flags, fd, offset);
    bool counts = protection & PROT_WRITE && flags & (MAP_ANONYMOUS | MAP_SHARED) && !(flags & MAP_NORESERVE);
    struct thread *thread = start != MAP_FAILED && (counts || flags & MAP_FIXED) ? enter_for(caller) : NULL;
    if (!thread)
        return start;
    uint64_t tag = counts ? event_tag_here(thread, SITE_MAPPING, -1, length, caller) : 0;
    if (tag && flags & MAP_SHARED) // it may be a device's, so a snapshot must not read it
        tag |= (uint64_t)BLOCK_DATA << TAG_KIND;
    lock_take(&regions_lock);
    remove_range(thread, (uintptr_t)start, (uintptr_t)start + in_pages(length));
    add(thread, (uintptr_t)start, (struct block){tag, in_pages(length)});
    lock_drop(&regions_lock);
    thread_leave(thread);
    return start;
}

EXPORT void *mmap(void *hint, size_t length, int protection, int flags, int fd, off_t offset)
{
    return map(hint, length, protection, flags, fd, offset, CALLER);
}

EXPORT void *mmap64(void *hint, size_t length, int protection, int flags, int fd, off_t offset)
{
    return map(hint, length, protection, flags, fd, offset, CALLER);
}

static uint64_t forget(void *start, size_t length, uintptr_t caller)
{
    struct thread *thread = (uintptr_t)start % PAGE ? NULL : enter_for(caller);
    if (!thread)
        return 0;
    lock_take(&regions_lock);
    uint64_t tag = remove_range(thread, (uintptr_t)start, (uintptr_t)start + in_pages(length));
    lock_drop(&regions_lock);
    thread_leave(thread);
    return tag;
}

EXPORT int munmap(void *start, size_t length)
{
    // An interpreter that shuts down unmaps the frames of its daemon threads while they run.
    if (python.layout && !python.is_initialized())
        threads_wait_until_idle();
    forget(start, length, CALLER);
    return NEXT(munmap)(start, length);
}

EXPORT int madvise(void *start, size_t length, int advice)
{
    if (advice == MADV_DONTFORK)
        snapshot_respect_advice((uintptr_t)start, length);
    return NEXT(madvise)(start, length, advice);
}

EXPORT void *mremap(void *old, size_t old_length, size_t length, int flags, ...)
{
    va_list rest;
    va_start(rest, flags);
    void *target = va_arg(rest, void *); // NOLINT(clang-analyzer-valist.Uninitialized)
    va_end(rest);
    uint64_t tag = forget(old, old_length, CALLER);
    void *start = NEXT(mremap)(old, old_length, length, flags, flags & MREMAP_FIXED ? target : NULL);
    struct thread *thread = tag ? thread_enter() : NULL;
    if (thread) {
        uintptr_t now_at = (uintptr_t)(start == MAP_FAILED ? old : start);
        struct block block = {tag, in_pages(start == MAP_FAILED ? old_length : length)};
        lock_take(&regions_lock);
        remove_range(thread, now_at, now_at + block.size);
        add(thread, now_at, block);
        lock_drop(&regions_lock);
        thread_leave(thread);
    }
    return start;
}

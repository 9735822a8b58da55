// Mappings that take memory: writable, and anonymous or shared. A private view of a file counts only if
// PyTorch made it for tensors, and a reservation costs nothing.
#include "preload/blocks/next.h"
#include "preload/blocks/regions.h"
#include "preload/blocks/reserves.h"
#include "preload/census/mapped_tensors.h"
#include "preload/core/log.h"
#include "preload/core/symbols.h"
#include "preload/record/event.h"
#include "preload/record/samples.h"
#include "preload/snapshot/advice.h"
#include "preload/snapshot/pinned.h"

#include <stdarg.h>
#include <sys/mman.h>

static size_t in_pages(size_t length)
{
    return (length + PAGE - 1) & -(size_t)PAGE;
}

// An allocator's mappings are counted as the blocks in them. It may be starting up, too, and hold its own
// locks.
static bool is_allocator(uintptr_t caller)
{
    const struct next_allocator *next = heap_next();
    return caller >= next->start && caller < next->end;
}

static struct thread *enter_for(uintptr_t caller)
{
    return self.forwarding || is_allocator(caller) ? NULL : thread_enter();
}

static struct range pages_from(const void *start, size_t length)
{
    return (struct range){(uintptr_t)start, (uintptr_t)start + in_pages(length)};
}

// Also while forwarding, for Python's arenas. Returns the library that had the range before, or 0.
static uintptr_t set_reserve(struct range range, uintptr_t owner, uintptr_t caller)
{
    struct thread *thread = is_allocator(caller) ? NULL : thread_enter();
    if (!thread)
        return 0;
    lock_take(&regions_lock);
    uintptr_t before = reserves_remove(range);
    if (owner)
        reserves_add(range, owner, python.object);
    lock_drop(&regions_lock);
    thread_leave(thread);
    return before;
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
    advice_remove((struct range){start, end});
    pinned_remove((struct range){start, end});
    for (uintptr_t found = 0; (found = mappings_take(start, end, &block));) {
        tag = block.tag;
        event_push_free(thread, block);
        add(thread, found, (struct block){tag, found < start ? start - found : 0});
        add(thread, end, (struct block){tag, found + block.size > end ? found + block.size - end : 0});
        thread_make_room(thread);
    }
    return tag;
}

static bool is_pytorch(uintptr_t caller)
{
    struct object_extent extent;
    return object_at((const void *)caller, &extent) && strstr(extent.object->l_name, "libtorch_cpu");
}

static void *map(void *hint, size_t length, int protection, int flags, int fd, off_t offset, uintptr_t caller)
{
    void *start = NEXT(mmap)(hint, length, protection, flags, fd, offset);
    bool is_private_memory = flags & MAP_ANONYMOUS && !(flags & MAP_SHARED);
    if (start != MAP_FAILED && (is_private_memory || flags & MAP_FIXED))
        set_reserve(pages_from(start, length), is_private_memory ? caller : 0, caller);
    bool counts = protection & PROT_WRITE && flags & (MAP_ANONYMOUS | MAP_SHARED) && !(flags & MAP_NORESERVE);
    bool has_tensors =
        protection & PROT_WRITE && !(flags & (MAP_ANONYMOUS | MAP_SHARED)) && is_pytorch(caller);
    struct thread *thread =
        start != MAP_FAILED && (counts || has_tensors || flags & MAP_FIXED) ? enter_for(caller) : NULL;
    if (!thread)
        return start;
    uint64_t tag = counts ? event_tag_here(thread, SITE_MAPPING, -1, length, caller) : 0;
    if (tag && flags & MAP_SHARED) // it may be a device's, so a snapshot must not read it
        tag |= (uint64_t)BLOCK_DATA << TAG_KIND;
    if (has_tensors)
        tag = event_tag_here(thread, SITE_TENSOR_DATA, -1, length, caller) | MAPPING_OF_TENSORS;
    lock_take(&regions_lock);
    if (has_tensors)
        mapped_tensors_note_start((struct block){tag, length});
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

struct forgotten {
    uint64_t tag;
    bool advised;
    uintptr_t owner;
};

static struct forgotten forget(void *start, size_t length, uintptr_t caller)
{
    if ((uintptr_t)start % PAGE)
        return (struct forgotten){0};
    struct range range = pages_from(start, length);
    uintptr_t owner = set_reserve(range, 0, caller);
    struct thread *thread = enter_for(caller);
    if (!thread)
        return (struct forgotten){.owner = owner};
    lock_take(&regions_lock);
    bool advised = advice_overlaps(range);
    bool was_unread = mapped_tensors_note_end(range);
    uint64_t tag = remove_range(thread, range.start, range.end);
    lock_drop(&regions_lock);
    if (was_unread) { // it counted in full, and would hide a later peak
        lock_take(&log_lock);
        samples_take_locked();
        peak_restart();
        lock_drop(&log_lock);
    }
    thread_leave(thread);
    return (struct forgotten){tag, advised, owner};
}

// A copy that is being made may have caught the mapping, and with it a lock on its file.
static void wait_for_new_copy(uintptr_t caller)
{
    struct thread *thread = LOAD(regions_lock.state) ? enter_for(caller) : NULL;
    if (thread) {
        lock_take(&regions_lock);
        lock_drop(&regions_lock);
        thread_leave(thread);
    }
}

EXPORT int munmap(void *start, size_t length)
{
    // An interpreter that shuts down unmaps the frames of its daemon threads while they run.
    if (python.layout && !python.is_initialized())
        threads_wait_until_idle();
    forget(start, length, CALLER);
    int result = NEXT(munmap)(start, length);
    wait_for_new_copy(CALLER);
    return result;
}

// Also while forwarding: the GPU driver gives this advice inside its own calls.
static bool change_advice(void (*change)(struct range), struct range range, uintptr_t caller)
{
    struct thread *thread = is_allocator(caller) ? NULL : thread_enter();
    if (!thread)
        return false;
    lock_take(&regions_lock);
    change(range);
    lock_drop(&regions_lock);
    thread_leave(thread);
    return true;
}

// The record always covers what the kernel has, so it grows before the call and shrinks after.
EXPORT int madvise(void *start, size_t length, int advice)
{
    bool valid = (uintptr_t)start % PAGE == 0;
    if (advice == MADV_DONTFORK && valid && !change_advice(advice_add, pages_from(start, length), CALLER))
        advice_note_loss();
    int result = NEXT(madvise)(start, length, advice);
    if (advice == MADV_DOFORK && !result)
        change_advice(advice_remove, pages_from(start, length), CALLER);
    return result;
}

EXPORT void *mremap(void *old, size_t old_length, size_t length, int flags, ...)
{
    va_list rest;
    va_start(rest, flags);
    void *target = va_arg(rest, void *); // NOLINT(clang-analyzer-valist.Uninitialized)
    va_end(rest);
    struct forgotten was = forget(old, old_length, CALLER);
    void *start = NEXT(mremap)(old, old_length, length, flags, flags & MREMAP_FIXED ? target : NULL);
    if (was.owner)
        set_reserve(start == MAP_FAILED ? pages_from(old, old_length) : pages_from(start, length), was.owner,
                    CALLER);
    struct thread *thread = was.tag || was.advised ? thread_enter() : NULL;
    if (thread) {
        uintptr_t now_at = (uintptr_t)(start == MAP_FAILED ? old : start);
        struct block block = {was.tag, in_pages(start == MAP_FAILED ? old_length : length)};
        lock_take(&regions_lock);
        remove_range(thread, now_at, now_at + block.size);
        add(thread, now_at, block);
        if (was.advised)
            advice_add((struct range){now_at, now_at + block.size});
        lock_drop(&regions_lock);
        thread_leave(thread);
    }
    return start;
}

// What the hooks record. None of these changes errno, calls malloc or takes the GIL.
#pragma once

#include "preload/blocks/next.h"
#include "preload/record/origin.h"
#include "preload/record/snapshots.h"
#include "preload/record/stackless.h"

#define CALLER ((uintptr_t)__builtin_return_address(0))

// Set once PyTorch has called a hook. Small blocks are then always cleared, or the pointers left in them
// would make false edges in a snapshot. Without PyTorch, those of hot callers are spared the cost.
extern bool event_with_torch;

ALWAYS_INLINE uint64_t event_tag(uint32_t site, enum block_kind kind, bool old)
{
    uint64_t birth = shadow_first_birth + (uint64_t)LOAD(ledger.samples);
    birth = birth >> BIRTH_BITS ? (1U << BIRTH_BITS) - 1 : birth;
    return site | birth << TAG_BIRTH | (uint64_t)kind << TAG_KIND | (uint64_t)old << TAG_OLD;
}

// For a block that has outlived a sample.
void event_push_death(struct thread *thread, struct block block, uint64_t bytes);

// A child is not charged for what it inherited, nor credited when it frees it. The deaths of old blocks say
// nothing, but the mappings for Python's frames only pass for old. Its site's total falls by `bytes`.
ALWAYS_INLINE void event_push_end(struct thread *thread, struct block block, uint64_t bytes)
{
    uint32_t birth = tag_birth(block.tag) - shadow_first_birth;
    if (UNLIKELY(birth < LOAD(ledger.samples)) &&
        (!tag_is_old(block.tag) || tag_kind(block.tag) == BLOCK_PYTHON))
        event_push_death(thread, block, bytes);
    else if (LIKELY(tag_birth(block.tag) >= shadow_first_birth))
        thread_push(thread, tag_site(block.tag), bytes, true);
}

ALWAYS_INLINE void event_push_free(struct thread *thread, struct block block)
{
    event_push_end(thread, block, block.size);
}

ALWAYS_INLINE void event_push_block(struct thread *thread, void *start, struct block block)
{
    struct block replaced = shadow_put((uintptr_t)start, block);
    thread_push(thread, tag_site(block.tag), block.size, false);
    if (UNLIKELY(replaced.tag))
        event_push_free(thread, replaced);
}

// Finds the site of an allocation, counts its run, and returns the block's tag; 0 if it cannot be
// recorded.
uint64_t event_tag_here(struct thread *thread, enum site_kind kind, int device, size_t size,
                        uintptr_t caller);

enum freshness { FRESH, FILLED }; // only a fresh block may be cleared
void *event_alloc_entering(void *start, size_t size, uintptr_t caller, enum freshness freshness);

enum {
    NOTED_BLOCK = 16 << 10,
    BIG_BLOCK = 1 << 20 // worth a drain, and a look at resident memory or the limit
};

// The peak needs the events of all threads in their true order, so a ring is drained once they add up to a
// big block.
static inline void event_note_change(struct thread *thread, int64_t bytes)
{
    thread->undrained += bytes;
    if (thread->undrained >= BIG_BLOCK || thread->undrained <= -BIG_BLOCK || bytes >= BIG_BLOCK ||
        bytes <= -BIG_BLOCK) {
        thread->big_block = true;
        thread->until_poll = 0;
    }
}

// Returns `start`, so that a hook can end in a jump.
ALWAYS_INLINE void *event_alloc(void *start, size_t size, uintptr_t caller, enum freshness freshness)
{
    if (freshness != FRESH || !stackless_allows_block(size) || UNLIKELY(self.forwarding) ||
        !young_try_add(self.young, (uintptr_t)start, size, caller))
        return event_alloc_entering(start, size, caller, freshness);
    self.allowance.blocks--;
    return memset(start, 0, size);
}

void event_free_placed(void *start);

// Call before the memory is given back.
ALWAYS_INLINE void event_free(void *start)
{
    if (!young_remove(self.young, (uintptr_t)start))
        event_free_placed(start);
}

// The same, and then gives it to the next allocator.
void event_free_and_release_placed(void *start);

ALWAYS_INLINE void event_free_and_release(void *start)
{
    if (young_remove(self.young, (uintptr_t)start))
        next_allocator.free(start);
    else
        event_free_and_release_placed(start);
}

// Call before a resize, and then one of the next two. The block stays in the totals meanwhile, so that a
// buffer that grows is never seen to be gone.
struct resize {
    void *start;
    struct block block;
    bool was_young; // and so is in no total
};
struct resize event_begin_resize(void *start);
void event_cancel_resize(struct resize resize);

// `start` is null if the new block is not to be recorded. `caller` is 0 for one of Python's.
void event_end_resize(struct resize resize, void *start, size_t size, uintptr_t caller);

// Charges a block that `new` made a moment ago to its whole stack, now that its type is known.
void event_retag(struct thread *thread, void *start, enum site_kind kind);

void event_alloc_data(void *start, size_t size, uintptr_t caller);

enum { SMALL_PYTHON = 512 }; // the largest object that Python's own pools hold
void *event_alloc_python_entering(void *start, size_t size);

// Returns `start`. An import's small objects are not recorded: a snapshot finds them through their
// references.
ALWAYS_INLINE void *event_alloc_python(void *start, size_t size)
{
    if (size != TRACEBACK_BLOCK && stackless_allows_object(size) && LIKELY(!LOAD(snapshots_pending)) &&
        young_try_add(self.young, (uintptr_t)start, size, 0)) {
        stackless_note_object();
        return start;
    }
    return origin_skips_check(size) ? start : event_alloc_python_entering(start, size);
}

// In place of that, for plain memory of the size of an OrderedDict's entry. A hook's always gets a stack, and
// a site of its own.
void *event_alloc_ordered_node(void *start, uintptr_t caller);

void event_out_of_memory(int device, size_t size, uintptr_t caller);

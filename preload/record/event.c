#include "preload/record/event.h"

#include "preload/core/generations.h"
#include "preload/core/log.h"
#include "preload/core/symbols.h"
#include "preload/record/activity.h"
#include "preload/record/detail.h"
#include "preload/record/failures.h"
#include "preload/record/registrations.h"
#include "preload/record/resident.h"
#include "preload/record/runs.h"
#include "preload/record/samples.h"
#include "preload/record/snapshots.h"
#include "preload/record/windows.h"
#include "preload/stacks/layers.h"

enum { LARGEST_CLEARED = LARGEST_STACKLESS };

bool event_with_torch;

// In low detail a run's first allocation is no longer seen, and another must stand for it.
ALWAYS_INLINE void note_run(struct thread *thread, struct origin origin, uint32_t site)
{
    if (UNLIKELY(thread->had_low_detail != LOAD(detail_is_low))) {
        thread->had_low_detail = LOAD(detail_is_low);
        thread->first_place = 0;
    }
    if (origin.shows_run)
        runs_note(thread, origin.stack, site);
}

ALWAYS_INLINE void note_size(struct thread *thread, int device, size_t size)
{
    STORE(activity.bytes, LOAD(activity.bytes) + size);
    if (LIKELY(size < NOTED_BLOCK))
        return;
    event_note_change(thread, (int64_t)size);
    if (size >= BIG_BLOCK)
        thread->big_request = device < 0 ? (int64_t)size : 0;
}

__attribute__((noinline)) static void note_large_free(struct thread *thread, void *start, struct block block)
{
    uint64_t size = block.size;
    if (LOAD(windows_open))
        windows_note_death((uintptr_t)start, block);
    if (size >= BIG_BLOCK && !thread->in_set_up && peak_is_near() && resident_has_new_high())
        samples_take();
    event_note_change(thread, -(int64_t)size);
}

__attribute__((noinline)) static void free_interrupting(struct block block)
{
    if (thread_was_interrupted() && tag_birth(block.tag) >= shadow_first_birth)
        thread_defer(tag_site(block.tag), block.size, true);
}

ALWAYS_INLINE struct block take_placed(void *start)
{
    struct block block = shadow_take((uintptr_t)start);
    if (UNLIKELY(!block.tag) && LOAD(young_table_count) > (self.young != NULL))
        block = young_take_from_others(self.young, (uintptr_t)start);
    return block;
}

ALWAYS_INLINE void free_placed(void *start)
{
    struct block block = take_placed(start);
    if (UNLIKELY(!block.tag))
        return;
    struct thread *thread = thread_enter();
    if (UNLIKELY(!thread)) {
        free_interrupting(block);
        return;
    }
    if (UNLIKELY(block.size >= NOTED_BLOCK))
        note_large_free(thread, start, block);
    event_push_free(thread, block);
    thread_leave(thread);
}

void event_free_placed(void *start)
{
    free_placed(start);
}

void event_free_and_release_placed(void *start)
{
    __builtin_prefetch((char *)start - sizeof(size_t), 1); // the allocator's header; the two waits overlap
    free_placed(start);
    heap_next()->free(start);
}

__attribute__((noinline)) void event_push_death(struct thread *thread, struct block block, uint64_t bytes)
{
    uint32_t site = tag_site(block.tag);
    struct known_owner *owner = &thread->owners[site % COUNT_OF(thread->owners)];
    if (owner->site != site || generations_is_full(&thread->deaths)) {
        lock_take(&log_lock);
        *owner = (struct known_owner){site, ledger_owner(site)};
        generations_note_deaths(&thread->deaths, thread->ring->head, ledger.samples);
        lock_drop(&log_lock);
    }
    const struct statement *maker = owner->statement;
    uint32_t samples = LOAD(ledger.samples);
    uint32_t run =
        maker && LOAD(maker->birth_at_run) == samples ? LOAD(maker->runs) - LOAD(maker->runs_at_sample) : 0;
    // At exit, live cycles are collected too.
    bool is_collected = thread->had_frames && !thread->is_exiting && python_is_collecting();
    generations_queue_death(&thread->deaths, (struct death){thread->ring->head, block.size, site,
                                                            tag_birth(block.tag) - shadow_first_birth,
                                                            samples, run, is_collected});
    thread_push(thread, site, bytes, true);
}

// At one site, the bytes that both blocks have are neither freed nor allocated.
__attribute__((noinline)) static void push_resized(struct thread *thread, void *start, struct block block)
{
    struct block old = thread->resized;
    bool is_same_site = tag_site(old.tag) == tag_site(block.tag) && tag_birth(old.tag) >= shadow_first_birth;
    uint64_t kept = !is_same_site ? 0 : old.size < block.size ? old.size : block.size;
    thread->resized.tag = 0;
    event_push_end(thread, old, old.size - kept);
    struct block replaced = shadow_put((uintptr_t)start, block);
    thread_push(thread, tag_site(block.tag), block.size - kept, false);
    if (UNLIKELY(replaced.tag))
        event_push_free(thread, replaced);
}

ALWAYS_INLINE void push_new(struct thread *thread, void *start, struct block block)
{
    if (UNLIKELY(thread->resized.tag))
        push_resized(thread, start, block);
    else
        event_push_block(thread, start, block);
}

// Small blocks are too many to tell apart by module, and come to little.
ALWAYS_INLINE uint32_t site_for(struct thread *thread, struct stack *stack, enum site_kind kind, int device,
                                size_t size, uintptr_t caller)
{
    bool by_layer = thread->python.module && !stack->old &&
                    (kind == SITE_TENSOR_DATA || kind == SITE_DEVICE_BLOCK ||
                     (kind == SITE_MALLOC && size >= LARGE_BLOCK));
    uint32_t site =
        by_layer ? layer_site(&thread->python, stack, kind, device, caller, thread->runs_backward) : 0;
    site = site ? site : site_at_hand(stack, kind, device, caller);
    return LIKELY(site) ? site : site_of(&stack_root, kind, device, 0);
}

// Of a tensor, a node, or data on any device. Each tensor comes here twice, so it is all in one piece.
__attribute__((noinline)) static uint64_t tag_of_tensor(struct thread *thread, enum site_kind kind,
                                                        int device, size_t size, uintptr_t caller)
{
    struct origin origin = origin_of_tensor(thread, caller);
    uint32_t site = site_for(thread, origin.stack, kind, device, size, caller);
    if (UNLIKELY(!site) && device >= 0)
        return 0;
    note_run(thread, origin, site);
    self.within_operation |= kind == SITE_TENSOR && thread->had_frames;
    note_size(thread, device, size);
    bool is_data = kind == SITE_TENSOR_DATA || kind >= SITE_DEVICE_BLOCK;
    return event_tag(site ? site : SITE_UNKNOWN, is_data ? BLOCK_DATA : BLOCK_NATIVE, false);
}

uint64_t event_tag_here(struct thread *thread, enum site_kind kind, int device, size_t size, uintptr_t caller)
{
    if (kind != SITE_MALLOC && kind != SITE_MAPPING && kind != SITE_DEVICE_OTHER)
        return tag_of_tensor(thread, kind, device, size, caller);
    enum origin_need need = size < LARGE_BLOCK && kind == SITE_MALLOC ? NEED_SMALL_BLOCK : NEED_LARGE_BLOCK;
    struct object_extent extent;
    struct origin origin = origin_find(thread, need, caller);
    uint32_t site = site_for(thread, origin.stack, kind, device, size, caller);
    if (UNLIKELY(!site) && device >= 0)
        return 0;
    note_run(thread, origin, site);
    if (UNLIKELY(need == NEED_LARGE_BLOCK) && kind == SITE_MALLOC && origin.stack->statement)
        STORE(origin.stack->statement->makes_readable_data, true); // it may be an array that becomes a tensor
    stackless_note_other_block();
    note_size(thread, device, size);
    // The interpreter's own mappings hold its objects and frames, which are walked in their own right.
    if (kind == SITE_MAPPING && python.object && object_at((const void *)caller, &extent) &&
        extent.object == python.object)
        return event_tag(site ? site : SITE_UNKNOWN, BLOCK_PYTHON, true);
    return event_tag(site ? site : SITE_UNKNOWN, kind == SITE_DEVICE_OTHER ? BLOCK_DATA : BLOCK_NATIVE,
                     origin.stack->old);
}

// As origin_hot_site. A block that gets such a site counts towards a drain like any other.
ALWAYS_INLINE uint32_t hot_site_of(struct thread *thread, uintptr_t caller, size_t size)
{
    uint32_t site = origin_hot_site(thread, caller, size);
    if (UNLIKELY(size >= NOTED_BLOCK) && site)
        event_note_change(thread, (int64_t)size);
    return site;
}

__attribute__((noinline)) static void add_block(struct thread *thread, void *start, size_t size,
                                                uintptr_t caller, enum freshness freshness)
{
    if (freshness == FRESH && size <= LARGEST_CLEARED)
        memset(start, 0, size);
    if (freshness == FRESH && stackless_allows_block(size)) {
        self.allowance.blocks--;
        stackless_add(thread, start, size, caller);
        return;
    }
    shadow_prefetch((uintptr_t)start);
    if (size < LARGE_BLOCK && origin_is_still_old(thread, size)) {
        push_new(thread, start, (struct block){event_tag(thread->old_site, BLOCK_NATIVE, true), size});
        return;
    }
    uint32_t hot_site = LOAD(event_with_torch) ? hot_site_of(thread, caller, size) : 0;
    uint64_t tag = hot_site ? event_tag(hot_site, BLOCK_NATIVE, false)
                            : event_tag_here(thread, SITE_MALLOC, -1, size, caller);
    push_new(thread, start, (struct block){tag, size});
}

__attribute__((noinline)) static void add_interrupting(void *start, size_t size)
{
    if (!thread_was_interrupted())
        return;
    struct block replaced =
        shadow_put((uintptr_t)start, (struct block){event_tag(SITE_UNKNOWN, BLOCK_NATIVE, false), size});
    thread_defer(SITE_UNKNOWN, size, false);
    if (replaced.tag)
        free_interrupting(replaced);
}

ALWAYS_INLINE void add_native(struct thread *thread, void *start, size_t size, uintptr_t caller,
                              enum freshness freshness)
{
    uint32_t site = LOAD(event_with_torch) ? 0 : hot_site_of(thread, caller, size);
    if (site)
        push_new(thread, start, (struct block){event_tag(site, BLOCK_NATIVE, false), size});
    else
        add_block(thread, start, size, caller, freshness);
}

void *event_alloc_entering(void *start, size_t size, uintptr_t caller, enum freshness freshness)
{
    if (UNLIKELY(self.forwarding))
        return start;
    struct thread *thread = thread_enter();
    if (UNLIKELY(!thread)) {
        add_interrupting(start, size);
        return start;
    }
    add_native(thread, start, size, caller, freshness);
    thread_leave(thread);
    return start;
}

// A young block that becomes a node, or is not young any more, goes to the side table.
__attribute__((noinline)) static void retag_placed(struct thread *thread, void *start, enum site_kind kind,
                                                   struct block young)
{
    struct block block = young.tag ? young : shadow_take((uintptr_t)start);
    shadow_prefetch((uintptr_t)start);
    uint64_t tag = tag_of_tensor(thread, kind, -1, block.size, 0);
    if (block.tag && !young.tag)
        event_push_free(thread, block);
    if (block.tag)
        event_push_block(thread, start, (struct block){tag, block.size});
}

void event_retag(struct thread *thread, void *start, enum site_kind kind)
{
    struct block young = young_take(thread->young, (uintptr_t)start);
    if (UNLIKELY(!young.tag || kind != SITE_TENSOR)) {
        retag_placed(thread, start, kind, young);
        return;
    }
    uintptr_t maker = YOUNG_SITE + tag_site(tag_of_tensor(thread, SITE_TENSOR, -1, young.size, 0));
    if (UNLIKELY(!young_try_add(thread->young, (uintptr_t)start, young.size, maker)))
        stackless_add(thread, start, young.size, maker);
}

void event_alloc_data(void *start, size_t size, uintptr_t caller)
{
    shadow_prefetch((uintptr_t)start);
    struct thread *thread = thread_enter();
    if (thread) {
        struct block block = {tag_of_tensor(thread, SITE_TENSOR_DATA, -1, size, caller), size};
        if (size >= WINDOW_BLOCK)
            windows_note_birth(thread, (uintptr_t)start, block, -1);
        event_push_block(thread, start, block);
        thread_leave(thread);
    }
}

// Returns the stack. A `caller` other than 0 gives the block a site apart from its statement's other objects.
ALWAYS_INLINE const struct stack *add_python_with_stack(struct thread *thread, void *start, size_t size,
                                                        bool resized, uintptr_t caller)
{
    shadow_prefetch((uintptr_t)start);
    struct origin origin = size > SMALL_PYTHON && origin_is_still_old(thread, size)
                               ? (struct origin){.stack = thread->old_stack}
                               : origin_find(thread, NEED_PYTHON_OBJECT, 0);
    if (!origin.stack->old || size > SMALL_PYTHON) {
        uint32_t site =
            caller ? site_of(origin.stack, SITE_PYTHON, -1, caller) : site_of_python_objects(origin.stack);
        self.within_operation = false;
        note_run(thread, origin, site);
        self.has_result = true;
        stackless_note_other_block();
        note_size(thread, -1, size);
        uint64_t tag = event_tag(site ? site : SITE_UNKNOWN, BLOCK_PYTHON, origin.stack->old);
        push_new(thread, start, (struct block){tag, size});
    }
    if (UNLIKELY(LOAD(piles.want_snapshot))) // there may be no other allocation while the pile lasts
        thread_poll(thread);
    // In a resize the owner still points at the old block. A deque takes a new one as it is being destroyed.
    // A registration has its table of hooks among its arguments, which would seem to be a second holder.
    if (UNLIKELY(LOAD(snapshots_pending)) && !resized && size != DEQUE_BLOCK &&
        !registration_is_under_way(&thread->python))
        snapshots_at_python_allocation(thread, origin.stack);
    return origin.stack;
}

__attribute__((noinline)) static void add_python(struct thread *thread, void *start, size_t size,
                                                 bool resized)
{
    if (UNLIKELY(size == TRACEBACK_BLOCK) && !resized)
        errors_note_block(thread, start);
    if (resized || LOAD(snapshots_pending) || !stackless_allows_object(size)) {
        add_python_with_stack(thread, start, size, resized, 0);
        return;
    }
    stackless_note_object();
    stackless_add(thread, start, size, 0);
}

ALWAYS_INLINE void add_python_unless_old(struct thread *thread, void *start, size_t size, bool resized)
{
    if (size > SMALL_PYTHON || !origin_is_still_old(thread, size))
        add_python(thread, start, size, resized);
}

void *event_alloc_python_entering(void *start, size_t size)
{
    struct thread *thread = thread_enter();
    if (UNLIKELY(!thread))
        return start;
    add_python_unless_old(thread, start, size, false);
    thread_leave(thread);
    return start;
}

struct resize event_begin_resize(void *start)
{
    struct block young = young_take(self.young, (uintptr_t)start);
    return (struct resize){start, young.tag ? young : take_placed(start), young.tag};
}

void event_cancel_resize(struct resize resize)
{
    struct block block = resize.block;
    struct thread *thread = block.tag ? thread_enter() : NULL;
    if (!thread)
        return;
    if (resize.was_young)
        event_push_block(
            thread, resize.start,
            (struct block){event_tag(tag_site(block.tag), tag_kind(block.tag), false), block.size});
    else
        shadow_put((uintptr_t)resize.start, block);
    thread_leave(thread);
}

void event_end_resize(struct resize resize, void *start, size_t size, uintptr_t caller)
{
    struct block old = resize.was_young ? (struct block){0} : resize.block;
    if (!old.tag && !start)
        return;
    struct thread *thread = thread_enter();
    if (UNLIKELY(!thread)) {
        if (old.tag)
            free_interrupting(old);
        if (start && caller)
            add_interrupting(start, size);
        return;
    }
    if (UNLIKELY(old.size >= NOTED_BLOCK))
        note_large_free(thread, resize.start, old);
    thread->resized = old;
    if (start && caller)
        add_native(thread, start, size, caller, FILLED);
    else if (start)
        add_python_unless_old(thread, start, size, true);
    if (thread->resized.tag)
        event_push_free(thread, old);
    thread->resized.tag = 0;
    thread_leave(thread);
}

void *event_alloc_ordered_node(void *start, uintptr_t caller)
{
    struct thread *thread = origin_skips_check(ORDERED_NODE) ? NULL : thread_enter();
    if (!thread)
        return start;
    if (python_walk(&thread->python) && registration_is_under_way(&thread->python))
        registration_note(thread, add_python_with_stack(thread, start, ORDERED_NODE, false, caller),
                          (uintptr_t)start);
    else
        add_python(thread, start, ORDERED_NODE, false);
    thread_leave(thread);
    return start;
}

void event_out_of_memory(int device, size_t size, uintptr_t caller)
{
    struct thread *thread = thread_enter();
    if (thread) {
        windows_note_failure(thread);
        failures_note(thread, device, size, origin_find(thread, NEED_TENSOR, caller).stack);
        thread_leave(thread);
    }
}

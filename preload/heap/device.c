#include "preload/heap/device.h"

#include "preload/blocks/regions.h"
#include "preload/record/event.h"
#include "preload/record/windows.h"

static const enum site_kind kinds[DEVICE_LEDGERS] = {[DEVICE_BLOCK] = SITE_DEVICE_BLOCK,
                                                     [DEVICE_RESERVED] = SITE_DEVICE_RESERVED,
                                                     [DEVICE_OTHER] = SITE_DEVICE_OTHER,
                                                     [DEVICE_PINNED] = SITE_PINNED,
                                                     [DEVICE_POOL] = SITE_DEVICE_POOL};

// Needs the regions' lock.
static void add(struct thread *thread, enum site_kind kind, uint64_t key, struct block block)
{
    struct block replaced = keyed_put(kind, key, block);
    ledger_keep_order(thread->ring); // a backward pass runs on a thread of its own
    if (replaced.tag)
        event_push_free(thread, replaced);
    thread_push(thread, tag_site(block.tag), block.size, false);
}

void device_confirm_block(struct thread *thread)
{
    lock_take(&regions_lock);
    struct block block = keyed_take(SITE_DEVICE_BLOCK, thread->unsure_key);
    if (block.tag)
        keyed_put(SITE_DEVICE_BLOCK, thread->unsure_key, block);
    if (block.tag && !block.size)
        add(thread, SITE_DEVICE_BLOCK, thread->unsure_key, (struct block){block.tag, thread->unsure_size});
    lock_drop(&regions_lock);
    if (block.tag && !block.size)
        windows_note_birth(thread, thread->unsure_key, (struct block){block.tag, thread->unsure_size},
                           thread->unsure_device);
    thread->unsure_size = 0;
}

static void note_alloc(enum site_kind kind, int device, uint64_t key, uint64_t size, const void *caller,
                       bool is_sure)
{
    struct thread *thread = thread_enter();
    if (!thread)
        return;
    if (thread->unsure_size)
        device_confirm_block(thread);
    struct block block = {event_tag_here(thread, kind, device, size, (uintptr_t)caller), is_sure ? size : 0};
    if (block.tag) {
        if (kind == SITE_DEVICE_BLOCK)
            windows_note_birth(thread, key, block, device);
        lock_take(&regions_lock);
        add(thread, kind, key, block);
        lock_drop(&regions_lock);
        thread->unsure_key = key;
        thread->unsure_device = device;
        thread->unsure_size = size - block.size;
    }
    thread_leave(thread);
}

void device_note_alloc(enum device_ledger ledger_kind, int device, uint64_t key, uint64_t size,
                       const void *caller)
{
    note_alloc(kinds[ledger_kind], device, key, size, caller, true);
}

void device_note_unsure_block(int device, uint64_t key, uint64_t size, const void *caller)
{
    note_alloc(SITE_DEVICE_BLOCK, device, key, size, caller, false);
}

void device_note_free(enum device_ledger ledger_kind, uint64_t key)
{
    struct thread *thread = thread_enter();
    if (!thread)
        return;
    lock_take(&regions_lock);
    struct block block = keyed_take(kinds[ledger_kind], key);
    if (block.tag) {
        ledger_keep_order(thread->ring);
        event_push_free(thread, block);
    }
    lock_drop(&regions_lock);
    if (ledger_kind == DEVICE_BLOCK && LOAD(windows_open))
        windows_note_death(key, block);
    event_note_change(thread, -(int64_t)block.size);
    thread_leave(thread);
}

void device_note_resized(enum device_ledger ledger_kind, uint64_t key, uint64_t size)
{
    struct thread *thread = thread_enter();
    if (!thread)
        return;
    lock_take(&regions_lock);
    struct block block = keyed_take(kinds[ledger_kind], key);
    if (block.tag) {
        ledger_keep_order(thread->ring);
        event_push_free(thread, block);
        add(thread, kinds[ledger_kind], key, (struct block){block.tag, size});
    }
    lock_drop(&regions_lock);
    thread_leave(thread);
}

void device_note_moved(enum device_ledger ledger_kind, uint64_t key, uint64_t new_key)
{
    struct thread *thread = thread_enter();
    if (!thread)
        return;
    lock_take(&regions_lock);
    struct block block = keyed_take(kinds[ledger_kind], key);
    struct block replaced = block.tag ? keyed_put(kinds[ledger_kind], new_key, block) : block;
    lock_drop(&regions_lock);
    if (replaced.tag)
        event_push_free(thread, replaced);
    thread_leave(thread);
}

void device_note_out_of_memory(int device, uint64_t size, const void *caller)
{
    event_out_of_memory(device, size, (uintptr_t)caller);
}

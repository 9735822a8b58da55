#include "preload/record/stackless.h"

#include "preload/core/log.h"
#include "preload/record/event.h"

static struct block block_of(size_t size, uintptr_t maker)
{
    uint32_t site = maker & YOUNG_SITE ? tag_site(maker) : site_of_caller(maker);
    return (struct block){event_tag(site ? site : SITE_UNKNOWN, maker ? BLOCK_NATIVE : BLOCK_PYTHON, false),
                          size};
}

// Nothing may block while it is on the move.
static void place(struct thread *thread, struct young_block *slot)
{
    shadow_prefetch(LOAD(slot->address));
    struct block block = block_of(young_unpack(slot->note).size, young_maker(slot->note));
    uintptr_t address = young_begin_move(slot);
    if (!address)
        return;
    struct block replaced = shadow_put(address, block);
    thread_push(thread, tag_site(block.tag), block.size, false);
    RELEASE(slot->address, 0);
    thread->young->births--; // the ring counts it
    if (UNLIKELY(replaced.tag))
        event_push_free(thread, replaced);
}

void stackless_add(struct thread *thread, void *start, size_t size, uintptr_t maker)
{
    if (!thread->young)
        self.young = thread->young = young_add_table();
    if (!thread->young) {
        event_push_block(thread, start, block_of(size, maker));
        return;
    }
    if (young_try_add(thread->young, (uintptr_t)start, size, maker))
        return;
    struct young_block *slot = young_slot(thread->young, (uintptr_t)start);
    place(thread, slot);
    young_fill(thread->young, slot, (uintptr_t)start, size, maker);
}

void stackless_place_young(void)
{
    struct thread *thread = thread_was_interrupted() ? self.state : NULL; // at exit it may have none
    struct young_table *table = thread ? thread->young : NULL;
    if (!table || !table->births)
        return;
    for (struct young_block *slot = table->slots; slot < table->slots + YOUNG_SLOTS; slot++) {
        if (LOAD(slot->address)) {
            thread_make_room(thread);
            place(thread, slot);
        }
    }
    lock_take(&log_lock);
    STORE(ledger.allocations, ledger.allocations + table->births);
    lock_drop(&log_lock);
    table->births = 0;
    thread->young_placed_at = LOAD(ledger.samples);
}

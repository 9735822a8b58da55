// Events on their way to the log. A thread pushes them on its own ring; a drain folds them into one total for
// each site, where a block that died cancels out; a sample logs the totals that changed. Rings and totals
// live in a mapped file, and a kill at any instruction loses nothing (see struct ring).
//
// All but ring_push and ledger_keep_order need the log's lock.
#pragma once

#include "preload/core/generations.h"
#include "preload/core/peak.h"

// Only the ring's thread may push, and it must drain before RING_EVENTS are waiting.
ALWAYS_INLINE void ring_push(struct ring *ring, uint64_t event)
{
    uint64_t head = ring->head;
    ring->events[head % RING_EVENTS] = event;
    RELEASE(ring->head, head + 1);
}

static inline uint64_t ring_waiting(const struct ring *ring)
{
    return ring->head - ACQUIRE(ring->tail);
}

bool ledger_open(void);
void ledger_release(void); // all but the file's mappings
struct ring *ledger_add_ring(struct death_queue *deaths);

// Appends `log_record` as a site and returns its number, or 0. `grows` says that its bytes count as growth.
uint32_t ledger_add_site(bool grows, void *owner);

// The bytes of a site that was just added are live memory, and so part of its device's peak.
void ledger_count_as_live(uint32_t site, enum site_kind kind, int device);

void *ledger_owner(uint32_t site);

// From now on, a drain tells `watcher` how the bytes of each site with an owner have changed.
typedef void ledger_watcher(void *owner, int64_t bytes, bool of_nodes);
void ledger_watch(ledger_watcher *watcher);

void ledger_drain(struct ring *ring);
void ledger_drain_all(void);
void ledger_drain_others(const struct ring *ring);

// Puts the ring's next event after all those that were announced so on other rings. Callers exclude each
// other until they have pushed it, and do not hold the log's lock.
void ledger_keep_order(struct ring *ring);

// Drains every ring and logs a sample. False if there was no room; the changes then wait for the next one.
bool ledger_sample(int64_t resident);

// As of the last drain, and readable without the lock.
struct ledger_summary {
    int64_t bytes, blocks; // live, without start-up and imports
    uint64_t allocations;  // so far, likewise
    uint32_t samples;
    // For the next sample, from torch/reads.c: operators are being observed; one took a tensor that hides its
    // data.
    bool sees_reads, missed_read;
};
extern struct ledger_summary ledger;

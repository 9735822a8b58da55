// What becomes of blocks that have outlived the sample they were born in. A generation is one site's blocks
// of one birth. Unless it says otherwise, each function needs the log's lock.
#pragma once

#include "preload/core/sys.h"

// A program that frees a large heap would spend much of its time on the lock, so each thread queues its
// deaths.
enum { QUEUED_DEATHS = 128 };
struct death_queue {
    uint32_t head, tail;
    struct death {
        uint64_t event; // how many its ring had had before the one that frees it
        uint64_t bytes;
        uint32_t site, birth;
        uint32_t samples, run; // so far; and the runs of its statement that have begun since the last
        bool is_collected;     // by Python's collector
    } items[QUEUED_DEATHS];
};

// For the queue's own thread, with no lock.
ALWAYS_INLINE bool generations_is_full(const struct death_queue *queue)
{
    return queue->head - ACQUIRE(queue->tail) == QUEUED_DEATHS;
}

ALWAYS_INLINE void generations_queue_death(struct death_queue *queue, struct death death)
{
    queue->items[queue->head % QUEUED_DEATHS] = death;
    RELEASE(queue->head, queue->head + 1);
}

// `run` is as in a queued one.
void generations_note_death(uint32_t site, uint32_t birth, uint64_t bytes, uint32_t run);

// Notes the deaths that go with the ring's first `events`, so that no sample parts the two.
void generations_note_deaths(struct death_queue *queue, uint64_t events, uint32_t samples);

// `reader` is a stack, or 0. The first one in each sample is kept.
void generations_note_read(uint32_t site, uint32_t birth, uint64_t bytes, uint32_t reader);

// Logs what has been noted, which belongs to the next sample.
void generations_log(void);

void generations_reset(void);

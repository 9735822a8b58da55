// What the windows show of each block: who read it and when, whether autograd saved it, and so what it is
// for.
#pragma once

#include "analyzer/peak/phases.h"
#include "analyzer/peak/uses.h"

// Times are indexes of events, and 0 stands for never.
struct usage {
    enum use use;            // USE_ACTIVATIONS stands for any result; see usage_role
    uint32_t first_reader;   // operators; the first is not its maker
    uint32_t last_reader;    // or its maker
    uint32_t forward_reader; // the last outside a backward pass
    uint32_t earlier_reader; // the one before that
    uint32_t whole_reader;   // the last that took about all of it
    uint32_t reads;
    int64_t viewed;                  // the bytes of the different parts that were read after that
    uint32_t saver, saved, released; // the last is STILL_ALIVE if its node never ran
    uint32_t used_until;
    uint32_t accumulated; // when it became a .grad
    bool is_exposed;      // to code whose reads are not seen
    bool is_stored;       // the program asked for its storage
    bool is_optimized;    // an optimizer read it
    bool is_carried;      // a later call of a model read it
    bool end_is_known;    // it was watched from its last use to its end, or others like it were
};

struct usages {
    const struct process *process;
    struct windows windows;
    struct work *works;      // by operator, as are the next two
    uint32_t *node_ends;     // when the last of its nodes had run; 0 if it made none, STILL_ALIVE if none ran
    uint32_t *phase_ends;    // when the next operator of another phase began
    struct usage *of;        // by block
    uint32_t *first_holding; // by site: an index in `windows.holdings` + 1, and the next of each
    uint32_t *next_holding;
};

// It gives the sites of compiled code their layers.
struct usages usages_find(struct pool *pool, struct process *process);

// What the block is at that time.
enum use usage_role(const struct usages *usages, uint32_t block, uint32_t time);

static inline uint32_t usage_needed_until(const struct usage *usage)
{
    return usage->released > usage->used_until ? usage->released : usage->used_until;
}

// The latest at that time.
static inline uint32_t operator_at(const struct windows *windows, uint32_t time)
{
    time = time < windows->events.count ? time : (uint32_t)windows->events.count - 1;
    while (windows->events.items[time].kind == WINDOW_NODE_RUN)
        time--;
    return windows->events.items[time].op;
}

// When the next operator began.
static inline uint32_t operator_end(const struct windows *windows, uint32_t number)
{
    return number + 1 < windows->operators.count ? windows->operators.items[number + 1].first
                                                 : (uint32_t)windows->events.count;
}

static inline enum phase block_phase(const struct usages *usages, uint32_t number)
{
    const struct window_block *block = &usages->windows.blocks.items[number];
    return block->maker && !usages->works[block->maker].is_aside
               ? usages->works[block->maker].phase
               : phase_of_stack(usages->process, usages->process->sites.items[block->site].stack);
}

static inline uint32_t block_stack(const struct usages *usages, uint32_t block)
{
    return usages->process->sites.items[usages->windows.blocks.items[block].site].stack;
}

// NOLINTBEGIN(bugprone-macro-parentheses): `holding` is a name being declared
#define EACH_HOLDING(usages, site, holding)                                                                  \
    for (const struct window_holding *holding = usages_holding(usages, (usages)->first_holding[site]);       \
         holding; holding = usages_holding(                                                                  \
                      usages, (usages)->next_holding[holding - (usages)->windows.holdings.items]))
// NOLINTEND(bugprone-macro-parentheses)

static inline const struct window_holding *usages_holding(const struct usages *usages, uint32_t number)
{
    return number ? &usages->windows.holdings.items[number - 1] : NULL;
}

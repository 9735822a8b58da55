// What a producer has piled up, from the births and deaths of its generations.
#pragma once

#include "analyzer/growth/steps.h"

// The blocks that were born between two samples.
struct generation {
    int64_t birth; // the later sample
    double bytes, blocks;
};

// What becomes of a pile's old items.
enum turnover {
    TURNOVER_NO_PILE,
    TURNOVER_KEEPS,
    TURNOVER_RENEWS,   // they are replaced by ever larger ones, or by ever more
    TURNOVER_REPLACES, // one by one, and neither their number nor their size keeps rising
    TURNOVER_EMPTIES
};

struct pile {
    enum turnover turnover;
    bool swells;       // it renews them with larger ones
    bool is_temporary; // besides, each is mostly gone before the next comes
    bool was_emptied;  // before it grew to this
    // Oldest first. If it keeps them, its survivors; if it renews them, what each added to the level;
    // otherwise, what was alive when it was fullest.
    LIST(struct generation) generations;
    double bytes;
    double collected; // how much of that Python's collector freed
    double let_go;    // how much of that was freed later, with work still to come
};

// `steps` are the process's, and count the runs of a producer whose statement is not counted.
struct pile pile_of_producer(struct pool *pool, const struct timeline *timeline, const struct loop *steps,
                             uint32_t producer);

// What is alive at the end of the steps and was born during them, whether or not its statement repeats.
struct pile pile_of_leftovers(struct pool *pool, const struct timeline *timeline, const struct loop *steps,
                              uint32_t producer);

// `pile` must own its generations, in `pool`.
void pile_add(struct pool *pool, struct pile *pile, struct generation generation);

static inline struct span pile_span(const struct pile *pile)
{
    return pile->generations.count ? (struct span){pile->generations.items[0].birth,
                                                   pile->generations.items[pile->generations.count - 1].birth}
                                   : (struct span){0, -1};
}

// The part that was born within a span. It shares the generations.
struct pile pile_in(const struct pile *pile, struct span span);

// The birth by which it had this share of its bytes.
int64_t pile_reaching(const struct pile *pile, double share);

static inline bool pile_was_garbage(const struct pile *pile)
{
    return 2 * pile->collected > pile->bytes;
}

static inline bool turnover_grows(enum turnover turnover)
{
    return turnover == TURNOVER_KEEPS || turnover == TURNOVER_RENEWS;
}

// Its generations, of which those that lie within one run count once.
int64_t pile_repeats(const struct pile *pile, struct series runs);

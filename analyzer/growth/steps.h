// Finds whose runs are the steps of a process or of a pile. Steps are a unit to report in, and the evidence
// for a pass; piles are found without them.
#pragma once

#include "analyzer/growth/runs.h"

struct loop {
    enum { LOOP_NONE, LOOP_INFERRED, LOOP_OPTIMIZER, LOOP_MARKED } kind;
    uint32_t stack;
    struct series runs; // in `blocks`
    struct span span;   // in which it ran, within the period
    int64_t steps;      // likewise
    bool is_of_tests;
};

// The marked steps; or else an optimizer's; or else the tests; or else the main loop.
struct loop steps_of_process(const struct timeline *timeline);

// The outermost loop that spans most of the work and is no loop over epochs.
struct loop main_loop(const struct timeline *timeline);

// The loops that make a pile's items, counted within its span. Either may be of no kind.
struct pile_loops {
    struct loop step;   // the outermost with a dozen runs, or else the one with the most
    struct loop repeat; // the innermost whose run keeps more than a step may, or else the same
};

// `stack` allocated most of its `bytes`. It took `most` repeats at most, so a loop that ran more often only
// fills one item.
struct pile_loops loops_of_pile(const struct timeline *timeline, uint32_t stack, struct span span,
                                double bytes, double most);

// Just after a sample, counted from the start of the period.
int64_t loop_step_at(const struct timeline *timeline, const struct loop *loop, int64_t sample);

// How often each statement ran, and when.
#pragma once

#include "analyzer/growth/nesting.h"
#include "analyzer/timeline/timeline.h"

// What is known of a stack's innermost frame.
struct frame_runs {
    struct series runs; // under its own callers; in `blocks`, with what was allocated meanwhile in `bytes`
    uint32_t statement; // the first stack that ends in the same expression, under whatever callers
    uint32_t next_alike, first_child, sibling;
    bool makes_tensors; // itself, or in a call
    bool calls_model;   // likewise
    bool is_recursive;  // for `statement` alone: under some callers, one of them is in the same function
    bool is_of_exit;    // so it has no runs
    bool has_nesting, has_all_runs;
    struct nesting nesting; // these two are worked out when first needed, for `statement` alone
    struct series all_runs;
};

// Call once, before the rest.
void runs_prepare(struct timeline *timeline);

// Whoever called it.
struct series runs_of_statement(const struct timeline *timeline, uint32_t stack);

const struct nesting *runs_nesting(const struct timeline *timeline, uint32_t stack);

// The first expression of a source statement to allocate, in the same call as `stack`; or 0. It runs once
// each time that the statement does, whatever loop that has inside.
uint32_t runs_entry_of(const struct timeline *timeline, uint32_t stack, const struct statement *statement);

// Whether an expression lies in a loop that is part of its statement, as that of a comprehension or a `for`
// is. What makes the iterable does not.
bool runs_in_own_loop(const struct timeline *timeline, uint32_t stack);

// The rounds of the comprehension that `stack` is in, if it calls no model and no counted code; or else 0.
int64_t runs_of_plain_comprehension(const struct timeline *timeline, uint32_t stack, struct span span);

static inline int64_t runs_total(struct series runs)
{
    return runs.count ? runs.points[runs.count - 1].amount.blocks : 0;
}

static inline int64_t runs_in(struct series runs, struct span span)
{
    return span.first > span.last
               ? 0
               : series_at(runs, span.last).blocks - series_at(runs, span.first - 1).blocks;
}

// With the one that was under way as the span began, unless another began in its first sample.
static inline int64_t runs_during(struct series runs, struct span span)
{
    bool was_under_way =
        series_at(runs, span.first).blocks && !runs_in(runs, (struct span){span.first, span.first});
    return runs_in(runs, span) + (span.first <= span.last && was_under_way);
}

// How many loops lie round a statement, in all its frames. A callback counts as in one.
int runs_depth(const struct timeline *timeline, uint32_t stack);

// Whether a statement's runs in a span are work, as opposed to a few lines of a log or a summary.
bool runs_are_work(const struct timeline *timeline, uint32_t stack, struct series runs, struct span span);

// Likewise of a whole process that is not the one being judged.
bool runs_of_process_are_work(struct process *outline);

// Adds up the counts of several series.
struct series runs_sum(const struct timeline *timeline, const struct series *all, size_t count);

// Whether it lies in no loop of its own function.
bool runs_once_in_a_call(const struct timeline *timeline, uint32_t stack);

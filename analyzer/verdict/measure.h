// Measures a finding's pile. Nothing alters the result afterwards.
#pragma once

#include "analyzer/findings/finding.h"
#include "analyzer/verdict/use.h"

struct measures {
    struct span span;    // from its first birth to its last
    struct loop loop;    // whose runs are its repeats; of no kind if only its items tell
    int64_t repeats;     // 0 if it can only be timed
    int64_t out_of;      // the runs of its statement meanwhile, if most of those left nothing; or 0
    struct loop steps;   // the unit of its rate
    int64_t steps_grown; // how many of those it grew over, if that was not all of them; or 0
    bool has_own_steps;  // those are not the process's
    double bytes_each, per_step, per_second;
    double gain;         // its bytes, without what one jump accounts for
    bool has_stopped;    // the program went on to repeat other work without it
    bool takes_over;     // it takes the place of other code's blocks, as they die one by one
    bool is_per_thread;  // it may be what each thread keeps from its first run
    bool is_few_figures; // drawn apart from the steps
    bool is_pool;        // it is handles that were made with no work in between, and ended together
    bool is_graphs, is_tensors, is_output; // mostly; the last: made within a model's call
    struct reading_of_pile use;
};

// `steps` are the process's, and `piles` is by producer.
struct measures measure(const struct timeline *timeline, const struct loop *steps, const struct pile *piles,
                        const struct finding *finding);

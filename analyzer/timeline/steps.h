// Chooses, among the loops that the recorder sampled, the one whose iterations are the program's steps.
#pragma once

#include "analyzer/trace/process.h"

enum { LEAST_STEPS = 12 }; // with fewer, warm-up cannot be told from growth

struct point {
    uint32_t sample;
    double position; // the step, or seconds
};

// The samples that a process is judged on.
struct axis {
    enum { AXIS_NONE, AXIS_TIME, AXIS_INFERRED, AXIS_MARKED } kind;
    uint32_t loop; // its site
    int64_t steps;
    LIST(struct point) points;
    size_t first_judged; // points before this are warm-up
};

struct axes {
    struct axis main;
    struct axis later; // another loop that runs after it, such as a final evaluation; may be AXIS_NONE
};

struct step_options {
    double from, to; // seconds since the process began
    uint64_t warmup;
};

struct axes steps_find(struct pool *pool, const struct process *process, struct step_options options);

static inline bool axis_has_steps(const struct axis *axis)
{
    return axis->kind >= AXIS_INFERRED;
}

bool axis_can_judge(const struct axis *axis);

// How many points come at or before a sample, so 0 is before the loop or in its first step.
uint32_t axis_epoch_of(const struct axis *axis, uint32_t sample);

// The step under way at a sample; 0 without steps.
int64_t axis_step_at(const struct axis *axis, uint32_t sample);

#include "analyzer/verdict/evidence.h"

#include "analyzer/timeline/thresholds.h"

#include <math.h>

bool evidence_is_of_helper(const struct study *study)
{
    const struct process *process = study->process;
    if (!process->parent || process_made_tensors(process) || study->loop.kind == LOOP_MARKED ||
        process_seconds(process) >= LONG_LIVED_SECONDS)
        return false;
    for (uint32_t stack = 1; stack < process->stacks.count; stack++)
        if (stack_is_users(process, stack))
            return false;
    return true;
}

bool evidence_suffices(const struct study *study)
{
    const struct timeline *timeline = &study->timeline;
    // An optimizer's step may take several batches, and a test may repeat its work.
    bool may_repeat_within = study->loop.kind == LOOP_INFERRED ||
                             (study->loop.kind == LOOP_OPTIMIZER &&
                              timeline_work(timeline, CLOCK_BACKWARDS, timeline->period) >= REPEATS_TO_FAIL);
    if (study->loop.steps >= REPEATS_TO_PASS ||
        (may_repeat_within && main_loop(timeline).steps >= REPEATS_TO_PASS))
        return true;
    // Work that cannot be counted is judged by time, if it went on for most of it.
    double seconds = timeline_work(timeline, CLOCK_SECONDS, timeline->period);
    double busy = 0;
    for (struct span one = {timeline->period.first, timeline->period.first};
         one.last <= timeline->period.last; one.first = ++one.last)
        if (timeline_work(timeline, CLOCK_ALLOCATIONS, one))
            busy += fmin(timeline_work(timeline, CLOCK_SECONDS, one), seconds / DOZEN);
    return !study->loop.kind && !process_made_tensors(study->process) && 2 * busy > seconds &&
           seconds >= (study->process->parent ? LONG_LIVED_SECONDS : LEAST_SECONDS);
}

#include "analyzer/verdict/errors.h"

#include "analyzer/timeline/thresholds.h"

#include <math.h>

struct errors {
    int64_t count, first; // the second is a sample
    uint32_t stack;       // the most frequent
};

// Those that left the call of `frame`'s function from the same callers, within a span.
static struct errors errors_leaving(const struct timeline *timeline, uint32_t frame, struct span span)
{
    const struct process *process = timeline->process;
    const struct stack *stacks = process->stacks.items;
    struct errors errors = {.first = INT64_MAX};
    int64_t most = 0;
    for (size_t i = 1; i < process->sites.count; i++) {
        uint32_t stack = process->sites.items[i].stack;
        if (process->sites.items[i].kind != SITE_ERRORS || stacks[stack].parent != stacks[frame].parent ||
            stacks[stack].code != stacks[frame].code)
            continue;
        int64_t count = runs_in(timeline->sites[i], span);
        if (count <= 0)
            continue;
        int64_t first = series_in(timeline->sites[i], span).points[0].sample;
        errors = (struct errors){errors.count + count, first < errors.first ? first : errors.first,
                                 count > most ? stack : errors.stack};
        most = count > most ? count : most;
    }
    return errors;
}

// The innermost statement that the same errors left.
static uint32_t origin_of(const struct timeline *timeline, struct errors errors, struct span span)
{
    const struct process *process = timeline->process;
    uint32_t origin = errors.stack;
    for (size_t i = 1; i < process->sites.count; i++) {
        uint32_t stack = process->sites.items[i].stack;
        if (process->sites.items[i].kind != SITE_ERRORS || stack <= origin ||
            2 * runs_in(timeline->sites[i], span) <= errors.count)
            continue;
        uint32_t outer = stack;
        while (outer > origin)
            outer = process->stacks.items[outer].parent;
        origin = outer == origin ? stack : origin;
    }
    return origin;
}

static bool are_about_equal(int64_t count, double other)
{
    return fabs((double)count - other) <= 1 + other / 8;
}

// A call that failed above `frame`'s line, and outside any loop, never came to that line.
static bool failed_before(const struct timeline *timeline, uint32_t failure, uint32_t frame)
{
    const struct nesting *nesting = runs_nesting(timeline, failure);
    return nesting->statement && !nesting->depth && !nesting->is_header &&
           nesting->statement->last_line < (int)timeline->process->stacks.items[frame].place;
}

// All of it was made in one call, which failed, and it was still there when later work had been done.
static bool is_of_one_failure(const struct timeline *timeline, uint32_t site, const struct finding *finding,
                              uint32_t frame, struct errors errors)
{
    const struct stack *stacks = timeline->process->stacks.items;
    struct series calls = timeline->frames[timeline->counted[stacks[frame].parent]].runs;
    if (!errors.count || !calls.count || failed_before(timeline, errors.stack, frame) ||
        runs_in(calls, (struct span){pile_reaching(&finding->pile, 1.0 / NEGLIGIBLE) + 1, errors.first - 1}))
        return false;
    struct series level = timeline->producers.items[timeline->producer_of[site]].series;
    struct span stays = {errors.first + 1, errors.first};
    while (stays.last < timeline->period.last &&
           (double)series_at(level, stays.last + 1).bytes > BULK * finding->shares.items[0].bytes)
        stays.last++;
    for (uint32_t caller = stacks[frame].parent; caller; caller = stacks[caller].parent)
        if (runs_in(timeline->frames[caller].runs, stays) >= 2)
            return true;
    return timeline_work(timeline, CLOCK_TENSORS, stays) >= DOZEN;
}

void errors_explain(const struct timeline *timeline, const struct finding *finding,
                    const struct measures *measures)
{
    const struct process *process = timeline->process;
    uint32_t site = finding_main_site(finding, process);
    const char *advice = json_string_value(json_object_get(finding->json, "advice"));
    bool keeps_exception = advice && strstr(advice, "traceback");
    for (uint32_t frame = process->sites.items[site].stack; frame && finding->pile.generations.count;
         frame = process->stacks.items[frame].parent) {
        if (process->stacks.items[frame].kind != FRAME_PYTHON)
            continue;
        struct span span = {measures->span.first, timeline->period.last};
        struct errors errors = errors_leaving(timeline, frame, span);
        bool each_leaves_one = finding->pile.turnover == TURNOVER_KEEPS && errors.count >= REPEATS_TO_FAIL &&
                               (are_about_equal(errors.count, finding->items) ||
                                are_about_equal(errors.count, finding->shares.items[0].blocks));
        if (!each_leaves_one) {
            span.first = measures->span.last;
            errors = errors_leaving(timeline, frame, span);
            // Any call leaves its cycles to the collector, whether it fails or not.
            if (measures->use.tensors > READ_NEVER ||
                (finding->reach == REACH_AWAITING_GC && !keeps_exception) ||
                !is_of_one_failure(timeline, site, finding, frame, errors))
                continue;
            span.last = errors.first;
            errors = errors_leaving(timeline, frame, span);
        }
        json_t *error =
            place_json(timeline->places, place_of_frame(timeline->places, origin_of(timeline, errors, span)));
        json_object_set_new(error, "count", json_integer(errors.count));
        json_object_set_new(finding->json, "left_by_error", error);
        // A kept exception, a cycle and a known cause each have advice of their own.
        if (!keeps_exception && finding->reach != REACH_UNCOLLECTABLE &&
            !json_string_value(json_object_get(finding->json, "cause")))
            json_object_set_new(
                finding->json, "advice",
                json_string("The exception skips the code that would let this go. Do that in a "
                            "`finally` block, or where the error is caught."));
        return;
    }
}

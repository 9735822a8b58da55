#include "analyzer/json/holding.h"

#include "analyzer/timeline/thresholds.h"

// Under Python, the function that allocates is the Python one: its native callee would be the same for
// everything.
bool holding_is_named_by_stack(const struct process *process, const struct site *site)
{
    uint32_t stack = site->stack;
    while (stack && process->stacks.items[stack].kind == FRAME_NATIVE)
        stack = process->stacks.items[stack].parent;
    return !site->module || site->kind == SITE_TENSOR_DATA ||
           (stack && (process->stacks.items[stack].kind != FRAME_STARTUP || process_runs_python(process)));
}

struct place holding_place(struct study *study, uint32_t number)
{
    const struct site *site = &study->process->sites.items[number];
    if (!holding_is_named_by_stack(study->process, site))
        return place_of_caller(&study->places, site);
    bool is_user = false;
    struct place place = place_of_site(&study->places, number, &is_user);
    enum frame_kind kind = study->process->stacks.items[site->stack].kind;
    if (kind >= FRAME_IMPORT)
        place = kind == FRAME_IMPORT
                    ? (struct place){.file = place.file, .function = "<import>", .line = place.line}
                    : (struct place){.function = "<start-up>"};
    return place;
}

int64_t holding_end_of_work(const struct study *study)
{
    bool ended = study->process->ending != ENDING_NONE && study->loop.steps >= REPEATS_TO_PASS;
    return ended ? study->loop.span.last : study->timeline.period.last;
}

#include "preload/record/growth.h"

#include "preload/core/clock.h"
#include "preload/record/schedule.h"

enum {
    FIRST_CHECK = 5,                // growth is checked at step 5, 10, 20...
    LEAST_GROWTH = 1024,            // between two checks, of a loop with tensors
    LEAST_PLAIN_GROWTH = 48 * 1024, // of one without
    LEAST_BUILDING_GROWTH = 2048,   // a step, for a loop that frees no tensor
    LEAST_STEADY_GROWTH = 512, // a step, for a loop that has had its snapshot; free lists fill more slowly
    MOST_STEADY_MARGIN = 256 * 1024
};

struct activity activity;
uint32_t growth_phase;

void growth_set_steady(bool steady)
{
    uint32_t phase = LOAD(growth_phase);
    if (phase % 2 != steady)
        STORE(growth_phase, phase + 1);
}

void growth_restart(struct growth_watch *loop, uint32_t step)
{
    *loop = (struct growth_watch){.next_check = step > FIRST_CHECK ? step : FIRST_CHECK,
                                  // Another statement of the same loop has led to it, and to its snapshot.
                                  .snapshots_taken = step > FIRST_CHECK && growth_is_steady(),
                                  .start_time = clock_now(),
                                  .bytes_at_check = -1,
                                  .start = activity};
}

static bool has_grown(const struct growth_watch *loop, int64_t rise, bool first)
{
    if (rise < (activity.tensors != loop->start.tensors ? LEAST_GROWTH : LEAST_PLAIN_GROWTH))
        return false;
    // A snapshot from before the loop says nothing about it, even if the process was larger then.
    return first || (rise >= (int64_t)LEAST_STEADY_GROWTH * (loop->steps / 2) &&
                     schedule_grown_since_snapshot(rise / 4));
}

// Loops that build a model or a data set grow too, and are many. They get one snapshot at most, as does
// a library's loop over layers.
static bool deserves_snapshot(const struct growth_watch *loop, struct nature nature, int64_t rise)
{
    bool only_builds = activity.nodes == loop->start.nodes && activity.data_freed == loop->start.data_freed;
    if (clock_now() - loop->start_time > SECOND / 2 || (!only_builds && nature.central))
        return true;
    if (loop->snapshots_taken)
        return false;
    if (only_builds && activity.tensors != loop->start.tensors &&
        rise < (int64_t)LEAST_BUILDING_GROWTH * (loop->steps / 2)) // far from failing the gate
        return false;
    return nature.central || nature.users ||
           (!nature.nested && (!only_builds || rise >= MIB) && !activity.backwards &&
            schedule_snapshots() < 2);
}

// Each loop has its own limit, since each is sampled at its own point of a step.
static void set_steady_limit(struct growth_watch *loop)
{
    int64_t margin = (int64_t)LEAST_STEADY_GROWTH * loop->steps;
    loop->steady_limit = LOAD(ledger.bytes) + (margin < MOST_STEADY_MARGIN ? margin : MOST_STEADY_MARGIN);
    loop->phase = LOAD(growth_phase);
}

static void check_growth(struct thread *thread, struct growth_watch *loop, struct nature nature)
{
    int64_t before = loop->bytes_at_check;
    loop->next_check = loop->steps > UINT32_MAX / 2 ? UINT32_MAX : 2 * loop->steps;
    loop->bytes_at_check = LOAD(ledger.bytes);
    if (before < 0) {
        loop->snapshots_at_check = schedule_snapshots();
        return;
    }
    int64_t rise = loop->bytes_at_check - before;
    if (nature.paces_tensors && rise < (int64_t)LEAST_STEADY_GROWTH * (loop->steps / 2)) {
        growth_set_steady(true);
        set_steady_limit(loop);
    }
    bool first = !loop->snapshots_taken && schedule_snapshots() == loop->snapshots_at_check;
    if (first && activity.nodes != loop->start.nodes && nature.central && (nature.trains || !nature.nested))
        schedule_first_snapshot(thread, nature.trains); // a pinned graph does not grow
    else if (has_grown(loop, rise, first && nature.central) && deserves_snapshot(loop, nature, rise))
        schedule_request(thread, REASON_LOOP);
    else
        return;
    loop->snapshots_taken++;
}

void growth_judge(struct thread *thread, struct growth_watch *loop, struct nature nature)
{
    if (loop->phase != LOAD(growth_phase))
        set_steady_limit(loop);
    else if (LOAD(ledger.bytes) > loop->steady_limit)
        growth_set_steady(false);
    if (loop->steps >= loop->next_check)
        check_growth(thread, loop, nature);
    else if (loop->steps > 2 * FIRST_CHECK && nature.central)
        schedule_check_surge(thread);
}

#include "preload/record/detail.h"

#include "preload/record/activity.h"
#include "preload/record/thread.h"

enum { SPELL_TENSORS = 2048, SPELL_BACKWARDS = 4, GAIN_FOR_EACH_TENSOR = 16 };

bool detail_is_low;
static struct activity began;
static uint64_t ended_at;    // tensors
static int64_t gained, told; // bytes without a stack since then, and before

void detail_begin_spell(void)
{
    began = activity;
    STORE(detail_is_low, false);
    self.allowance = (struct allowance){0}; // other threads lose theirs at their next tensor
}

// A step may be much longer than the least spell: then so is the work before it, or the wait for a few
// backward passes.
void detail_update(void)
{
    uint64_t backwards = LOAD(activity.backwards) - began.backwards;
    if (!LOAD(detail_is_low) && LOAD(activity.tensors) - began.tensors >= SPELL_TENSORS + began.tensors / 8 &&
        (!backwards || backwards >= SPELL_BACKWARDS)) {
        STORE(ended_at, LOAD(activity.tensors));
        STORE(told, LOAD(told) + LOAD(gained));
        STORE(gained, 0);
        STORE(detail_is_low, true);
    }
}

bool detail_note_gain(int64_t bytes)
{
    STORE(gained, LOAD(gained) + bytes);
    // Spells are a sample of the stacks, so a steady leak gets them ever more rarely.
    return LOAD(detail_is_low) && LOAD(gained) > 2 * LOAD(told) &&
           (uint64_t)LOAD(gained) >
               GAIN_FOR_EACH_TENSOR * (LOAD(activity.tensors) - LOAD(ended_at) + SPELL_TENSORS);
}

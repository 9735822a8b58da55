// Data that is in memory twice: while torch.cat joins it, and while weights are loaded or saved.
#include "analyzer/base/text.h"
#include "analyzer/knowledge/roles.h"
#include "analyzer/peak/changes.h"
#include "analyzer/peak/variables.h"

enum { LEAST_PARTS = 3 };

struct join {
    uint32_t earlier; // the result of the last torch.cat from the same line, if this one took it
    uint32_t parts;   // that nothing else reads afterwards
    bool is_taken;    // by a later one
};

static bool is_part(const struct peak_replay *replay, const struct event *event)
{
    const struct usage *usage = &replay->usages->of[event->block];
    return event->kind == WINDOW_READ && usage->last_reader == event->op && !usage->saved &&
           !usage->is_exposed && usage->use > USE_OPTIMIZER_STATE &&
           replay->windows->blocks.items[event->block].maker != event->op;
}

static struct join study_join(const struct peak_replay *replay, uint32_t result)
{
    const struct windows *windows = replay->windows;
    const struct window_block *own = &windows->blocks.items[result];
    struct join join = {0};
    for (uint32_t time = windows->operators.items[own->maker].first; time < own->born; time++) {
        const struct event *event = &windows->events.items[time];
        if (is_part(replay, event) && windows->blocks.items[event->block].site == own->site)
            join.earlier = event->block;
        join.parts += is_part(replay, event);
    }
    return join;
}

// With a list, each part goes once the next is made and nothing else reads it. With one growing tensor, the
// parts go at once already. Returns when the first of it all was made.
static uint32_t drop_parts(const struct peak_replay *replay, struct change *change, const struct join *joins,
                           uint32_t result)
{
    const struct windows *windows = replay->windows;
    uint32_t start = windows->blocks.items[result].born;
    while (joins[result].earlier) {
        change_shrink(replay, change, result = joins[result].earlier, 0, STILL_ALIVE, 0);
        start = windows->blocks.items[result].born;
    }
    uint32_t first = windows->operators.items[windows->blocks.items[result].maker].first, part = 0;
    for (uint32_t time = first; time < windows->blocks.items[result].born; time++) {
        const struct event *event = &windows->events.items[time];
        if (!is_part(replay, event))
            continue;
        const struct window_block *next = &windows->blocks.items[event->block];
        uint32_t reader = replay->usages->of[part].earlier_reader;
        uint32_t read_until = reader ? operator_end(windows, reader) : 0;
        if (part)
            change_shrink(replay, change, part, read_until > next->born ? read_until : next->born,
                          STILL_ALIVE, 0);
        start = next->born < start ? next->born : start;
        part = event->block;
    }
    return start;
}

static void try_join(const struct peak_replay *replay, struct change_table *table, const struct join *joins,
                     uint32_t result, enum effect effect)
{
    const struct window_block *own = &replay->windows->blocks.items[result];
    const struct known_setting *setting = setting_for(replay, effect, block_stack(replay->usages, result));
    if (!setting || !setting->advice)
        return;
    struct place place = change_place(replay, block_stack(replay->usages, result));
    struct change *change = change_for(replay, table, hash_mix(place_hash(place), effect));
    uint32_t start = drop_parts(replay, change, joins, result);
    if (effect == EFFECT_NOT_JOINED)
        change_shrink(replay, change, result, 0, STILL_ALIVE, 0);
    else
        change_add(replay, change, start, own->born, own->bytes);
    const struct rise *point = &replay->points.items[replay->point_from[own->born]];
    uint32_t part = joins[result].earlier;
    for (uint32_t time = own->born; !part && time-- > replay->windows->operators.items[own->maker].first;)
        part = is_part(replay, &replay->windows->events.items[time])
                   ? replay->windows->events.items[time].block
                   : 0;
    change->holder = change->holder ? change->holder : holder_at(replay, part, point);
    change->kind = effect == EFFECT_NOT_JOINED ? "collected" : "concatenation";
    change->place = place;
    change->advice = setting->advice;
    change->keeps_results = setting->keeps_results;
}

static void try_joins(const struct peak_replay *replay, struct change_table *table)
{
    struct pool scratch = {0};
    const struct windows *windows = replay->windows;
    struct join *joins = POOL_NEW(&scratch, struct join, windows->blocks.count);
    EACH_BLOCK (replay, block) {
        if (has_role(windows->operators.items[windows->blocks.items[block].maker].name, ROLE_JOINS) &&
            !windows->operators.items[windows->blocks.items[block].maker].node) {
            joins[block] = study_join(replay, block);
            joins[joins[block].earlier].is_taken = true;
        }
    }
    EACH_BLOCK (replay, block) {
        const struct usage *usage = &replay->usages->of[block];
        if (joins[block].is_taken || (!joins[block].earlier && joins[block].parts < LEAST_PARTS))
            continue;
        try_join(replay, table, joins, block, EFFECT_ALLOCATED_ONCE);
        if (!usage->saved && !usage->is_optimized)
            try_join(replay, table, joins, block, EFFECT_NOT_JOINED);
    }
    pool_release(&scratch);
}

// copy_() takes its destination first. The source becomes the parameter, and the destination is never made.
static void try_loading(const struct peak_replay *replay, struct change_table *table, uint32_t op)
{
    const struct windows *windows = replay->windows;
    const struct window_operator *copy = &windows->operators.items[op];
    const struct event *events = &windows->events.items[copy->first];
    if (operator_end(windows, op) < copy->first + 3 || events[1].kind != WINDOW_READ ||
        events[2].kind != WINDOW_READ || replay->usages->of[events[2].block].last_reader != op)
        return;
    const struct window_block *target = &windows->blocks.items[events[1].block];
    const struct window_block *source = &windows->blocks.items[events[2].block];
    const struct known_setting *setting = setting_for(replay, EFFECT_ONE_COPY, copy->stack);
    if (!setting || target->bytes != source->bytes || target->device != source->device ||
        replay->usages->of[events[1].block].saved - 1 < copy->first)
        return;
    struct place place = change_place(replay, copy->stack);
    struct change *change = change_for(replay, table, hash_mix(place_hash(place), EFFECT_ONE_COPY));
    change_shrink(replay, change, events[1].block, 0, copy->first, 0);
    change_shrink(replay, change, events[2].block, copy->first, STILL_ALIVE, 0);
    change->kind = "second_copy";
    change->place = place;
    change->advice = setting->advice;
    change->keeps_results = setting->keeps_results;
}

// A clone that is only saved.
static void try_saving(const struct peak_replay *replay, struct change_table *table, uint32_t block)
{
    const struct usage *usage = &replay->usages->of[block];
    const struct window_operator *maker =
        &replay->windows->operators.items[replay->windows->blocks.items[block].maker];
    if (!usage->is_stored || !usage->end_is_known || !text_is(maker->name, "aten::clone") ||
        replay->usages->works[usage->last_reader].phase != PHASE_SAVING)
        return;
    // If the model goes on training before the save, the copy is of an earlier state.
    for (uint32_t i = replay->windows->blocks.items[block].maker; i < usage->last_reader; i++)
        if (replay->usages->works[i].phase != PHASE_OTHER && replay->usages->works[i].phase != PHASE_SAVING &&
            replay->windows->operators.items[i].stack != maker->stack &&
            !has_role(replay->windows->operators.items[i].name, ROLE_MAKES_VIEW))
            return;
    struct place place = change_place(replay, maker->stack);
    struct change *change = change_for(replay, table, place_hash(place));
    change_shrink(replay, change, block, 0, STILL_ALIVE, 0);
    change->kind = "second_copy";
    change->place = place;
    change->advice = "These copies are only saved. Save the tensors themselves.";
    change->keeps_results = true;
}

void changes_of_copies(const struct peak_replay *replay, changes *list)
{
    struct change_table table = {0};
    try_joins(replay, &table);
    for (uint32_t i = 1; i < replay->windows->operators.count; i++)
        if (replay->usages->works[i].phase == PHASE_LOADING &&
            text_is(replay->windows->operators.items[i].name, "aten::copy_"))
            try_loading(replay, &table, i);
    EACH_BLOCK (replay, block)
        try_saving(replay, &table, block);
    changes_take(replay, list, &table);
}

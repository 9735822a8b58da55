#include "analyzer/json/step_timeline.h"

#include "analyzer/base/text.h"
#include "analyzer/findings/finding.h"
#include "analyzer/peak/changes.h"
#include "analyzer/peak/variables.h"

#include <math.h>

enum { LEAST_SHARE = 100 }; // one part in so many of the peak, for a holder to be named

struct band {
    enum use role;
    const char *holder;
    double *bytes, *dead; // by column
    double most;
};

struct drawing {
    struct pool pool;
    const struct peak_replay *replay;
    LIST(const struct rise *) columns;
    size_t top; // a column
    struct map numbers;
    LIST(struct band) bands;
    struct map asked; // sites and roles
    LIST(const char *) holders;
};

static enum phase phase_at(const struct peak_replay *replay, size_t point)
{
    return replay->usages->works[replay->points.items[point].op].phase;
}

static bool is_training(enum phase phase)
{
    return phase == PHASE_FORWARD || phase == PHASE_BACKWARD || phase == PHASE_OPTIMIZER;
}

// A training step begins with the first forward pass after an optimizer's step, or else after a backward
// pass. Other work begins where the phase changes.
static bool begins_step(enum phase before, enum phase phase, bool has_optimizer)
{
    if (!is_training(before) || !is_training(phase))
        return before != phase;
    return phase == PHASE_FORWARD && before == (has_optimizer ? PHASE_OPTIMIZER : PHASE_BACKWARD);
}

// Of points. Those of no phase go with the step before them, unless the peak is among them.
static struct span step_of_peak(const struct peak_replay *replay)
{
    const struct window *window = windows_at(replay->windows, replay_time(replay));
    size_t first = replay->point_from[window->first];
    size_t end = replay->point_from[window->end];
    bool has_optimizer = false;
    for (size_t point = first; point < end; point++)
        has_optimizer |= phase_at(replay, point) == PHASE_OPTIMIZER;
    enum phase before = PHASE_OTHER;
    for (size_t point = first; point < end; point++) {
        enum phase phase = phase_at(replay, point);
        if (phase && begins_step(before, phase, has_optimizer))
            *(point <= replay->top ? &first : &end) = point;
        before = phase ? phase : before;
    }
    return (struct span){(int64_t)first, (int64_t)end - 1};
}

// Each column is the highest of its points, so that no spike is lost.
static void choose_columns(struct drawing *drawing, size_t most)
{
    const struct peak_replay *replay = drawing->replay;
    struct span step = step_of_peak(replay);
    size_t points = (size_t)(step.last - step.first + 1);
    size_t count = points < most ? points : most;
    const struct rise *top = &replay->points.items[replay->top];
    for (size_t column = 0; column < count; column++) {
        const struct rise *highest = replay->points.items + step.first + column * points / count;
        const struct rise *end = replay->points.items + step.first + (column + 1) * points / count;
        bool has_top = highest <= top && top < end;
        for (const struct rise *point = highest; point < end; point++)
            highest = point->bytes > highest->bytes ? point : highest;
        drawing->top = has_top ? column : drawing->top;
        LIST_ADD(&drawing->pool, drawing->columns, has_top ? top : highest);
    }
}

static struct band *band_for(struct drawing *drawing, enum use role, const char *holder)
{
    uint32_t number = map_number(&drawing->pool, &drawing->numbers, hash_string(role + 1, holder));
    if (number == drawing->bands.count)
        LIST_ADD(&drawing->pool, drawing->bands,
                 (struct band){role, holder, POOL_NEW(&drawing->pool, double, drawing->columns.count),
                               POOL_NEW(&drawing->pool, double, drawing->columns.count), 0});
    return &drawing->bands.items[number];
}

static void add(struct band *band, size_t column, double bytes, double dead)
{
    band->bytes[column] += bytes;
    band->dead[column] += dead;
    band->most = fmax(band->most, band->bytes[column]);
}

// The search is slow, so one block answers for its site. One that is being made has no holder yet.
static const char *holder_of(struct drawing *drawing, uint32_t number, enum use role,
                             const struct rise *point)
{
    const struct window_block *block = &drawing->replay->windows->blocks.items[number];
    bool is_new = block->maker == point->op && role != USE_SAVED;
    if (is_new && role > USE_OPTIMIZER_STATE)
        return NULL;
    uint32_t asked = map_number(&drawing->pool, &drawing->asked, hash_mix(block->site, role));
    if (asked == drawing->holders.count)
        LIST_ADD(&drawing->pool, drawing->holders, NULL);
    const char **holder = &drawing->holders.items[asked];
    if (!*holder && !is_new) {
        *holder = holder_at(drawing->replay, number, point);
        *holder = *holder ? *holder : "";
    }
    return *holder && **holder ? *holder : NULL;
}

// A run's last step is the last use of the model too, which is no waste. So that counts only if it came
// earlier.
static void add_blocks(struct drawing *drawing, size_t column, const uint32_t *unused_from)
{
    const struct peak_replay *replay = drawing->replay;
    const struct rise *point = drawing->columns.items[column];
    EACH_BLOCK (replay, number) {
        const struct window_block *block = &replay->windows->blocks.items[number];
        if (!block_is_alive(block, point->time))
            continue;
        enum use role = usage_role(replay->usages, number, point->time);
        bool is_models = role == USE_PARAMETERS || role == USE_OPTIMIZER_STATE;
        bool is_dead = unused_from[number] <= (is_models ? drawing->columns.items[0] : point)->time;
        add(band_for(drawing, role, holder_of(drawing, number, role, point)), column, (double)block->bytes,
            is_dead ? (double)block->bytes : 0);
    }
}

// What the windows know only as a total is shared out as it was at the peak.
static void add_rest(struct drawing *drawing, const struct uses *uses)
{
    static const enum use ROLES[] = {USE_IMPORTS,       USE_PARAMETERS,      USE_OPTIMIZER_STATE,
                                     USE_PRIVATE_POOLS, USE_OUTSIDE_PYTORCH, USE_PYTHON};
    double outside[USES];
    memcpy(outside, uses->totals, sizeof outside);
    for (size_t i = 0; i < drawing->bands.count; i++)
        outside[drawing->bands.items[i].role] -= drawing->bands.items[i].bytes[drawing->top];
    for (size_t column = 0; column < drawing->columns.count; column++) {
        const struct rise *point = drawing->columns.items[column];
        double left = (double)(point->bytes - point->requested - point->tensors);
        for (size_t i = 0; i < COUNT_OF(ROLES); i++) {
            double bytes = fmin(left, fmax(outside[ROLES[i]], 0));
            add(band_for(drawing, ROLES[i], NULL), column, bytes, 0);
            left -= bytes;
        }
        add(band_for(drawing, drawing->replay->device < 0 ? USE_NATIVE : USE_OTHER_TENSORS, NULL), column,
            left, 0);
    }
}

static json_t *amounts_json(const double *bytes, size_t count)
{
    json_t *list = json_array();
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += bytes[i];
    for (size_t i = 0; sum > 0 && i < count; i++)
        json_array_append_new(list, amount_json(bytes[i]));
    return list;
}

static json_t *bands_json(struct drawing *drawing)
{
    size_t columns = drawing->columns.count;
    for (size_t i = 0; i < drawing->bands.count; i++) {
        struct band small = drawing->bands.items[i];
        if (!small.holder || LEAST_SHARE * small.most >= (double)drawing->replay->highest)
            continue;
        drawing->bands.items[i].most = 0;
        for (size_t column = 0; column < columns; column++)
            add(band_for(drawing, small.role, NULL), column, small.bytes[column], small.dead[column]);
    }
    json_t *list = json_array();
    for (size_t i = 0; i < drawing->bands.count; i++) {
        const struct band *band = &drawing->bands.items[i];
        if (band->most >= 1)
            json_array_append_new(list, json_pack("{ss so so so}", "role", use_name(band->role), "holder",
                                                  json_text(band->holder), "bytes",
                                                  amounts_json(band->bytes, columns), "dead_bytes",
                                                  amounts_json(band->dead, columns)));
    }
    return list;
}

// In a backward pass, the line is that of the forward operator.
static json_t *column_json(const struct peak_replay *replay, const struct rise *point)
{
    const struct window_operator *entry = &replay->windows->operators.items[point->op];
    uint32_t stack = entry->forward ? replay->windows->operators.items[entry->forward].stack : entry->stack;
    struct place place = place_of_statement(replay->heap->places, stack);
    return json_pack("{ss so so si}", "phase", phase_name(replay->usages->works[point->op].phase), "operator",
                     json_text(entry->node && *entry->node ? entry->node : entry->name), "file",
                     json_text(place.file ? file_name_of(place.file) : NULL), "line", place.line);
}

json_t *step_timeline_json(const struct peak_replay *replay, const struct uses *uses, size_t columns)
{
    if (!replay->has_peak)
        return json_null();
    struct drawing drawing = {.replay = replay};
    choose_columns(&drawing, columns);
    const uint32_t *unused_from = unused_times(&drawing.pool, replay);
    // The peak's column comes first, so that holders are named as in its table.
    add_blocks(&drawing, drawing.top, unused_from);
    json_t *moments = json_array();
    for (size_t column = 0; column < drawing.columns.count; column++) {
        if (column != drawing.top)
            add_blocks(&drawing, column, unused_from);
        json_array_append_new(moments, column_json(replay, drawing.columns.items[column]));
    }
    add_rest(&drawing, uses);
    json_t *json = json_pack("{so sI so}", "moments", moments, "peak", (json_int_t)drawing.top, "bands",
                             bands_json(&drawing));
    pool_release(&drawing.pool);
    return json;
}

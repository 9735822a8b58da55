#include "analyzer/base/text.h"
#include "analyzer/findings/finding.h"
#include "analyzer/graph/graph.h"
#include "analyzer/holders/shown.h"
#include "analyzer/json/savings.h"
#include "analyzer/json/sort.h"
#include "analyzer/peak/variables.h"

#include <stdlib.h>

enum { MOST_ROWS = 20, LEAST_SHARE = 200 }; // one part in so many of the tensors

// Rows that are added up by a key.
struct row {
    int64_t bytes, count;
    enum phase phase;
    uint32_t example;
    const char *holder;
};

struct rows {
    struct map numbers;
    LIST(struct row) all;
};

static struct row *row_for(struct pool *pool, struct rows *rows, uint64_t key)
{
    uint32_t number = map_number(pool, &rows->numbers, key);
    if (number == rows->all.count)
        LIST_ADD(pool, rows->all, (struct row){0});
    return &rows->all.items[number];
}

static int by_bytes(const void *a, const void *b)
{
    const struct row *first = a, *second = b;
    int order = DESCENDING(first->bytes, second->bytes);
    return order ? order : DESCENDING(second->example, first->example);
}

static void keep_largest(struct rows *rows, int64_t least)
{
    LIST_SORT(rows->all, by_bytes);
    while (rows->all.count > MOST_ROWS ||
           (rows->all.count && rows->all.items[rows->all.count - 1].bytes < least))
        rows->all.count--;
}

static json_t *phases_json(const struct peak_replay *replay)
{
    struct rows rows = {0};
    const struct stack *frames = replay->usages->process->stacks.items;
    for (size_t i = 0; i < replay->points.count; i++) {
        const struct rise *point = &replay->points.items[i];
        const struct work *work = &replay->usages->works[point->op];
        // A call's own function speaks for the helpers that it calls next.
        uint32_t frame = replay->usages->works[work->call && work->phase ? work->call : point->op].frame;
        frame = work->phase == PHASE_BACKWARD ? work->frame : frame;
        struct row *row = row_for(replay->pool, &rows, hash_mix(work->phase + 1, frames[frame].code));
        bool is_telling = point->tensors >= replay_least(replay) ||
                          replay->points.items[replay->top].tensors < replay_least(replay);
        if (point->bytes - point->requested > row->bytes && is_telling)
            *row = (struct row){point->bytes - point->requested, .phase = work->phase, .example = frame};
    }
    // Making a step's inputs is no work of its own.
    for (struct row *row = rows.all.items; row && row < rows.all.items + rows.all.count; row++)
        for (const struct row *other = rows.all.items; !row->phase && other < rows.all.items + rows.all.count;
             other++)
            if (other->phase && other->bytes >= row->bytes &&
                frames[other->example].code == frames[row->example].code)
                row->bytes = 0;
    keep_largest(&rows, 1);
    json_t *list = json_array();
    for (size_t i = 0; i < rows.all.count; i++) {
        json_t *phase =
            place_json(replay->heap->places, place_of_frame(replay->heap->places, rows.all.items[i].example));
        json_object_set_new(phase, "name", json_string(phase_name(rows.all.items[i].phase)));
        json_object_set_new(phase, "bytes", amount_json((double)rows.all.items[i].bytes));
        json_array_append_new(list, phase);
    }
    return list;
}

static json_t *shape_json(const struct shape *shape)
{
    json_t *sizes = shape->dtype ? json_array() : json_null();
    for (uint32_t i = 0; i < shape->dimensions; i++)
        json_array_append_new(sizes, json_integer((json_int_t)shape->sizes[i]));
    return sizes;
}

// In a backward pass, the line and the module are those of the forward operator.
static json_t *tensor_json(const struct peak_replay *replay, const struct row *row)
{
    const struct window_block *block = &replay->windows->blocks.items[row->example];
    const struct window_operator *maker = &replay->windows->operators.items[block->maker];
    const struct window_operator *forward = &replay->windows->operators.items[maker->forward];
    const struct site *site = &replay->usages->process->sites.items[block->site];
    const struct shape *shape = &replay->windows->shapes.items[block->shape];
    uint32_t layer = maker->forward && !site->layer ? forward->layer : site->layer;
    struct place place = place_of_statement(replay->heap->places,
                                            maker->forward && !site->layer ? forward->stack : site->stack);
    return json_pack("{so sI so so so so ss so so so}", "bytes", amount_json((double)row->bytes), "count",
                     (json_int_t)row->count, "shape", shape_json(shape), "dtype",
                     json_text(dtype_name(shape->dtype)), "operator", json_text(maker->name), "node",
                     json_text(maker->node), "role",
                     use_name(usage_role(replay->usages, row->example, replay_time(replay))), "holder",
                     json_text(row->holder), "site", place_json_or_null(replay->heap->places, place),
                     "module", json_text(layer ? shown_layer_path(replay->pool, replay->heap, layer) : NULL));
}

// Alike blocks of one site have one holder, so it is looked for once.
static void set_holders(json_t *peak, const struct peak_replay *replay)
{
    const struct rise *top = &replay->points.items[replay->top];
    struct rows alike = {0}, holders = {0};
    EACH_BLOCK (replay, number) {
        const struct window_block *block = &replay->windows->blocks.items[number];
        const struct window_operator *maker = &replay->windows->operators.items[block->maker];
        if (!block_is_alive(block, top->time))
            continue;
        enum use role = usage_role(replay->usages, number, top->time);
        uint64_t key = hash_mix(hash_mix(hash_mix(1, block->site), role), block->maker == top->op);
        key = hash_mix(key, role == USE_TEMPORARIES || block->bytes > top->tensors / MOST_ROWS ? number : 0);
        struct row *row =
            row_for(replay->pool, &alike, hash_string(hash_mix(key, block->shape), maker->node));
        row->bytes += block->bytes;
        row->example = row->count++ ? row->example : number;
    }
    for (struct row *row = alike.all.items; row && row < alike.all.items + alike.all.count; row++) {
        if (!(row->holder = holder_at(replay, row->example, top)))
            continue;
        struct row *holder =
            row_for(replay->pool, &holders,
                    hash_string(usage_role(replay->usages, row->example, top->time) + 1, row->holder));
        *holder = (struct row){holder->bytes + row->bytes, .example = row->example, .holder = row->holder};
    }
    keep_largest(&alike, top->tensors / LEAST_SHARE);
    keep_largest(&holders, top->tensors / LEAST_SHARE);
    for (size_t i = 0; i < alike.all.count; i++)
        json_array_append_new(json_object_get(peak, "tensors"), tensor_json(replay, &alike.all.items[i]));
    for (const struct row *row = holders.all.items; row && row < holders.all.items + holders.all.count; row++)
        json_array_append_new(json_object_get(peak, "holders"),
                              json_pack("{so so ss}", "name", json_text(row->holder), "bytes",
                                        amount_json((double)row->bytes), "role",
                                        use_name(usage_role(replay->usages, row->example, top->time))));
}

void replay_set_json(json_t *peak, const struct peak_replay *replay)
{
    json_int_t cut_short = 0;
    for (size_t i = 0; i < replay->windows->all.count; i++)
        cut_short += replay->windows->all.items[i].is_cut_short;
    json_object_set_new(peak, "windows",
                        json_pack("{sI sI sb}", "count", (json_int_t)replay->windows->all.count, "cut_short",
                                  cut_short, "have_peak", replay->has_peak));
    json_object_set_new(peak, "phases", phases_json(replay));
    json_object_set_new(peak, "holders", json_array());
    json_object_set_new(peak, "tensors", json_array());
    if (replay->has_peak)
        set_holders(peak, replay);
}

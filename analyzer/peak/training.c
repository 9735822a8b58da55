// Changes to gradients, to the optimizer, and to which parameters are trained.
#include "analyzer/holders/shown.h"
#include "analyzer/peak/changes.h"

enum { LEAST_SHARE_FROZEN = 10 }; // one part in so many of the gradients

static struct place users_place(const struct peak_replay *replay, uint32_t stack)
{
    bool is_user = false;
    return place_of_stack(replay->heap->places, stack, &is_user);
}

static void try_zero_grad(const struct peak_replay *replay, changes *list)
{
    struct change change = {
        "gradients", ".grad",
        "The last step's gradients are still there while the next work runs. Call zero_grad() "
        "right after this step().",
        .keeps_results = true};
    EACH_BLOCK (replay, block) {
        const struct usage *usage = &replay->usages->of[block];
        if (usage->use != USE_GRADIENTS || !usage->end_is_known ||
            replay->usages->works[usage->last_reader].phase != PHASE_OPTIMIZER)
            continue;
        size_t edits = change.edits.count;
        change_shrink(replay, &change, block, replay->usages->phase_ends[usage->last_reader], STILL_ALIVE, 0);
        if (change.edits.count && !edits)
            change.place = change_place(replay, replay->windows->operators.items[usage->last_reader].stack);
    }
    if (change.edits.count)
        LIST_ADD(replay->pool, *list, change);
}

static void try_optimizer(const struct peak_replay *replay, changes *list)
{
    struct change plain = {"optimizer_state", "the optimizer",
                           .advice = "Use an optimizer that keeps no state, such as SGD without momentum."};
    struct change_table table = {0};
    uint32_t asked = 0;
    const struct known_setting *setting = NULL;
    EACH_BLOCK (replay, block) {
        enum use use = replay->usages->of[block].use;
        uint32_t stack = block_stack(replay->usages, block);
        if (block_phase(replay->usages, block) != PHASE_OPTIMIZER || use < USE_OPTIMIZER_STATE)
            continue;
        change_shrink(replay, &plain, block, 0, STILL_ALIVE, 0);
        if (use == USE_OPTIMIZER_STATE && !place_is_known(plain.place))
            plain.place = users_place(replay, stack);
        setting = stack == asked ? setting : setting_for(replay, EFFECT_NO_TEMPORARIES, asked = stack);
        if (use != USE_TEMPORARIES || !setting)
            continue;
        struct change *change = change_for(replay, &table, (uintptr_t)setting);
        if (!change->kind)
            *change = (struct change){"setting", "the optimizer", setting->advice, users_place(replay, stack),
                                      .keeps_results = setting->keeps_results};
        change_shrink(replay, change, block, 0, STILL_ALIVE, 0);
    }
    if (place_is_known(plain.place))
        LIST_ADD(replay->pool, *list, plain);
    changes_take(replay, list, &table);
}

static void try_bucket_views(const struct peak_replay *replay, changes *list)
{
    struct change change = {0};
    EACH_BLOCK (replay, block) {
        const struct usage *usage = &replay->usages->of[block];
        uint32_t stack = block_stack(replay->usages, block);
        const struct known_setting *setting = usage->use == USE_COMMUNICATION && !change.kind
                                                  ? setting_for(replay, EFFECT_GRADIENTS_ARE_VIEWS, stack)
                                                  : NULL;
        if (setting)
            change = (struct change){"setting", "DDP's reducer", setting->advice, users_place(replay, stack),
                                     .keeps_results = setting->keeps_results};
        if (change.kind && usage->use == USE_GRADIENTS && usage->accumulated)
            change_shrink(replay, &change, block, usage->accumulated, STILL_ALIVE, 0);
    }
    if (change.edits.count)
        LIST_ADD(replay->pool, *list, change);
}

// As a weight's gradient, its transpose and its state are.
static bool have_same_sizes(const struct windows *windows, uint32_t first, uint32_t second)
{
    const struct window_block *a = &windows->blocks.items[first], *b = &windows->blocks.items[second];
    const struct shape *x = &windows->shapes.items[a->shape], *y = &windows->shapes.items[b->shape];
    return a->bytes == b->bytes &&
           (!a->shape || !b->shape ||
            (x->dimensions == y->dimensions && (x->sizes[0] == y->sizes[0] || x->sizes[0] == y->sizes[1])));
}

// Its gradient, the terms of that, and the optimizer's tensors for it are all told by their size.
static void try_freezing(const struct peak_replay *replay, changes *list, uint32_t gradient)
{
    const struct windows *windows = replay->windows;
    const struct window_operator *forward =
        &windows->operators.items[windows->operators.items[windows->blocks.items[gradient].maker].forward];
    if (!forward->layer)
        return;
    const char *shape = block_shape_words(replay, gradient);
    struct change change = {"frozen_parameter", shown_layer_path(replay->pool, replay->heap, forward->layer),
                            .place = change_place(replay, forward->stack)};
    change.advice = pool_format(
        replay->pool, "If the %s%sparameter of %s need not be trained, call requires_grad_(False) on it.",
        shape ? shape : "", shape ? " " : "", *change.holder ? change.holder : "the model");
    EACH_BLOCK (replay, block) {
        enum phase phase =
            have_same_sizes(windows, block, gradient) ? block_phase(replay->usages, block) : PHASE_OTHER;
        if (phase == PHASE_BACKWARD || phase == PHASE_OPTIMIZER)
            change_shrink(replay, &change, block, 0, STILL_ALIVE, 0);
    }
    LIST_ADD(replay->pool, *list, change);
}

// Among the gradients of the first pass: one that stands out, and is not all that is trained.
static void find_large_parameters(const struct peak_replay *replay, changes *list)
{
    struct pool scratch = {0};
    LIST(uint32_t) gradients = {0};
    int64_t total = 0;
    uint32_t end = STILL_ALIVE;
    EACH_BLOCK (replay, block) {
        const struct window_block *own = &replay->windows->blocks.items[block];
        if (replay->usages->of[block].use != USE_GRADIENTS || !own->maker || own->born >= end)
            continue;
        end = replay->usages->phase_ends[own->maker];
        total += own->bytes;
        LIST_ADD(&scratch, gradients, block);
    }
    for (size_t i = 0; gradients.count > 1 && i < gradients.count; i++) {
        bool is_alone = LEAST_SHARE_FROZEN * replay->windows->blocks.items[gradients.items[i]].bytes >= total;
        for (size_t k = 0; is_alone && k < gradients.count; k++)
            is_alone = k == i || !have_same_sizes(replay->windows, gradients.items[i], gradients.items[k]);
        if (is_alone)
            try_freezing(replay, list, gradients.items[i]);
    }
    pool_release(&scratch);
}

void changes_of_training(const struct peak_replay *replay, changes *list)
{
    try_zero_grad(replay, list);
    try_optimizer(replay, list);
    try_bucket_views(replay, list);
    find_large_parameters(replay, list);
}

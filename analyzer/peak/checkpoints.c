// Activation checkpointing. A call of a layer keeps only its inputs and its result, and makes the rest again
// when the backward pass comes to it.
#include "analyzer/base/text.h"
#include "analyzer/holders/shown.h"
#include "analyzer/knowledge/roles.h"
#include "analyzer/peak/changes.h"

#include <stdlib.h>

enum { MOST_LAYERS_TRIED = 256 };

struct layer_call {
    uint32_t layer;
    uint32_t first, last;          // operators
    uint32_t recomputed, finished; // the times of its part of the backward pass; 0 if there was none
};

typedef LIST(struct layer_call) layer_calls;

// Only what can be called can be checkpointed.
static bool is_callable(const struct layer *layer)
{
    return layer->parent && !text_is(layer->class, "ModuleList") && !text_is(layer->class, "ModuleDict");
}

// For each layer, the runs of operators within it.
static layer_calls *find_calls(struct pool *pool, const struct peak_replay *replay)
{
    const struct usages *usages = replay->usages;
    const struct layer *layers = usages->process->layers.items;
    const struct window_operator *operators = replay->windows->operators.items;
    layer_calls *calls = POOL_NEW(pool, layer_calls, usages->process->layers.count);
    for (uint32_t i = 1; i < replay->windows->operators.count; i++) {
        uint32_t forward = operators[i].node ? operators[i].forward : 0;
        for (uint32_t layer = usages->works[i].phase == PHASE_FORWARD ? operators[i].layer : 0; layer;
             layer = layers[layer].parent) {
            struct layer_call *last = calls[layer].count ? &calls[layer].items[calls[layer].count - 1] : NULL;
            if (last && last->last == i - 1 && !operators[i].begins_call)
                last->last = i;
            else
                LIST_ADD(pool, calls[layer], (struct layer_call){layer, i, .last = i});
        }
        for (uint32_t layer = operators[forward].layer; layer; layer = layers[layer].parent) {
            struct layer_call *call = calls[layer].items + calls[layer].count;
            while (call > calls[layer].items && call[-1].last >= forward)
                call--;
            if (call == calls[layer].items + calls[layer].count || call->first > forward)
                continue;
            call->recomputed = call->recomputed ? call->recomputed : operators[i].first;
            call->finished = operator_end(replay->windows, i);
        }
    }
    return calls;
}

// Computing it again needs the same temporaries as the first time, at their most beyond what is saved.
static void try_call(const struct peak_replay *replay, struct change *change, const struct layer_call *call)
{
    const struct windows *windows = replay->windows;
    uint32_t start = windows->operators.items[call->first].first, end = operator_end(windows, call->last);
    uint32_t back = call->recomputed ? call->recomputed : STILL_ALIVE;
    if (!call->recomputed && replay->usages->process->ending == ENDING_EXIT &&
        !replay->usages->process->exit_code && !windows_at(windows, start)->is_closed)
        return;
    int64_t live = 0, most = 0, kept = 0;
    uint32_t last_input = 0;
    for (uint32_t time = start; time < end; time++) {
        const struct event *event = &windows->events.items[time];
        const struct window_block *block =
            &windows->blocks.items[event->kind == WINDOW_REST ? 0 : event->block];
        const struct usage *usage = &replay->usages->of[block - windows->blocks.items];
        if (block->device != replay->device || !block->bytes)
            continue;
        if (block->born < start) {
            bool is_input =
                event->kind == WINDOW_READ && usage->use == USE_ACTIVATIONS && event->block > last_input;
            if (is_input && call->recomputed)
                change_add(replay, change, block->died, call->finished, block->bytes);
            last_input = is_input ? event->block : last_input;
            continue;
        }
        live += event->kind == WINDOW_BIRTH ? block->bytes : event->kind == WINDOW_DEATH ? -block->bytes : 0;
        most = live > most ? live : most;
        if (event->kind != WINDOW_BIRTH || !usage->saved || usage->saved >= end || block->died < end)
            continue;
        kept += block->bytes;
        if (usage->forward_reader <= call->last)
            change_shrink(replay, change, event->block, end, back, 0);
    }
    if (call->recomputed) {
        uint32_t point = replay->point_from[back];
        if (point < replay->points.count)
            change_add(replay, change, back, replay->points.items[point].time + 1, most - kept);
    }
}

static bool is_index(const char *name)
{
    return *name && !name[strspn(name, "0123456789")];
}

bool layer_is_numbered(const struct process *process, uint32_t layer)
{
    while (layer && !is_index(process->layers.items[layer].name))
        layer = process->layers.items[layer].parent;
    return layer;
}

// The same for the layers of one class in one stack of them.
static uint64_t group_of(const struct layer *layers, uint32_t layer)
{
    uint64_t key = hash_string(1, layers[layer].class);
    for (; layer; layer = layers[layer].parent)
        key = hash_string(key, is_index(layers[layer].name) ? "*" : layers[layer].name);
    return key;
}

// The outermost numbered layers, and the model's own children that have none.
static bool is_offered(const struct process *process, uint32_t number)
{
    const struct layer *layer = &process->layers.items[number];
    bool is_plain_child = layer->depth == 2;
    for (uint32_t i = number + 1; is_plain_child && i < process->layers.count; i++) {
        uint32_t outer = i;
        while (outer > number)
            outer = process->layers.items[outer].parent;
        is_plain_child = outer != number || !is_index(process->layers.items[i].name);
    }
    return is_callable(layer) && !layer_is_numbered(process, layer->parent) &&
           (is_index(layer->name) || is_plain_child);
}

// The line that calls it: the frame below as many modules as run round it.
static struct place place_of_call(const struct peak_replay *replay, const struct layer_call *call)
{
    const struct process *process = replay->usages->process;
    const struct window_operator *first = &replay->windows->operators.items[call->first];
    int inner = 1;
    for (uint32_t layer = first->layer; layer != call->layer; layer = process->layers.items[layer].parent)
        inner += is_callable(&process->layers.items[layer]);
    uint32_t stack = first->stack;
    for (uint32_t found = 0; inner-- && (found = stack_find(process, stack, "*:_wrapped_call_impl"));)
        stack = process->stacks.items[found].parent;
    return change_place(replay, stack);
}

// A layer within `outer` that may change its own state in each call; or null.
static const char *stateful_part(const struct process *process, uint32_t outer)
{
    for (const struct site *site = process->sites.items + 1;
         site < process->sites.items + process->sites.count; site++) {
        uint32_t layer = site->layer;
        while (layer && layer != outer)
            layer = process->layers.items[layer].parent;
        if (layer && has_role(process->layers.items[site->layer].class, ROLE_HAS_STATE))
            return process->layers.items[site->layer].class;
        if (layer && has_role(frame_file(process, site->stack), ROLE_HAS_STATE))
            return "spectral_norm";
    }
    return NULL;
}

static void describe(const struct peak_replay *replay, struct change *change, const struct layer_call *call)
{
    const struct layer *layer = &replay->usages->process->layers.items[call->layer];
    const char *parent = shown_layer_path(replay->pool, replay->heap, layer->parent);
    bool is_group = change->kind;
    change->kind = "checkpointing";
    const char *stateful = stateful_part(replay->usages->process, call->layer);
    change->keeps_results = (!is_group || change->keeps_results) && !stateful;
    change->place = place_of_call(replay, call);
    const char *model = replay->usages->process->layers.items[layer->parent].class;
    change->holder = is_group ? pool_format(replay->pool, "%s.*", *parent ? parent : model)
                              : shown_layer_path(replay->pool, replay->heap, call->layer);
    bool has_switch = is_group && change->place.file && strstr(change->place.file, "/transformers/");
    change->advice = pool_format(
        replay->pool, "Checkpoint %s%s%s%s, %s. The backward pass then computes %s again%s.",
        is_group ? "each " : "", is_group ? layer->class : "", is_group ? " of " : "", change->holder,
        has_switch ? "with model.gradient_checkpointing_enable()"
                   : "with torch.utils.checkpoint.checkpoint(layer, x, use_reentrant=False)",
        is_group ? "them" : "it",
        change->keeps_results ? ""
                              : pool_format(replay->pool, ", so %s updates its running state twice a step",
                                            stateful ? stateful : "a norm"));
}

void changes_of_layers(const struct peak_replay *replay, changes *list)
{
    struct pool scratch = {0};
    struct change_table table = {0};
    const struct process *process = replay->usages->process;
    const layer_calls *calls = find_calls(&scratch, replay);
    for (uint32_t layer = 1; layer < process->layers.count; layer++) {
        if (!calls[layer].count || !is_offered(process, layer))
            continue;
        struct change *change = change_for(replay, &table, group_of(process->layers.items, layer));
        describe(replay, change, calls[layer].items);
        for (size_t i = 0; i < calls[layer].count; i++)
            try_call(replay, change, &calls[layer].items[i]);
    }
    changes_take(replay, list, &table);
    pool_release(&scratch);
}

int64_t *checkpoint_savings(const struct peak_replay *replay)
{
    struct pool scratch = {0};
    const struct process *process = replay->usages->process;
    int64_t *savings = POOL_NEW(replay->pool, int64_t, process->layers.count);
    struct peak_replay trial = *replay;
    trial.pool = &scratch;
    const layer_calls *calls = replay->has_peak ? find_calls(&scratch, replay) : NULL;
    for (uint32_t layer = 1, tried = 0; calls && layer < process->layers.count && tried < MOST_LAYERS_TRIED;
         layer++) {
        struct change change = {0};
        for (size_t i = 0; is_callable(&process->layers.items[layer]) && i < calls[layer].count; i++)
            try_call(&trial, &change, &calls[layer].items[i]);
        if (!change_reaches(replay, &change, replay_time(replay)))
            continue;
        tried++;
        int64_t saves =
            replay->highest - replay_with(replay, &(const struct change *){&change}, 1, 0).highest;
        savings[layer] = saves > 0 ? saves : 0;
    }
    pool_release(&scratch);
    return savings;
}

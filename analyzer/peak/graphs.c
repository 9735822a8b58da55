// Graphs that no backward pass uses, and those of several calls that wait for one pass.
#include "analyzer/peak/changes.h"

struct call {
    uint32_t caller; // the frame that called the model
    uint32_t next;   // the operator that began its next call from there, or 0
    bool has_run;    // some of its nodes
    bool is_trained; // another call from that line has
    bool feeds_next;
};

// By the operator that began each.
static struct call *find_calls(struct pool *pool, const struct peak_replay *replay)
{
    const struct usages *usages = replay->usages;
    struct call *calls = POOL_NEW(pool, struct call, replay->windows->operators.count);
    uint32_t *latest = POOL_NEW(pool, uint32_t, usages->process->stacks.count);
    for (uint32_t i = 1; i < replay->windows->operators.count; i++) {
        if (usages->works[i].call == i) {
            calls[i].caller = stack_calling_model(usages->process, replay->windows->operators.items[i].stack);
            calls[latest[calls[i].caller]].next = i;
            latest[calls[i].caller] = i;
        }
        calls[usages->works[i].call].has_run |= usages->node_ends[i] && usages->node_ends[i] != STILL_ALIVE;
    }
    struct map trained = {0};
    for (int pass = 0; pass < 2; pass++) {
        for (uint32_t i = 1; i < replay->windows->operators.count; i++) {
            const struct stack *caller = &usages->process->stacks.items[calls[i].caller];
            uint64_t line = hash_mix(hash_mix(1, caller->code), caller->place);
            if (calls[i].caller && calls[i].has_run)
                map_number(pool, &trained, line);
            calls[i].is_trained = calls[i].caller && map_has(&trained, line);
        }
    }
    calls[0] = (struct call){.has_run = true};
    EACH_BLOCK (replay, block) {
        uint32_t call = usages->works[replay->windows->blocks.items[block].maker].call;
        const struct usage *usage = &usages->of[block];
        calls[call].feeds_next |=
            replay->windows->operators.items[replay->windows->blocks.items[block].maker].layer &&
            replay->windows->operators.items[usage->forward_reader].layer &&
            usages->works[usage->forward_reader].call > call;
    }
    return calls;
}

// What the model returns stays for as long as the caller keeps it.
static bool is_returned(const struct peak_replay *replay, uint32_t block)
{
    const struct usage *usage = &replay->usages->of[block];
    EACH_HOLDING (replay->usages, replay->windows->blocks.items[block].site, holding)
        if (!(holding->flags & HOLDING_BY_GRAPH) &&
            holding->time >= replay->usages->of[holding->block].used_until &&
            !stack_calling_model(replay->usages->process, holding->stack))
            return true;
    return usage->is_exposed;
}

// The places whose nodes a backward pass ran.
static struct map find_trained_places(struct pool *pool, const struct peak_replay *replay)
{
    struct map stacks = {0}, places = {0};
    for (uint32_t i = 1; i < replay->windows->operators.count; i++) {
        uint32_t stack = replay->windows->operators.items[i].stack, end = replay->usages->node_ends[i];
        size_t known = stacks.count;
        if (end && end != STILL_ALIVE && map_number(pool, &stacks, stack) == known)
            map_number(pool, &places, place_hash(change_place(replay, stack)));
    }
    return places;
}

static void try_unused(const struct peak_replay *replay, struct change_table *table, uint32_t block,
                       const struct call *call, const struct map *trained)
{
    const struct usage *usage = &replay->usages->of[block];
    struct place place = change_place(
        replay, call->has_run ? replay->windows->operators.items[usage->saver].stack : call->caller);
    struct change *change = change_for(replay, table, hash_mix(place_hash(place), call->has_run));
    change_shrink(replay, change, block, usage->used_until, STILL_ALIVE, 0);
    change->kind = "no_backward";
    change->holder = "the autograd graph";
    change->place = place;
    change->keeps_results = true;
    change->advice =
        map_has(trained, place_hash(place))
            ? "No backward pass uses one part of this line's graph, though others are needed. Compute only "
              "that part under torch.no_grad()."
        : call->has_run ? "No backward pass uses this line's part of the graph. Run it under torch.no_grad()."
                        : "No backward pass uses the graph of this call. Run it under torch.no_grad().";
}

// The gradients are then there from the second call on.
static void try_micro_batch(const struct peak_replay *replay, struct change_table *table, uint32_t block,
                            const struct call *call, uint32_t *latest_pass)
{
    const struct usages *usages = replay->usages;
    uint32_t from = replay->windows->operators.items[call->next].first, released = usages->of[block].released;
    struct place place = change_place(replay, call->caller);
    struct change *change = change_for(replay, table, hash_mix(place_hash(place), 2));
    change_shrink(replay, change, block, from, released, 0);
    change->kind = "micro_batches";
    change->holder = "the autograd graph";
    change->place = place;
    change->advice =
        "The graphs of several calls wait for one backward pass. If their losses are only added up, "
        "call backward() after each.";
    if (released <= *latest_pass)
        return;
    *latest_pass = usages->phase_ends[usages->of[block].last_reader];
    for (uint32_t other = block; other < replay->windows->blocks.count; other++) {
        const struct window_block *gradient = &replay->windows->blocks.items[other];
        if (gradient->born >= *latest_pass)
            break;
        if (gradient->device == replay->device && usages->of[other].use == USE_GRADIENTS &&
            gradient->born > from)
            change_add(replay, change, from, gradient->born, gradient->bytes);
    }
}

void changes_of_graphs(const struct peak_replay *replay, changes *list)
{
    struct pool scratch = {0};
    struct change_table table = {0};
    const struct usages *usages = replay->usages;
    const struct call *calls = find_calls(&scratch, replay);
    struct map trained = find_trained_places(&scratch, replay);
    uint32_t latest_pass = 0;
    EACH_BLOCK (replay, block) {
        const struct usage *usage = &usages->of[block];
        const struct call *call = &calls[usages->works[usage->saver].call];
        if (!usage->saver || usage->use != USE_ACTIVATIONS || block_phase(usages, block) != PHASE_FORWARD)
            continue;
        if (usage->released == STILL_ALIVE && usage->end_is_known && (call->has_run || !call->is_trained) &&
            !is_returned(replay, block))
            try_unused(replay, &table, block, call, &trained);
        else if (usage->released < STILL_ALIVE - 1 && call->next && !call->feeds_next &&
                 replay->windows->operators.items[usage->last_reader].node &&
                 replay->windows->operators.items[call->next].first < usage->released)
            try_micro_batch(replay, &table, block, call, &latest_pass);
    }
    changes_take(replay, list, &table);
    pool_release(&scratch);
}

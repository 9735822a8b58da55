#include "analyzer/peak/usage.h"

#include "analyzer/base/map.h"
#include "analyzer/base/text.h"
#include "analyzer/graph/graph.h"
#include "analyzer/knowledge/peaks.h"
#include "analyzer/knowledge/roles.h"

static uint32_t later_of(uint32_t first, uint32_t second)
{
    return first > second ? first : second;
}

static void find_ends(struct usages *usages)
{
    const struct windows *windows = &usages->windows;
    for (uint32_t time = 0; time < windows->events.count; time++) {
        const struct event *event = &windows->events.items[time];
        uint32_t forward = windows->operators.items[event->op].forward;
        if (event->kind == WINDOW_NODE_MADE)
            usages->node_ends[event->op] = STILL_ALIVE;
        else if (event->kind == WINDOW_NODE_RUN && event->op)
            usages->node_ends[event->op] = time + 1;
        else if (event->kind == WINDOW_OPERATOR && forward)
            usages->node_ends[forward] = operator_end(windows, event->op);
    }
    for (uint32_t i = (uint32_t)windows->operators.count; i-- > 0;)
        usages->phase_ends[i] =
            i + 1 < windows->operators.count && usages->works[i + 1].phase == usages->works[i].phase
                ? usages->phase_ends[i + 1]
                : operator_end(windows, i);
}

// A custom Function saves a little after its node was made.
static void note_save(struct usages *usages, struct usage *usage, uint32_t saver, uint32_t time)
{
    const struct window_operator *operators = usages->windows.operators.items;
    uint32_t maker = saver;
    while (maker && !usages->node_ends[maker] && operators[maker - 1].stack == operators[saver].stack)
        maker--;
    usage->saved = usage->saved ? usage->saved : time;
    uint32_t released = usages->node_ends[maker] ? usages->node_ends[maker] : STILL_ALIVE - 1;
    if (operators[saver].node &&
        released >= STILL_ALIVE - 1) // checkpointing keeps no node that it makes again
        released = time;
    usage->saver = released >= usage->released ? maker : usage->saver;
    usage->released = later_of(usage->released, released);
}

static void note_part(struct pool *pool, struct map *parts, struct usages *usages, const struct event *event)
{
    const struct shape *shape = &usages->windows.shapes.items[event->shape];
    struct usage *usage = &usages->of[event->block];
    int64_t bytes = (int64_t)shape->elements * dtype_size(shape->dtype);
    if (!bytes || 4 * bytes > 3 * usages->windows.blocks.items[event->block].bytes) {
        usage->whole_reader = event->op;
        usage->viewed = 0;
        return;
    }
    size_t known = parts->count;
    uint64_t key =
        hash_mix(hash_mix(hash_mix(hash_mix(1, event->block), usage->whole_reader), bytes), event->amount);
    usage->viewed += map_number(pool, parts, key) == known && usage->viewed < INT64_MAX / 2 ? bytes : 0;
}

static void note_read(struct usages *usages, const struct event *event, uint32_t time)
{
    const struct window_operator *reader = &usages->windows.operators.items[event->op];
    const struct work *work = &usages->works[event->op];
    uint32_t maker = usages->windows.blocks.items[event->block].maker;
    struct usage *usage = &usages->of[event->block];
    if (event->op != maker && event->op != usage->last_reader) {
        usage->first_reader = usage->first_reader ? usage->first_reader : event->op;
        usage->reads++;
    }
    usage->last_reader = event->op;
    if (!reader->node && event->op != usage->forward_reader) {
        usage->earlier_reader = usage->forward_reader;
        usage->forward_reader = event->op;
    }
    usage->is_optimized |= work->phase == PHASE_OPTIMIZER;
    // What a call takes first is its input, whoever made that.
    usage->is_carried |= reader->layer && !reader->node && usages->windows.operators.items[maker].layer &&
                         usages->works[maker].call && work->call > usages->works[maker].call &&
                         work->call != event->op;
    if (text_is(reader->node, "torch::autograd::AccumulateGrad") && !usage->accumulated &&
        (event->op == maker || text_is(reader->name, "aten::detach")))
        usage->accumulated = time;
}

// The program's own code may do anything with a storage. Saving and loading are done with it as they return.
static void note_events(struct usages *usages)
{
    struct pool scratch = {0};
    struct map parts = {0};
    const struct windows *windows = &usages->windows;
    for (uint32_t time = 0; time < windows->events.count; time++) {
        const struct event *event = &windows->events.items[time];
        if (event->kind < WINDOW_BIRTH || !event->block)
            continue;
        struct usage *usage = &usages->of[event->block];
        enum phase phase = usages->works[event->op].phase;
        if (event->kind == WINDOW_BIRTH) {
            usage->last_reader = usage->forward_reader = usage->whole_reader = event->op;
        } else if (event->kind == WINDOW_READ) {
            note_read(usages, event, time);
            note_part(&scratch, &parts, usages, event);
        } else if (event->kind == WINDOW_SAVE) {
            note_save(usages, usage, event->op, time);
        } else if (event->kind == WINDOW_STORAGE && (phase == PHASE_LOADING || phase == PHASE_SAVING)) {
            usage->is_stored = true;
            usage->last_reader = usage->forward_reader = usage->whole_reader = event->op;
            usage->used_until = phase == PHASE_SAVING ? usages->phase_ends[event->op] : usage->used_until;
        } else {
            usage->is_exposed = true;
        }
    }
    pool_release(&scratch);
}

// Compiled code may read whatever is alive while it runs. By operator: the latest that it ran up to there.
static uint32_t *find_hidden_reads(struct pool *pool, const struct usages *usages)
{
    const struct process *process = usages->process;
    bool *hides = POOL_NEW(pool, bool, process->stacks.count);
    for (size_t i = 1; i < process->stacks.count; i++)
        hides[i] =
            hides[process->stacks.items[i].parent] || has_role(frame_file(process, i), ROLE_HIDES_READS);
    uint32_t *latest = POOL_NEW(pool, uint32_t, usages->windows.operators.count);
    for (uint32_t i = 1; i < usages->windows.operators.count; i++)
        latest[i] = hides[usages->windows.operators.items[i].stack] ? i : latest[i - 1];
    return latest;
}

static uint64_t habit_of(const struct usages *usages, uint32_t block)
{
    return hash_mix(hash_mix(1, usages->windows.blocks.items[block].site),
                    usages->windows.operators.items[usages->of[block].last_reader].stack);
}

static void find_last_uses(struct usages *usages)
{
    struct pool scratch = {0};
    struct map habits = {0}; // of the blocks that were watched to their end
    const struct windows *windows = &usages->windows;
    const uint32_t *hidden = find_hidden_reads(&scratch, usages);
    for (uint32_t i = 1; i < windows->blocks.count; i++) {
        const struct window_block *block = &windows->blocks.items[i];
        struct usage *usage = &usages->of[i];
        usage->used_until =
            later_of(usage->used_until,
                     usage->last_reader ? operator_end(windows, usage->last_reader) : block->born + 1);
        uint32_t unseen = hidden[operator_at(windows, block->died)];
        if (unseen && usages->phase_ends[unseen] > usage->used_until)
            usage->used_until = usages->phase_ends[unseen];
        // Checkpointing keeps its inputs in a node that never runs.
        if (usage->released >= STILL_ALIVE - 1 && windows->operators.items[usage->last_reader].node)
            usage->released = usage->used_until;
        const struct window *window = windows_at(windows, usage->used_until - 1);
        usage->end_is_known =
            block->died == STILL_ALIVE
                ? !window->is_closed && usages->process->ending == ENDING_EXIT && !usages->process->exit_code
                : block->death_seen && block->died < window->end;
        if (usage->end_is_known && block->death_seen && usage->last_reader && !usage->saved)
            map_number(&scratch, &habits, habit_of(usages, i));
    }
    for (uint32_t i = 1; i < windows->blocks.count; i++)
        usages->of[i].end_is_known |= map_has(&habits, habit_of(usages, i));
    pool_release(&scratch);
}

static enum use observed_use(const struct usages *usages, uint32_t number, bool is_parameter)
{
    const struct window_block *block = &usages->windows.blocks.items[number];
    const struct usage *usage = &usages->of[number];
    enum phase phase = block_phase(usages, number);
    bool outlives_phase = block->maker ? block->died > usages->phase_ends[block->maker] : usage->is_optimized;
    if (phase == PHASE_BACKWARD && usages->process->sites.items[block->site].layer && usage->saved)
        return USE_ACTIVATIONS; // checkpointing computes it again
    if (phase == PHASE_BACKWARD)
        return usage->accumulated || usage->is_optimized || outlives_phase ? USE_GRADIENTS : USE_TEMPORARIES;
    if (is_parameter)
        return USE_PARAMETERS;
    if (phase == PHASE_OPTIMIZER)
        return outlives_phase ? USE_OPTIMIZER_STATE : USE_TEMPORARIES;
    if (usage->is_carried && phase != PHASE_FORWARD)
        return USE_MODEL_CACHE;
    if ((usage->is_optimized && usage->saved) ||
        (phase == PHASE_OTHER && stack_is_made_by_layers(usages->process, block_stack(usages, number))))
        return USE_PARAMETERS;
    bool is_computed = phase == PHASE_FORWARD || phase == PHASE_EVALUATION || phase == PHASE_GENERATION;
    return is_computed ? USE_ACTIVATIONS : USE_OTHER_TENSORS;
}

// The gradient of an input is no parameter's, if an optimizer passes it over and no parameter has its size.
static void find_gradients_of_inputs(struct usages *usages)
{
    struct pool scratch = {0};
    struct map sizes = {0};
    const struct windows *windows = &usages->windows;
    bool has_optimizer = false;
    for (size_t i = 1; i < windows->operators.count; i++)
        has_optimizer |= usages->works[i].phase == PHASE_OPTIMIZER;
    for (uint32_t i = 1; i < windows->blocks.count; i++) {
        if (usages->of[i].is_optimized || usages->of[i].use == USE_PARAMETERS)
            map_number(&scratch, &sizes, windows->blocks.items[i].bytes);
    }
    for (uint32_t i = 1; has_optimizer && i < windows->blocks.count; i++)
        if (usages->of[i].use == USE_GRADIENTS && !map_has(&sizes, windows->blocks.items[i].bytes))
            usages->of[i].use = USE_ACTIVATIONS;
    pool_release(&scratch);
}

// A block that was not watched from its birth to its end is taken to be like its site's others.
static void find_uses(struct usages *usages)
{
    struct pool scratch = {0};
    const struct windows *windows = &usages->windows;
    struct seen {
        bool has_parameters, has_cache, was_asked;
        const struct known_buffer *buffer;
        uint32_t example;
    } *sites = POOL_NEW(&scratch, struct seen, usages->process->sites.count);
    for (size_t i = 0; i < windows->holdings.count; i++)
        sites[windows->blocks.items[windows->holdings.items[i].block].site].has_parameters |=
            windows->holdings.items[i].flags & HOLDING_AS_PARAMETER;
    for (uint32_t i = 1; i < windows->blocks.count; i++) {
        const struct window_block *block = &windows->blocks.items[i];
        struct seen *site = &sites[block->site];
        for (const struct known_buffer *row = KNOWN_BUFFERS; !site->was_asked && row->made_in; row++)
            site->buffer = !site->buffer && stack_find(usages->process, block_stack(usages, i), row->made_in)
                               ? row
                               : site->buffer;
        site->was_asked = true;
        enum use use = observed_use(usages, i, site->has_parameters);
        usages->of[i].use = !site->buffer || (use == USE_GRADIENTS && usages->of[i].is_optimized) ? use
                            : site->buffer->is_parameters ? USE_PARAMETERS
                                                          : USE_COMMUNICATION;
        site->has_cache |= use == USE_MODEL_CACHE;
        site->example = block->maker && usages->of[i].end_is_known ? i : site->example;
    }
    for (uint32_t i = 1; i < windows->blocks.count; i++) {
        const struct window_block *block = &windows->blocks.items[i];
        struct usage *usage = &usages->of[i];
        const struct seen *site = &sites[block->site];
        if (usage->use == USE_ACTIVATIONS && site->has_cache)
            usage->use = USE_MODEL_CACHE;
        if (!block->maker && !usage->saved && usages->of[site->example].saved &&
            usage->use == USE_ACTIVATIONS) {
            usage->saved = block->born + 1;
            usage->released = usage->used_until;
        }
    }
    pool_release(&scratch);
}

// No module runs in compiled code. There an operator belongs to the layer whose parameter it takes, or else
// to what lies round the last such layer.
static void name_compiled_layers(struct process *process, struct windows *windows)
{
    const struct layer *layers = process->layers.items;
    uint32_t latest = 0;
    for (uint32_t i = 1; i < windows->operators.count; i++) {
        struct window_operator *entry = &windows->operators.items[i];
        uint32_t owner = 0, end = operator_end(windows, i);
        for (uint32_t time = entry->first; time < end; time++)
            if (windows->events.items[time].kind == WINDOW_READ && !owner)
                owner = windows->blocks.items[windows->events.items[time].block].owner;
        latest = owner ? owner : entry->begins_call ? 0 : latest;
        if (!latest || !entry->layer || entry->node || !stack_find(process, entry->stack, COMPILED_CODE))
            continue;
        entry->layer = owner ? owner : layers[latest].parent;
        for (uint32_t time = entry->first; time < end; time++)
            if (windows->events.items[time].kind == WINDOW_BIRTH)
                process->sites.items[windows->blocks.items[windows->events.items[time].block].site].layer =
                    entry->layer;
    }
}

struct usages usages_find(struct pool *pool, struct process *process)
{
    struct usages usages = {process, .windows = windows_read(pool, process)};
    const struct windows *windows = &usages.windows;
    name_compiled_layers(process, &usages.windows);
    usages.works = phases_find(pool, process, windows);
    usages.node_ends = POOL_NEW(pool, uint32_t, windows->operators.count);
    usages.phase_ends = POOL_NEW(pool, uint32_t, windows->operators.count);
    usages.of = POOL_NEW(pool, struct usage, windows->blocks.count);
    usages.first_holding = POOL_NEW(pool, uint32_t, process->sites.count);
    usages.next_holding = POOL_NEW(pool, uint32_t, windows->holdings.count);
    for (uint32_t i = (uint32_t)windows->holdings.count; i-- > 0;) {
        uint32_t *first = &usages.first_holding[windows->blocks.items[windows->holdings.items[i].block].site];
        usages.next_holding[i] = *first;
        *first = i + 1;
    }
    if (windows->blocks.count > 1) {
        find_ends(&usages);
        note_events(&usages);
        find_last_uses(&usages);
        find_uses(&usages);
        find_gradients_of_inputs(&usages);
    }
    return usages;
}

// A result that goes as soon as the next operator has taken it is a temporary.
enum use usage_role(const struct usages *usages, uint32_t number, uint32_t time)
{
    const struct window_block *block = &usages->windows.blocks.items[number];
    const struct usage *usage = &usages->of[number];
    if (usage->use != USE_ACTIVATIONS && usage->use != USE_OTHER_TENSORS)
        return usage->use;
    if (usage->saved && time < usage->released && usage->use == USE_ACTIVATIONS)
        return USE_SAVED;
    bool is_brief = block->maker && block->death_seen && usage->reads <= 1 && !usage->is_stored &&
                    block->died <= usage->used_until && usage->last_reader <= block->maker + 2;
    return is_brief ? USE_TEMPORARIES : usage->use;
}

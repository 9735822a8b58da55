// A few operators that pass one large tensor along and then reduce it, as from logits to a loss, can work on
// a part at a time. A *family* is those tensors: blocks of about as many elements that share an operator.
#include "analyzer/knowledge/roles.h"
#include "analyzer/peak/changes.h"

enum { CHUNKS = 8, MOST_MEMBERS = 16, MOST_READS = 16, LEAST_SHARE = 16 }; // of the tensors at the peak

struct family {
    uint32_t members, last_reader; // the second, outside a backward pass
    uint32_t backward_start, backward_reader;
    bool is_unfit, is_saved;
};

struct search {
    const struct peak_replay *replay;
    uint32_t *parents; // by block: a forest, in which a family's first block is its root
    struct family *families;
    uint32_t (*latest)[2]; // by site: its two newest blocks so far, the older first
};

static uint32_t root_of(struct search *search, uint32_t block)
{
    while (search->parents[block] != block)
        block = search->parents[block] = search->parents[search->parents[block]];
    return block;
}

static uint64_t elements_of(const struct windows *windows, uint32_t block)
{
    const struct window_block *own = &windows->blocks.items[block];
    return own->shape ? windows->shapes.items[own->shape].elements : (uint64_t)own->bytes / sizeof(float);
}

// A slice that drops one position is still the same tensor.
static bool are_alike(const struct windows *windows, uint32_t first, uint32_t second)
{
    uint64_t a = elements_of(windows, first), b = elements_of(windows, second);
    return 8 * a > 7 * b && 8 * b > 7 * a;
}

static void join_operands(struct search *search, uint32_t op)
{
    const struct windows *windows = search->replay->windows;
    uint32_t largest = 0;
    for (uint32_t time = windows->operators.items[op].first; time < operator_end(windows, op); time++) {
        const struct event *event = &windows->events.items[time];
        if ((event->kind != WINDOW_READ && event->kind != WINDOW_BIRTH) || !search->parents[event->block])
            continue;
        if (largest && are_alike(windows, largest, event->block)) {
            uint32_t a = root_of(search, largest), b = root_of(search, event->block);
            search->parents[a > b ? a : b] = a > b ? b : a;
        } else if (elements_of(windows, event->block) > elements_of(windows, largest)) {
            largest = event->block;
        }
    }
}

static void note_member(struct search *search, uint32_t block)
{
    const struct peak_replay *replay = search->replay;
    const struct usage *usage = &replay->usages->of[block];
    const struct window_block *own = &replay->windows->blocks.items[block];
    const struct window_operator *maker = &replay->windows->operators.items[own->maker];
    struct family *family = &search->families[root_of(search, block)];
    bool is_first = !family->members++;
    // What is kept from one repeat to the next but one would be kept in chunks too.
    uint32_t *latest = search->latest[own->site];
    if (latest[0] && usage_needed_until(&replay->usages->of[latest[0]]) <= own->born &&
        replay->windows->blocks.items[latest[0]].died > own->born)
        family->is_unfit = search->families[root_of(search, latest[0])].is_unfit =
            search->families[root_of(search, latest[1])].is_unfit = true;
    latest[0] = latest[1];
    latest[1] = block;
    family->is_unfit |= usage->is_exposed || usage->is_stored || usage->reads > MOST_READS || usage->viewed ||
                        (!usage->reads && own->died > usage->used_until) || !usage->end_is_known ||
                        has_role(maker->name, ROLE_JOINS) || family->members > MOST_MEMBERS ||
                        (is_first && (maker->node || !maker->name || has_role(maker->name, ROLE_MAKES_DATA) ||
                                      stack_find(replay->usages->process, maker->stack, COMPILED_CODE)));
    // What a stack of layers saves is a matter for checkpointing, and a graph that never runs for no_grad().
    family->is_unfit |=
        usage->saved &&
        (usage->released == STILL_ALIVE ||
         layer_is_numbered(replay->usages->process, replay->windows->operators.items[usage->saver].layer));
    family->is_saved |= usage->saved;
    if (!maker->node && usage->forward_reader > family->last_reader)
        family->last_reader = usage->forward_reader;
    if (maker->node && !family->backward_start)
        family->backward_start = own->born;
    if (replay->windows->operators.items[usage->last_reader].node &&
        usage->last_reader > family->backward_reader)
        family->backward_reader = usage->last_reader;
}

// Each chunk adds to the gradients that the family's own operators make, which so are there from its start.
static void add_gradients(struct search *search, struct change *change, uint32_t first)
{
    const struct peak_replay *replay = search->replay;
    const struct family *family = &search->families[first];
    uint32_t end = operator_end(replay->windows, family->backward_reader);
    for (uint32_t block = first; family->backward_start && block < replay->windows->blocks.count; block++) {
        const struct window_block *own = &replay->windows->blocks.items[block];
        if (own->born >= end)
            break;
        if (own->born > family->backward_start && own->died > end && own->device == replay->device &&
            (!search->parents[block] || root_of(search, block) != first))
            change_add(replay, change, family->backward_start, end, own->bytes);
    }
}

static void describe(const struct peak_replay *replay, struct change *change, const struct family *family,
                     uint32_t first)
{
    const char *shape = block_shape_words(replay, first);
    change->kind = "chunks";
    change->place = change_place(replay, block_stack(replay->usages, first));
    struct place end = change_place(replay, replay->windows->operators.items[family->last_reader].stack);
    change->advice = pool_format(replay->pool,
                                 "The %s%stensor from this line is last used %s%s. If the slices along its "
                                 "first dimension are independent, "
                                 "do that in %d chunks%s.",
                                 shape ? shape : "", shape ? " " : "",
                                 place_hash(end) == place_hash(change->place) ? "there" : "at ",
                                 place_hash(end) == place_hash(change->place) ? "" : place_words(replay, end),
                                 CHUNKS, family->is_saved ? ", each under torch.utils.checkpoint" : "");
    change->keeps_results = true;
}

struct wording {
    uint32_t at_peak, longest; // families
};

// In operators.
static uint32_t reach_of(const struct search *search, uint32_t first)
{
    return search->families[first].last_reader - search->replay->windows->blocks.items[first].maker;
}

void changes_of_chunks(const struct peak_replay *replay, changes *list)
{
    struct pool scratch = {0};
    struct change_table table = {0};
    const struct windows *windows = replay->windows;
    struct search search = {
        replay, POOL_NEW(&scratch, uint32_t, windows->blocks.count),
        POOL_NEW(&scratch, struct family, windows->blocks.count),
        .latest = pool_alloc(&scratch, replay->usages->process->sites.count, sizeof(uint32_t[2]))};
    struct wording *wordings = POOL_NEW(&scratch, struct wording, windows->blocks.count); // by change
    EACH_BLOCK (replay, block) {
        enum use use = replay->usages->of[block].use;
        bool is_large =
            2 * LEAST_SHARE * windows->blocks.items[block].bytes >= replay->points.items[replay->top].tensors;
        if (is_large && (use == USE_ACTIVATIONS || use == USE_TEMPORARIES || use == USE_OTHER_TENSORS) &&
            block_phase(replay->usages, block) != PHASE_OPTIMIZER)
            search.parents[block] = block;
    }
    for (uint32_t i = 1; i < windows->operators.count; i++)
        join_operands(&search, i);
    for (uint32_t block = 1; block < windows->blocks.count; block++)
        if (search.parents[block])
            note_member(&search, block);
    for (uint32_t block = 1; block < windows->blocks.count; block++) {
        uint32_t first = search.parents[block] ? root_of(&search, block) : 0;
        const struct family *family = &search.families[first];
        if (!first || family->is_unfit || family->last_reader == windows->blocks.items[first].maker ||
            has_role(windows->operators.items[family->last_reader].name, ROLE_MAKES_VIEW) ||
            has_role(windows->operators.items[family->last_reader].name, ROLE_JOINS))
            continue;
        struct change *change =
            change_for(replay, &table, place_hash(change_place(replay, block_stack(replay->usages, first))));
        change_shrink(replay, change, block, 0, STILL_ALIVE, windows->blocks.items[block].bytes / CHUNKS);
        if (block == first)
            add_gradients(&search, change, first);
        // The words are of the family at the peak, and of the latest statement that any from its line
        // reached.
        struct wording *wording = &wordings[change - table.all.items];
        *wording = wording->longest ? *wording : (struct wording){first, first};
        if (block_is_alive(&windows->blocks.items[block], replay_time(replay)))
            wording->at_peak = first;
        if (reach_of(&search, first) > reach_of(&search, wording->longest))
            wording->longest = first;
    }
    for (size_t i = 0; i < table.all.count; i++)
        describe(replay, &table.all.items[i], &search.families[wordings[i].longest], wordings[i].at_peak);
    changes_take(replay, list, &table);
    pool_release(&scratch);
}

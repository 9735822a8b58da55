// Tensors that are kept after their last use.
#include "analyzer/base/text.h"
#include "analyzer/knowledge/roles.h"
#include "analyzer/peak/changes.h"
#include "analyzer/peak/source.h"
#include "analyzer/peak/variables.h"

enum { MOST_VOTERS = 16 };

// A variable that was seen to hold a site's blocks after their last use.
struct vote {
    uint64_t key;
    const struct window_holding *holding;
    double weight; // their bytes, times how long they had lain unused
};

struct keepers {
    struct vote first, second; // the second has no holding unless it must let go as well
    bool was_asked;
};

struct search {
    const struct peak_replay *replay;
    struct pool scratch;
    struct keepers *sites;
    uint32_t *first_block, *next_block; // by site; and by block, the next of its site
    struct map still_needed;            // by look and variable: it also held something that was read later
    struct map trained;                 // by variable: a backward pass went on to run some of its graph
    struct map deletion_numbers;        // by variable and frame
    LIST(struct deletion) deletions;
    struct change_table table;
    LIST(int64_t) largest; // by change: the block that its words are of
    struct {
        uint32_t op, frame, end;
    } last_statement;
};

// A graph that never runs needs nothing, but keeps what it saved from being freed by any other holder.
static uint32_t needed_by(const struct usage *usage, const struct window_holding *holding)
{
    bool has_graph = holding->flags & (HOLDING_BY_GRAPH | HOLDING_BY_EXCEPTION);
    return usage->released == STILL_ALIVE && usage->end_is_known && has_graph ? usage->used_until
                                                                              : usage_needed_until(usage);
}

// Gradients have advice of their own, unless only a graph keeps them.
static bool may_be_unused(const struct usage *usage)
{
    return !usage->is_exposed && usage->use != USE_COMMUNICATION &&
           !(usage->use == USE_GRADIENTS && usage->is_optimized);
}

static uint64_t look_key(const struct process *process, const struct window_holding *holding)
{
    return hash_mix(variable_key(process, holding), holding->time);
}

// Of variables that hold it as long, one in an outer frame outlasts the others. In one frame the nearest
// wins.
static bool outweighs(const struct vote *vote, const struct vote *other)
{
    return vote->weight > other->weight ||
           (other->holding && vote->weight == other->weight && vote->holding->stack < other->holding->stack &&
            vote->holding->kind == VARIABLE_LOCAL && other->holding->kind == VARIABLE_LOCAL &&
            !(vote->holding->flags & HOLDING_BY_GRAPH) && !text_is(vote->holding->name, "self"));
}

// At its last look, more older blocks of the site lay unused than the variable had. So something else keeps
// them once it has let go.
static bool hands_them_on(const struct search *search, uint32_t site, const struct vote *vote)
{
    const struct usages *usages = search->replay->usages;
    uint32_t time = vote->holding->time, oldest = vote->holding->block;
    int64_t held = 0;
    EACH_HOLDING (usages, site, holding) {
        if (holding->time == time && variable_key(usages->process, holding) == vote->key) {
            oldest = holding->block < oldest ? holding->block : oldest;
            held++;
        }
    }
    for (uint32_t block = search->first_block[site]; block && block < oldest;
         block = search->next_block[block])
        held -= block_is_alive(&usages->windows.blocks.items[block], time) &&
                usage_needed_until(&usages->of[block]) <= time;
    return held < 0;
}

static struct keepers find_keepers(const struct search *search, uint32_t site)
{
    const struct peak_replay *replay = search->replay;
    const struct usages *usages = replay->usages;
    struct vote votes[MOST_VOTERS] = {0};
    EACH_HOLDING (usages, site, holding) {
        if (holding->time < needed_by(&usages->of[holding->block], holding) ||
            !may_be_unused(&usages->of[holding->block]))
            continue;
        uint64_t key = variable_key(usages->process, holding);
        struct vote *vote = votes;
        while (vote < votes + MOST_VOTERS - 1 && vote->holding && vote->key != key)
            vote++;
        if (!vote->holding || vote->key == key)
            *vote = (struct vote){
                key, holding,
                vote->weight + (double)replay->windows->blocks.items[holding->block].bytes *
                                   (holding->time + 1.0 - needed_by(&usages->of[holding->block], holding))};
    }
    for (struct vote *vote = votes; vote < votes + MOST_VOTERS && vote->holding; vote++)
        vote->weight *= !hands_them_on(search, site, vote);
    struct keepers keepers = {.was_asked = true};
    for (const struct vote *vote = votes; vote < votes + MOST_VOTERS && vote->holding; vote++)
        keepers.first = outweighs(vote, &keepers.first) ? *vote : keepers.first;
    for (const struct vote *vote = votes;
         keepers.first.holding && vote < votes + MOST_VOTERS && vote->holding; vote++)
        if (vote->key != keepers.first.key && vote->weight == keepers.first.weight &&
            vote->holding->stack == keepers.first.holding->stack && !keepers.second.holding &&
            !(vote->holding->flags & HOLDING_BY_GRAPH) && !text_is(vote->holding->name, "self") &&
            !text_is(vote->holding->name, keepers.first.holding->name))
            keepers.second = *vote;
    // Nothing can be taken from the arguments of a module's call.
    if (keepers.first.holding && variable_is_platforms(usages->process, keepers.first.holding))
        keepers.first.holding = NULL;
    return keepers;
}

static struct deletion deletion_at(struct search *search, const struct window_holding *holding,
                                   uint32_t frame)
{
    uint64_t key = hash_mix(variable_key(search->replay->usages->process, holding), frame);
    uint32_t number = map_number(&search->scratch, &search->deletion_numbers, key);
    if (number == search->deletions.count)
        LIST_ADD(&search->scratch, search->deletions, deletion_of(search->replay, holding, frame));
    return search->deletions.items[number];
}

static const char *advice_for(struct search *search, const struct keepers *keepers, uint32_t block,
                              uint32_t frame)
{
    const struct peak_replay *replay = search->replay;
    const struct window_holding *holding = keepers->first.holding;
    const char *name = variable_name(replay, holding);
    const char *shape = block_shape_words(replay, block);
    const char *what =
        pool_format(replay->pool, "a %s%stensor from %s", shape ? shape : "", shape ? " " : "",
                    place_words(replay, change_place(replay, block_stack(replay->usages, block))));
    if (variable_is_handled(replay, holding))
        return "The exception's traceback keeps the variables of the calls that failed. Leave the except "
               "block before going on.";
    if (holding->flags & HOLDING_BY_EXCEPTION)
        return pool_format(replay->pool,
                           "`%s` has an exception, whose traceback keeps the variables of the calls that "
                           "failed. Keep only its message.",
                           name);
    if (holding->flags & HOLDING_BY_GRAPH)
        return pool_format(replay->pool,
                           "`%s` keeps a graph, which keeps %s that is no longer needed. After any backward "
                           "pass through it, call .detach() on what you store there.",
                           name, what);
    const struct process *process = replay->usages->process;
    struct deletion deletion = deletion_at(search, holding, frame);
    const struct stack *maker =
        &process->stacks.items[variable_frame(replay, holding, block_stack(replay->usages, block))];
    bool is_filled_by_loop = deletion.loop_at && maker->code == process->stacks.items[frame].code &&
                             (int)maker->place >= deletion.loop_at;
    if (map_has(&search->still_needed, look_key(process, holding)) || text_is(name, "self") ||
        deletion.shared_at || is_filled_by_loop)
        return pool_format(replay->pool,
                           "`%s` keeps %s, which is not read after this line. Take it out there%s.", name,
                           what,
                           deletion.shared_at ? pool_format(replay->pool, ", but leave what line %d needs",
                                                            deletion.shared_at)
                                              : "");
    if (keepers->second.holding) {
        name = pool_format(replay->pool, "%s, %s", name, variable_name(replay, keepers->second.holding));
        deletion.used_at =
            deletion.used_at ? deletion.used_at : deletion_at(search, keepers->second.holding, frame).used_at;
    }
    if (deletion.used_at)
        return pool_format(
            replay->pool,
            "The tensors in `%s` are not read after this line, but line %d still uses the name. "
            "Take out what that line needs, and then `del %s` as early as you can.",
            variable_name(replay, holding), deletion.used_at, name);
    if (deletion.loop_at)
        return pool_format(
            replay->pool,
            "What `%s` holds is not read after the loop at line %d. Put `del %s` after that loop.",
            variable_name(replay, holding), deletion.loop_at, name);
    return pool_format(replay->pool,
                       "What `%s` holds is not read after this line. Let go of it there, with `del %s`.",
                       variable_name(replay, holding), name);
}

// Many blocks are last read by one long statement.
static uint32_t freed_at(struct search *search, uint32_t block, uint32_t frame, uint32_t needed)
{
    const struct peak_replay *replay = search->replay;
    const struct usage *usage = &replay->usages->of[block];
    uint32_t reader = usage->forward_reader, died = replay->windows->blocks.items[block].died;
    uint32_t end = search->last_statement.end;
    if (frame != search->last_statement.frame || reader < search->last_statement.op ||
        operator_end(replay->windows, reader) > end) {
        end = reader ? statement_end(replay, reader, frame, died) : 0;
        search->last_statement = (__typeof__(search->last_statement)){reader, end < died ? frame : 0, end};
    }
    return end > needed ? end : needed;
}

// Letting go there would break the program if that statement replaces the variable, if a method reads the
// attribute in each call, or if a backward pass still needs other parts of the variable's graph.
static bool must_stay(struct search *search, const struct usage *usage, const struct window_holding *holding,
                      uint32_t frame)
{
    const struct peak_replay *replay = search->replay;
    const struct window_operator *operators = replay->windows->operators.items;
    uint32_t last = operators[usage->forward_reader].first;
    if (holding->flags & HOLDING_BY_GRAPH)
        return usage->released == STILL_ALIVE &&
               map_has(&search->trained, variable_key(replay->usages->process, holding));
    struct deletion deletion = deletion_at(search, holding, frame);
    return deletion.is_replaced ||
           (deletion.shared_at && usage->earlier_reader &&
            operators[usage->earlier_reader].stack == operators[usage->forward_reader].stack &&
            statement_end(replay, usage->earlier_reader, frame, last + 1) <= last);
}

// It is worth a lead only if whole calls of a model were seen to go on without it.
static bool lay_idle(const struct peak_replay *replay, uint32_t block, uint32_t from)
{
    const struct windows *windows = replay->windows;
    uint32_t died = windows->blocks.items[block].died;
    uint32_t last =
        windows->events.items[(died < windows->events.count ? died : windows->events.count) - 1].op;
    uint32_t call = replay->usages->works[last].call ? replay->usages->works[last].call : last;
    return windows->operators.items[call].first > from && replay->usages->of[block].use == USE_OTHER_TENSORS;
}

static void try_block(struct search *search, uint32_t block, const struct keepers *keepers)
{
    const struct peak_replay *replay = search->replay;
    const struct usage *usage = &replay->usages->of[block];
    const struct window_block *own = &replay->windows->blocks.items[block];
    const struct window_holding *holding = keepers->first.holding;
    uint32_t stack = usage->forward_reader ? replay->windows->operators.items[usage->forward_reader].stack
                                           : block_stack(replay->usages, block);
    uint32_t frame = variable_frame(replay, holding, stack),
             from = freed_at(search, block, frame, needed_by(usage, holding));
    bool is_models = usage->use == USE_PARAMETERS || usage->use == USE_OPTIMIZER_STATE;
    // Without a frame, it was last read by a library's thread, and there is no line to let go at.
    if (!frame || from >= own->died || !variable_lasts_until(replay, holding, own->died) ||
        must_stay(search, usage, holding, frame) ||
        (is_models && map_has(&search->still_needed, look_key(replay->usages->process, holding))))
        return;
    bool is_sure = usage->end_is_known ||
                   (usage->forward_reader && !is_models && variable_is_done(replay, holding, frame));
    if (!is_sure && !lay_idle(replay, block, from))
        return;
    struct change *change = change_for(replay, &search->table, hash_mix(keepers->first.key, is_sure));
    if (search->largest.count < search->table.all.count)
        LIST_ADD(&search->scratch, search->largest, 0);
    size_t edits = change->edits.count;
    change_shrink(replay, change, block, from, STILL_ALIVE, 0);
    int64_t *largest = &search->largest.items[change - search->table.all.items];
    int64_t weight =
        own->bytes + (from <= replay_time(replay) && replay_time(replay) < own->died ? replay->highest : 0);
    if (change->edits.count == edits || weight < *largest || (weight == *largest && weight < replay->highest))
        return;
    *largest = weight;
    bool is_exception = holding->kind == VARIABLE_EXCEPTION;
    change->kind = holding->flags & HOLDING_BY_EXCEPTION ? "exception"
                   : holding->flags & HOLDING_BY_GRAPH   ? "spent_graph"
                                                         : "unused";
    change->holder = variable_name(replay, holding);
    change->place = place_of_frame(replay->heap->places,
                                   is_exception ? variable_frame(replay, holding, holding->stack) : frame);
    change->advice = advice_for(search, keepers, block, frame);
    change->keeps_results = true;
    change->is_lead = !is_sure;
    if (!is_sure)
        change->advice =
            pool_format(replay->pool,
                        "What `%s` holds was not read after this line, in the steps that were recorded. If "
                        "nothing later needs it, let go of it there.",
                        change->holder);
}

// A kernel that is launched from Python, or a CUDA graph, may read any tensor at a time that is not known.
static bool launches_unseen_kernels(const struct process *process)
{
    for (size_t i = 1; i < process->functions.count; i++)
        if (has_role(process->functions.items[i].file, ROLE_LAUNCHES_KERNELS))
            return true;
    return false;
}

uint32_t *unused_times(struct pool *pool, const struct peak_replay *replay)
{
    bool reads_are_seen = replay->device == HOST_DEVICE || !launches_unseen_kernels(replay->usages->process);
    uint32_t *times = POOL_NEW(pool, uint32_t, replay->windows->blocks.count);
    EACH_BLOCK (replay, block) {
        const struct usage *usage = &replay->usages->of[block];
        times[block] = reads_are_seen && usage->end_is_known && may_be_unused(usage)
                           ? usage_needed_until(usage)
                           : STILL_ALIVE;
    }
    return times;
}

void changes_of_variables(const struct peak_replay *replay, changes *list)
{
    const struct usages *usages = replay->usages;
    struct search search = {.replay = replay};
    search.sites = POOL_NEW(&search.scratch, struct keepers, usages->process->sites.count);
    search.first_block = POOL_NEW(&search.scratch, uint32_t, usages->process->sites.count);
    search.next_block = POOL_NEW(&search.scratch, uint32_t, replay->windows->blocks.count);
    for (uint32_t block = (uint32_t)replay->windows->blocks.count; block-- > 1;) {
        uint32_t *first = &search.first_block[replay->windows->blocks.items[block].site];
        search.next_block[block] = *first;
        *first = block;
    }
    for (size_t i = 0; i < replay->windows->holdings.count; i++) {
        const struct window_holding *holding = &replay->windows->holdings.items[i];
        if (!(holding->flags & HOLDING_BY_GRAPH) &&
            holding->time < operator_end(replay->windows, usages->of[holding->block].forward_reader))
            map_number(&search.scratch, &search.still_needed, look_key(usages->process, holding));
        uint32_t released = usages->of[holding->block].released;
        if (holding->flags & HOLDING_BY_GRAPH && usages->of[holding->block].use == USE_ACTIVATIONS &&
            holding->time < released && released < STILL_ALIVE - 1)
            map_number(&search.scratch, &search.trained, variable_key(usages->process, holding));
    }
    EACH_BLOCK (replay, block) {
        struct keepers *keepers = &search.sites[replay->windows->blocks.items[block].site];
        if (!keepers->was_asked)
            *keepers = find_keepers(&search, replay->windows->blocks.items[block].site);
        if (keepers->first.holding && may_be_unused(&usages->of[block]) &&
            needed_by(&usages->of[block], keepers->first.holding) < replay->windows->blocks.items[block].died)
            try_block(&search, block, keepers);
    }
    for (size_t i = 0; replay->device != HOST_DEVICE && i < search.table.all.count; i++)
        search.table.all.items[i].is_lead |= launches_unseen_kernels(usages->process);
    changes_take(replay, list, &search.table);
    pool_release(&search.scratch);
}

#include "preload/record/windows.h"

#include "preload/blocks/regions.h"
#include "preload/core/clock.h"
#include "preload/core/log.h"
#include "preload/core/memory.h"
#include "preload/record/origin.h"
#include "preload/record/variables.h"
#include "preload/stacks/layers.h"

// The cost is counted in ticks: one for each operator and each event, or about half a microsecond.
enum {
    ALL_TICKS = 1200 * 1000,
    MOST_TICKS = 400 * 1000, // in one window
    LEAST_QUIET = 32 * 1000, // without news, before a window closes
    MOST_QUIET = 160 * 1000,
    RISE = 32,         // a rise of one part in so many is news...
    LATE_RISE = 8,     // ...or this, once half of the ticks are spent
    WHOLE_STEP = 3,    // backward passes, between which at least one step is seen whole
    UNSAVED = 1 << 18, // the bytes of the births that a kill may lose
    POOLS = 129        // the host, and each device
};

// When to look for variables: see wants_variables.
enum { FIRST_GAP = 16, LOOKS_AT_A_HIGH = 3 };

bool windows_open;

struct known_site {
    uint64_t largest;
    int pool;
};

struct pool {
    int64_t highest;              // of all live memory, in any window
    int64_t tensors, tensors_top; // of the blocks that windows follow, in this one
    int64_t rest;                 // as last logged
    int64_t looked_at;            // `tensors`, when variables were last looked for
    int returns;                  // to the top since then, at which they were again
    bool has_fallen;
};

// Under the log's lock. The first three are also read without it.
static struct {
    struct table sites;
    int64_t ticks;
    struct pool pools[POOLS];
    int64_t opened, limit, news, quiet; // in ticks
    int64_t unsaved;
    uint64_t operators;
    int64_t looked, gap; // in ticks
    bool has_new_sites;  // since that look
    bool has_new_work;   // in this window; otherwise known work has only reached a new high
    int backwards, backwards_at_news;
} state;

void windows_start(void)
{
    STORE(windows_open, false);
    if (state.sites.slots)
        state = (__typeof__(state)){0};
    window_log_start();
    variables_start();
}

static void close_window(bool is_cut_short)
{
    WINDOW_LOG(WINDOW_CLOSE, is_cut_short);
    window_log_flush();
    STORE(windows_open, false);
}

// Takes the log's lock for an event, unless the window has closed.
static bool begin_event(void)
{
    lock_take(&log_lock);
    STORE(state.ticks, state.ticks + 1);
    if (windows_open && (state.ticks > state.limit || window_log_is_full()))
        close_window(true);
    else if (windows_open &&
             (state.ticks - state.news > state.quiet ||
              (!state.has_new_work && state.backwards - state.backwards_at_news >= WHOLE_STEP)))
        close_window(false);
    if (windows_open)
        return true;
    lock_drop(&log_lock);
    return false;
}

static struct known_site *known_site(uint32_t site)
{
    return table_find(&state.sites, site, 0);
}

static void log_block(enum window_event event, uintptr_t address, struct block block)
{
    WINDOW_LOG(event, address, tag_site(block.tag), block.size, tag_birth(block.tag) - shadow_first_birth);
    const struct known_site *site = known_site(tag_site(block.tag));
    if (site)
        state.pools[site->pool].tensors += (int64_t)block.size;
}

// What a child inherited is not its own.
static bool is_followed(struct block block)
{
    return tag_kind(block.tag) == BLOCK_DATA && block.size >= WINDOW_BLOCK &&
           tag_birth(block.tag) >= shadow_first_birth;
}

static void log_alive(uintptr_t address, struct block block, void *unused)
{
    (void)unused;
    if (is_followed(block) && state.ticks <= state.limit) {
        STORE(state.ticks, state.ticks + 1);
        log_block(WINDOW_ALIVE, address, block);
    }
}

static bool can_open(const struct thread *thread)
{
    return !thread->in_set_up && ALL_TICKS - LOAD(state.ticks) > LEAST_QUIET && !window_log_is_full();
}

// Each takes at most half of what is left, so that work which comes late, such as saving, gets one too.
static void open_window(void)
{
    lock_take(&regions_lock);
    lock_take(&log_lock);
    if (!windows_open) {
        STORE(windows_open, true);
        int64_t share = (ALL_TICKS - state.ticks) / 2;
        state.looked = state.news = state.opened = state.ticks;
        state.limit = state.ticks + (share < MOST_TICKS ? share : MOST_TICKS);
        state.quiet = state.quiet ? state.quiet : LEAST_QUIET;
        state.gap = FIRST_GAP;
        state.backwards = state.backwards_at_news = 0;
        state.has_new_work = false;
        state.operators++;
        for (int pool = 0; pool < POOLS; pool++) {
            state.pools[pool] = (struct pool){.highest = state.pools[pool].highest};
            peak_take_rest(pool - 1);
        }
        WINDOW_LOG(WINDOW_OPEN, ledger.samples, clock_now() - log_start_time());
        shadow_each(false, log_alive, NULL);
        keyed_each(SITE_DEVICE_BLOCK, log_alive, NULL);
    }
    lock_drop(&log_lock);
    lock_drop(&regions_lock);
}

// Begins an event of the thread's operator, which is logged with its first. Work outside any operator counts
// as one without a name.
static bool begin_operators_event(struct thread *thread)
{
    struct operation *operation = &thread->operation;
    if (!operation->record || !operation->stack) {
        const struct stack *stack = origin_find(thread, NEED_TENSOR, 0).stack;
        operation->number = stack == operation->stack ? operation->number : 0;
        operation->stack = stack;
        operation->layer =
            thread->python.module && !stack->old ? layer_running(&thread->python, thread->runs_backward) : 0;
    }
    if (!begin_event())
        return false;
    if (operation->number != state.operators) {
        uint32_t name = window_log_text(operation->record ? operation->name : NULL);
        WINDOW_LOG(WINDOW_OPERATOR, name, operation->stack->id, operation->layer,
                   (operation->node_record ? OPERATOR_IN_NODE : 0) |
                       (thread->python.began_call ? OPERATOR_BEGINS_CALL : 0));
        thread->python.began_call = false;
        operation->number = ++state.operators;
    }
    return true;
}

// What else is alive, such as arrays and an operator's workspace, matters only as a total.
static void log_rest(int device)
{
    struct pool *pool = &state.pools[device + 1];
    struct rest rest = peak_take_rest(device);
    const int64_t levels[] = {rest.highest, rest.now};
    for (size_t i = 0; i < COUNT_OF(levels); i++)
        if (levels[i] >= 0 && (levels[i] - pool->rest > UNSAVED || pool->rest - levels[i] > UNSAVED))
            WINDOW_LOG(WINDOW_REST, device + 1, pool->rest = levels[i]);
}

// Variables matter near the top: on the way up, when new work gets there, and as the next steps return to it.
// Those of known work have been seen, and need only one more look.
static bool wants_variables(struct pool *pool, int64_t born)
{
    int64_t now = pool->tensors, top = pool->tensors_top = now > pool->tensors_top ? now : pool->tensors_top;
    bool has_risen = state.has_new_work && now > pool->looked_at + pool->looked_at / 2 + MIB;
    bool is_near = now >= top - top / 16 && now > MIB;
    bool is_new = is_near && state.has_new_sites &&
                  (state.ticks - state.looked > state.gap || (born > top / 16 && born > 2 * MIB));
    bool is_back = is_near && pool->has_fallen && pool->returns < (state.has_new_work ? LOOKS_AT_A_HIGH : 1);
    if (!has_risen && !is_new && !is_back)
        return false;
    state.gap = has_risen ? FIRST_GAP : is_new && state.gap < MOST_QUIET ? 4 * state.gap : state.gap;
    pool->returns = is_back && !is_new ? pool->returns + 1 : 0;
    pool->looked_at = now > pool->looked_at ? now : pool->looked_at;
    state.looked = state.ticks;
    state.has_new_sites = pool->has_fallen = false;
    return true;
}

static bool is_well_above(int64_t bytes, int64_t before)
{
    return bytes > before + before / (LOAD(state.ticks) < ALL_TICKS / 2 ? RISE : LATE_RISE);
}

// New work is watched for twice as long as it took to show itself, so that its next repeats are seen whole.
static void note_news(struct block block, int device, int64_t live)
{
    struct known_site *site = known_site(tag_site(block.tag));
    if (!site && (site = memory_keep(sizeof *site))) {
        site->pool = device + 1;
        table_put(&state.sites, tag_site(block.tag), 0, site);
        int64_t quiet = 2 * (state.ticks - state.opened);
        state.quiet = quiet > MOST_QUIET ? MOST_QUIET : quiet > state.quiet ? quiet : state.quiet;
        state.has_new_sites = true;
    }
    state.has_new_work |= site && is_well_above((int64_t)block.size, (int64_t)site->largest);
    if (site && block.size > site->largest)
        STORE(site->largest, block.size);
    if (live > state.pools[device + 1].highest)
        STORE(state.pools[device + 1].highest, live);
    state.backwards_at_news = state.backwards;
    state.news = state.ticks;
}

void windows_note_birth(struct thread *thread, uintptr_t address, struct block block, int device)
{
    if (!is_followed(block) || device + 1 >= POOLS || window_log_is_full())
        return;
    struct pool *pool = &state.pools[device + 1];
    const struct known_site *site = known_site(tag_site(block.tag));
    int64_t live = peak_live_bytes(device) + (int64_t)block.size;
    bool is_news = !site || is_well_above((int64_t)block.size, (int64_t)LOAD(site->largest)) ||
                   is_well_above(live, LOAD(pool->highest));
    if (is_news && !LOAD(windows_open) && can_open(thread))
        open_window();
    if (!LOAD(windows_open) || !begin_operators_event(thread))
        return;
    if (is_news)
        note_news(block, device, live);
    log_rest(device);
    log_block(WINDOW_BIRTH, address, block);
    if ((state.unsaved += (int64_t)block.size) >= UNSAVED) {
        window_log_flush();
        state.unsaved = 0;
    }
    bool looks = thread->python.depth && !thread->in_set_up && wants_variables(pool, (int64_t)block.size);
    lock_drop(&log_lock);
    if (looks)
        variables_log(thread);
}

void windows_note_death(uintptr_t address, struct block block)
{
    const struct known_site *site = is_followed(block) ? known_site(tag_site(block.tag)) : NULL;
    if (!is_followed(block) || !begin_event())
        return;
    if (site) {
        struct pool *pool = &state.pools[site->pool];
        pool->tensors -= (int64_t)block.size;
        pool->has_fallen |= pool->tensors < pool->tensors_top - pool->tensors_top / 8;
        log_rest(site->pool - 1);
    }
    WINDOW_LOG(WINDOW_DEATH, address);
    lock_drop(&log_lock);
}

// Only the outermost operator counts, since nothing can be freed within it. A custom Function is no operator:
// it has no namespace, and runs any code. A record above an open one shows that the end of that was missed.
void windows_enter_operator(struct thread *thread, const void *record, const char *name)
{
    static const char NODE[] = "autograd::engine::evaluate_function: ";
    struct operation *operation = &thread->operation;
    STORE(state.ticks, LOAD(state.ticks) + 1);
    if ((uintptr_t)record >= (uintptr_t)operation->node_record)
        operation->node_record = NULL;
    if ((uintptr_t)record >= (uintptr_t)operation->record)
        operation->record = NULL;
    if (operation->record)
        return;
    operation->stack = NULL;
    if (!strncmp(name, NODE, sizeof NODE - 1)) {
        operation->node_name = name + sizeof NODE - 1;
        operation->node_record = operation->node_record ? operation->node_record : record;
    } else if (strstr(name, "::")) {
        operation->record = record;
        operation->name = name;
    }
    if (LOAD(state.ticks) - LOAD(state.news) > LOAD(state.quiet) && begin_event())
        lock_drop(&log_lock);
}

void windows_leave_operator(struct thread *thread, const void *record)
{
    struct operation *operation = &thread->operation;
    if (record == operation->record)
        operation->record = operation->stack = NULL;
    if (record == operation->node_record)
        operation->node_record = operation->stack = NULL;
    operation->node_name = NULL;
}

void windows_note_read(struct thread *thread, uintptr_t address, const struct shape *shape, uint64_t offset)
{
    struct operation *operation = &thread->operation;
    if (!operation->record || !operation->stack)
        operation->reads.count = 0;
    // An operator's helpers take the same tensors again.
    if (!recent_add(&operation->reads, address ^ offset << 32) || !begin_operators_event(thread))
        return;
    uint32_t number = window_log_shape(shape);
    WINDOW_LOG(WINDOW_READ, address, number, offset);
    uint32_t owner = layers_take_owner(address);
    if (owner)
        WINDOW_LOG(WINDOW_OWNER, address, owner);
    lock_drop(&log_lock);
}

void windows_note(struct thread *thread, enum window_event event, uintptr_t address)
{
    if (event == WINDOW_NODE_RUN ? !begin_event() : !begin_operators_event(thread))
        return;
    if (event == WINDOW_NODE_RUN) {
        uint32_t name = window_log_text(thread->operation.node_name);
        WINDOW_LOG(event, address, name);
    } else {
        WINDOW_LOG(event, address);
    }
    lock_drop(&log_lock);
}

// A device's nodes run on a thread without variables, so this is the last chance to see them.
void windows_note_backward(struct thread *thread)
{
    if (!begin_operators_event(thread))
        return;
    window_log_numbers(WINDOW_BACKWARD, NULL, 0);
    bool is_large = false;
    for (int pool = 0; pool < POOLS; pool++)
        is_large |= state.pools[pool].tensors > MIB;
    bool looks = state.backwards++ < LOOKS_AT_A_HIGH && is_large && state.has_new_work;
    lock_drop(&log_lock);
    if (looks)
        variables_log(thread);
}

// What the program does next is a kind of work of its own.
void windows_note_failure(struct thread *thread)
{
    if (!LOAD(windows_open) && can_open(thread) && state.sites.slots)
        open_window();
    if (!LOAD(windows_open) || !begin_operators_event(thread))
        return;
    for (int device = -1; device + 1 < POOLS; device++)
        log_rest(device);
    window_log_numbers(WINDOW_FAILURE, NULL, 0);
    state.news = state.ticks;
    state.has_new_work = true;
    state.gap = FIRST_GAP;
    window_log_flush();
    lock_drop(&log_lock);
}

void windows_finish(void)
{
    window_log_flush();
}

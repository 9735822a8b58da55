#include "analyzer/fit/run.h"

#include "analyzer/base/text.h"

#include <math.h>
#include <stdlib.h>

// A GPU runs out before the host does.
static bool is_tighter(const struct moment *peak, const struct moment *other)
{
    bool on_gpu = peak->device >= 0;
    return on_gpu != (other->device >= 0) ? on_gpu : peak->bytes > other->bytes;
}

static struct moment tightest_peak(struct study *study)
{
    struct moment tightest = {.device = HOST_DEVICE};
    for (int device = HOST_DEVICE; device < MOST_DEVICES; device++) {
        struct moment peak = study->devices[device + 1]
                                 ? moment_of_peak(&study->pool, &study->timeline, device)
                                 : (struct moment){0};
        tightest = peak.holdings && is_tighter(&peak, &tightest) ? peak : tightest;
    }
    return tightest;
}

static struct process *tightest_process(struct run *run, struct symbols *symbols,
                                        const struct analysis_options *options)
{
    struct process *found = NULL;
    struct moment tightest = {.device = HOST_DEVICE};
    for (size_t i = 0; i < run->trace.processes.count; i++) {
        struct study study;
        if (!process_made_tensors(run->trace.processes.items[i]))
            continue;
        study_begin(&study, run->trace.processes.items[i], symbols, options);
        struct moment peak = tightest_peak(&study);
        if (is_tighter(&peak, &tightest)) {
            tightest = peak;
            found = run->trace.processes.items[i];
        }
        study_end(&study);
    }
    return found;
}

// Folders differ between runs, and so do the names and lines of files that a compiler wrote for one size.
static uint64_t frame_key(const struct process *process, const struct stack *frame, uint64_t outer)
{
    if (frame->kind == FRAME_NATIVE)
        return hash_mix(hash_string(outer, file_name_of(process->modules.items[frame->code].path)),
                        frame->place);
    const struct function *function =
        &process->functions.items[frame->kind == FRAME_PYTHON ? frame->code : 0];
    uint64_t key = hash_string(hash_mix(outer, frame->kind + 1), function->name);
    bool is_generated = !function->file || strstr(function->file, "torchinductor") ||
                        (*function->file == '<' && !function->user);
    return is_generated ? key : hash_mix(hash_string(key, file_name_of(function->file)), frame->place);
}

static void make_keys(struct run *run)
{
    const struct process *process = run->study.process;
    run->stack_keys = POOL_NEW(&run->study.pool, uint64_t, process->stacks.count);
    for (size_t i = 1; i < process->stacks.count; i++)
        run->stack_keys[i] =
            frame_key(process, &process->stacks.items[i], run->stack_keys[process->stacks.items[i].parent]);
    run->layer_keys = POOL_NEW(&run->study.pool, uint64_t, process->layers.count);
    for (size_t i = 1; i < process->layers.count; i++) {
        const struct layer *layer = &process->layers.items[i];
        run->layer_keys[i] =
            hash_string(hash_string(run->layer_keys[layer->parent] + 1, layer->name), layer->class);
    }
}

static void find_origins(struct run *run)
{
    const struct process *process = run->study.process;
    struct pool *pool = &run->study.pool;
    run->origin_of = POOL_NEW(pool, uint32_t, process->sites.count);
    for (uint32_t i = 0; i < process->sites.count; i++) {
        const struct site *site = &process->sites.items[i];
        bool counts = i && site->device == run->peak.device && site_is_live_memory(site);
        uint64_t key =
            hash_mix(hash_mix(site->kind + 1, run->stack_keys[site->stack]), run->layer_keys[site->layer]);
        run->origin_of[i] = map_number(pool, &run->numbers, counts ? key : 0);
        if (run->origin_of[i] == run->origins.count)
            LIST_ADD(pool, run->origins, (struct origin){counts ? key : 0, .site = i});
        struct series series = run->study.timeline.sites[i];
        double highest = 0;
        for (size_t k = 0; counts && k < series.count; k++)
            highest = fmax(highest, (double)series.points[k].high);
        run->origins.items[run->origin_of[i]].highest += site_touched(site, highest);
        run->origins.items[run->origin_of[i]].at_peak +=
            counts ? (double)run->peak.holdings[i].amount.bytes : 0;
    }
}

bool run_block_is_result(const struct run *run, const struct window_block *block)
{
    return !block->maker || block->maker + 1 >= run->windows.operators.count ||
           block->died >= run->windows.operators.items[block->maker + 1].first ||
           !run->windows.operators.items[block->maker].name;
}

struct turn {
    uint64_t time; // a death goes before a birth
    const struct window_block *block;
};

static int by_time(const void *a, const void *b)
{
    return DESCENDING(((const struct turn *)b)->time, ((const struct turn *)a)->time);
}

// Blocks that were born between windows have no operator, so results are counted, and then divided by how
// many one operator has.
static void measure_origins(struct run *run)
{
    struct pool pool = {0};
    LIST(struct turn) turns = {0};
    struct {
        double bytes;
        uint32_t results, most_results, maker, of_maker, most_of_one;
    } *alive = pool_alloc(&pool, run->origins.count, sizeof *alive);
    for (size_t i = 1; i < run->windows.blocks.count; i++) {
        const struct window_block *block = &run->windows.blocks.items[i];
        if (block->device != run->peak.device || block->born >= block->died)
            continue;
        LIST_ADD(&pool, turns, (struct turn){2 * (uint64_t)block->born + 1, block});
        LIST_ADD(&pool, turns, (struct turn){2 * (uint64_t)block->died, block});
    }
    LIST_SORT(turns, by_time);
    for (size_t i = 0; i < turns.count; i++) {
        const struct window_block *block = turns.items[i].block;
        struct origin *origin = &run->origins.items[run->origin_of[block->site]];
        __typeof__(alive) now = &alive[run->origin_of[block->site]];
        bool is_birth = turns.items[i].time % 2;
        now->bytes += (double)(is_birth ? block->bytes : -block->bytes);
        origin->most_alive = fmax(origin->most_alive, now->bytes);
        LIST_ADD(&run->study.pool, origin->levels,
                 (struct level){(uint32_t)(turns.items[i].time / 2), now->bytes});
        if (!run_block_is_result(run, block))
            continue;
        now->results += is_birth ? 1 : UINT32_MAX;
        if (!is_birth)
            continue;
        bool is_same_call = block->maker == now->maker && run->windows.operators.items[block->maker].name;
        now->of_maker = is_same_call ? now->of_maker + 1 : 1;
        now->maker = block->maker;
        now->most_of_one = now->of_maker > now->most_of_one ? now->of_maker : now->most_of_one;
        now->most_results = now->results > now->most_results ? now->results : now->most_results;
        origin->most_calls = (now->most_results + now->most_of_one - 1) / now->most_of_one;
    }
    pool_release(&pool);
}

bool run_open(struct run *run, struct symbols *symbols, const struct analysis_options *options, char *error)
{
    if (!study_open_trace(&run->trace, run->directory, options, error))
        return false;
    struct process *process = tightest_process(run, symbols, options);
    if (!process) {
        snprintf(error, ANALYSIS_ERROR_SIZE, "no process in %s made tensors", run->directory);
        return false;
    }
    study_begin(&run->study, process, symbols, options);
    run->peak = tightest_peak(&run->study);
    run->usages = usages_find(&run->study.pool, run->study.process);
    run->windows = run->usages.windows;
    if (run->peak.holdings)
        run->replay = replay_of_peak(&run->study.pool, &run->study.heap, &run->usages, &run->peak, 0);
    if (!run->replay.points.count) {
        snprintf(error, ANALYSIS_ERROR_SIZE, "%s has no events of single tensors: %s", run->directory,
                 run->study.process->version < TRACE_VERSION ? "an earlier release recorded it"
                                                             : "it made none of 16 KiB or more");
        return false;
    }
    make_keys(run);
    find_origins(run);
    measure_origins(run);
    return true;
}

void run_close(struct run *run)
{
    if (run->study.process)
        study_end(&run->study);
    trace_close(&run->trace);
}

const struct origin *run_origin(struct run *run, uint64_t key)
{
    return map_has(&run->numbers, key) ? &run->origins.items[map_number(&run->study.pool, &run->numbers, key)]
                                       : NULL;
}

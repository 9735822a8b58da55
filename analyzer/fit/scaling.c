#include "analyzer/fit/scaling.h"

#include "analyzer/peak/phases.h"

#include <math.h>

enum {
    LOOK_AHEAD = 4,        // over blocks that only the smaller run has
    GPU_ROUNDING = 512,    // PyTorch's allocator rounds up to this,
    GPU_UNSPLIT = 1 << 20, // and leaves up to this much with a larger block
    EXACT = 50             // one part in so many
};

// The sizes of the blocks that one operator makes at one place, in order.
struct sequence {
    LIST(double) bytes;
    size_t next;
};

struct sequences {
    struct map numbers;
    LIST(struct sequence) all;
};

struct learner {
    struct pool pool;
    struct run *runs, *largest;
    size_t count;
    struct sequences *others;
    struct range *ranges; // by block
    bool *is_known;       // likewise
    struct map by_kind;   // an origin, an operator and a size
    LIST(uint32_t) first_of_kind;
};

static struct range exactly(struct curve curve)
{
    return (struct range){curve, curve};
}

// A backward pass has one stack, so its blocks are told apart by the forward operator of their node. An
// operator's workspace is never paired with its result, since another size may choose another algorithm.
static uint64_t block_key(const struct run *run, const struct window_block *block)
{
    const struct window_operator *maker = &run->windows.operators.items[block->maker];
    const struct window_operator *forward = &run->windows.operators.items[maker->forward];
    uint64_t key = hash_string(hash_string(run_origin_of(run, block)->key, maker->name), maker->node);
    key = hash_mix(key, run_block_is_result(run, block));
    return hash_mix(hash_mix(key, run->stack_keys[forward->stack]), run->layer_keys[forward->layer]);
}

static struct sequence *sequence_of(struct pool *pool, struct sequences *sequences, uint64_t key)
{
    uint32_t number = map_number(pool, &sequences->numbers, key);
    if (number == sequences->all.count)
        LIST_ADD(pool, sequences->all, (struct sequence){0});
    return &sequences->all.items[number];
}

static void list_sequences(struct pool *pool, const struct run *run, struct sequences *sequences)
{
    for (size_t i = 1; i < run->windows.blocks.count; i++) {
        const struct window_block *block = &run->windows.blocks.items[i];
        if (block->device != run->peak.device)
            continue;
        struct sequence *sequence = sequence_of(pool, sequences, block_key(run, block));
        LIST_ADD(pool, sequence->bytes, (double)block->bytes);
    }
}

static double slack_of(const struct run *run, double bytes)
{
    return run->peak.device < 0 ? 0 : bytes > GPU_UNSPLIT ? GPU_UNSPLIT : GPU_ROUNDING;
}

// Its size in a smaller run, or 0. If a block of that kind would have been too small for a window there, the
// next in the sequence is likely to be another's.
static double take_counterpart(struct sequence *sequence, double bytes, double ratio, double slack)
{
    double least = bytes * ratio < WINDOW_BLOCK ? bytes : bytes * pow(ratio, CURVE_TERMS - 1);
    for (size_t at = sequence->next; at < sequence->bytes.count && at < sequence->next + LOOK_AHEAD; at++) {
        double other = sequence->bytes.items[at];
        if (other >= least - slack && other <= bytes + slack) {
            sequence->next = at + 1;
            return other;
        }
        if (bytes * ratio < WINDOW_BLOCK)
            break;
    }
    return 0;
}

static void pair(struct learner *learner, uint32_t number)
{
    const struct window_block *block = &learner->largest->windows.blocks.items[number];
    struct measured own = {learner->largest->size, (double)block->bytes};
    struct measured points[MOST_FIT_RUNS];
    size_t found = 0;
    double slack = slack_of(learner->largest, own.bytes);
    uint64_t key = block_key(learner->largest, block);
    for (size_t i = 0; i + 1 < learner->count; i++) {
        points[found].size = learner->runs[i].size;
        points[found].bytes = take_counterpart(sequence_of(&learner->pool, &learner->others[i], key),
                                               own.bytes, learner->runs[i].size / own.size, slack);
        found += points[found].bytes > 0;
    }
    points[found] = own;
    // Windows end at different points, so later steps are paired less surely than the first.
    uint32_t kind = map_number(&learner->pool, &learner->by_kind, hash_mix(key, block->bytes));
    if (kind == learner->first_of_kind.count)
        LIST_ADD(&learner->pool, learner->first_of_kind, number);
    uint32_t first = learner->first_of_kind.items[kind];
    learner->is_known[number] = learner->is_known[first] || (first == number && found);
    if (learner->is_known[number])
        learner->ranges[number] =
            first == number ? range_through(points, found + 1, slack) : learner->ranges[first];
}

// A copy has the size of what it copies. A batch of one often needs none, and so has no counterpart.
static bool follow_neighbour(struct learner *learner, uint32_t number)
{
    const struct windows *windows = &learner->largest->windows;
    const struct window_block *block = &windows->blocks.items[number];
    for (uint32_t at = windows->operators.items[block->maker].first;
         block->maker && at < windows->events.count && windows->events.items[at].op == block->maker; at++) {
        const struct event *event = &windows->events.items[at];
        if ((event->kind == WINDOW_READ || event->kind == WINDOW_BIRTH) && learner->is_known[event->block] &&
            windows->blocks.items[event->block].bytes == block->bytes) {
            learner->ranges[number] = learner->ranges[event->block];
            return true;
        }
        if (at > block->born + LOOK_AHEAD * LOOK_AHEAD)
            break;
    }
    return false;
}

// The figure is `most_alive` or `highest`. Returns how many runs have the origin, the largest last.
static size_t origin_points(struct learner *learner, const struct origin *origin, bool in_windows,
                            struct measured *points)
{
    size_t found = 0;
    for (size_t i = 0; i < learner->count; i++) {
        const struct origin *same = run_origin(&learner->runs[i], origin->key);
        points[found] = (struct measured){learner->runs[i].size, !same        ? 0
                                                                 : in_windows ? same->most_alive
                                                                              : same->highest};
        found += points[found].bytes > 0;
    }
    return found;
}

// That of a backward pass says nothing of any one line.
static bool is_forward(const struct run *run, const struct origin *origin)
{
    const struct process *process = run->study.process;
    return phase_of_stack(process, process->sites.items[origin->site].stack) != PHASE_BACKWARD;
}

// As a share of all that its origin holds.
static bool follow_origin(struct learner *learner, uint32_t number)
{
    const struct run *run = learner->largest;
    const struct window_block *block = &run->windows.blocks.items[number];
    struct measured points[MOST_FIT_RUNS];
    const struct origin *origin = run_origin_of(run, block);
    size_t found = origin_points(learner, origin, false, points);
    if (found < 2 || origin->highest <= 0 || !is_forward(run, origin))
        return false;
    struct range whole = range_through(points, found, slack_of(run, origin->highest));
    double share = (double)block->bytes / origin->highest;
    learner->ranges[number] = (struct range){curve_times(whole.least, share), curve_times(whole.most, share)};
    return true;
}

// As when a line runs for each sample or each token, or for each batch of a data set.
static bool calls_vary(struct learner *learner, const struct origin *origin)
{
    for (size_t i = 0; i + 1 < learner->count; i++) {
        const struct origin *same = run_origin(&learner->runs[i], origin->key);
        if (same && same->most_calls && same->most_calls != origin->most_calls)
            return true;
    }
    return false;
}

// Whether it has no counterpart because that was too small for a window, at the next size down.
static bool was_too_small(const struct learner *learner, double bytes, int power)
{
    return bytes * pow(learner->runs[learner->count - 2].size / learner->largest->size, power) < WINDOW_BLOCK;
}

static void infer(struct learner *learner, uint32_t number)
{
    const struct window_block *block = &learner->largest->windows.blocks.items[number];
    struct measured own = {learner->largest->size, (double)block->bytes};
    bool is_result = run_block_is_result(learner->largest, block);
    if (follow_neighbour(learner, number) || (is_result && follow_origin(learner, number)))
        learner->is_known[number] = true;
    else if (was_too_small(learner, own.bytes, 1))
        learner->ranges[number] = exactly(curve_of_power(own, 1));
    else
        learner->ranges[number] = (struct range){
            curve_of_power(own, 0), curve_of_power(own, was_too_small(learner, own.bytes, 2) ? 2 : 1)};
}

static void find_repeated(struct pool *pool, struct learner *learner, struct scaling *scaling)
{
    const struct run *run = learner->largest;
    bool *is_repeated = POOL_NEW(&learner->pool, bool, run->origins.count);
    for (size_t i = 0; i < run->origins.count; i++) {
        const struct origin *origin = &run->origins.items[i];
        struct measured points[MOST_FIT_RUNS];
        size_t found = origin->most_calls ? origin_points(learner, origin, true, points) : 0;
        is_repeated[i] =
            found > 1 && origin->most_alive > 0 && calls_vary(learner, origin) && is_forward(run, origin);
        if (is_repeated[i])
            LIST_ADD(
                pool, scaling->repeated,
                (struct repeated){origin, range_through(points, found, slack_of(run, origin->most_alive))});
    }
    for (uint32_t i = 1; i < run->windows.blocks.count; i++) {
        const struct window_block *block = &run->windows.blocks.items[i];
        if (is_repeated[run->origin_of[block->site]] && run_block_is_result(run, block))
            learner->ranges[i] =
                exactly(curve_of_power((struct measured){run->size, (double)block->bytes}, 0));
    }
}

static bool is_one_power(struct curve curve)
{
    int terms = 0;
    for (int power = 1; power < CURVE_TERMS; power++)
        terms += curve.terms[power] != 0;
    return terms == 1 && curve.terms[0] == 0;
}

// Small tensors, and arrays that grow in proportion. The rest, such as a library's workspace, varies by
// chance.
static void find_extras(struct pool *pool, struct learner *learner, struct scaling *scaling)
{
    const struct run *run = learner->largest;
    for (size_t i = 0; i < run->origins.count; i++) {
        const struct origin *origin = &run->origins.items[i];
        const struct site *site = &run->study.process->sites.items[origin->site];
        if (origin->most_alive > 0 || origin->highest <= 0 || site_is_old(run->study.process, site))
            continue;
        struct measured points[MOST_FIT_RUNS];
        size_t found = origin_points(learner, origin, false, points);
        if (!found)
            continue;
        bool is_data = site_is_tensor_data(site) && !site->is_mapped;
        struct curve curve = found > 1 ? curve_through(points, found, is_data ? 0 : origin->highest / EXACT)
                                       : curve_of_power(points[0], is_data);
        bool is_proportional = is_one_power(curve) && origin->highest >= WINDOW_BLOCK;
        if (!is_data && !is_proportional)
            continue;
        struct curve fixed = curve_of_power(points[found - 1], 0);
        bool stays = !is_data && EXACT * (origin->highest - origin->at_peak) < origin->highest;
        LIST_ADD(pool, scaling->extras, (struct extra){origin->site, {stays ? curve : fixed, curve}});
    }
}

struct scaling scaling_find(struct pool *pool, struct run *runs, size_t count)
{
    struct run *largest = &runs[count - 1];
    const struct windows *windows = &largest->windows;
    struct scaling scaling = {.blocks = POOL_NEW(pool, struct range, windows->blocks.count)};
    struct learner learner = {.runs = runs, .largest = largest, .count = count, .ranges = scaling.blocks};
    learner.others = POOL_NEW(&learner.pool, struct sequences, count);
    learner.is_known = POOL_NEW(&learner.pool, bool, windows->blocks.count);
    for (size_t i = 0; i + 1 < count; i++)
        list_sequences(&learner.pool, &runs[i], &learner.others[i]);
    for (uint32_t i = 1; i < windows->blocks.count; i++)
        if (windows->blocks.items[i].device == largest->peak.device)
            pair(&learner, i);
    for (uint32_t i = 1; i < windows->blocks.count; i++)
        if (windows->blocks.items[i].device == largest->peak.device && !learner.is_known[i])
            infer(&learner, i);
    find_repeated(pool, &learner, &scaling);
    find_extras(pool, &learner, &scaling);
    pool_release(&learner.pool);
    return scaling;
}

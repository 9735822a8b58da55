#include "analyzer/fit/prediction.h"

#include <math.h>

// Between 0 for the least that it may be, and 1 for the most.
static double range_at(const struct range *range, double size, double share)
{
    double one = curve_at(&range->least, size);
    double other = curve_at(&range->most, size);
    return fmin(one, other) + share * fabs(other - one);
}

static double block_at(const struct predictor *predictor, size_t number, double size, double share)
{
    return range_at(&predictor->scaling.blocks[number], size, share);
}

static double extra_gain(const struct predictor *predictor, const struct extra *extra, double size,
                         double share)
{
    return range_at(&extra->range, size, share) - range_at(&extra->range, predictor->run->size, share);
}

// What it holds beyond the run's own blocks, when those come to `level`.
static double repeated_gain(const struct repeated *repeated, double level, double size, double share)
{
    double most = repeated->origin->most_alive;
    double gain = range_at(&repeated->range, size, share) - most;
    return gain * fmin((gain > 0 ? 2 : 1) * level / most, 1);
}

static void add_repeated(const struct predictor *predictor, double size, double share, double *steps)
{
    for (size_t i = 0; i < predictor->scaling.repeated.count; i++) {
        const struct repeated *repeated = &predictor->scaling.repeated.items[i];
        double before = 0;
        for (size_t k = 0; k < repeated->origin->levels.count; k++) {
            struct level level = repeated->origin->levels.items[k];
            double gain = repeated_gain(repeated, level.bytes, size, share);
            if (level.time != STILL_ALIVE)
                steps[level.time] += gain - before;
            before = gain;
        }
    }
}

static double highest(const struct predictor *predictor, double size, double share, uint32_t *time)
{
    const struct windows *windows = &predictor->run->windows;
    struct pool pool = {0};
    double *steps = POOL_NEW(&pool, double, windows->events.count + 1);
    for (size_t i = 1; i < windows->blocks.count; i++) {
        const struct window_block *block = &windows->blocks.items[i];
        double bytes = block_at(predictor, i, size, share);
        steps[block->born] += bytes;
        steps[block->died == STILL_ALIVE ? windows->events.count : block->died] -= bytes;
    }
    add_repeated(predictor, size, share, steps);
    for (size_t at = 1; at < windows->events.count; at++)
        steps[at] += steps[at - 1];
    double most = 0;
    for (size_t i = 0; i < predictor->run->replay.points.count; i++) {
        const struct rise *point = &predictor->run->replay.points.items[i];
        double bytes = steps[point->time] + (double)(point->bytes - point->tensors);
        if (bytes > most) {
            most = bytes;
            *time = point->time;
        }
    }
    pool_release(&pool);
    for (size_t i = 0; i < predictor->scaling.extras.count; i++)
        most += extra_gain(predictor, &predictor->scaling.extras.items[i], size, share);
    return most + predictor->unseen;
}

struct predictor predictor_make(struct pool *pool, struct run *runs, size_t count)
{
    struct predictor predictor = {&runs[count - 1], scaling_find(pool, runs, count), 0};
    predictor.unseen = predictor.run->peak.bytes - predict(&predictor, predictor.run->size).bytes;
    return predictor;
}

struct prediction predict(const struct predictor *predictor, double size)
{
    struct prediction prediction = {0};
    prediction.most = highest(predictor, size, 1, &prediction.time);
    prediction.least = highest(predictor, size, 0, &prediction.time);
    prediction.bytes = (prediction.least + prediction.most) / 2;
    return prediction;
}

void prediction_by_site(const struct predictor *predictor, double size, double *bytes, double *doubt)
{
    const struct windows *windows = &predictor->run->windows;
    uint32_t time = predict(predictor, size).time;
    uint32_t worst = 0;
    highest(predictor, size, 1, &worst);
    for (size_t i = 1; i < windows->blocks.count; i++) {
        const struct window_block *block = &windows->blocks.items[i];
        if (block_is_alive(block, time))
            bytes[block->site] += block_at(predictor, i, size, 0.5);
        if (block_is_alive(block, worst))
            doubt[block->site] += block_at(predictor, i, size, 1) - block_at(predictor, i, size, 0);
    }
    const struct process *process = predictor->run->study.process;
    for (size_t i = 1; i < process->sites.count; i++)
        bytes[i] +=
            process->sites.items[i].is_mapped ? (double)predictor->run->peak.holdings[i].amount.bytes : 0;
    for (size_t i = 0; i < predictor->scaling.repeated.count; i++) {
        const struct repeated *repeated = &predictor->scaling.repeated.items[i];
        const struct origin *origin = repeated->origin;
        double level = 0;
        for (size_t k = 0; k < origin->levels.count && origin->levels.items[k].time <= time; k++)
            level = origin->levels.items[k].bytes;
        bytes[origin->site] += repeated_gain(repeated, level, size, 0.5);
        doubt[origin->site] += range_at(&repeated->range, size, 1) - range_at(&repeated->range, size, 0);
    }
    for (size_t i = 0; i < predictor->scaling.extras.count; i++) {
        const struct extra *extra = &predictor->scaling.extras.items[i];
        doubt[extra->site] += range_at(&extra->range, size, 1) - range_at(&extra->range, size, 0);
    }
}

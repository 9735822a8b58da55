#include "analyzer/growth/history.h"

#include <math.h>

// Takes what died at a point from the generation `born`, and then from the ones before it.
static void kill(struct history *history, struct amount *alive, size_t born, size_t point,
                 struct amount amount, int64_t later_runs)
{
    int64_t sample = history->level.points[point].sample;
    bool is_exact = history->has_own_runs && later_runs >= 0;
    int64_t run = runs_by(history, sample - 1) + (is_exact ? later_runs : 0);
    run = run < runs_by(history, sample) ? run : runs_by(history, sample);
    for (born++; born-- && amount.bytes > 0;) {
        int64_t bytes = alive[born].bytes < amount.bytes ? alive[born].bytes : amount.bytes;
        if (bytes <= 0)
            continue;
        int64_t blocks = bytes == alive[born].bytes || alive[born].blocks < amount.blocks ? alive[born].blocks
                                                                                          : amount.blocks;
        LIST_ADD(&history->pool, history->deaths,
                 (struct death){born, point, run, is_exact, {bytes, blocks}});
        alive[born] = (struct amount){alive[born].bytes - bytes, alive[born].blocks - blocks};
        amount = (struct amount){amount.bytes - bytes, amount.blocks > blocks ? amount.blocks - blocks : 0};
    }
}

// Where deaths were not recorded, as in older traces and in a killed process's last moments, a fall is taken
// from the youngest blocks.
static void replay(struct history *history, const struct producer *producer)
{
    struct amount *alive = POOL_NEW(&history->pool, struct amount, history->level.count);
    history->born = POOL_NEW(&history->pool, struct amount, history->level.count);
    history->deaths.items = POOL_NEW(&history->pool, struct death, 0); // null has no end to compare with
    const struct fate *death = producer->deaths.items;
    for (size_t i = 0; i < history->level.count; i++) {
        const struct point *point = &history->level.points[i];
        struct amount born = {point->amount.bytes - level_before(history, i).bytes,
                              point->amount.blocks - level_before(history, i).blocks};
        for (; death < producer->deaths.items + producer->deaths.count && death->sample <= point->sample;
             death++) {
            size_t earlier = series_in(history->level, (struct span){0, death->birth}).count;
            // Another thread's sample may come between a block's birth and its event.
            earlier += !earlier;
            if (earlier <= i)
                kill(history, alive, earlier - 1, i, death->amount, death->run);
            born = (struct amount){born.bytes + death->amount.bytes, born.blocks + death->amount.blocks};
        }
        history->highest = point->amount.bytes > history->highest ? point->amount.bytes : history->highest;
        if (born.bytes < 0 && i)
            kill(history, alive, i - 1, i, (struct amount){-born.bytes, born.blocks < 0 ? -born.blocks : 0},
                 -1);
        if (born.bytes > 0)
            history->born[i] = alive[i] = (struct amount){born.bytes, born.blocks > 0 ? born.blocks : 0};
    }
}

// Of what dies in one run, no one site usually has as much as 3/4.
static bool sites_fall_together(const struct producer *producer)
{
    struct pool pool = {0};
    struct map runs = {0};
    struct map parts = {0};
    double *of_part = POOL_NEW(&pool, double, producer->deaths.count);
    double *largest = POOL_NEW(&pool, double, producer->deaths.count);
    double all = 0;
    double of_largest = 0;
    for (size_t i = 0; i < producer->deaths.count; i++) {
        const struct fate *death = &producer->deaths.items[i];
        uint64_t run = map_number(&pool, &runs, (uint64_t)death->sample << 32 | (uint32_t)death->run);
        double part = of_part[map_number(&pool, &parts, run << 32 | death->site)] +=
            (double)death->amount.bytes;
        all += (double)death->amount.bytes;
        of_largest += fmax(part - largest[run], 0);
        largest[run] = fmax(part, largest[run]);
    }
    pool_release(&pool);
    return 4 * of_largest < 3 * all;
}

struct history history_of(const struct timeline *timeline, const struct loop *steps,
                          const struct producer *producer)
{
    struct history history = {.timeline = timeline,
                              .level = series_in(producer->series, (struct span){0, timeline->period.last})};
    struct series own = runs_of_statement(timeline, producer->statement);
    struct span life = {history.level.points[0].sample, history.level.points[history.level.count - 1].sample};
    history.has_own_runs = runs_during(own, life) > 1;
    history.runs = history.has_own_runs ? own : steps->kind ? steps->runs : (struct series){0};
    const struct site *site = &timeline->process->sites.items[producer->site];
    history.sites_fall_together = sites_fall_together(producer);
    history.births_end = history.level.count;
    // After the run that made it, a private pool's idle part rises only as the pool's tensors die.
    if (history.has_own_runs && site->kind == SITE_DEVICE_POOL)
        while (history.births_end > 1 &&
               !runs_in(own, (struct span){history.level.points[history.births_end - 2].sample + 1,
                                           history.level.points[history.births_end - 1].sample}))
            history.births_end--;
    replay(&history, producer);
    return history;
}

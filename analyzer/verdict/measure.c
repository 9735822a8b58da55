#include "analyzer/verdict/measure.h"

#include "analyzer/timeline/thresholds.h"

#include <math.h>
#include <stdlib.h>

static double at_least_one(int64_t count)
{
    return count > 1 ? (double)count : 1;
}

static double runs_at(struct series runs, int64_t sample)
{
    return at_least_one(runs_in(runs, (struct span){sample, sample}));
}

// Joins the generations that no run's start lies between.
static struct pile by_runs(struct pool *pool, const struct pile *pile, struct series runs)
{
    struct pile joined = {pile->turnover, .swells = pile->swells};
    const struct generation *all = pile->generations.items;
    for (size_t first = 0, end = 1; first < pile->generations.count; first = end++) {
        struct generation run = all[first];
        for (; end < pile->generations.count && runs.count &&
               !runs_in(runs, (struct span){all[end - 1].birth + 1, all[end].birth});
             end++)
            run = (struct generation){run.birth, run.bytes + all[end].bytes, run.blocks + all[end].blocks};
        pile_add(pool, &joined, run);
    }
    return joined;
}

// A run may keep far more than the others, as the first does while caches fill, or a test with a large
// model. Returns the most bytes that one counts for: the next best pace, or among many repeats the one after
// that.
static double highest_pace(const struct pile *pile, struct series runs, int64_t repeats)
{
    double paces[3] = {0};
    size_t outliers = pile->generations.count >= REPEATS_TO_PASS && repeats >= REPEATS_TO_PASS ? 2 : 1;
    for (size_t i = 0; i < pile->generations.count; i++) {
        double pace = pile->generations.items[i].bytes / runs_at(runs, pile->generations.items[i].birth);
        // The last two may be the start of a leak.
        outliers -= outliers > 1 && i + 2 == pile->generations.count &&
                    fmin(pace, pile->generations.items[i + 1].bytes) > 2 * paces[0];
        paces[2] = fmax(paces[2], fmin(pace, paces[1]));
        paces[1] = fmax(paces[1], fmin(pace, paces[0]));
        paces[0] = fmax(paces[0], pace);
    }
    while (outliers && paces[outliers - 1] <= 2 * paces[outliers])
        outliers--;
    return paces[outliers];
}

static double steady_gain(const struct pile *pile, struct series runs, int64_t repeats)
{
    double pace = highest_pace(pile, runs, repeats);
    double gain = 0;
    for (size_t i = 0; i < pile->generations.count; i++)
        gain +=
            fmin(pile->generations.items[i].bytes, pace * runs_at(runs, pile->generations.items[i].birth));
    return gain;
}

// Without the crumbs that other statements add before and after.
static struct span span_of(const struct pile *pile, const struct pile *joined, struct series runs)
{
    double runs_in_all = 0;
    for (size_t i = 0; i < joined->generations.count; i++)
        runs_in_all += runs_at(runs, joined->generations.items[i].birth);
    double gain = joined->generations.count >= REPEATS_TO_PASS
                      ? steady_gain(joined, runs, llround(runs_in_all))
                      : joined->bytes;
    double usual = gain / runs_in_all;
    struct span first_run = SPAN_NONE;
    struct span last_run = SPAN_NONE;
    for (size_t i = 0; i < joined->generations.count; i++) {
        const struct generation *run = &joined->generations.items[i];
        if (NEGLIGIBLE * run->bytes / runs_at(runs, run->birth) < usual)
            continue;
        last_run =
            (struct span){run->birth, i + 1 < joined->generations.count ? run[1].birth - 1 : INT64_MAX};
        first_run = first_run.last < 0 ? last_run : first_run;
    }
    struct pile first = pile_in(pile, first_run);
    struct pile last = pile_in(pile, last_run);
    return (struct span){pile_reaching(&first, 1.0 / NEGLIGIBLE), pile_reaching(&last, 1 - 1.0 / NEGLIGIBLE)};
}

// The statement that reads a pile may add a little to each item, as pandas.concat does.
static struct span until_complete(const struct pile *pile, const struct pile *joined, struct span span)
{
    int64_t bulk = pile_reaching(pile, 1 - 1.0 / NEGLIGIBLE);
    int64_t last = 1 + (pile_span(joined).last > bulk ? pile_span(joined).last : bulk);
    return (struct span){span.first, last < span.last ? last : span.last};
}

// Each run that kept anything kept a block.
static double most_repeats(const struct pile *joined, struct series runs)
{
    double most = 0;
    for (size_t i = 0; i < joined->generations.count; i++)
        most += fmin(fmax(joined->generations.items[i].blocks, 1),
                     runs_at(runs, joined->generations.items[i].birth));
    return joined->turnover == TURNOVER_RENEWS ? INFINITY : most;
}

// The most runs of a statement that came between two of the pile's repeats.
static double longest_gap(const struct pile *pile, double bytes_each, struct series own, struct series runs)
{
    double longest = 0;
    for (size_t i = 1; i < pile->generations.count; i++) {
        const struct generation *generation = &pile->generations.items[i];
        int64_t between = runs_in(runs, (struct span){generation[-1].birth + 1, generation->birth - 1});
        int64_t within = runs_in(runs, (struct span){generation->birth, generation->birth});
        // A buffer that takes spare room shows only the repeats that outgrow it.
        double repeats =
            pile->swells ? 1 : fmin(generation->bytes / bytes_each, runs_at(own, generation->birth));
        longest = fmax(longest, (double)between + (double)within / fmax(repeats, 1));
    }
    return longest;
}

// As when a data set is loaded and then workers are forked. Those that come while it grows are part of its
// loop.
static bool work_goes_on_in_forks(const struct timeline *timeline, struct span span)
{
    const struct process *process = timeline->process;
    for (size_t i = 0; i < process->forks.count; i++) {
        struct process *child = process->forks.items[i];
        double began = ((double)child->start - (double)process->start) / 1e9;
        if (began > timeline_clock(timeline, CLOCK_SECONDS, span.first) && runs_of_process_are_work(child))
            return began > timeline_clock(timeline, CLOCK_SECONDS, span.last - 1);
    }
    return false;
}

// A comprehension may be what uses plain data. Whether it uses tensors shows in their reads, and otherwise it
// only sums up.
static bool goes_on_without(const struct timeline *timeline, uint32_t stack, struct series runs,
                            const struct pile *pile, struct series own, const struct measures *measures)
{
    struct span after = {measures->span.last + 1, timeline->period.last};
    return runs_are_work(timeline, stack, runs, after) &&
           !(measures->is_tensors && runs_of_plain_comprehension(timeline, stack, after)) &&
           (double)runs_in(runs, after) > 2 * longest_gap(pile, measures->bytes_each, own, runs);
}

// Other work went on for a while, and for twice as long as ever lay between the pile's repeats. What grows in
// training or from test to test stops only if that goes on, and what is complete before it has stopped
// however short that is.
static bool has_stopped(const struct timeline *timeline, const struct loop *process_steps,
                        const struct pile *pile, struct series own, const struct measures *measures)
{
    struct span after = {measures->span.last + 1, timeline->period.last};
    bool spans_tests =
        process_steps->is_of_tests && runs_in(process_steps->runs, measures->span) >= REPEATS_TO_PASS;
    const struct loop *steps = spans_tests ? process_steps : &measures->steps;
    if (steps->kind >= LOOP_OPTIMIZER || spans_tests)
        return runs_in(steps->runs, after) >= REPEATS_TO_PASS &&
               (double)runs_in(steps->runs, after) >
                   2 * longest_gap(pile, measures->bytes_each, own, steps->runs);
    if (process_steps->kind >= LOOP_OPTIMIZER && process_steps->steps > 1 &&
        runs_in(process_steps->runs, after) == process_steps->steps)
        return true;
    if (timeline_work(timeline, CLOCK_BACKWARDS, measures->span) >= REPEATS_TO_PASS &&
        timeline_work(timeline, CLOCK_BACKWARDS, after) < REPEATS_TO_PASS)
        return false;
    for (uint32_t stack = 1; stack < timeline->process->stacks.count; stack++)
        if (timeline->frames[stack].statement == stack &&
            goes_on_without(timeline, stack, runs_of_statement(timeline, stack), pile, own, measures))
            return true;
    return work_goes_on_in_forks(timeline, measures->span);
}

// A few items that one test makes and frees have stopped, whatever follows. More may be its own loop's leak.
static bool is_dropped_by_its_test(const struct loop *steps, const struct finding *finding,
                                   const struct measures *measures)
{
    return steps->is_of_tests &&
           !runs_in(steps->runs, (struct span){measures->span.first + 1, measures->span.last}) &&
           measures->repeats < DOZEN && finding->pile.let_go > BULK * finding->pile.bytes;
}

// Rendering a figure is work only for what was drawn on it.
static bool is_rendered_later(const struct timeline *timeline, uint32_t maker, const struct pile *pile,
                              struct series own, const struct measures *measures)
{
    if (!timeline->presents[maker] || measures->steps.kind >= LOOP_OPTIMIZER)
        return false;
    const struct process *process = timeline->process;
    for (uint32_t i = 1; i < process->sites.count; i++) {
        uint32_t stack = process->sites.items[i].stack;
        if (process->sites.items[i].kind == SITE_RUNS && timeline->presents[stack] &&
            goes_on_without(timeline, stack, timeline->sites[i], pile, own, measures))
            return true;
    }
    return false;
}

// What came after the pile's last sample, and was freed with all the rest before the next, shows only in that
// one's high; or, from sites that were new, only in its statement's runs.
static bool rose_until_freed(const struct timeline *timeline, uint32_t site, struct series runs,
                             const struct measures *measures)
{
    struct series level = timeline->producers.items[timeline->producer_of[site]].series;
    struct span after = {measures->span.last + 1, measures->span.last + 1};
    struct series next = series_in(level, after);
    int64_t before = series_at(level, measures->span.last).bytes;
    return next.count && 2 * next.points->amount.bytes < before &&
           ((double)(next.points->high - before) > 2 * measures->bytes_each || runs_in(runs, after) >= DOZEN);
}

// Blocks from before the pile that died in both halves of its life come to as much.
static bool takes_over(const struct timeline *timeline, const struct finding *finding,
                       const struct pile *pile)
{
    const struct process *process = timeline->process;
    struct span span = pile_span(pile);
    struct pile gained = pile_in(pile, (struct span){span.first + 1, span.last - 1});
    int64_t middle = pile_reaching(&gained, 0.5);
    double early = 0;
    double late = 0;
    for (size_t i = 1; i < timeline->producers.count; i++) {
        const struct producer *producer = &timeline->producers.items[i];
        double before = (double)series_at(producer->series, span.first).bytes;
        double halfway = before ? (double)series_at(producer->series, middle).bytes : 0;
        double after = before ? (double)series_at(producer->series, span.last - 1).bytes : 0;
        if (process->sites.items[producer->site].device == finding->device && after < halfway &&
            halfway < before) {
            early += fmin(before - halfway, 2 * (halfway - after));
            late += fmin(halfway - after, 2 * (before - halfway));
        }
    }
    return pile->generations.count >= REPEATS_TO_PASS && early + late > BULK * gained.bytes &&
           BULK * (early + late) < gained.bytes;
}

// A library sets up its thread-local state when a thread first calls it, which in a pool may be late.
static bool is_per_thread(const struct timeline *timeline, const struct finding *finding, uint32_t site,
                          struct series runs, const struct measures *measures)
{
    const struct process *process = timeline->process;
    int64_t threads = 0;
    if (finding->held_by != HELD_BY_UNKNOWN || process->sites.items[site].kind != SITE_MALLOC ||
        measures->gain >= LARGE_GAIN || 2 * measures->repeats > runs_in(runs, timeline->period))
        return false;
    for (uint32_t i = 1; i < process->sites.count; i++)
        if (process->sites.items[i].kind == SITE_THREAD)
            threads += series_at(timeline->sites[i], measures->span.last).blocks;
    return measures->repeats && measures->repeats <= threads;
}

static void weigh_kinds(const struct timeline *timeline, const struct finding *finding,
                        struct measures *measures)
{
    double tensors = 0;
    double outputs = 0;
    bool has_nodes = false;
    for (size_t i = 0; i < finding->shares.count; i++) {
        const struct site *site = &timeline->process->sites.items[finding->shares.items[i].site];
        tensors +=
            site_is_tensor_data(site) || site->kind == SITE_PINNED ? finding->shares.items[i].bytes : 0;
        outputs += site_is_tensor_data(site) && site->layer ? finding->shares.items[i].bytes : 0;
        has_nodes |= site->kind == SITE_NODE && finding->shares.items[i].blocks >= REPEATS_TO_FAIL;
    }
    measures->is_tensors = 2 * tensors > finding->bytes;
    measures->is_output = 2 * outputs > finding->bytes;
    // Whether a graph is used is not seen unless it outlives its run.
    has_nodes &= finding->pile.turnover != TURNOVER_RENEWS;
    // Unless a snapshot shows them piling up, a few nodes that come and go, or that few runs leave, may be
    // garbage, or one graph.
    has_nodes &= finding->piles_up || finding->bytes >= LEAST_KEPT ||
                 (finding->pile.turnover == TURNOVER_KEEPS && !measures->out_of);
    measures->is_graphs =
        finding->held_by == HELD_BY_SAVED
            ? has_nodes || measures->is_tensors
            : has_nodes && (finding->held_by == HELD_BY_GRAPH || finding->held_by == HELD_BY_CTX ||
                            finding->keeps_graphs || finding->held_by == HELD_BY_UNKNOWN);
}

// What a single call keeps is its result, unless that call is a service.
static bool can_be_timed(const struct timeline *timeline, const struct finding *finding, uint32_t stack,
                         double seconds)
{
    const struct stack *stacks = timeline->process->stacks.items;
    const struct stack *call = &stacks[timeline->counted[stack]];
    double of_line = 0;
    for (size_t i = 0; i < finding->shares.count; i++) {
        const struct stack *each =
            &stacks[timeline->counted[timeline->process->sites.items[finding->shares.items[i].site].stack]];
        of_line += !i || (each->code == call->code && each->place == call->place)
                       ? finding->shares.items[i].bytes
                       : 0;
    }
    bool is_one_call = timeline->counted[stack] && 2 * of_line > finding->bytes;
    return finding->pile.generations.count >= DOZEN &&
           seconds >= (is_one_call ? LONG_LIVED_SECONDS : LEAST_SECONDS / 2.0);
}

// They are the program's results, and no pile.
static bool is_few_figures(const struct timeline *timeline, const struct loop *steps,
                           const struct finding *finding, const struct measures *measures)
{
    double bytes = 0;
    for (const struct share *share = finding->shares.items;
         share < finding->shares.items + finding->shares.count; share++)
        if (timeline->presents[timeline->process->sites.items[share->site].stack])
            bytes += share->bytes;
    return measures->repeats < DOZEN && 2 * bytes > finding->bytes && steps->steps >= REPEATS_TO_PASS &&
           2 * pile_in(&finding->pile, steps->span).bytes < finding->pile.bytes &&
           timeline_work(timeline, CLOCK_SECONDS, measures->span) < LONG_LIVED_SECONDS;
}

// `pile` is joined by `runs`, and `counted` is its main producer's part.
static void count_repeats(const struct timeline *timeline, const struct finding *finding,
                          const struct pile *pile, const struct pile *counted, struct series runs,
                          struct measures *measures)
{
    uint32_t stack = timeline->process->sites.items[finding_main_site(finding, timeline->process)].stack;
    // A few items that are replaced may have taken any number of repeats to get so large.
    bool counts_items =
        finding->items >= (pile->turnover == TURNOVER_RENEWS ? DOZEN : 1) && !finding->gains_hooks;
    double most = fmin(counts_items ? finding->items : INFINITY, most_repeats(counted, runs));
    struct pile_loops loops =
        loops_of_pile(timeline, stack, measures->span, pile->bytes, most > 2 ? 1.5 * most : most);
    // The first generation of a pile that comes and goes may have earlier runs too.
    int64_t ran = runs_during(runs, measures->span) -
                  (turnover_grows(pile->turnover) ? 0 : (int64_t)runs_at(runs, measures->span.first) - 1);
    bool fits = loops.repeat.steps >= DOZEN || 2 * (double)loops.repeat.steps > fmin(most, (double)ran);
    measures->loop = fits ? loops.repeat : (struct loop){.steps = llround(fmin(most, (double)ran))};
    measures->steps = fits ? loops.step : measures->loop;
    measures->repeats = measures->loop.steps < ran ? measures->loop.steps : ran;
    measures->out_of = !fits && ran > 2 * measures->repeats ? ran : 0;
}

// Marked steps and an optimizer's are the unit wherever they run. Any others stand in only for runs that
// were not counted.
static void find_rates(const struct timeline *timeline, const struct loop *steps, bool is_counted,
                       const struct pile *pile, struct measures *measures)
{
    struct span after_first = {measures->span.first + 1, measures->span.last};
    double seconds = timeline_work(timeline, CLOCK_SECONDS, after_first);
    measures->bytes_each = measures->gain / at_least_one(measures->repeats);
    measures->per_second =
        seconds > 0 ? (measures->gain - fmin(pile->generations.items[0].bytes, measures->gain / 2)) / seconds
                    : 0;
    measures->per_step = measures->gain / at_least_one(measures->steps.steps);
    if ((steps->kind < LOOP_OPTIMIZER && is_counted) || runs_in(steps->runs, after_first) < 2) {
        int64_t others = runs_during(steps->runs, measures->span);
        measures->has_own_steps =
            steps->kind && llabs(others - measures->steps.steps) > 1 + measures->steps.steps / 4;
        return;
    }
    // Steps that outnumber the repeats are counted from the first repeat to the last, which is one less.
    int64_t within = runs_in(steps->runs, measures->span);
    measures->per_step = within > measures->repeats
                             ? (measures->gain - measures->bytes_each) / (double)(within - 1)
                             : measures->gain / fmin((double)measures->repeats, (double)within + 1);
    measures->out_of *= within > measures->repeats; // or else it does come once a step
    measures->steps = *steps;
    measures->steps_grown = within + 1 < steps->steps - 1 ? within + 1 : 0;
}

// A list or a buffer that takes spare room allocates ever more seldom, so most runs of its statement go
// unseen.
static bool takes_spare_room(const struct pile *pile, struct series runs, const struct loop *steps)
{
    struct span later = {pile_reaching(pile, 0.5) + 1, pile_span(pile).last};
    return pile->swells && 3 * runs_in(runs, later) < runs_during(runs, pile_span(pile)) &&
           runs_in(steps->runs, later) > 2 * runs_in(runs, later);
}

// Blocks without a stack are anybody's, and some are as old as the process. If they could be all that came
// before its main producer began, the pile begins there.
static int64_t first_known_birth(const struct process *process, const struct finding *finding,
                                 const struct pile *main)
{
    int64_t first = pile_span(main).first;
    double stackless = finding_bytes_without_stack(finding, process);
    double earlier = pile_in(&finding->pile, (struct span){0, first - 1}).bytes;
    return earlier <= stackless && 2 * stackless < finding->bytes ? first : 0;
}

struct measures measure(const struct timeline *timeline, const struct loop *steps, const struct pile *piles,
                        const struct finding *finding)
{
    uint32_t site = finding_main_site(finding, timeline->process);
    uint32_t stack = timeline->process->sites.items[site].stack;
    const struct pile *main = &piles[timeline->producer_of[site]];
    struct series runs = runs_of_statement(timeline, timeline->counted[stack]);
    // A statement that allocates small blocks is not seen while they have no stack. And one container may
    // have an item or two from each of many statements.
    bool is_one_of_many = finding->pile.turnover == TURNOVER_KEEPS &&
                          main->generations.count < REPEATS_TO_FAIL &&
                          (finding->pile.generations.count >= DOZEN ||
                           2 * pile_in(&finding->pile, pile_span(main)).bytes < finding->pile.bytes);
    bool is_undercounted = !site_is_tensor_data(&timeline->process->sites.items[site]) &&
                           takes_spare_room(&finding->pile, runs, steps);
    bool is_counted = !is_undercounted && runs_during(runs, pile_span(&finding->pile)) > 1 &&
                      (finding->gains_hooks || !finding_lacks_stacks(finding, timeline->process)) &&
                      !is_one_of_many;
    runs = is_counted ? runs : steps->runs;
    // Each part of a pile that comes and goes may have been at its fullest at another time.
    const struct pile *whole =
        (turnover_grows(finding->pile.turnover) && !finding->gains_hooks) || !main->turnover ? &finding->pile
                                                                                             : main;
    struct pool pool = {0};
    struct pile known =
        pile_in(whole, (struct span){first_known_birth(timeline->process, finding, main), INT64_MAX});
    struct pile pile = by_runs(&pool, &known, runs);
    struct measures measures = {.span = span_of(&known, &pile, runs)};
    pile = pile_in(whole, (struct span){measures.span.first, INT64_MAX});
    pile = by_runs(&pool, &pile, runs);
    pile = pile_in(&pile, measures.span);
    struct pile counted = pile_in(main->turnover && is_counted ? main : whole, measures.span);
    counted = by_runs(&pool, &counted, runs);
    if (is_undercounted) {
        measures.loop = *steps;
        measures.repeats = measures.loop.steps = runs_during(runs, measures.span);
        measures.steps = measures.loop;
    } else {
        count_repeats(timeline, finding, &pile, &counted, runs, &measures);
    }
    measures.gain = steady_gain(&pile, runs, measures.repeats) * finding->pile.bytes / whole->bytes;
    find_rates(timeline, steps, is_counted, &pile, &measures);
    if (measures.repeats < 2) {
        measures.per_step = measures.bytes_each = 0;
        measures.per_second *=
            can_be_timed(timeline, finding, stack, timeline_work(timeline, CLOCK_SECONDS, measures.span));
        measures.repeats = measures.steps.steps = 0;
    }
    if (measures.repeats || measures.per_second > 0) {
        weigh_kinds(timeline, finding, &measures);
        // An arena grows by ever larger blocks, and so ever more rarely, while its items keep coming.
        struct measures of_items = measures;
        if (timeline->process->sites.items[site].kind == SITE_MALLOC && finding->piles_up &&
            finding->shares.count > 1 &&
            finding->shares.items[1].blocks > NEGLIGIBLE * finding->shares.items[0].blocks)
            of_items.span.last = pile_span(&finding->pile).last;
        of_items.span.last +=
            rose_until_freed(timeline, site, is_counted ? runs : (struct series){0}, &of_items);
        measures.has_stopped = has_stopped(timeline, steps, &pile, runs, &of_items) ||
                               is_rendered_later(timeline, stack, &pile, runs, &of_items) ||
                               is_dropped_by_its_test(steps, finding, &measures);
        measures.takes_over = pile.turnover == TURNOVER_KEEPS && measures.gain > DEFAULT_MAX_BYTES_PER_STEP &&
                              takes_over(timeline, finding, &pile);
        measures.is_few_figures =
            !measures.has_stopped && is_few_figures(timeline, steps, finding, &measures);
        measures.is_per_thread = is_per_thread(timeline, finding, site, runs, &measures);
        measures.use = use_of_pile(timeline, piles, finding, measures.loop.kind ? measures.loop.runs : runs,
                                   until_complete(whole, &pile, measures.span));
    }
    pool_release(&pool);
    return measures;
}

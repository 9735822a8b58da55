// Piles that grew in the same stretch of work are looked up together, and apart from the others. So what one
// phase built, such as a model, is not mistaken for the items that another keeps.
#include "analyzer/findings/attribution.h"

#include "analyzer/findings/credit.h"
#include "analyzer/timeline/thresholds.h"

#include <math.h>

enum { MOST_PHASES = 8, MOST_SNAPSHOTS_TRIED = 3 };

struct search {
    struct findings *findings;
    struct heap *heap;
    struct pile *piles; // by producer: what is still to be explained
    int device;
    size_t count;  // of producers
    bool *waiting; // likewise
    bool *wanted;  // in the phase at hand
};

// Of those marked, or 0.
static uint32_t largest_pile(const struct search *search, const bool *among)
{
    uint32_t largest = 0;
    for (uint32_t i = 1; i < search->count; i++)
        if (among[i] && search->piles[i].bytes > search->piles[largest].bytes)
            largest = i;
    return largest;
}

// How much of what is wanted a snapshot has. Once the work is over, one of two holders may have let go, so
// one that saw a few generations during the work is better than any, until the last try.
static double worth_of(const struct search *search, const struct snapshot_note *note, bool is_last_try)
{
    const struct producer *producers = search->heap->timeline->producers.items;
    struct span before = {0, note->sample};
    double bytes = 0;
    for (size_t i = 0; i < search->count; i++) {
        const struct pile *pile = &search->piles[i];
        if (search->wanted[i])
            bytes += fmin(turnover_grows(pile->turnover) ? pile_in(pile, before).bytes : pile->bytes,
                          (double)series_at(producers[i].series, note->sample).bytes);
    }
    struct pile largest = pile_in(&search->piles[largest_pile(search, search->wanted)], before);
    int64_t seen = pile_repeats(&largest, search->heap->repeats->runs);
    return !is_last_try && (note->after_work || seen < REPEATS_TO_FAIL) ? bytes / (NEGLIGIBLE * NEGLIGIBLE)
                                                                        : bytes;
}

// `tried` is by snapshot. The one that is loaded will do, unless another has more.
static const struct snapshot_note *best_snapshot(const struct search *search, bool *tried, bool is_last_try)
{
    const struct process *process = search->heap->process;
    const struct snapshot_note *best = NULL;
    double most = 0;
    for (size_t i = 0; i < process->snapshots.count; i++) {
        const struct snapshot_note *note = &process->snapshots.items[i];
        double worth =
            tried[i] || !heap_can_load(search->heap, note) ? 0 : worth_of(search, note, is_last_try);
        worth += note == search->heap->note ? worth / NEGLIGIBLE : 0;
        best = worth > 0 && worth >= most ? note : best;
        most = fmax(most, worth);
    }
    if (best)
        tried[best - process->snapshots.items] = true;
    return best;
}

static double wanted_bytes(const struct search *search)
{
    double bytes = 0;
    for (size_t i = 0; i < search->count; i++)
        bytes += search->wanted[i] ? search->piles[i].bytes : 0;
    return bytes;
}

static void credit_wanted(const struct search *search, bool only_containers)
{
    struct pool pool = {0};
    bool *tried = POOL_NEW(&pool, bool, search->heap->process->snapshots.count);
    double negligible = wanted_bytes(search) / NEGLIGIBLE;
    for (int i = 0; i < MOST_SNAPSHOTS_TRIED && wanted_bytes(search) > negligible; i++)
        if (heap_load(search->heap, best_snapshot(search, tried, i + 1 == MOST_SNAPSHOTS_TRIED)) &&
            !credit_holders(search->findings, search->heap, search->piles, search->wanted, only_containers))
            memset(tried, true, search->heap->note - search->heap->process->snapshots.items);
    pool_release(&pool);
}

static struct finding finding_of_producer(const struct search *search, uint32_t producer)
{
    struct finding finding = {.device = search->device};
    finding_add_pile(search->findings, &finding, search->heap->timeline->producers.items[producer].site,
                     &search->piles[producer]);
    return finding;
}

static void add_without_holder(const struct search *search, struct finding finding)
{
    finding_without_path(&finding, search->heap->places, NULL);
    findings_add(search->findings, finding);
}

// Whether it grew before the steps, during them or after. A cache that fills all along must not join those.
static int side_of_steps(const struct loop *steps, const struct pile *pile)
{
    int64_t middle = pile_reaching(pile, 0.5);
    return steps->kind ? (middle > steps->span.last) - (middle < steps->span.first) : 0;
}

// Temporaries that are computed from a pile grow with it, and are no second one. Without such a pile they are
// one buffer, which several statements resize in turn.
static void leave_out_temporaries(const struct search *search)
{
    double lasting = 0;
    for (size_t i = 0; i < search->count; i++)
        lasting += search->wanted[i] && !search->piles[i].is_temporary ? search->piles[i].bytes : 0;
    for (size_t i = 0; i < search->count; i++)
        search->wanted[i] &= !search->piles[i].is_temporary || 2 * lasting <= search->piles[i].bytes;
}

static void look_up_phase(const struct search *search, uint32_t seed, struct span span)
{
    struct heap *heap = search->heap;
    const struct pile *largest = &search->piles[seed];
    for (size_t i = 0; i < search->count; i++) {
        const struct pile *pile = &search->piles[i];
        search->wanted[i] = search->waiting[i] &&
                            turnover_grows(pile->turnover) == turnover_grows(largest->turnover) &&
                            (i == seed || !turnover_grows(pile->turnover) ||
                             (span_has(span, pile_reaching(pile, 0.5)) &&
                              side_of_steps(heap->loop, pile) == side_of_steps(heap->loop, largest)));
        search->waiting[i] &= !search->wanted[i];
    }
    uint32_t stack = site_stack(heap->process, heap->timeline->producers.items[seed].site);
    struct loop repeats = loops_of_pile(heap->timeline, stack, pile_span(largest), 0, INFINITY).step;
    repeats.span = turnover_grows(largest->turnover) ? repeats.span : heap->timeline->period;
    heap->repeats = repeats.kind ? &repeats : heap->loop;
    leave_out_temporaries(search);
    credit_wanted(search, false);
    heap->repeats = heap->loop;
    for (uint32_t i = 1; i < search->count; i++)
        if (search->wanted[i] && search->piles[i].generations.count > 1)
            add_without_holder(search, finding_of_producer(search, i));
}

// One container may have taken an item from each of many statements, as in a suite of tests. And a native
// program may lose a block at each.
static void look_up_leftovers(const struct search *search, const struct pile *piles)
{
    const struct heap *heap = search->heap;
    for (uint32_t i = 1; i < search->count; i++) {
        const struct site *site = &heap->process->sites.items[heap->timeline->producers.items[i].site];
        search->piles[i] = piles[i].turnover || site->device != search->device
                               ? (struct pile){0}
                               : pile_of_leftovers(&search->findings->pool, heap->timeline, heap->loop, i);
        search->wanted[i] = search->piles[i].turnover;
    }
    credit_wanted(search, true);
    struct finding all = {.device = search->device};
    for (uint32_t i = 1; i < search->count && !process_runs_python(heap->process); i++)
        if (search->wanted[i])
            finding_add_pile(search->findings, &all, heap->timeline->producers.items[i].site,
                             &search->piles[i]);
    if (all.pile.generations.count >= DOZEN)
        add_without_holder(search, all);
}

void attribution_make(struct findings *findings, struct heap *heap, const struct pile *piles, int device)
{
    struct pool pool = {0};
    const struct timeline *timeline = heap->timeline;
    size_t count = timeline->producers.count;
    struct search search = {findings,
                            heap,
                            POOL_NEW(&pool, struct pile, count),
                            device,
                            count,
                            POOL_NEW(&pool, bool, count),
                            POOL_NEW(&pool, bool, count)};
    memcpy(search.piles, piles, count * sizeof *piles);
    for (size_t i = 1; i < count; i++)
        search.waiting[i] = piles[i].bytes > 0 &&
                            heap->process->sites.items[timeline->producers.items[i].site].device == device;
    for (uint32_t phase = 1, seed; (seed = largest_pile(&search, search.waiting)); phase++)
        look_up_phase(&search, seed, phase < MOST_PHASES ? pile_span(&piles[seed]) : timeline->period);
    look_up_leftovers(&search, piles);
    pool_release(&pool);
}

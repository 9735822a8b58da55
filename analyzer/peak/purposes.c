#include "analyzer/peak/purposes.h"

#include "analyzer/base/text.h"

#include <math.h>

// The first passes each get a sample as they begin; later samples may fall anywhere.
enum { PASSES_SAMPLED = 32 };

struct inquiry {
    struct uses *uses;
    const struct process *process;
    const struct timeline *timeline;
    int64_t end_of_work;
    double (*observed)[USES]; // by site: the roles of its blocks at the replay's top
    size_t pass_count;
    int64_t passes[PASSES_SAMPLED]; // samples
    bool *outside_backward;         // by sample: tensors were gained in another phase
};

enum use use_largest(const double bytes[USES])
{
    enum use largest = 0;
    for (enum use use = 0; use < USES; use++)
        largest = bytes[use] > bytes[largest] ? use : largest;
    return largest;
}

// A loss is often computed outside any module.
enum phase uses_phase(const struct uses *uses, uint32_t stack)
{
    enum phase phase = phase_of_stack(uses->heap->process, stack);
    return !phase && stack && uses->totals[USE_SAVED] > 0 ? PHASE_FORWARD : phase;
}

static struct series during_work(const struct inquiry *inquiry, uint32_t site, int64_t first)
{
    return series_in(inquiry->timeline->sites[site], (struct span){first, inquiry->end_of_work});
}

// Letting go once the work is done does not count.
static bool comes_and_goes(const struct inquiry *inquiry, uint32_t site)
{
    const struct moment *moment = inquiry->uses->moment;
    struct series series = during_work(inquiry, site, 0);
    const struct sample *samples = inquiry->process->samples.items;
    for (size_t i = 1; i < series.count; i++)
        if (series.points[i].amount.bytes < series.points[i - 1].amount.bytes &&
            samples[series.points[i].sample].tensors < samples[inquiry->end_of_work].tensors)
            return true;
    return 2 * series_at(inquiry->timeline->sites[site], moment->sample).bytes <
           moment->holdings[site].amount.bytes;
}

// The most blocks that were alive as a backward pass began. `released` is how many the step then let go of.
static int64_t blocks_at_passes(const struct inquiry *inquiry, uint32_t site, int64_t *released)
{
    int64_t most = 0;
    for (size_t i = 0; i < inquiry->pass_count; i++) {
        int64_t blocks = series_at(inquiry->timeline->sites[site], inquiry->passes[i]).blocks;
        most = blocks > most ? blocks : most;
        struct span step = {inquiry->passes[i] + 1,
                            i + 1 < inquiry->pass_count ? inquiry->passes[i + 1] : inquiry->end_of_work + 1};
        struct series later = series_in(inquiry->timeline->sites[site], step);
        for (size_t k = 0; k < later.count; k++)
            if (!later.points[k].amount.blocks && blocks > *released)
                *released = blocks;
    }
    return most;
}

// Of a leaking site, what never goes again.
static double leaked_bytes(const struct inquiry *inquiry, uint32_t site, double bytes)
{
    int64_t sample = inquiry->uses->moment->sample;
    struct series later = during_work(inquiry, site, sample);
    for (size_t i = 0; i < later.count; i++)
        bytes = fmin(bytes, fmax((double)later.points[i].amount.bytes, 0));
    return bytes;
}

static void share_results(const struct inquiry *inquiry, uint32_t site, double bytes, double *uses)
{
    const struct process *process = inquiry->process;
    const struct peak_holding *holding = &inquiry->uses->moment->holdings[site];
    const struct sighting *seen = inquiry->uses->sightings ? &inquiry->uses->sightings[site] : NULL;
    int64_t released = 0;
    int64_t at_passes = blocks_at_passes(inquiry, site, &released);
    double saved = fmin((double)released / (double)holding->amount.blocks, 1);
    if (seen && seen->bytes > 0)
        saved = fmax(saved, seen->saved / seen->bytes);
    uses[USE_SAVED] += saved * bytes;
    bool in_model = phase_of_stack(process, process->sites.items[site].stack) == PHASE_FORWARD;
    bool has_evidence = inquiry->pass_count || (seen && seen->bytes > 0);
    enum use rest = in_model && (at_passes > released || !has_evidence)                  ? USE_ACTIVATIONS
                    : in_model || comes_and_goes(inquiry, site)                          ? USE_TEMPORARIES
                    : stack_is_made_by_layers(process, process->sites.items[site].stack) ? USE_PARAMETERS
                                                                                         : USE_OTHER_TENSORS;
    uses[rest] += (1 - saved) * bytes;
}

// The most that a backward pass's site held while only other work made tensors; 0 if no sample shows that.
static double most_at_rest(const struct inquiry *inquiry, uint32_t site)
{
    struct series series = inquiry->timeline->sites[site];
    double most = 0;
    for (int64_t i = 1; i <= inquiry->end_of_work; i++)
        if (inquiry->outside_backward[i] && series_at(series, i).bytes <= series_at(series, i - 1).bytes)
            most = fmax(most, (double)series_at(series, i).bytes);
    return most;
}

// What outlasts a backward pass is in .grad. The rest is passed from one node to the next. Where neither is
// seen, gradients are taken to be no larger than the parameters.
static void share_backward(const struct inquiry *inquiry, uint32_t site, double bytes, double *uses)
{
    double lasting = fmax(most_at_rest(inquiry, site),
                          inquiry->uses->sightings ? inquiry->uses->sightings[site].gradients : 0);
    const double *totals = inquiry->uses->totals;
    double room =
        totals[USE_PARAMETERS] > 0 ? fmax(totals[USE_PARAMETERS] - totals[USE_GRADIENTS], 0) : bytes;
    double gradients = fmin(bytes, lasting > 0 ? lasting : room);
    uses[USE_GRADIENTS] += gradients;
    uses[USE_TEMPORARIES] += bytes - gradients;
}

static void share_tensors(const struct inquiry *inquiry, uint32_t number, double bytes, double *uses)
{
    const struct site *site = &inquiry->process->sites.items[number];
    const struct sighting *seen = inquiry->uses->sightings ? &inquiry->uses->sightings[number] : NULL;
    if (seen && seen->parameters + seen->optimizer_state > 0) {
        uses[USE_PARAMETERS] += bytes * seen->parameters / seen->bytes;
        uses[USE_OPTIMIZER_STATE] += bytes * seen->optimizer_state / seen->bytes;
        bytes *= 1 - (seen->parameters + seen->optimizer_state) / seen->bytes;
    }
    enum phase phase = phase_of_stack(inquiry->process, site->stack);
    if (phase == PHASE_BACKWARD && site->layer) // checkpointing computes it again
        uses[USE_ACTIVATIONS] += bytes;
    else if (phase == PHASE_BACKWARD)
        share_backward(inquiry, number, bytes, uses);
    else if (seen && 2 * seen->gradients > seen->bytes)
        uses[USE_GRADIENTS] += bytes;
    else if (phase == PHASE_OPTIMIZER)
        uses[comes_and_goes(inquiry, number) ? USE_TEMPORARIES : USE_OPTIMIZER_STATE] += bytes;
    else
        share_results(inquiry, number, bytes, uses);
}

// What nothing was seen to do may still be a parameter, or a state that was loaded.
static bool share_as_observed(const struct inquiry *inquiry, uint32_t number, double bytes, double *uses)
{
    const double *observed = inquiry->observed[number];
    const struct sighting *seen = inquiry->uses->sightings ? &inquiry->uses->sightings[number] : NULL;
    double total = 0;
    for (enum use use = 0; use < USES; use++)
        total += observed[use];
    for (enum use use = 0; total > 0 && use < USES; use++) {
        double share = bytes * observed[use] / total;
        if (use == USE_OTHER_TENSORS && seen && seen->bytes > 0) {
            uses[USE_PARAMETERS] += share * seen->parameters / seen->bytes;
            uses[USE_OPTIMIZER_STATE] += share * seen->optimizer_state / seen->bytes;
            share *= 1 - (seen->parameters + seen->optimizer_state) / seen->bytes;
        }
        uses[use] += share;
    }
    return total > 0;
}

static void share_site(const struct inquiry *inquiry, uint32_t number, bool leaks)
{
    const struct site *site = &inquiry->process->sites.items[number];
    double *uses = inquiry->uses->bytes[number];
    double bytes = (double)inquiry->uses->moment->holdings[number].amount.bytes;
    if (leaks)
        bytes -= uses[USE_LEAKS] = leaked_bytes(inquiry, number, bytes);
    if (site->kind == SITE_DEVICE_OTHER)
        uses[USE_OUTSIDE_PYTORCH] = bytes;
    else if (site->kind == SITE_DEVICE_POOL)
        uses[USE_PRIVATE_POOLS] = bytes;
    else if (site_is_old(inquiry->process, site))
        uses[USE_IMPORTS] = bytes;
    else if (share_as_observed(inquiry, number, bytes, uses))
        return;
    else if (site_is_tensor_data(site))
        share_tensors(inquiry, number, bytes, uses);
    else if (site->kind == SITE_PINNED)
        uses[USE_OTHER_TENSORS] = bytes;
    else
        uses[site->kind == SITE_PYTHON                        ? USE_PYTHON
             : site->layer && comes_and_goes(inquiry, number) ? USE_TEMPORARIES
                                                              : USE_NATIVE] = bytes;
}

static bool *find_other_work(struct pool *pool, const struct timeline *timeline)
{
    const struct process *process = timeline->process;
    bool *found = POOL_NEW(pool, bool, process->samples.count + 1);
    for (size_t i = 1; i < process->sites.count; i++) {
        const struct site *site = &process->sites.items[i];
        if ((site->kind != SITE_TENSOR && !site_is_tensor_data(site)) ||
            phase_of_stack(process, site->stack) == PHASE_BACKWARD)
            continue;
        struct series series = timeline->sites[i];
        for (size_t k = 0; k < series.count; k++)
            found[series.points[k].sample] |=
                series.points[k].amount.bytes > (k ? series.points[k - 1].amount.bytes : 0);
    }
    return found;
}

struct uses uses_find(struct pool *pool, const struct peak_replay *replay, const struct moment *moment,
                      const bool *leaking, int64_t end_of_work)
{
    struct heap *heap = replay->heap;
    const struct process *process = heap->process;
    struct uses uses = {heap, moment, heap->note ? breakdown_sightings(pool, heap) : NULL,
                        .bytes = pool_alloc(pool, process->sites.count, sizeof *uses.bytes)};
    struct inquiry inquiry = {&uses, process, heap->timeline, .end_of_work = end_of_work,
                              .outside_backward = find_other_work(pool, heap->timeline)};
    inquiry.observed = pool_alloc(pool, process->sites.count, sizeof *inquiry.observed);
    EACH_BLOCK (replay, number) {
        const struct window_block *block = &replay->windows->blocks.items[number];
        if (replay->has_peak && block_is_alive(block, replay_time(replay)))
            inquiry.observed[block->site][usage_role(replay->usages, number, replay_time(replay))] +=
                (double)block->bytes;
    }
    for (size_t i = 1; i < process->samples.count && inquiry.pass_count < PASSES_SAMPLED; i++)
        if (process->samples.items[i].backwards > process->samples.items[i - 1].backwards)
            inquiry.passes[inquiry.pass_count++] = (int64_t)i;
    for (uint32_t site = 1; site < process->sites.count; site++) {
        if (moment->holdings[site].amount.bytes <= 0 || !site_is_live_memory(&process->sites.items[site]))
            continue;
        share_site(&inquiry, site, leaking[heap->timeline->producer_of[site]]);
        for (enum use use = 0; use < USES; use++)
            uses.totals[use] += uses.bytes[site][use];
    }
    return uses;
}

#include "analyzer/verdict/use.h"

#include "analyzer/knowledge/roles.h"
#include "analyzer/timeline/thresholds.h"

#include <math.h>

// Of some producers' piles.
struct tally {
    double all, during, after; // bytes, and those read while they grew and once they were complete
    double unseen; // of `all`: the last generation of piles that come and go, whose reads are not recorded
    uint32_t reader, votes; // the most frequent, by a majority vote
    bool is_unclear;        // some of those reads may have been of another holder's items
};

// What a finding has of one producer.
struct part {
    const struct producer *producer;
    const struct pile *pile; // all of the producer's
    double bytes;
    uint32_t site; // if that alone has the finding's items, and no others; or 0
};

// A generation counts once, however often it is read. A pile that comes and goes has other generations each
// time.
static void count_reads(struct tally *tally, struct part part, struct series repeats, struct span span)
{
    const struct producer *producer = part.producer;
    const struct pile *pile = part.pile;
    double before = tally->during + tally->after;
    struct pool pool = {0};
    double *counted = POOL_NEW(&pool, double, 2 * pile->generations.count + 1);
    // One that replaces its items is always in use, unless those were other blocks of the same statement.
    bool can_complete = pile->turnover != TURNOVER_RENEWS || (!pile->swells && producer->reads.count &&
                                                              producer->reads.items->sample >= span.last);
    tally->all += part.site ? part.bytes : pile->bytes;
    if (!turnover_grows(pile->turnover) && pile->generations.count && !part.site)
        tally->unseen += pile->generations.items[pile->generations.count - 1].bytes;
    for (const struct fate *read = producer->reads.items;
         read < producer->reads.items + producer->reads.count; read++) {
        struct pile generation = pile_in(pile, (struct span){read->birth, read->birth});
        bool is_after = read->sample >= span.last;
        double bytes = (double)read->amount.bytes;
        if ((pile->turnover != TURNOVER_RENEWS && !generation.generations.count) ||
            (part.site && read->site != part.site))
            continue;
        // The repeat that made an item does not count as reading it again.
        if (pile->turnover == TURNOVER_KEEPS &&
            runs_in(repeats, (struct span){read->birth + 1, read->sample - !is_after}) < 1)
            continue;
        if (pile->turnover != TURNOVER_RENEWS) {
            double *so_far =
                &counted[2 * (generation.generations.items - pile->generations.items) + is_after];
            *so_far += bytes = fmin(bytes, generation.bytes - *so_far);
        }
        *(is_after && can_complete ? &tally->after : &tally->during) += bytes;
        if (!read->reader)
            continue;
        tally->reader = tally->votes ? tally->reader : read->reader;
        tally->votes += tally->reader == read->reader ? 1 : UINT32_MAX;
    }
    double read = tally->during + tally->after - before;
    tally->is_unclear |=
        !part.site && read > 0 && read + BULK * part.bytes < pile->bytes && part.bytes < BULK * pile->bytes;
    pool_release(&pool);
}

// One statement may fill several holders, as a model does that is called from several lines. Its sites have
// their callers, and so may tell the holders apart.
static struct part part_of(const struct timeline *timeline, const struct pile *piles,
                           const struct finding *finding, uint32_t producer, struct span span)
{
    struct part part = {&timeline->producers.items[producer], .pile = &piles[producer]};
    size_t sites = 0;
    for (const struct share *share = finding->shares.items;
         share < finding->shares.items + finding->shares.count; share++) {
        if (timeline->producer_of[share->site] == producer) {
            part.bytes += share->bytes;
            part.site = sites++ ? 0 : share->site;
        }
    }
    double held = (double)series_at(timeline->sites[part.site], span.last - 1).bytes;
    if (part.bytes >= BULK * part.pile->bytes || 2 * held < part.bytes || BULK * held > part.bytes)
        part.site = 0;
    return part;
}

static bool is_read_when_complete(const struct tally *tally)
{
    return 4 * tally->after >= tally->all && NEGLIGIBLE * tally->during < tally->all;
}

// Operators were observed from some time while it grew until it was gone, and no code ran that goes round
// them.
static bool would_show_reads(const struct timeline *timeline, const struct finding *finding, struct span span)
{
    const struct process *process = timeline->process;
    const struct producer *main =
        &timeline->producers.items[timeline->producer_of[finding_main_site(finding, process)]];
    int64_t full = series_at(main->series, span.last - 1).bytes;
    int64_t sample = span.first;
    while (sample <= span.last && !process->samples.items[sample].sees_reads)
        sample++;
    // Of an array, only copies are seen.
    enum site_kind kind = process->sites.items[main->site].kind;
    if (sample >= span.last || finding->is_aliased || kind == SITE_MALLOC || kind == SITE_PYTHON)
        return false;
    for (; sample <= timeline->period.last &&
           (sample < span.last || 2 * series_at(main->series, sample).bytes > full);
         sample++)
        if (!process->samples.items[sample].sees_reads)
            return false;
    return !timeline->hides_reads;
}

struct reading_of_pile use_of_pile(const struct timeline *timeline, const struct pile *piles,
                                   const struct finding *finding, struct series repeats, struct span span)
{
    struct pool pool = {0};
    double largest = 0;
    bool *is_own = POOL_NEW(&pool, bool, timeline->producers.count);
    bool *is_own_statement = POOL_NEW(&pool, bool, timeline->process->stacks.count);
    for (size_t i = 0; i < finding->shares.count; i++) {
        uint32_t producer = timeline->producer_of[finding->shares.items[i].site];
        largest = fmax(largest, finding->shares.items[i].bytes);
        is_own[producer] = is_own_statement[timeline->producers.items[producer].statement] = true;
    }
    // A graph's nodes may be in a finding of their own: on the host if its tensors are on a device, or with a
    // holder that outlasts the saved tensors. They are those of its statements or, if those made none on a
    // device, any that piled up with it.
    bool is_saved = finding->held_by == HELD_BY_SAVED;
    struct tally tensors = {0};
    struct tally nodes = {0};
    struct tally lasting_nodes = {0};
    struct tally other_nodes = {0};
    for (size_t i = 1; finding->shares.count && i < timeline->producers.count; i++) {
        const struct producer *producer = &timeline->producers.items[i];
        const struct site *site = &timeline->process->sites.items[producer->site];
        bool is_alike = is_saved && finding->device != HOST_DEVICE &&
                        piles[i].turnover == finding->pile.turnover &&
                        (!turnover_grows(piles[i].turnover) || span_has(span, pile_reaching(&piles[i], 0.5)));
        struct tally *tally = NULL;
        if (site->kind == SITE_NODE && (is_own[i] || is_alike))
            tally = is_own_statement[producer->statement] ? &nodes : &other_nodes;
        else if (site->kind == SITE_NODE && is_saved && is_own_statement[producer->statement] &&
                 piles[i].turnover == TURNOVER_KEEPS && !turnover_grows(finding->pile.turnover))
            tally = &lasting_nodes;
        else if (is_own[i] &&
                 (site_is_tensor_data(site) || site->kind == SITE_PINNED || producer->reads.count))
            tally = &tensors;
        struct part part = tally ? part_of(timeline, piles, finding, i, span) : (struct part){0};
        // Reads of a small part, such as the keys, say nothing of the rest.
        if (tally == &tensors && NEGLIGIBLE * part.bytes < largest && 2 * largest > finding->bytes)
            continue;
        if (tally)
            count_reads(tally, part, repeats, span);
    }
    pool_release(&pool);
    nodes = nodes.all > 0 ? nodes : lasting_nodes.all > 0 ? lasting_nodes : other_nodes;
    struct reading_of_pile use = {.reader = tensors.reader,
                                  .backward_uses_it =
                                      4 * (nodes.during + nodes.after) > fmax(nodes.all - nodes.unseen, 0)};
    bool is_tensors = 2 * tensors.all > finding->bytes && !tensors.is_unclear;
    // Only a backward pass can read what nothing but a graph holds.
    bool is_unused_graph =
        finding->held_by == HELD_BY_SAVED && nodes.all > 0 && nodes.during + nodes.after <= 0;
    use.backward_uses_it |=
        finding->held_by == HELD_BY_SAVED && is_tensors && is_read_when_complete(&tensors);
    if ((is_tensors && is_read_when_complete(&tensors)) || (nodes.all > 0 && is_read_when_complete(&nodes)))
        use.tensors = READ_WHEN_COMPLETE;
    else if (is_tensors && tensors.during > 0)
        use.tensors = READ_WHILE_GROWING;
    else if (is_tensors && tensors.after <= 0 &&
             (is_unused_graph || would_show_reads(timeline, finding, span)))
        use.tensors = READ_NEVER;
    use.reader = use.tensors > READ_NEVER ? use.reader : 0;
    return use;
}

#include "analyzer/findings/lengths.h"

#include <math.h>

// Its table was allocated anew, and never smaller. The container's address is then another object's.
static bool was_replaced_by_copies(const struct heap *heap, uint32_t container, struct span since)
{
    struct series table = heap->timeline->sites[largest_parts_site(&heap->graph, container)];
    struct series later = series_in(table, (struct span){since.first + 1, since.last});
    for (size_t i = 0; i < later.count; i++)
        if (2 * later.points[i].low < series_at(table, since.first).bytes)
            return false;
    return later.count;
}

// Null for a container of other things, or of empty places, whose length says nothing of the pile.
static const struct detail *container_of(const struct heap *heap, const struct grouping *grouping,
                                         const struct group *group)
{
    const struct detail *container = node_detail(&heap->graph, group->anchors.items[0]);
    bool tells = group->anchors.count == 1 && container->address &&
                 grouping->accumulates[group->anchors.items[0]] &&
                 container->length <= 2 * (uint64_t)grouping->items[group->anchors.items[0]].count;
    return tells ? container : NULL;
}

double length_gain(const struct heap *heap, const struct grouping *grouping, const struct group *group,
                   struct span span)
{
    const struct detail *container = container_of(heap, grouping, group);
    if (!container)
        return 0;
    // Until another length is known, that of the snapshot stands.
    double first = (double)container->length;
    double last = first;
    for (size_t i = 0; i < heap->process->lengths.count; i++) {
        const struct length *length = &heap->process->lengths.items[i];
        bool is_later = length->sample >= heap->note->sample;
        if (length->address != container->address)
            continue;
        first = length->sample <= span.first && (is_later || heap->note->sample > span.first)
                    ? (double)length->items
                    : first;
        last = length->sample <= span.last && is_later ? (double)length->items : last;
    }
    return fmax(last - first - 1, 0) /
           fmax((double)container->length, 1); // it may be caught with one too many
}

double length_since(const struct heap *heap, const struct grouping *grouping, const struct group *group,
                    const struct pile *pile, int64_t *until)
{
    const struct detail *container = container_of(heap, grouping, group);
    struct span since = {heap->note->sample, pile_span(pile).last - 1};
    double share = NAN;
    for (size_t i = 0; container && i < heap->process->lengths.count; i++) {
        const struct length *length = &heap->process->lengths.items[i];
        if (length->address == container->address && span_has(since, length->sample)) {
            share = (double)length->items / fmax((double)container->length, 1);
            *until = length->sample;
        }
    }
    return share < 1 && was_replaced_by_copies(heap, group->anchors.items[0], since) ? NAN : share;
}

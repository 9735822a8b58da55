#include "analyzer/diagnosis/attribution.h"

#include "analyzer/base/text.h"
#include "analyzer/diagnosis/trial.h"
#include "analyzer/diagnosis/words.h"
#include "analyzer/knowledge/roles.h"
#include "analyzer/timeline/thresholds.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_EXPLAINED = 64, MOST_HOLDINGS = 16 }; // groups, and holdings of one strand

// What one group has of one strand.
struct holding {
    uint32_t strand, number; // the second is the group's
    const struct group *group;
    uint32_t newest_site, main_site;
    uint64_t main_size;
    int64_t inherits_until; // the last birth of what was handed on to it
    int64_t only_step;      // in which all the objects of a local or passing value were made, or 0
    bool replaces;          // what came before its oldest object is gone
    struct span births;
    double bytes;
    uint32_t objects;
};

struct candidate {
    struct finding finding;
    uint32_t group;
    double swelling,
        recurring; // its bytes from strands whose blocks get larger; and that rose more than once
};

struct attribution {
    struct pool pool;
    struct findings *findings;
    struct scene *scene;
    struct stairs *stairs;
    double *stayed; // by object
    struct grouping grouping;
    LIST(struct holding) holdings;
    struct candidate *candidates; // by group
};

// By the exit, PyTorch still caches pinned memory whose tensors have died, and live cycles have become
// garbage.
static bool tells_its_holder(const struct scene *scene, uint32_t index)
{
    return !scene->note->after_work ||
           (object_site(scene, &scene->snapshot.objects.items[index])->kind != SITE_PINNED &&
            scene->ownership.reach[scene->graph.node_of[index]] != REACH_AWAITING_GC);
}

static int by_value(const void *a, const void *b)
{
    return DESCENDING(*(const uint64_t *)b, *(const uint64_t *)a);
}

// The timeline says how much of a strand's memory will stay. That is taken to be the oldest, since the rest
// belongs to the work under way. Returns the weights of the nodes.
static double *weigh_what_stays(struct attribution *attribution, const struct unexplained *growth)
{
    const bool *wanted = growth->wanted;
    const struct scene *scene = attribution->scene;
    const struct object *objects = scene->snapshot.objects.items;
    double *left = POOL_NEW(&attribution->pool, double, scene->timeline->strands.count);
    for (size_t i = 0; i < scene->timeline->strands.count; i++)
        left[i] = wanted[i] ? stairs_gain_by(&attribution->stairs[i], scene->note->sample) : 0;
    LIST(uint64_t) by_birth = {0};
    for (uint32_t i = 0; i < scene->snapshot.objects.count; i++)
        if (wanted[object_strand(scene, &objects[i])] && !departed_is_survivor(growth, &objects[i]) &&
            objects[i].birth >= attribution->stairs[object_strand(scene, &objects[i])].rises.items[0].sample)
            LIST_ADD(&attribution->pool, by_birth, (uint64_t)objects[i].birth << 32 | i);
    LIST_SORT(by_birth, by_value);
    double *weights = POOL_NEW(&attribution->pool, double, scene->graph.count);
    attribution->stayed = POOL_NEW(&attribution->pool, double, scene->snapshot.objects.count);
    for (size_t k = 0; k < by_birth.count; k++) {
        uint32_t i = (uint32_t)by_birth.items[k];
        double bytes = fmin(left[object_strand(scene, &objects[i])], (double)objects[i].size);
        left[object_strand(scene, &objects[i])] -= bytes;
        attribution->stayed[i] = tells_its_holder(scene, i) ? bytes : 0;
        weights[scene->graph.node_of[i]] += attribution->stayed[i];
    }
    return weights;
}

static int by_strand_then_size(const void *a, const void *b)
{
    const struct holding *first = a;
    const struct holding *second = b;
    int order = first->strand != second->strand ? DESCENDING(second->strand, first->strand)
                                                : DESCENDING(first->bytes, second->bytes);
    return order ? order : DESCENDING(second->number, first->number);
}

static void add_to_holding(struct holding *holding, const struct object *object, double bytes)
{
    holding->bytes += bytes;
    holding->objects += object->count;
    if (object->size >= holding->main_size) {
        holding->main_size = object->size;
        holding->main_site = object->site;
    }
    holding->births.first = object->birth < holding->births.first ? object->birth : holding->births.first;
    if (object->birth >= holding->births.last) {
        holding->births.last = object->birth;
        holding->newest_site = object->site;
    }
}

static void list_holdings(struct attribution *attribution)
{
    const struct scene *scene = attribution->scene;
    struct map numbers = {0};
    for (uint32_t number = 0; number < attribution->grouping.groups.count; number++) {
        const struct group *group = &attribution->grouping.groups.items[number];
        for (size_t i = 0; i < group->members.count; i++) {
            EACH_PART (&scene->graph, group->members.items[i], part) {
                const struct object *object = &scene->snapshot.objects.items[*part];
                if (attribution->stayed[*part] <= 0)
                    continue;
                uint32_t strand = object_strand(scene, object);
                uint32_t at = map_number(&attribution->pool, &numbers, (uint64_t)number << 32 | strand);
                if (at == attribution->holdings.count)
                    LIST_ADD(&attribution->pool, attribution->holdings,
                             (struct holding){strand, number, group, .births = {INT64_MAX, 0}});
                add_to_holding(&attribution->holdings.items[at], object, attribution->stayed[*part]);
            }
        }
    }
    for (size_t i = 0; i < attribution->holdings.count; i++) {
        struct holding *holding = &attribution->holdings.items[i];
        int64_t step = loop_step_at(scene->timeline, scene->loop, holding->births.first);
        if ((holding->group->is_local || holding->group->is_passing) &&
            holding->births.last < scene->loop->span.last &&
            step == loop_step_at(scene->timeline, scene->loop, holding->births.last))
            holding->only_step = step;
    }
    LIST_SORT(attribution->holdings, by_strand_then_size);
}

static bool has_several_births(const struct holding *holding)
{
    return holding->births.first < holding->births.last;
}

// Two containers may be copied in turn, each with all its items.
static bool is_its_equal(const struct holding *holding, const struct holding *other)
{
    return !holding->group->is_local && holding->objects >= REPEATS_TO_PASS &&
           PATIENCE * holding->objects >= other->objects;
}

// The latest item may not have reached its holder yet, and the same variable may hold each in turn. Such a
// holding follows another, and has come by the same way or all at once. Threads add to a history in any
// order.
static bool is_in_flight(const struct holding *holding, const struct holding *other)
{
    if (holding->group->is_one_result && other->group->is_history)
        return true;
    return holding->births.first >= other->births.last && holding->births.first > other->births.first &&
           holding->bytes <= PATIENCE * PATIENCE * other->bytes &&
           (holding->group->is_passing || (holding->group->is_local && !other->group->is_local) ||
            (!is_its_equal(holding, other) &&
             (holding->newest_site == other->newest_site || holding->only_step ||
              ((has_several_births(other) || holding->group->is_local) && !has_several_births(holding)))));
}

// Returns how many are left.
static size_t hand_on_what_is_in_flight(struct holding *holdings, size_t count)
{
    for (size_t i = count; i--;) {
        size_t heir = 0;
        while (heir < count && !is_in_flight(&holdings[i], &holdings[heir]))
            heir++;
        if (heir == count)
            continue;
        holdings[heir].bytes += holdings[i].bytes;
        holdings[heir].inherits_until =
            (int64_t)fmax((double)holdings[heir].inherits_until,
                          fmax((double)holdings[i].births.last, (double)holdings[i].inherits_until));
        memmove(holdings + i, holdings + i + 1, (--count - i) * sizeof *holdings);
    }
    for (size_t i = 0; i < count; i++)
        if (holdings[i].inherits_until > holdings[i].births.last)
            holdings[i].births.last = holdings[i].inherits_until;
    return count;
}

// What came before the oldest object was replaced by later ones. What came after the snapshot goes to those
// who were still gaining then, which one was not if another has taken its place.
static void extend_to_all_time(const struct scene *scene, const struct stairs *stairs,
                               struct holding *holdings, size_t count)
{
    int64_t oldest = INT64_MAX;
    int64_t last_begun = 0;
    for (size_t i = 0; i < count; i++) {
        oldest = holdings[i].births.first < oldest ? holdings[i].births.first : oldest;
        if (has_several_births(&holdings[i]) && holdings[i].births.first > last_begun)
            last_begun = holdings[i].births.first;
    }
    for (size_t i = 0; i < count; i++) {
        struct span *births = &holdings[i].births;
        struct span own = {births->first == oldest ? 0 : births->first, births->last};
        double since = stairs_in(stairs, (struct span){own.last + 1, scene->note->sample}).gain;
        bool still_gains = own.last > last_begun && PATIENCE * since <= stairs_in(stairs, own).gain;
        *births = (struct span){own.first, still_gains ? INT64_MAX : own.last};
    }
}

static bool swells(const struct series series, const struct stairs *stairs)
{
    if (stairs->rises.count < 2)
        return false;
    int64_t middle = stairs_reaching(stairs, 0.5);
    struct amount then = series_at(series, middle); // of which only a part stayed
    double halfway =
        ceil((double)then.blocks * fmin(stairs_gain_by(stairs, middle) / fmax((double)then.bytes, 1), 1));
    double first = (double)series_at(series, stairs->rises.items[0].sample).blocks;
    return stairs_reaching(stairs, 0.5) < stairs_reaching(stairs, 1) ? (double)stairs->top.blocks <= halfway
                                                                     : (double)stairs->top.blocks <= first;
}

static void add_to_candidate(struct attribution *attribution, const struct holding *holding,
                             const struct stairs *share)
{
    const struct stairs *stairs = &attribution->stairs[holding->strand];
    struct candidate *candidate = &attribution->candidates[holding->number];
    struct span extent = stairs_extent(share);
    candidate->finding.stairs.let_go += stairs->let_go * share->gain / stairs->gain;
    candidate->finding.stairs.given_back += stairs->given_back * share->gain / stairs->gain;
    stairs_add(&attribution->findings->pool, &candidate->finding.stairs, share);
    finding_add_share(attribution->findings, &candidate->finding,
                      (struct share){holding->main_site, share->gain,
                                     (double)stairs->top.blocks * share->gain / (double)stairs->top.bytes});
    candidate->swelling +=
        holding->replaces &&
                swells(attribution->scene->timeline->strands.items[holding->strand].series, stairs)
            ? share->gain
            : 0;
    candidate->recurring += extent.first < extent.last ? share->gain : 0;
}

// A value on a frame's stack, such as the batch being built, says nothing of where later steps' memory goes.
static bool ends_with_the_step(const struct attribution *attribution, const struct holding *holding)
{
    const struct scene *scene = attribution->scene;
    int64_t halfway = stairs_reaching(&attribution->stairs[holding->strand], 0.5);
    return holding->group->is_passing &&
           loop_step_at(scene->timeline, scene->loop, holding->births.first) == scene_step(scene) &&
           loop_step_at(scene->timeline, scene->loop, halfway) >= scene_step(scene) + REPEATS_TO_FAIL;
}

// Blocks without a stack are anybody's. If they come much faster after the snapshot, they are somebody
// else's, and so are those after the step under way.
static bool may_carry_on(const struct attribution *attribution, const struct holding *holding)
{
    const struct timeline *timeline = attribution->scene->timeline;
    struct span before = {holding->births.first, attribution->scene->note->sample};
    struct span after = {before.last + 1, timeline->period.last};
    if (timeline->process->sites.items[holding->main_site].stack)
        return !ends_with_the_step(attribution, holding);
    bool is_under_way = holding->only_step && holding->only_step == scene_step(attribution->scene);
    return has_several_births(holding) && !is_under_way &&
           stairs_in(&attribution->stairs[holding->strand], after).gain *
                   timeline_work(timeline, CLOCK_ALLOCATIONS, before) <=
               PATIENCE * PATIENCE * holding->bytes * timeline_work(timeline, CLOCK_ALLOCATIONS, after);
}

// How much more it can take after the snapshot. A ring leaves the rest only to a pile: if there is none, its
// own items get larger.
static double room_of(const struct attribution *attribution, const struct holding *holding, bool has_pile)
{
    const struct graph *graph = &attribution->scene->graph;
    const struct group *group = holding->group;
    const struct detail *ring = node_detail(graph, group->anchors.items[0]);
    if (!has_pile || group->anchors.count > 1 || !ring->most || !ring->length ||
        !has_role(node_type(graph, group->anchors.items[0]), ROLE_RING))
        return INFINITY;
    return holding->bytes * ((double)ring->most / (double)ring->length - 1);
}

// Each rise goes to those who have objects from that time, in proportion to their part of what came then.
// A ring that is full leaves its part to the others. Returns the later rises that nobody
// accounts for.
static struct stairs share_out(struct attribution *attribution, struct holding *holdings, size_t count)
{
    const struct stairs *stairs = &attribution->stairs[holdings->strand];
    int64_t now = attribution->scene->note->sample;
    double parts[MOST_HOLDINGS];
    double room[MOST_HOLDINGS];
    struct stairs shares[MOST_HOLDINGS] = {0};
    struct stairs rest = {.top = stairs->top};
    bool carries_on[MOST_HOLDINGS];
    for (size_t i = 0; i < count; i++) {
        bool has_pile = false;
        for (size_t other = 0; other < count; other++)
            has_pile |= other != i && has_several_births(&holdings[other]);
        room[i] = room_of(attribution, &holdings[i], has_pile);
        carries_on[i] = may_carry_on(attribution, &holdings[i]);
        double earlier = stairs_gain_by(stairs, holdings[i].births.first - 1);
        // The first of several items may itself have been built up piece by piece.
        holdings[i].replaces =
            NEGLIGIBLE * earlier >= stairs_gain_by(stairs, now) &&
            !(has_several_births(&holdings[i]) && earlier <= (double)holdings[i].main_size);
    }
    extend_to_all_time(attribution->scene, stairs, holdings, count);
    for (size_t i = 0; i < count; i++) {
        struct span seen = {holdings[i].births.first,
                            holdings[i].births.last < now ? holdings[i].births.last : now};
        parts[i] = holdings[i].bytes / fmax(stairs_in(stairs, seen).gain, holdings[i].bytes);
        holdings[i].births = carries_on[i] ? holdings[i].births : seen;
    }
    for (const struct rise *rise = stairs->rises.items; rise < stairs->rises.items + stairs->rises.count;
         rise++) {
        double all = 0;
        double with_room = 0;
        for (size_t i = 0; i < count; i++) {
            double part = span_has(holdings[i].births, rise->sample) ? parts[i] : 0;
            all += part;
            with_room += rise->sample > now && room[i] > 0 ? part : 0;
        }
        // Those who have most of what came then are given the rest too.
        double whole = PATIENCE * all >= 1 ? all : 1;
        for (size_t i = 0; i < count; i++) {
            if (!span_has(holdings[i].births, rise->sample) || (with_room > 0 && room[i] <= 0))
                continue;
            double bytes = rise->bytes * parts[i] / whole * (with_room > 0 ? all / with_room : 1);
            stairs_add_rise(&attribution->pool, &shares[i], rise->sample, bytes);
            room[i] -= rise->sample > now ? bytes : 0;
        }
        if (rise->sample > now)
            stairs_add_rise(&attribution->findings->pool, &rest, rise->sample,
                            rise->bytes * (1 - all / whole));
    }
    for (size_t i = 0; i < count; i++)
        add_to_candidate(attribution, &holdings[i], &shares[i]);
    return rest;
}

// Until a strand has risen twice, a snapshot does not show where its rises go.
static bool shows_enough(const struct attribution *attribution, uint32_t strand, double held)
{
    const struct stairs *stairs = &attribution->stairs[strand];
    struct stairs seen =
        stairs_seen_by(attribution->scene->timeline, stairs, attribution->scene->note->sample);
    return (seen.rises.count > 1 || PATIENCE * seen.gain > stairs->gain) && PATIENCE * held >= seen.gain;
}

static void share_strands(struct attribution *attribution, bool *wanted)
{
    for (size_t first = 0, end = 0; first < attribution->holdings.count; first = end) {
        struct holding *holdings = &attribution->holdings.items[first];
        double held = 0;
        while (end < attribution->holdings.count &&
               attribution->holdings.items[end].strand == holdings->strand)
            held += attribution->holdings.items[end++].bytes;
        // Blocks that were lost one here and one there have no holder to be told by.
        uint32_t anchor = holdings->group->anchors.items[0];
        bool is_stray = attribution->stairs[holdings->strand].rises.count == 1 &&
                        attribution->scene->ownership.reach[anchor] == REACH_UNREACHABLE;
        if (is_stray || !shows_enough(attribution, holdings->strand, held))
            continue;
        size_t count = end - first < MOST_HOLDINGS ? end - first : MOST_HOLDINGS;
        uint32_t strand = holdings->strand;
        attribution->stairs[strand] =
            share_out(attribution, holdings, hand_on_what_is_in_flight(holdings, count));
        wanted[strand] = attribution->stairs[strand].rises.count;
    }
}

static void describe_container(struct attribution *attribution, const struct explanation *explanation,
                               struct finding *finding)
{
    struct scene *scene = attribution->scene;
    const struct route *route = &explanation->route;
    uint32_t container = route_node(route, explanation->container);
    double seen = stairs_gain_by(&finding->stairs, scene->note->sample);
    const struct items *held = &attribution->grouping.items[container];
    double items = held->count * finding->stairs.gain / fmax(seen, 1);
    finding->items =
        held->count >= REPEATS_TO_FAIL && held->are_even && scene->graph.nodes[container].kind == NODE_PYTHON
            ? held->count * finding->stairs.gain / attribution->grouping.below[container]
            : 0;
    // If it goes on gaining once it is full, or has gained far more than fits, its items grow.
    bool outgrows = node_detail(&scene->graph, container)->length == explanation->bound &&
                    seen < BULK * finding->stairs.gain;
    finding->bounded = has_role(node_type(&scene->graph, container), ROLE_RING) && !outgrows &&
                       items <= PATIENCE * (double)explanation->bound;
    finding->store_site = explanation->store_site;
    finding->is_users = node_detail(&scene->graph, route->start)->user;
    finding->is_model =
        explanation->container &&
        has_role(edge_words(scene, route->edges.items[explanation->container - 1]), ROLE_LAYER_TABLE);
}

static int by_bytes(const void *a, const void *b)
{
    const struct candidate *first = a;
    const struct candidate *second = b;
    int order = DESCENDING(first->finding.bytes, second->finding.bytes);
    return order ? order : DESCENDING(second->group, first->group);
}

static void add_findings(struct attribution *attribution)
{
    struct scene *scene = attribution->scene;
    const struct grouping *grouping = &attribution->grouping;
    if (grouping->groups.count)
        qsort(attribution->candidates, grouping->groups.count, sizeof *attribution->candidates, by_bytes);
    double largest = 0;
    for (size_t i = 0, explained = 0; i < grouping->groups.count && explained < MOST_EXPLAINED; i++) {
        struct candidate *candidate = &attribution->candidates[i];
        struct finding *finding = &candidate->finding;
        if (finding->stairs.rises.count < 2)
            continue;
        explained++;
        largest = fmax(largest, finding->bytes);
        struct trend trend = {stairs_in(&finding->stairs, (struct span){0, scene->note->sample}),
                              .swells = 2 * candidate->swelling > finding->bytes};
        trend.is_early = trend.seen.gain < BULK * finding->stairs.gain;
        const struct group *group = &grouping->groups.items[candidate->group];
        struct explanation explanation = explain(scene, grouping, group, grouping->weights, &trend);
        // Different statements that each leave one thing repeat nothing, unless one container collects them.
        bool collects = explanation.mechanism == MECHANISM_CONTAINER &&
                        grouping->accumulates[route_node(&explanation.route, explanation.container)];
        if (!collects && 2 * candidate->recurring < finding->bytes)
            continue;
        if (explanation.mechanism == MECHANISM_CONTAINER)
            describe_container(attribution, &explanation, finding);
        if (explanation.reach == REACH_AWAITING_GC)
            finding->bounded = scene->note->collector == COLLECTOR_ON;
        finding_explain(finding, scene, &explanation);
        if (NEGLIGIBLE * finding->bytes >= largest)
            trial_run(finding, scene, grouping, group, &explanation, &trend);
        finding_set_apart_if_result(finding, scene->timeline);
        findings_add(attribution->findings, *finding);
    }
}

void attribution_make(struct findings *findings, struct scene *scene, struct unexplained *growth, int device)
{
    struct attribution attribution = {.findings = findings, .scene = scene, .stairs = growth->stairs};
    const struct stairs *departed = departed_take(growth, scene);
    attribution.grouping = groups_find(&attribution.pool, scene, weigh_what_stays(&attribution, growth));
    attribution.candidates = POOL_NEW(&attribution.pool, struct candidate, attribution.grouping.groups.count);
    for (uint32_t i = 0; i < attribution.grouping.groups.count; i++)
        attribution.candidates[i] = (struct candidate){{.device = device}, .group = i};
    list_holdings(&attribution);
    share_strands(&attribution, growth->wanted);
    add_findings(&attribution);
    departed_return(growth, scene, departed);
    pool_release(&attribution.pool);
}

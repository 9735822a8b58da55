#include "analyzer/diagnosis/leaks.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_EXPLAINED = 256, LEAST_STEPS_WORTH = 3, CACHE_NOISE = 2048 };

// A site's memory may be in several hands: the leak's, the current step's, a bounded buffer's. Its growth
// goes to the groups that look most like a leak.
enum standing {
    STANDING_NONE,
    STANDING_LARGE,   // its objects are all young, but amount to several steps of growth
    STANDING_SPREAD,  // it has objects from several steps
    STANDING_ALL_AGES // from early steps and from late ones
};

struct holding {
    uint32_t group, site;
    double bytes, blocks, fraction;
};

struct site_tally {
    double bytes, blocks;  // in the snapshot
    double aged_bytes;     // from earlier steps of the loop
    double favoured_bytes; // with the groups of the best standing
    enum standing best;
};

struct attribution {
    struct pool pool;
    struct scene *scene;
    const struct growth *growth;
    int device;
    struct site_tally *tallies;
    struct grouping grouping;
    enum standing *standings;      // by group
    LIST(struct holding) holdings; // by group
};

static bool grows_here(const struct process *process, const struct growth *growth, uint32_t site, int device)
{
    return site && growth->sites[site].rate > 0 && process->sites.items[site].device == device;
}

// Each growing site's rate, spread over its objects in the snapshot.
static double *weigh_nodes(struct attribution *attribution)
{
    const struct scene *scene = attribution->scene;
    const struct snapshot *snapshot = &scene->snapshot;
    for (size_t i = 0; i < snapshot->objects.count; i++) {
        const struct object *object = &snapshot->objects.items[i];
        struct site_tally *tally = &attribution->tallies[object->site];
        uint32_t epoch = object_epoch(scene, object);
        tally->bytes += (double)object->size;
        tally->aged_bytes += epoch && epoch + 2 <= scene->epoch ? (double)object->size : 0;
        tally->blocks++;
    }
    double *weights = POOL_NEW(&attribution->pool, double, scene->graph.count);
    for (size_t i = 0; i < snapshot->objects.count; i++) {
        const struct object *object = &snapshot->objects.items[i];
        if (object->size &&
            grows_here(scene->process, attribution->growth, object->site, attribution->device))
            weights[scene->graph.node_of[i]] += attribution->growth->sites[object->site].rate *
                                                (double)object->size /
                                                attribution->tallies[object->site].bytes;
    }
    return weights;
}

static enum standing standing_of(const struct scene *scene, const struct group *group, const double *weights)
{
    uint32_t oldest = UINT32_MAX;
    uint32_t newest = 0;
    bool between = false;
    // A recycled object may seem older than it is, so those count only where there is nothing else.
    size_t certain = 0;
    for (size_t i = 0; i < group->members.count; i++)
        certain += !node_may_be_recycled(&scene->graph, group->members.items[i]);
    for (int pass = 0; pass < 2; pass++) {
        for (size_t i = 0; i < group->members.count; i++) {
            if (4 * certain > group->members.count &&
                node_may_be_recycled(&scene->graph, group->members.items[i]))
                continue;
            uint32_t epoch = object_epoch(scene, node_object(&scene->graph, group->members.items[i]));
            between |= pass && epoch > oldest && epoch < newest && weights[group->members.items[i]] > 0;
            oldest = epoch < oldest ? epoch : oldest;
            newest = epoch > newest ? epoch : newest;
        }
    }
    if (!between)
        return STANDING_NONE;
    const struct point *points = scene->axis->points.items;
    double now = points[scene->epoch ? scene->epoch - 1 : 0].position;
    bool all_ages =
        (!oldest || points[oldest - 1].position <= now / 2) && points[newest - 1].position >= now * 2 / 3;
    return all_ages ? STANDING_ALL_AGES : STANDING_SPREAD;
}

static void list_holdings(struct attribution *attribution)
{
    const struct scene *scene = attribution->scene;
    size_t *latest =
        POOL_NEW(&attribution->pool, size_t, scene->process->sites.count); // each site's holding + 1
    attribution->standings = POOL_NEW(&attribution->pool, enum standing, attribution->grouping.groups.count);
    for (uint32_t number = 0; number < attribution->grouping.groups.count; number++) {
        const struct group *group = &attribution->grouping.groups.items[number];
        attribution->standings[number] = standing_of(scene, group, attribution->grouping.weights);
        for (size_t i = 0; i < group->members.count; i++) {
            EACH_PART (&scene->graph, group->members.items[i], part) {
                const struct object *object = &scene->snapshot.objects.items[*part];
                if (!grows_here(scene->process, attribution->growth, object->site, attribution->device))
                    continue;
                if (!latest[object->site] ||
                    attribution->holdings.items[latest[object->site] - 1].group != number) {
                    LIST_ADD(&attribution->pool, attribution->holdings,
                             (struct holding){.group = number, .site = object->site});
                    latest[object->site] = attribution->holdings.count;
                }
                attribution->holdings.items[latest[object->site] - 1].bytes += (double)object->size;
                attribution->holdings.items[latest[object->site] - 1].blocks++;
            }
        }
    }
}

static double steps_worth(const struct attribution *attribution, double rate)
{
    const struct axis *axis = attribution->scene->axis;
    double step = axis_has_steps(axis) ? 1 : axis->points.items[1].position - axis->points.items[0].position;
    return LEAST_STEPS_WORTH * rate * step;
}

static enum standing standing_for_site(const struct attribution *attribution, const struct holding *holding)
{
    const struct site_growth *site = &attribution->growth->sites[holding->site];
    double worth = steps_worth(attribution, site->rate);
    // If the site had not begun to grow by then, the snapshot shows only the step under way.
    bool had_grown = attribution->tallies[holding->site].bytes - (double)site->early >= worth / 2;
    if (attribution->standings[holding->group] != STANDING_NONE)
        return attribution->standings[holding->group];
    // If it has older objects elsewhere, those are what grows.
    bool all_young = 4 * attribution->tallies[holding->site].aged_bytes < holding->bytes;
    return had_grown && all_young && holding->bytes >= worth ? STANDING_LARGE : STANDING_NONE;
}

static void share_sites(struct attribution *attribution)
{
    for (int pass = 0; pass < 3; pass++) {
        for (size_t i = 0; i < attribution->holdings.count; i++) {
            struct holding *holding = &attribution->holdings.items[i];
            struct site_tally *tally = &attribution->tallies[holding->site];
            enum standing standing = standing_for_site(attribution, holding);
            if (pass == 0 && standing > tally->best)
                tally->best = standing;
            else if (pass == 1 && standing && standing == tally->best)
                tally->favoured_bytes += holding->bytes;
            else if (pass == 2 && standing && standing == tally->best && holding->bytes > 0)
                holding->fraction = holding->bytes / tally->favoured_bytes;
        }
    }
}

// What it held at the snapshot, and its part of what came after.
static struct share share_of(const struct attribution *attribution, const struct holding *holding)
{
    const struct amount *latest = &attribution->growth->sites[holding->site].latest;
    const struct site_tally *tally = &attribution->tallies[holding->site];
    return (struct share){
        holding->site, holding->fraction,
        fmax(0, holding->bytes + holding->fraction * ((double)latest->bytes - tally->bytes)),
        fmax(0, holding->blocks + holding->fraction * ((double)latest->blocks - tally->blocks))};
}

struct candidate {
    uint32_t group;
    double held; // bytes at the snapshot
    struct finding finding;
};

static int by_rate(const void *a, const void *b)
{
    const struct candidate *first = a;
    const struct candidate *second = b;
    int order = DESCENDING(first->finding.rate, second->finding.rate);
    return order ? order : DESCENDING(second->group, first->group);
}

// The interpreter's caches fill by a few hundred bytes a step, at the same sites as the running step's graph
// and hooks. To blame those for so little, the snapshot must show how they pile up.
static bool is_coincidence(const struct attribution *attribution, const struct explanation *explanation,
                           double rate)
{
    bool piles_up = explanation->mechanism != MECHANISM_KEPT && explanation->mechanism != MECHANISM_SWELLS;
    return !piles_up && explanation->held_by <= HELD_BY_GRAPH && axis_has_steps(attribution->scene->axis) &&
           rate < CACHE_NOISE;
}

// Marks the sites that it accounts for in `explained`.
static void add_findings(struct findings *findings, struct attribution *attribution, double *explained)
{
    LIST(struct candidate) candidates = {0};
    for (size_t i = 0; i < attribution->holdings.count; i++) {
        const struct holding *holding = &attribution->holdings.items[i];
        if (holding->fraction <= 0)
            continue;
        if (!candidates.count || candidates.items[candidates.count - 1].group != holding->group)
            LIST_ADD(&attribution->pool, candidates,
                     (struct candidate){holding->group, 0, {.device = attribution->device}});
        struct finding *finding = &candidates.items[candidates.count - 1].finding;
        candidates.items[candidates.count - 1].held += holding->bytes;
        finding->rate += holding->fraction * attribution->growth->sites[holding->site].rate;
        finding_add_share(findings, finding, share_of(attribution, holding));
    }
    LIST_SORT(candidates, by_rate);
    for (size_t i = 0; i < candidates.count && i < MOST_EXPLAINED; i++) {
        struct finding *finding = &candidates.items[i].finding;
        if (candidates.items[i].held <
            steps_worth(attribution, finding->rate) * 0.8) // too little to be where that growth went
            continue;
        struct explanation explanation =
            explain(attribution->scene, &attribution->grouping,
                    &attribution->grouping.groups.items[candidates.items[i].group],
                    attribution->grouping.weights, true);
        if (is_coincidence(attribution, &explanation, finding->rate))
            continue;
        for (size_t k = 0; k < finding->shares.count; k++)
            explained[finding->shares.items[k].site] += finding->shares.items[k].fraction;
        finding_explain(finding, attribution->scene, &explanation, true);
        findings_add(findings, *finding);
    }
}

void leaks_find(struct findings *findings, struct places *places, struct scene *scene,
                const struct growth *growth, int device)
{
    const struct process *process = places->process;
    struct attribution attribution = {.scene = scene, .growth = growth, .device = device};
    double *explained = POOL_NEW(&attribution.pool, double, process->sites.count);
    if (scene) {
        attribution.tallies = POOL_NEW(&attribution.pool, struct site_tally, process->sites.count);
        attribution.grouping = groups_find(&attribution.pool, scene, weigh_nodes(&attribution));
        list_holdings(&attribution);
        share_sites(&attribution);
        add_findings(findings, &attribution, explained);
    }
    struct finding rest = {.device = device};
    for (uint32_t site = 1; site < process->sites.count; site++) {
        double fraction = 1 - explained[site];
        const struct site_growth *grown = &growth->sites[site];
        if (!grows_here(process, growth, site, device) || fraction < 0.001)
            continue;
        rest.rate += fraction * grown->rate;
        finding_add_share(findings, &rest,
                          (struct share){site, fraction, fraction * (double)grown->latest.bytes,
                                         fraction * (double)grown->latest.blocks});
    }
    if (rest.rate > 0) {
        finding_without_path(&rest, places,
                             "No snapshot shows who holds this memory. Look at what keeps the results of "
                             "these lines, or take a snapshot "
                             "while it grows with leaktrace.snapshot() or `leaktrace snapshot DIR`.");
        findings_add(findings, rest);
    }
    pool_release(&attribution.pool);
}

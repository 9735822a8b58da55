#include "analyzer/resident/causes.h"

#include "analyzer/base/text.h"
#include "analyzer/peak/moment.h"
#include "analyzer/timeline/thresholds.h"

#include <math.h>

enum { NOTEWORTHY_SHARE = 8 }; // of resident memory, one part in so many

static const struct {
    const char *cause, *advice;
    enum census_figure figure;
} KINDS[SURPLUS_KINDS] = {
    [SURPLUS_UNKNOWN] =
        {NULL,
         "Resident memory grows with no allocation to explain it. It may be memory that is touched for "
         "the first time, or that malloc keeps; try MALLOC_MMAP_THRESHOLD_=65536.",
         CENSUS_UNEXPLAINED},
    [SURPLUS_FREE_IN_HEAP] =
        {"fragmentation",
         "It was freed, but malloc keeps it, as live blocks lie between the free ones. Set "
         "MALLOC_MMAP_THRESHOLD_=65536, or call malloc_trim(0) after freeing.",
         CENSUS_FREE_IN_HEAP},
    [SURPLUS_FREE_IN_ARENAS] =
        {"fragmentation",
         "It was freed, but malloc keeps it in the arenas of threads, which do not share it. "
         "Set MALLOC_ARENA_MAX=2 and MALLOC_MMAP_THRESHOLD_=65536, or call malloc_trim(0).",
         CENSUS_FREE_IN_ARENAS},
    [SURPLUS_COPIED] =
        {"copy_on_write",
         "A forked worker copies each page that it writes to, and reading a Python object writes its "
         "reference count. Keep a large data set in an array or a tensor, not in Python objects.",
         CENSUS_COPIED},
    [SURPLUS_OWN_ALLOCATOR] = {"own_allocator", NULL, CENSUS_NATIVE},
};

const char *surplus_cause(enum surplus_kind kind)
{
    return KINDS[kind].cause;
}

const char *surplus_advice(struct pool *pool, struct surplus surplus)
{
    if (surplus.kind != SURPLUS_OWN_ALLOCATOR)
        return KINDS[surplus.kind].advice;
    return pool_format(
        pool, "%s has its own allocator, whose blocks are not seen. Drop the objects that wrap them%s.",
        surplus.library && *surplus.library ? surplus.library : "The program",
        starts_with(surplus.library, "libarrow")
            ? "; with ARROW_DEFAULT_MEMORY_POOL=system they are traced like any other"
            : "");
}

static double library_bytes(const struct census *census, const char *name)
{
    double bytes = 0;
    for (size_t i = 0; census && i < census->entries.count; i++)
        if (census->entries.items[i].kind == ITEM_LIBRARY && text_is(census->entries.items[i].name, name))
            bytes += (double)census->entries.items[i].bytes;
    return bytes;
}

// `before` may be null.
static struct surplus gain_of(const struct census *before, const struct census *after, enum surplus_kind kind)
{
    struct surplus gain = {.kind = kind};
    if (kind != SURPLUS_OWN_ALLOCATOR)
        gain.bytes =
            (double)(after->figures[KINDS[kind].figure] - (before ? before->figures[KINDS[kind].figure] : 0));
    for (size_t i = 0; kind == SURPLUS_OWN_ALLOCATOR && i < after->entries.count; i++) {
        const char *name = after->entries.items[i].name;
        double bytes = library_bytes(after, name) - library_bytes(before, name);
        if (bytes > gain.bytes)
            gain = (struct surplus){kind, bytes, name};
    }
    return gain;
}

static int64_t resident_at(const struct process *process, int64_t sample)
{
    while (sample > 0 && !process->samples.items[sample].resident)
        sample--;
    return process->samples.items[sample].resident;
}

// A short loop may end before a census is affordable. The next one will do if little was gained in between.
static bool still_shows(const struct process *process, const struct census *census, struct span span)
{
    int64_t at_end = resident_at(process, span.last);
    return process->forked ||
           2 * (resident_at(process, census->sample) - at_end) < at_end - resident_at(process, span.first);
}

struct surplus surplus_gained(const struct process *process, struct span span)
{
    const struct census *before = NULL;
    const struct census *after = NULL;
    for (size_t i = 0; i < process->censuses.count; i++) {
        const struct census *census = &process->censuses.items[i];
        if (census->sample <= span.first)
            before = census;
        else if (census->sample <= span.last || (!after && still_shows(process, census, span)))
            after = census;
    }
    struct surplus largest = {0};
    double all = 0;
    for (enum surplus_kind kind = 0; after && kind < SURPLUS_KINDS; kind++) {
        struct surplus gain = gain_of(before, after, kind);
        all += fmax(gain.bytes, 0);
        largest = gain.bytes > largest.bytes ? gain : largest;
    }
    return largest.bytes >= LEAST_KEPT && 2 * largest.bytes > all ? largest : (struct surplus){0};
}

static void add_cause(json_t *list, const char *cause, double bytes, int64_t count, const char *advice)
{
    json_array_append_new(list,
                          json_pack("{ss so so so}", "cause", cause, "bytes",
                                    bytes > 0 ? amount_json(bytes) : json_null(), "count",
                                    count ? json_integer(count) : json_null(), "advice", json_text(advice)));
}

// A pool fills in a moment. A leak passes its earlier high again and again, also in the later half of the
// work.
static int64_t count_that_grows(const struct timeline *timeline, enum count_kind kind)
{
    const struct process *process = timeline->process;
    struct span late =
        timeline_second_half(timeline, timeline_clock_for(timeline, timeline->period), timeline->period);
    int64_t first = -1;
    int64_t high = 0;
    int64_t rises = 0;
    int64_t early = 0;
    for (size_t i = 0; i < process->counts.count && process->counts.items[i].sample <= timeline->period.last;
         i++) {
        const struct counts *counts = &process->counts.items[i];
        bool is_first = first < 0 || counts->sample < timeline->period.first;
        rises += !is_first && counts->of[kind] > high;
        high = counts->of[kind];
        first = is_first ? high : first;
        early = is_first || counts->sample < late.first ? high : early;
    }
    return rises >= REPEATS_TO_FAIL && high - first >= DOZEN &&
                   NOTEWORTHY_SHARE * (high - early) >= high - first
               ? high
               : 0;
}

static void add_counts(json_t *list, const struct timeline *timeline, const struct parts *parts)
{
    static const struct {
        enum count_kind count;
        enum census_figure part;
        const char *cause, *advice;
    } counts[] = {
        {COUNT_THREADS, CENSUS_STACKS, "threads",
         "Each has a stack, and may have an arena of malloc's. End those that the program starts, or reuse "
         "them. A native library ends its own with the object that they serve."},
        {COUNT_CHILDREN, CENSUS_FIGURES, "processes",
         "Each may be steady, but together they grow. Join them, or close their pools and loaders."},
        {COUNT_SEGMENTS, CENSUS_SHARED, "shared_segments",
         "A tensor from a worker keeps its segment: clone() what you keep. Close and unlink those that you "
         "make."}};
    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        int64_t count = count_that_grows(timeline, counts[i].count);
        if (count)
            add_cause(list, counts[i].cause, counts[i].part < CENSUS_PARTS ? parts->of[counts[i].part] : 0,
                      count, counts[i].advice);
    }
}

// What a step has freed, the next one takes again, unless the process went on for longer without steps.
static double free_between_steps(struct pool *pool, const struct timeline *timeline, const struct loop *loop,
                                 int64_t now)
{
    const double *live = live_by_sample(pool, timeline->process, HOST_DEVICE);
    struct timeline steps = *timeline;
    steps.period = (struct span){loop->span.first + 1, loop->span.last};
    bool is_long_over =
        timeline_work(timeline, CLOCK_SECONDS, (struct span){loop->span.last, timeline->period.last}) >
        timeline_work(timeline, CLOCK_SECONDS, loop->span);
    return loop->kind && !is_long_over ? fmax(moment_of_peak(pool, &steps, HOST_DEVICE).bytes - live[now], 0)
                                       : 0;
}

json_t *surplus_causes_json(const struct timeline *timeline, const struct loop *loop,
                            const struct parts *parts)
{
    static const char *const names[SURPLUS_KINDS] = {NULL, "free_in_heap", "free_in_arenas", "copy_on_write",
                                                     "own_allocator"};
    struct pool pool = {0};
    json_t *list = json_array();
    double reused = free_between_steps(&pool, timeline, loop, parts->sample);
    double own = parts->bytes - parts->of[CENSUS_INHERITED] - parts->of[CENSUS_FILES_MAPPED];
    for (enum surplus_kind kind = SURPLUS_FREE_IN_HEAP; kind < SURPLUS_KINDS && parts->census; kind++) {
        struct surplus surplus = kind == SURPLUS_OWN_ALLOCATOR
                                     ? gain_of(NULL, parts->census, kind)
                                     : (struct surplus){.kind = kind, .bytes = parts->of[KINDS[kind].figure]};
        // Any worker copies a few MiB of the interpreter's own pages.
        bool is_cause =
            kind != SURPLUS_COPIED || surplus_copied_objects(timeline->process, NULL, 0) >= LEAST_KEPT;
        double idle = surplus.bytes - (kind <= SURPLUS_FREE_IN_ARENAS ? reused : 0);
        if (is_cause && idle >= LARGE_GAIN && NOTEWORTHY_SHARE * idle >= own)
            add_cause(list, names[kind], surplus.bytes, 0, surplus_advice(&pool, surplus));
    }
    add_counts(list, timeline, parts);
    pool_release(&pool);
    return list;
}

static const struct census *with_most_copied(const struct process *child, struct span span)
{
    const struct census *most = NULL;
    for (const struct census *at = child->censuses.items;
         at && at < child->censuses.items + child->censuses.count; at++)
        if (span_has(span, at->sample) &&
            (!most || at->figures[CENSUS_COPIED] > most->figures[CENSUS_COPIED]))
            most = at;
    return most;
}

struct surplus surplus_most_copied(const struct process *child, struct span span)
{
    const struct census *most = with_most_copied(child, span);
    return most ? gain_of(NULL, most, SURPLUS_COPIED) : (struct surplus){0};
}

double surplus_copied_objects(const struct process *child, double *weights, size_t site_count)
{
    const struct census *most = with_most_copied(child, (struct span){0, INT64_MAX});
    double bytes = 0;
    for (size_t i = 0; most && i < most->entries.count; i++) {
        const struct census_entry *entry = &most->entries.items[i];
        if (entry->kind != ITEM_COPIED)
            continue;
        bytes += (double)entry->bytes;
        if (weights && entry->site < site_count)
            weights[entry->site] += (double)entry->bytes;
    }
    return bytes;
}

struct finding surplus_copied_holder(struct findings *findings, struct heap *heap, const double *weights)
{
    struct pool pool = {0};
    const struct object *objects = heap->snapshot.objects.items;
    double *seen = POOL_NEW(&pool, double, heap->process->sites.count);
    double *by_node = POOL_NEW(&pool, double, heap->graph.count);
    double total = 0;
    for (size_t i = 0; i < heap->snapshot.objects.count; i++)
        seen[objects[i].site] += (double)objects[i].size;
    for (size_t i = 0; i < heap->snapshot.objects.count; i++)
        if (objects[i].site && objects[i].size)
            by_node[heap->graph.node_of[i]] +=
                weights[objects[i].site] * (double)objects[i].size / seen[objects[i].site];
    uint32_t main_site = 0;
    for (uint32_t site = 1; site < heap->process->sites.count; site++) {
        total += weights[site];
        main_site = weights[site] > weights[main_site] ? site : main_site;
    }
    struct grouping grouping = groups_find(&pool, heap, by_node);
    const struct group *largest = NULL;
    for (size_t i = 0; i < grouping.groups.count; i++)
        largest = !largest || grouping.groups.items[i].weight > largest->weight ? &grouping.groups.items[i]
                                                                                : largest;
    struct finding finding = {.device = HOST_DEVICE};
    if (largest && largest->members.count && 4 * largest->weight > total) {
        finding_add_share(findings, &finding, (struct share){main_site, weights[main_site], 0});
        struct explanation explanation = explain(heap, &grouping, largest, by_node, NULL);
        finding_explain(&finding, heap, &explanation);
    }
    pool_release(&pool);
    return finding;
}

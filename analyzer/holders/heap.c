#include "analyzer/holders/heap.h"

#include "analyzer/base/text.h"
#include "analyzer/knowledge/roles.h"
#include "analyzer/timeline/thresholds.h"

#include <math.h>

struct heap heap_empty(const struct timeline *timeline, const struct loop *loop)
{
    return (struct heap){.places = timeline->places,
                         .process = timeline->places->process,
                         .timeline = timeline,
                         .loop = loop,
                         .repeats = loop};
}

static void decide_authors(struct heap *heap)
{
    for (size_t i = 1; i < heap->snapshot.details.count; i++) {
        struct detail *detail = &heap->snapshot.details.items[i];
        if (detail->file && detail->frame_kind == FRAME_PYTHON)
            detail->user =
                packages_look_up(&heap->places->packages, detail->file, detail->user).author == AUTHOR_USER;
    }
}

// A thread's frames are written in a row, with the outermost last.
static int count_user_threads(const struct snapshot *snapshot)
{
    int count = 0;
    bool is_users = false;
    for (size_t i = 0; i < snapshot->objects.count; i++) {
        if (snapshot->objects.items[i].class != CLASS_FRAME)
            continue;
        const struct detail *frame = &snapshot->details.items[snapshot->objects.items[i].detail];
        is_users |= frame->user;
        count += is_users && !frame->length;
        is_users &= frame->length > 0;
    }
    return count;
}

// PyTorch's GPU allocator has a record of each block that it hands out, which does not make it the holder.
static void drop_allocators_records(struct heap *heap)
{
    const struct process *process = heap->process;
    struct snapshot *snapshot = &heap->snapshot;
    size_t count = 0;
    for (size_t i = 0; i < snapshot->edges.count; i++) {
        struct raw_edge edge = snapshot->edges.items[i];
        const struct object *from = &snapshot->objects.items[edge.from];
        const struct site *data = &process->sites.items[snapshot->objects.items[edge.to].site];
        if (data->kind != SITE_DEVICE_BLOCK || from->class > CLASS_NATIVE ||
            !has_role(process->modules.items[process->sites.items[from->site].module].path,
                      ROLE_GPU_ALLOCATOR))
            snapshot->edges.items[count++] = edge;
    }
    snapshot->edges.count = count;
}

bool heap_load(struct heap *heap, const struct snapshot_note *note)
{
    if (!note || note == heap->note)
        return note;
    heap_close(heap);
    if (!snapshot_load(&heap->snapshot, &heap->pool, note->path, heap->process->sites.count)) {
        process_warn(heap->process, true, "one of its snapshots is damaged, and was not used");
        return false;
    }
    heap->note = note;
    decide_authors(heap);
    drop_allocators_records(heap);
    heap->user_threads = count_user_threads(&heap->snapshot);
    heap->graph = graph_build(&heap->pool, &heap->snapshot);
    heap->ownership = ownership_find(&heap->pool, &heap->graph);
    ownership_cut(&heap->pool, &heap->graph, &heap->ownership);
    return true;
}

void heap_close(struct heap *heap)
{
    pool_release(&heap->pool);
    const struct loop *repeats = heap->repeats;
    *heap = heap_empty(heap->timeline, heap->loop);
    heap->repeats = repeats;
}

bool heap_can_load(const struct heap *heap, const struct snapshot_note *note)
{
    return note->path && note->sample >= heap->timeline->period.first &&
           note->sample <= heap->timeline->period.last;
}

int64_t heap_step(const struct heap *heap)
{
    return loop_step_at(heap->timeline, heap->loop, heap->note->sample);
}

int64_t object_age(const struct heap *heap, const struct object *object)
{
    return runs_in(heap->repeats->runs, (struct span){(int64_t)object->birth + 1, heap->note->sample});
}

bool awaits_backward(const struct heap *heap, uint32_t birth)
{
    struct span life = {birth + 1, heap->note->sample};
    struct span onwards = {life.first, heap->timeline->period.last};
    return timeline_work(heap->timeline, CLOCK_BACKWARDS, life) <= fmax(2 * heap->user_threads - 1, 1) &&
           timeline_work(heap->timeline, CLOCK_BACKWARDS, onwards) > 0;
}

bool node_may_be_recycled(const struct graph *graph, uint32_t node)
{
    return graph->nodes[node].kind == NODE_PYTHON && has_role(node_type(graph, node), ROLE_RECYCLED);
}

struct place site_statement(struct heap *heap, uint32_t site)
{
    bool is_code = false;
    struct place place = site ? place_of_site(heap->places, site, &is_code) : (struct place){0};
    return is_code ? place : (struct place){0};
}

struct place node_definition(struct heap *heap, uint32_t node)
{
    const struct detail *detail = node_detail(&heap->graph, node);
    struct place place = {detail->file, detail->label, (int)detail->place, 0};
    bool is_function = heap->graph.nodes[node].kind == NODE_PYTHON && detail->file;
    return is_function && place_provenance(heap->places, place).author != AUTHOR_PLATFORM ? place
                                                                                          : (struct place){0};
}

struct place node_birthplace(struct heap *heap, uint32_t node)
{
    // A storage's own block is small, and seldom has a stack.
    uint32_t site = heap->graph.nodes[node].kind == NODE_STORAGE ? largest_parts_site(&heap->graph, node)
                                                                 : node_object(&heap->graph, node)->site;
    return site_statement(heap, node_may_be_recycled(&heap->graph, node) ? 0 : site);
}

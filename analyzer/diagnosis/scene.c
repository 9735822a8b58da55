#include "analyzer/diagnosis/scene.h"

#include "analyzer/base/text.h"
#include "analyzer/knowledge/roles.h"
#include "analyzer/timeline/thresholds.h"

#include <math.h>

struct scene scene_empty(const struct timeline *timeline, const struct loop *loop)
{
    return (struct scene){
        .places = timeline->places, .process = timeline->places->process, .timeline = timeline, .loop = loop};
}

static void decide_authors(struct scene *scene)
{
    for (size_t i = 1; i < scene->snapshot.details.count; i++) {
        struct detail *detail = &scene->snapshot.details.items[i];
        if (detail->file && detail->frame_kind == FRAME_PYTHON)
            detail->user =
                packages_look_up(&scene->places->packages, detail->file, detail->user).author == AUTHOR_USER;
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

bool scene_show(struct scene *scene, const struct snapshot_note *note)
{
    if (!note || note == scene->note)
        return note;
    scene_close(scene);
    if (!snapshot_load(&scene->snapshot, &scene->pool, note->path, scene->process->sites.count)) {
        process_warn(scene->process, true, "one of its snapshots is damaged, and was not used");
        return false;
    }
    scene->note = note;
    decide_authors(scene);
    scene->user_threads = count_user_threads(&scene->snapshot);
    scene->graph = graph_build(&scene->pool, &scene->snapshot);
    scene->ownership = ownership_find(&scene->pool, &scene->graph);
    ownership_cut(&scene->pool, &scene->graph, &scene->ownership);
    return true;
}

void scene_close(struct scene *scene)
{
    pool_release(&scene->pool);
    *scene = scene_empty(scene->timeline, scene->loop);
}

bool scene_can_show(const struct scene *scene, const struct snapshot_note *note)
{
    return note->path && note->sample >= scene->timeline->period.first &&
           note->sample <= scene->timeline->period.last;
}

int64_t scene_step(const struct scene *scene)
{
    return loop_step_at(scene->timeline, scene->loop, scene->note->sample);
}

int64_t object_age(const struct scene *scene, const struct object *object)
{
    return scene_step(scene) - loop_step_at(scene->timeline, scene->loop, object->birth);
}

bool awaits_backward(const struct scene *scene, uint32_t birth)
{
    struct span life = {birth + 1, scene->note->sample};
    struct span onwards = {life.first, scene->timeline->period.last};
    return timeline_work(scene->timeline, CLOCK_BACKWARDS, life) <=
               fmax(PATIENCE * scene->user_threads - 1, 1) &&
           timeline_work(scene->timeline, CLOCK_BACKWARDS, onwards) > 0;
}

bool node_may_be_recycled(const struct graph *graph, uint32_t node)
{
    return graph->nodes[node].kind == NODE_PYTHON && has_role(node_type(graph, node), ROLE_RECYCLED);
}

struct place site_statement(struct scene *scene, uint32_t site)
{
    bool is_code = false;
    struct place place = site ? place_of_site(scene->places, site, &is_code) : (struct place){0};
    return is_code ? place : (struct place){0};
}

struct place node_definition(struct scene *scene, uint32_t node)
{
    const struct detail *detail = node_detail(&scene->graph, node);
    struct place place = {detail->file, detail->label, (int)detail->place, 0};
    bool is_function = scene->graph.nodes[node].kind == NODE_PYTHON && detail->file;
    return is_function && place_provenance(scene->places, place).author != AUTHOR_PLATFORM
               ? place
               : (struct place){0};
}

struct place node_birthplace(struct scene *scene, uint32_t node)
{
    return site_statement(
        scene, node_may_be_recycled(&scene->graph, node) ? 0 : node_object(&scene->graph, node)->site);
}

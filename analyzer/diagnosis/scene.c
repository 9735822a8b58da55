#include "analyzer/diagnosis/scene.h"

bool scene_open(struct scene *scene, struct places *places, const struct axis *axis,
                const struct snapshot_note *note)
{
    *scene = (struct scene){.process = places->process, .places = places, .note = note};
    scene_use_axis(scene, axis);
    if (!snapshot_load(&scene->snapshot, &scene->pool, note->path, scene->process->sites.count)) {
        process_warn(scene->process, true, "one of its snapshots is damaged, and was not used");
        return false;
    }
    scene->graph = graph_build(&scene->pool, &scene->snapshot);
    scene->ownership = ownership_find(&scene->pool, &scene->graph);
    return true;
}

void scene_close(struct scene *scene)
{
    pool_release(&scene->pool);
    scene->note = NULL;
}

void scene_use_axis(struct scene *scene, const struct axis *axis)
{
    scene->axis = axis;
    scene->epoch = axis_epoch_of(axis, scene->note->sample);
}

uint32_t object_epoch(const struct scene *scene, const struct object *object)
{
    return object->birth ? axis_epoch_of(scene->axis, object->birth - 1) : 0;
}

bool node_may_be_recycled(const struct graph *graph, uint32_t node)
{
    static const char *const types[] = {"tuple", "list", "dict", "float", "int", "method", "frame"};
    for (size_t i = 0; i < COUNT_OF(types); i++)
        if (node_is_python(graph, node, types[i]))
            return true;
    return false;
}

struct place site_user_place(struct scene *scene, uint32_t site)
{
    bool is_user = false;
    struct place place = site ? place_of_site(scene->places, site, &is_user) : (struct place){0};
    return is_user ? place : (struct place){0};
}

struct place node_birthplace(struct scene *scene, uint32_t node)
{
    return site_user_place(
        scene, node_may_be_recycled(&scene->graph, node) ? 0 : node_object(&scene->graph, node)->site);
}

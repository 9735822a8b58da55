#include "analyzer/analysis/study.h"

#include <math.h>

bool study_open_trace(struct trace *trace, const char *directory, const struct analysis_options *options,
                      char *error)
{
    bool opened = trace_open(trace, directory,
                             (struct trace_filter){options->pid, options->since, options->command_began});
    if (!opened)
        snprintf(error, ANALYSIS_ERROR_SIZE, "%s", trace->error);
    return opened;
}

void study_begin(struct study *study, struct process *process, struct symbols *symbols,
                 const struct analysis_options *options)
{
    *study = (struct study){.progress = options->progress,
                            .part = 1,
                            .process = process,
                            .places = {.process = process, .symbols = symbols}};
    study->period = (struct step_options){
        options->since > process->start ? (double)(options->since - process->start) / 1e9 : 0,
        options->until ? ((double)options->until - (double)process->start) / 1e9 : INFINITY, options->warmup};
    process_find_snapshots(process);
    study->axes = steps_find(&study->pool, process, study->period);
}

void study_end(struct study *study)
{
    scene_close(&study->scene);
    pool_release(&study->pool);
}

bool study_has(const struct study *study, const struct snapshot_note *note)
{
    double seconds = study->process->samples.items[note->sample].seconds;
    return note->path && seconds >= study->period.from && seconds <= study->period.to;
}

void study_progress(const struct study *study, const char *what, double fraction)
{
    if (study->progress)
        study->progress(what, study->done + study->part * fraction);
}

struct scene *study_scene(struct study *study, const struct snapshot_note *note, const struct axis *axis)
{
    if (note && note == study->scene.note) {
        scene_use_axis(&study->scene, axis);
        return &study->scene;
    }
    scene_close(&study->scene);
    study_progress(study, "reading a snapshot", 0.1);
    if (note && scene_open(&study->scene, &study->places, axis, note)) {
        study_progress(study, "finding holders", 0.6);
        return &study->scene;
    }
    scene_close(&study->scene);
    return NULL;
}

json_t *process_id_json(const struct process *process)
{
    return json_sprintf("%llu-%06llx-%llu", (unsigned long long)process->pid,
                        (unsigned long long)process->identity % 0x1000000,
                        (unsigned long long)process->image);
}

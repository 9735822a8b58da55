#include "analyzer/base/parallel.h"
#include "analyzer/base/text.h"
#include "analyzer/json/job.h"
#include "analyzer/json/other_peaks.h"
#include "analyzer/json/process.h"
#include "analyzer/json/sharing.h"
#include "analyzer/json/siblings.h"
#include "analyzer/json/sort.h"
#include "analyzer/privacy/commands.h"
#include "analyzer/verdict/untracked.h"

// The timelines of a job share so many points, as they would otherwise be most of its report.
enum { POINTS_OF_JOB = 6400, LEAST_POINTS = 16 };

static void sort_fastest_first(json_t *findings)
{
    json_sort_descending(findings, "bytes");
    json_sort_descending(findings, "bytes_per_second");
    json_sort_descending(findings, "bytes_per_step");
}

enum { PROCESSES, LEAKS, MINOR, KEPT, PINNED, LISTS };

// What is kept of a process once it has been judged.
struct result {
    json_t *lists[LISTS];
    json_t *copied_holder;
    size_t forks_deep;
};

struct judging {
    const struct trace *trace;
    const struct analysis_options *options;
    bool made_tensors;
    struct symbols symbols;
    struct result *results; // by process
    LIST(size_t) due;       // the processes that can be judged side by side

    pthread_mutex_t lock; // for the members below
    size_t done;
    struct sharing sharing;
    struct job job;
};

static void judge_one(void *context, size_t index)
{
    struct judging *judging = context;
    size_t count = judging->trace->processes.count;
    struct process *outline = judging->trace->processes.items[judging->due.items[index]];
    struct result *result = &judging->results[outline->number];
    for (size_t list = 0; list < LISTS; list++)
        result->lists[list] = json_array();
    struct judgement judgement = {
        .leaks = result->lists[LEAKS],
        .minor = result->lists[MINOR],
        .kept = result->lists[KEPT],
        .pinned = result->lists[PINNED],
        .parents_holder = result->forks_deep ? judging->results[outline->parent->number].copied_holder : NULL,
        .job_is_traced = judging->made_tensors};
    struct study study;
    study_begin(&study, outline, &judging->symbols, judging->options);
    size_t points = LEAST_POINTS + POINTS_OF_JOB / count;
    study.most_points = points < study.most_points ? points : study.most_points;
    study.part = 1 / (double)count;
    pthread_mutex_lock(&judging->lock);
    study.done = (double)judging->done * study.part;
    job_add_process(&judging->job, study.process, outline->number);
    pthread_mutex_unlock(&judging->lock);

    study_progress(&study, "measuring growth", 0);
    judge_process(&study, &judgement);
    study_progress(&study, "naming sites", 0.9);
    json_array_append_new(result->lists[PROCESSES], process_json(&study, &judgement));
    result->copied_holder = untracked_copied_holder(&study);
    study_end(&study);

    pthread_mutex_lock(&judging->lock);
    for (size_t list = 0; list < LISTS; list++)
        sharing_apply(&judging->sharing, result->lists[list]);
    judging->done++;
    pthread_mutex_unlock(&judging->lock);
}

// A forked child comes after its parent, whose snapshot names what the child copies.
static void judge_all(struct judging *judging, struct pool *pool)
{
    const struct trace *trace = judging->trace;
    judging->results = POOL_NEW(pool, struct result, trace->processes.count);
    for (size_t i = 0; i < trace->processes.count; i++) {
        const struct process *process = trace->processes.items[i];
        judging->made_tensors |= process_made_tensors(process);
        if (process->forked && process->parent)
            judging->results[i].forks_deep = judging->results[process->parent->number].forks_deep + 1;
    }
    for (size_t depth = 0; judging->done < trace->processes.count; depth++) {
        judging->due.count = 0;
        for (size_t i = 0; i < trace->processes.count; i++)
            if (judging->results[i].forks_deep == depth)
                LIST_ADD(pool, judging->due, i);
        parallel_for(judging->due.count, judge_one, judging);
    }
}

static json_t *joined(const struct judging *judging, size_t list)
{
    json_t *all = json_array();
    for (size_t i = 0; i < judging->trace->processes.count; i++) {
        json_array_extend(all, judging->results[i].lists[list]);
        json_decref(judging->results[i].lists[list]);
    }
    return all;
}

static json_t *report_of(struct trace *trace, const struct analysis_options *options)
{
    struct judging judging = {trace, options, .symbols = symbols_open(), .lock = PTHREAD_MUTEX_INITIALIZER};
    judge_all(&judging, &trace->pool);
    sharing_close(&judging.sharing);
    symbols_close(&judging.symbols);
    json_t *resident = job_resident_json(&judging.job, trace, options);
    pool_release(&judging.job.pool);
    for (size_t i = 0; i < trace->processes.count; i++)
        json_decref(judging.results[i].copied_holder);
    json_t *processes = joined(&judging, PROCESSES);
    json_t *leaks = joined(&judging, LEAKS);
    json_t *minor = joined(&judging, MINOR);
    json_t *kept = joined(&judging, KEPT);
    json_t *pinned = joined(&judging, PINNED);
    other_peaks_cap_savings(processes);
    siblings_share_holders(leaks, processes);
    siblings_share_holders(minor, processes);
    sort_fastest_first(leaks);
    sort_fastest_first(minor);
    json_sort_descending(minor, "bytes_per_second"); // steps differ between processes, but time does not
    json_sort_descending(kept, "bytes");
    json_sort_descending(pinned, "bytes");
    json_t *warnings = json_array();
    for (size_t i = 0; i < trace->warnings.count; i++)
        json_array_append_new(warnings, json_text(trace->warnings.items[i]));
    if (!options->show_values)
        commands_hide_values(processes);
    return json_pack("{si ss sb so so so so so so so}", "schema_version", 1, "leaktrace_version",
                     LEAKTRACE_VERSION, "values_hidden", !options->show_values, "warnings", warnings,
                     "processes", processes, "leaks", leaks, "minor", minor, "kept", kept, "pinned", pinned,
                     "resident", resident);
}

json_t *analysis_report(const char *directory, const struct analysis_options *options, char *error)
{
    struct trace trace;
    json_t *report = study_open_trace(&trace, directory, options, error) ? report_of(&trace, options) : NULL;
    trace_close(&trace);
    return report;
}

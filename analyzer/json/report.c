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

static json_t *report_of(struct trace *trace, const struct analysis_options *options)
{
    struct symbols symbols = {0};
    json_t *processes = json_array();
    json_t *leaks = json_array();
    json_t *minor = json_array();
    json_t *kept = json_array();
    json_t *pinned = json_array();
    json_t *copied_holders = json_object();
    enum { LISTS = 5 };
    json_t *const lists[LISTS] = {processes, leaks, minor, kept, pinned};
    size_t done[LISTS] = {0};
    struct sharing sharing = {0};
    size_t points = LEAST_POINTS + POINTS_OF_JOB / trace->processes.count;
    bool made_tensors = false;
    for (size_t i = 0; i < trace->processes.count; i++)
        made_tensors |= process_made_tensors(trace->processes.items[i]);
    for (size_t i = 0; i < trace->processes.count; i++) {
        struct study study;
        struct judgement judgement = {.leaks = leaks,
                                      .minor = minor,
                                      .kept = kept,
                                      .job_is_traced = made_tensors,
                                      .pinned = pinned,
                                      .copied_holders = copied_holders};
        study_begin(&study, trace->processes.items[i], &symbols, options);
        study.most_points = points < study.most_points ? points : study.most_points;
        study.part = 1 / (double)trace->processes.count;
        study.done = (double)i * study.part;
        study_progress(&study, "measuring growth", 0);
        judge_process(&study, &judgement);
        study_progress(&study, "naming sites", 0.9);
        json_array_append_new(processes, process_json(&study, &judgement));
        untracked_find_copied_holder(&study, &judgement);
        study_end(&study);
        for (size_t list = 0; list < LISTS; list++) {
            sharing_apply(&sharing, lists[list], done[list]);
            done[list] = json_array_size(lists[list]);
        }
    }
    sharing_close(&sharing);
    symbols_close(&symbols);
    json_decref(copied_holders);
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
                     "resident", job_resident_json(trace, options));
}

json_t *analysis_report(const char *directory, const struct analysis_options *options, char *error)
{
    struct trace trace;
    json_t *report = study_open_trace(&trace, directory, options, error) ? report_of(&trace, options) : NULL;
    trace_close(&trace);
    return report;
}

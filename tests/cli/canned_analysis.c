// Stands in for the analysis: the "trace" is a JSON file that is already the answer. The tests of what is
// rendered and judged can then have a hundred ranks, a GPU or a full disk.
#include "analyzer/analysis/analysis.h"

#include <stdio.h>
#include <time.h>

json_t *analysis_report(const char *directory, const struct analysis_options *options, char *error)
{
    json_t *answer = json_load_file(directory, 0, NULL);
    if (!answer)
        snprintf(error, ANALYSIS_ERROR_SIZE, "%s has no trace", directory);
    for (int tenths = 0; json_object_get(answer, "slow") && tenths < 10; tenths++) {
        options->progress("reading", tenths / 10.0);
        nanosleep(&(struct timespec){.tv_nsec = 100 * 1000 * 1000}, NULL);
    }
    return answer;
}

// The answer also has the question, so that a test can see what the command line made of it.
json_t *analysis_holders(const char *directory, const struct analysis_options *options,
                         const struct holder_query *query, char *error)
{
    json_t *answer = analysis_report(directory, options, error);
    json_object_set_new(answer, "query",
                        json_pack("{ss? ss? ss? ss? si}", "site", query->site, "shape", query->shape, "name",
                                  query->name, "label", query->label, "limit", query->limit));
    return answer;
}

json_t *analysis_fit(const struct fit_query *query, const struct analysis_options *options, char *error)
{
    return analysis_report(query->runs->directory, options, error);
}

json_t *analysis_pytorch_snapshot(const char *directory, const struct analysis_options *options, char *error)
{
    return analysis_report(directory, options, error);
}

bool analysis_is_being_recorded(const char *directory)
{
    (void)directory;
    return false;
}

int analysis_request_snapshot(const char *directory, double seconds, int *running, char *error)
{
    (void)seconds;
    *running = 0;
    snprintf(error, ANALYSIS_ERROR_SIZE, "%s is not a real trace", directory);
    return -1;
}

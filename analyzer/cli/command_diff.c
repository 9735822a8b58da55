#include "analyzer/cli/commands.h"

#include "analyzer/cli/output.h"
#include "analyzer/cli/recording.h"
#include "analyzer/diff/diff.h"
#include "analyzer/gate/report_file.h"
#include "analyzer/privacy/reports.h"
#include "analyzer/report/fields.h"

#include <sys/stat.h>

static json_t *load_report(const char *path, struct phrase *error)
{
    json_t *report = report_file_load(path, error);
    if (!report || json_is_array(field(report, "processes")))
        return report;
    *error = phrase(
        "%s has no list \"processes\": a baseline can do without it, but diff needs a whole report", path);
    json_decref(report);
    return NULL;
}

// Files come first, so that a mistake in one is not told only after a long analysis.
static bool load_both(const struct options *options, json_t *reports[2], struct phrase *error)
{
    const char *paths[] = {options->directory, options->second};
    for (int i = 0; i < 2; i++) {
        struct stat status;
        if ((stat(paths[i], &status) != 0 || !S_ISDIR(status.st_mode)) &&
            !(reports[i] = load_report(paths[i], error)))
            return false;
        if (reports[i] && !options->analysis.show_values)
            report_hide_values(reports[i]);
    }
    for (int i = 0; i < 2; i++)
        if (!reports[i] && !(reports[i] = directory_report(paths[i], &options->analysis, error)))
            return false;
    return true;
}

static bool write_diff(const struct options *options, const json_t *diff)
{
    struct output output;
    output_open(&output);
    struct printer printer = output_printer(&output, options->output, options->colour);
    if (options_format_is(options, "json"))
        output_json(&output, diff);
    else if (options_format_is(options, "markdown"))
        diff_write_markdown(output.out, diff);
    else
        diff_print_text(&printer, diff);
    return output_send(&output, options->output);
}

int command_diff(const struct options *options)
{
    if (!output_check(options->output))
        return EXIT_ERROR;
    json_t *reports[2] = {NULL, NULL};
    struct phrase error;
    json_t *diff = load_both(options, reports, &error) ? diff_reports(reports[0], reports[1]) : NULL;
    int status = !diff ? console_error("%s", error.text) : write_diff(options, diff) ? 0 : EXIT_ERROR;
    json_decref(diff);
    json_decref(reports[0]);
    json_decref(reports[1]);
    return status;
}

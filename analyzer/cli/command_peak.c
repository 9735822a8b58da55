#include "analyzer/cli/commands.h"

#include "analyzer/cli/output.h"
#include "analyzer/cli/recording.h"
#include "analyzer/report/fields.h"
#include "analyzer/report/memory_text.h"
#include "analyzer/report/peak_text.h"
#include "analyzer/report/process_text.h"
#include "analyzer/report/resident_text.h"

// `keys` ends with null.
static json_t *members_of(const json_t *object, const char *const *keys)
{
    json_t *part = json_object();
    for (; *keys; keys++)
        if (json_object_get(object, *keys))
            json_object_set(part, *keys, json_object_get(object, *keys));
    return part;
}

static json_t *peak_document(const json_t *report)
{
    static const char *const OF_REPORT[] = {"schema_version", "leaktrace_version", "warnings", "resident",
                                            NULL};
    static const char *const OF_PROCESS[] = {"id",    "pid",      "host",          "command",
                                             "rank",  "ended",    "complete",      "warnings",
                                             "peaks", "resident", "out_of_memory", NULL};
    json_t *document = members_of(report, OF_REPORT), *processes = json_array();
    FOR_EACH (process, field(report, "processes"))
        json_array_append_new(processes, members_of(process, OF_PROCESS));
    json_object_set_new(document, "processes", processes);
    return document;
}

int command_peak(const struct options *options)
{
    if (!output_check(options->output))
        return EXIT_ERROR;
    struct phrase error;
    json_t *report = directory_report(options->directory, &options->analysis, &error);
    if (!report)
        return console_error("%s", error.text);

    struct output output;
    output_open(&output);
    if (options_format_is(options, "json")) {
        json_t *document = peak_document(report);
        output_json(&output, document);
        json_decref(document);
    } else {
        struct printer printer = output_printer(&output, options->output, options->colour);
        struct roster roster = roster_open(report);
        memory_print_post_mortem(&printer, report, &roster);
        peaks_print(&printer, &roster, options->all);
        resident_print(&printer, report, &roster, options->all);
        warnings_print(&printer, report, &roster);
        roster_close(&roster);
    }
    json_decref(report);
    return output_send(&output, options->output) ? 0 : EXIT_ERROR;
}

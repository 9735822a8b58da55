#include "analyzer/cli/commands.h"

#include "analyzer/cli/output.h"
#include "analyzer/cli/recording.h"
#include "analyzer/html/html.h"
#include "analyzer/report/text.h"

#include <unistd.h>

int command_report(const struct options *options)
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
        output_json(&output, report);
    } else if (options_format_is(options, "html")) {
        html_write(output.out, report);
    } else {
        int terminal = output_is_standard(options->output) ? STDOUT_FILENO : -1;
        struct printer printer = console_printer(output.out, terminal, options->colour);
        text_print_report(&printer, report, options->all);
    }
    json_decref(report);
    return output_send(&output, options->output) ? 0 : EXIT_ERROR;
}

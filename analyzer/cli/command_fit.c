#include "analyzer/cli/commands.h"

#include "analyzer/cli/output.h"
#include "analyzer/report/fit_text.h"

int command_fit(const struct options *options)
{
    if (!output_check(options->output))
        return EXIT_ERROR;
    char error[ANALYSIS_ERROR_SIZE];
    json_t *fit = analysis_fit(&options->fit, &options->analysis, error);
    if (!fit)
        return console_error("%s", error);

    struct output output;
    output_open(&output);
    struct printer printer = output_printer(&output, options->output, options->colour);
    if (options_format_is(options, "json"))
        output_json(&output, fit);
    else
        fit_print(&printer, fit);
    json_decref(fit);
    return output_send(&output, options->output) ? 0 : EXIT_ERROR;
}

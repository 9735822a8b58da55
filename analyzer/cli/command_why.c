#include "analyzer/cli/commands.h"

#include "analyzer/cli/output.h"
#include "analyzer/report/fields.h"
#include "analyzer/report/holders_text.h"

enum { EXIT_NO_MATCH = 1 };

int command_why(const struct options *options)
{
    if (!output_check(options->output))
        return EXIT_ERROR;
    char error[ANALYSIS_ERROR_SIZE];
    const struct holder_query *query = &options->query;
    json_t *answer = analysis_holders(options->directory, &options->analysis, query, error);
    console_progress_end();
    if (!answer)
        return console_error("%s", error);

    bool asks = query->site || query->shape || query->name || query->tensors,
         found = field_length(answer, "holders") > 0;
    struct output output;
    output_open(&output);
    struct printer printer = output_printer(&output, options->output, options->colour);
    if (options_format_is(options, "json"))
        output_json(&output, answer);
    else if (found)
        holders_print(&printer, field(answer, "holders"), asks || options->all);
    else
        printer_prose(&printer, 0, STYLE_PLAIN, "%s",
                      asks ? "Nothing in the snapshot matches. Without --site, --shape and --name, `why` "
                             "lists the largest holders."
                           : "The snapshot shows no holder.");
    json_decref(answer);
    if (!output_send(&output, options->output))
        return EXIT_ERROR;
    return asks && !found ? EXIT_NO_MATCH : 0;
}

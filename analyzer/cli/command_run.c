#include "analyzer/cli/commands.h"

#include "analyzer/cli/child.h"
#include "analyzer/cli/output.h"
#include "analyzer/cli/recording.h"
#include "analyzer/report/text.h"

#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

static void print_report(const json_t *report, const struct recording *recording,
                         const struct options *options)
{
    struct output output;
    output_open(&output);
    struct printer printer = console_printer(output.out, STDERR_FILENO, options->colour);
    printer_newline(&printer); // apart from the command's own output
    text_print_report(&printer, report, options->all);
    if (WIFSIGNALED(recording->status)) {
        printer_gap(&printer);
        printer_prose(&printer, 0, STYLE_DOUBT, "The command %s.", child_failure(recording->status).text);
    }
    output_send_to(&output, STDERR_FILENO);
}

int command_run(const struct options *options)
{
    struct recording recording;
    int not_started = recording_make(&recording, options->command, options->output, NULL);
    if (not_started)
        return not_started;

    // From here on, nothing may change the exit status: not even a standard error that nobody reads.
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    struct phrase error;
    json_t *report = recording_report(&recording, &options->analysis, &error);
    if (report)
        print_report(report, &recording, options);
    else
        console_error("%s", error.text);
    json_decref(report);
    return child_exit_alike(recording.status);
}

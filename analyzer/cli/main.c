#include "analyzer/cli/commands.h"
#include "analyzer/cli/help.h"

#include <errno.h>
#include <string.h>

static const struct command COMMANDS[] = {
    {"run", command_run, OPERANDS_COMMAND, " output all warmup own show-values color ", NULL, HELP_RUN},
    {"report", command_report, OPERANDS_DIRECTORY,
     " format output all warmup own show-values pid children since until color ", " text json html pytorch ",
     HELP_REPORT},
    {"gate", command_gate, OPERANDS_DIRECTORY_OR_COMMAND,
     " max-growth max-peak max-peak-growth max-peak-rise baseline suppress format output json junit markdown "
     "trace warmup own show-values pid since until children color ",
     " text json junit markdown github ", HELP_GATE},
    {"peak", command_peak, OPERANDS_DIRECTORY, " format output all own show-values pid since until color ",
     " text json ", HELP_PEAK},
    {"fit", command_fit, OPERANDS_SIZED_RUNS, " at limit format output own color ", " text json ", HELP_FIT},
    {"diff", command_diff, OPERANDS_TWO_RUNS, " format output warmup own show-values color ",
     " text json markdown ", HELP_DIFF},
    {"why", command_why, OPERANDS_DIRECTORY,
     " site shape name label tensors since until limit all own show-values pid format output color ",
     " text json ", HELP_WHY},
    {"snapshot", command_snapshot, OPERANDS_DIRECTORY, " timeout ", NULL, HELP_SNAPSHOT},
    {"attach", command_attach, OPERANDS_PID, " output seconds all own show-values color ", NULL, HELP_ATTACH},
    {"watch", command_watch, OPERANDS_DIRECTORY, " seconds own show-values color ", NULL, HELP_WATCH},
    {"doctor", command_doctor, OPERANDS_NONE, " python color ", NULL, HELP_DOCTOR},
    {"libpath", command_libpath, OPERANDS_NONE, "", NULL, HELP_LIBPATH},
    {"kernel", command_kernel, OPERANDS_PASSED_ON, " python ", NULL, HELP_KERNEL},
};

static const struct command *command_named(const char *name)
{
    for (size_t i = 0; i < sizeof COMMANDS / sizeof *COMMANDS; i++)
        if (strcmp(name, COMMANDS[i].name) == 0)
            return &COMMANDS[i];
    return NULL;
}

static int print(const char *text)
{
    fputs(text, stdout);
    return 0;
}

static int dispatch(int count, char **arguments)
{
    if (count == 0)
        return console_error(
            "a command is needed, as in `leaktrace run -- python train.py` (see leaktrace --help)");
    const char *name = arguments[0];
    if (strcmp(name, "--version") == 0 || strcmp(name, "-V") == 0)
        return print("leaktrace " LEAKTRACE_VERSION "\n");
    if (strcmp(name, "--help") == 0 || strcmp(name, "-h") == 0 || strcmp(name, "help") == 0) {
        const struct command *topic = count > 1 ? command_named(arguments[1]) : NULL;
        return print(topic ? topic->help : HELP_MAIN);
    }
    const struct command *command = command_named(name);
    if (!command && name[0] == '-')
        return console_error("unknown option %s: a command comes first (see leaktrace --help)", name);
    if (!command)
        return console_error("unknown command '%s'. leaktrace --help lists the commands; to trace a program, "
                             "put `run --` before it",
                             name);

    struct options options;
    enum parse_result parsed = options_parse(&options, command, count, arguments);
    int status = EXIT_ERROR;
    if (parsed == PARSE_RUN)
        status = command->run(&options);
    else if (parsed == PARSE_HELP)
        status = print(command->help);
    options_free(&options);
    return status;
}

int main(int argc, char **argv)
{
    setvbuf(stderr, NULL, _IOLBF, 0); // whole lines, as other processes may share the stream
    int status = dispatch(argc - 1, argv + 1);
    if (fflush(stdout) != 0 || ferror(stdout))
        return console_error("cannot write standard output: %s", strerror(errno));
    return status;
}

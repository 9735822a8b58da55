// The command line. One table has every option; each command says which of them it takes.
#pragma once

#include "analyzer/analysis/analysis.h"
#include "analyzer/cli/console.h"
#include "analyzer/gate/gate.h"

struct options {
    const char *directory; // the trace to read
    const char *second;    // another, to compare it with
    char **command;        // the command to trace, or null
    const char *trace;     // where to put its trace
    const char *output, *format;
    const char *junit, *markdown, *json;
    const char *python;
    bool all;
    enum colour_choice colour;
    double timeout, seconds;
    struct analysis_options analysis;
    struct holder_query query;
    struct fit_query fit;
    struct gate_rules rules;
};

enum operands {
    OPERANDS_NONE,
    OPERANDS_DIRECTORY,
    OPERANDS_TWO_RUNS,
    OPERANDS_SIZED_RUNS,
    OPERANDS_PID,
    OPERANDS_COMMAND,
    OPERANDS_DIRECTORY_OR_COMMAND,
    OPERANDS_PASSED_ON, // all but --python is another program's business
};

struct command {
    const char *name;
    int (*run)(const struct options *options);
    enum operands operands;
    const char *options; // their long names, with a space before and after each
    const char *formats; // the same for the values of --format
    const char *help;
};

enum parse_result { PARSE_RUN, PARSE_HELP, PARSE_ERROR };

// `arguments[0]` is the command's name. Says what is wrong, if anything is.
enum parse_result options_parse(struct options *options, const struct command *command, int count,
                                char **arguments);
void options_free(struct options *options);

bool options_format_is(const struct options *options, const char *format);

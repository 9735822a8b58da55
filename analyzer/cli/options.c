#include "analyzer/cli/options.h"

#include "analyzer/cli/fit_options.h"
#include "analyzer/cli/values.h"
#include "analyzer/gate/baseline.h"
#include "analyzer/gate/suppressions.h"

#include <getopt.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum option_id {
    OPTION_HELP = 'h',
    OPTION_OUTPUT = 'o',
    OPTION_ALL = UCHAR_MAX + 1,
    OPTION_AT,
    OPTION_BASELINE,
    OPTION_CHILDREN,
    OPTION_COLOR,
    OPTION_FORMAT,
    OPTION_JSON,
    OPTION_JUNIT,
    OPTION_LABEL,
    OPTION_LIMIT,
    OPTION_MARKDOWN,
    OPTION_MAX_GROWTH,
    OPTION_MAX_PEAK,
    OPTION_MAX_PEAK_GROWTH,
    OPTION_MAX_PEAK_RISE,
    OPTION_NAME,
    OPTION_OWN,
    OPTION_PID,
    OPTION_PYTHON,
    OPTION_SECONDS,
    OPTION_SHAPE,
    OPTION_SHOW_VALUES,
    OPTION_SINCE,
    OPTION_SITE,
    OPTION_SUPPRESS,
    OPTION_TENSORS,
    OPTION_TIMEOUT,
    OPTION_TRACE,
    OPTION_UNTIL,
    OPTION_WARMUP,
};

static const struct option OPTIONS[] = {
    {"all", no_argument, NULL, OPTION_ALL},
    {"at", required_argument, NULL, OPTION_AT},
    {"baseline", required_argument, NULL, OPTION_BASELINE},
    {"children", no_argument, NULL, OPTION_CHILDREN},
    {"color", required_argument, NULL, OPTION_COLOR},
    {"format", required_argument, NULL, OPTION_FORMAT},
    {"help", no_argument, NULL, OPTION_HELP},
    {"json", required_argument, NULL, OPTION_JSON},
    {"junit", required_argument, NULL, OPTION_JUNIT},
    {"label", required_argument, NULL, OPTION_LABEL},
    {"limit", required_argument, NULL, OPTION_LIMIT},
    {"markdown", required_argument, NULL, OPTION_MARKDOWN},
    {"max-growth", required_argument, NULL, OPTION_MAX_GROWTH},
    {"max-peak", required_argument, NULL, OPTION_MAX_PEAK},
    {"max-peak-growth", required_argument, NULL, OPTION_MAX_PEAK_GROWTH},
    {"max-peak-rise", required_argument, NULL, OPTION_MAX_PEAK_RISE},
    {"name", required_argument, NULL, OPTION_NAME},
    {"output", required_argument, NULL, OPTION_OUTPUT},
    {"own", required_argument, NULL, OPTION_OWN},
    {"pid", required_argument, NULL, OPTION_PID},
    {"python", required_argument, NULL, OPTION_PYTHON},
    {"seconds", required_argument, NULL, OPTION_SECONDS},
    {"shape", required_argument, NULL, OPTION_SHAPE},
    {"show-values", no_argument, NULL, OPTION_SHOW_VALUES},
    {"since", required_argument, NULL, OPTION_SINCE},
    {"site", required_argument, NULL, OPTION_SITE},
    {"suppress", required_argument, NULL, OPTION_SUPPRESS},
    {"tensors", no_argument, NULL, OPTION_TENSORS},
    {"timeout", required_argument, NULL, OPTION_TIMEOUT},
    {"trace", required_argument, NULL, OPTION_TRACE},
    {"until", required_argument, NULL, OPTION_UNTIL},
    {"warmup", required_argument, NULL, OPTION_WARMUP},
};

enum { OPTION_COUNT = sizeof OPTIONS / sizeof *OPTIONS, DEFAULT_HOLDERS = 10, DEFAULT_TIMEOUT = 30 };

static bool lists(const char *list, const char *word)
{
    return list && !strchr(word, ' ') && strstr(list, phrase(" %s ", word).text);
}

static const char *name_of(int id)
{
    size_t i = 0;
    while (i + 1 < OPTION_COUNT && OPTIONS[i].val != id)
        i++;
    return OPTIONS[i].name;
}

static bool take_rule(struct gate_rules *rules, int id, const char *value, struct phrase *error)
{
    *error = phrase("only one limit can be given");
    if (id == OPTION_MAX_GROWTH)
        return rules->limit.kind == LIMIT_DEFAULT && limit_parse(value, &rules->limit, error);
    if (id == OPTION_MAX_PEAK)
        return !rules->has_max_peak && (rules->has_max_peak = size_parse(value, &rules->max_peak, error));
    if (id == OPTION_MAX_PEAK_RISE)
        return !rules->has_max_peak_rise &&
               (rules->has_max_peak_rise = size_parse(value, &rules->max_peak_rise, error));
    if (id == OPTION_MAX_PEAK_GROWTH)
        return !rules->has_max_peak_growth &&
               (rules->has_max_peak_growth = percentage_parse(value, &rules->max_peak_growth, error));
    if (id == OPTION_BASELINE) {
        rules->baseline = rules->baseline ? rules->baseline : json_object();
        rules->baseline_peaks = rules->baseline_peaks ? rules->baseline_peaks : json_object();
        return baseline_load(rules->baseline, rules->baseline_peaks, value, error);
    }
    rules->suppressions = rules->suppressions ? rules->suppressions : json_array();
    return suppressions_load(rules->suppressions, value, error);
}

// Where an option that is only a piece of text is kept.
static const char **text_option(struct options *options, int id)
{
    switch (id) {
    case OPTION_JSON:
        return &options->json;
    case OPTION_JUNIT:
        return &options->junit;
    case OPTION_LABEL:
        return &options->query.label;
    case OPTION_MARKDOWN:
        return &options->markdown;
    case OPTION_NAME:
        return &options->query.name;
    case OPTION_PYTHON:
        return &options->python;
    case OPTION_SITE:
        return &options->query.site;
    case OPTION_TRACE:
        return &options->trace;
    default:
        return &options->output;
    }
}

static bool take_value(struct options *options, const struct command *command, int id, char *value,
                       struct phrase *error)
{
    int steps;
    switch (id) {
    case OPTION_BASELINE:
    case OPTION_MAX_GROWTH:
    case OPTION_MAX_PEAK:
    case OPTION_MAX_PEAK_GROWTH:
    case OPTION_MAX_PEAK_RISE:
    case OPTION_SUPPRESS:
        return take_rule(&options->rules, id, value, error);
    case OPTION_AT:
        return fit_take_size(value, &options->fit.at, error);
    case OPTION_COLOR:
        return take_colour(value, &options->colour, error);
    case OPTION_FORMAT:
        options->format = value;
        *error =
            phrase("'%s' is not one of:%.*s", value, (int)strlen(command->formats) - 1, command->formats);
        return lists(command->formats, value);
    case OPTION_LIMIT:
        return command->operands == OPERANDS_SIZED_RUNS ? size_parse(value, &options->fit.limit, error)
                                                        : take_count(value, 1, &options->query.limit, error);
    case OPTION_OWN:
        *error = phrase("it is given twice: put the names in one list, as in --own %s,%s",
                        options->analysis.own ? options->analysis.own : "", value);
        if (options->analysis.own)
            return false;
        options->analysis.own = value;
        *error = phrase("'%s' is a path: name the package, as it is imported or installed", value);
        return !strchr(value, '/');
    case OPTION_PID:
        return take_count(value, 1, &options->analysis.pid, error);
    case OPTION_SHAPE:
        options->query.shape = value;
        return take_shape(value, error);
    case OPTION_SINCE:
        options->query.only_recent = true;
        return take_time(value, &options->analysis.since, error);
    case OPTION_UNTIL:
        return take_time(value, &options->analysis.until, error);
    case OPTION_SECONDS:
        return take_timeout(value, &options->seconds, error);
    case OPTION_TIMEOUT:
        return take_timeout(value, &options->timeout, error);
    case OPTION_WARMUP:
        if (!take_count(value, 0, &steps, error))
            return false;
        options->analysis.warmup = (uint64_t)steps;
        return true;
    default:
        *text_option(options, id) = value;
        return true;
    }
}

static bool refuse(const struct command *command, struct phrase why)
{
    console_error("%s (see leaktrace %s --help)", why.text, command->name);
    return false;
}

static bool take_option(struct options *options, const struct command *command, int id, const char *word)
{
    if (id == '?' || (id == OPTION_OUTPUT && !lists(command->options, "output")))
        return refuse(command, phrase("%s has no option %s", command->name, word));
    if (id == OPTION_ALL)
        return options->all = true;
    if (id == OPTION_CHILDREN)
        return options->analysis.with_children = true;
    if (id == OPTION_SHOW_VALUES)
        return options->analysis.show_values = true;
    if (id == OPTION_TENSORS)
        return options->query.tensors = true;
    // An unset shell variable leaves nothing, or the next option, where the value should be.
    if (id == ':' || !*optarg || (!strchr(word, '=') && strncmp(optarg, "--", 2) == 0))
        return refuse(command, phrase("--%s needs a value", name_of(id == ':' ? optopt : id)));
    struct phrase error;
    if (take_value(options, command, id, optarg, &error))
        return true;
    console_error("--%s: %s", name_of(id), error.text);
    return false;
}

static bool take_pid(struct options *options, const struct command *command, const char *word)
{
    struct phrase error;
    if (options->analysis.pid)
        return refuse(command, phrase("%s takes one pid, but was also given '%s'", command->name, word));
    return take_count(word, 1, &options->analysis.pid, &error) ||
           refuse(command, phrase("'%s' is not a pid; `ps -ef` lists them", word));
}

static bool take_directory(struct options *options, const struct command *command, const char *word)
{
    struct phrase error;
    if (command->operands == OPERANDS_SIZED_RUNS)
        return fit_take_run(&options->fit, word, &error) || refuse(command, error);
    if (command->operands == OPERANDS_PID)
        return take_pid(options, command, word);
    if (command->operands == OPERANDS_NONE)
        return refuse(command, phrase("%s takes no argument, but was given '%s'", command->name, word));
    if (options->second)
        return refuse(command,
                      phrase("%s compares two runs, but was given a third, '%s'", command->name, word));
    if (options->directory && command->operands == OPERANDS_TWO_RUNS)
        return (options->second = word);
    if (options->directory && command->operands == OPERANDS_DIRECTORY_OR_COMMAND)
        return refuse(
            command,
            phrase(
                "unexpected '%s' after '%s': put -- before a command, and quotes round a size with a space",
                word, options->directory));
    if (options->directory)
        return refuse(command, phrase("%s reads one directory, but was given '%s' and '%s'", command->name,
                                      options->directory, word));
    options->directory = word;
    return true;
}

// `rest` is what follows the options.
static bool take_operands(struct options *options, const struct command *command, char **rest)
{
    bool traces = command->operands == OPERANDS_COMMAND || command->operands == OPERANDS_DIRECTORY_OR_COMMAND;
    if (traces && *rest)
        options->command = rest;
    for (; !traces && *rest; rest++)
        if (!take_directory(options, command, *rest))
            return false;
    if (options->command && options->directory)
        return refuse(command, phrase("give a trace to read or a command to run, not both; --trace DIR says "
                                      "where a command's trace goes"));
    if (options->trace && !options->command)
        return refuse(command,
                      phrase("--trace says where a command's trace goes, but no command follows --"));
    if (command->operands == OPERANDS_TWO_RUNS && !options->second)
        return refuse(command,
                      phrase("%s needs two traces or JSON reports, BEFORE and AFTER", command->name));
    struct phrase error;
    if (command->operands == OPERANDS_SIZED_RUNS)
        return fit_is_complete(&options->fit, &error) || refuse(command, error);
    if (command->operands == OPERANDS_PID)
        return options->analysis.pid || refuse(command, phrase("%s needs a pid", command->name));
    if (options->command || options->directory || command->operands == OPERANDS_NONE)
        return true;
    const char *missing = command->operands == OPERANDS_COMMAND ? "a command" : "a trace directory";
    return refuse(command,
                  phrase("%s needs %s%s", command->name, missing,
                         command->operands == OPERANDS_DIRECTORY_OR_COMMAND ? ", or -- and a command" : ""));
}

static bool close_window(struct analysis_options *analysis)
{
    if (analysis->since && !analysis->until)
        analysis->until = INT64_MAX;
    if (analysis->until && analysis->since >= analysis->until)
        return !console_error("--since must be earlier than --until");
    return true;
}

static bool has_peaks_to_compare(const struct gate_rules *rules)
{
    if (!rules->has_max_peak_growth || json_object_size(rules->baseline_peaks) > 0)
        return true;
    return !console_error(
        "--max-peak-growth needs a --baseline%s: make one with `leaktrace report DIR --format json -o FILE`",
        rules->baseline ? " that has an exact peak, and this one has none" : "");
}

// Takes out --python, and leaves the rest as the command.
static enum parse_result pass_on(struct options *options, const struct command *command, char **arguments)
{
    static const char PYTHON[] = "--python";
    char **kept = options->command = arguments;
    for (char **word = arguments; *word; word++) {
        if (strncmp(*word, "--python=", sizeof PYTHON) == 0)
            options->python = *word + sizeof PYTHON;
        else if (strcmp(*word, PYTHON) == 0)
            options->python = word[1] ? *++word : "";
        else
            *kept++ = *word;
    }
    *kept = NULL;
    return *options->python || refuse(command, phrase("--python needs a value")) ? PARSE_RUN : PARSE_ERROR;
}

enum parse_result options_parse(struct options *options, const struct command *command, int count,
                                char **arguments)
{
    *options = (struct options){.format = "text",
                                .python = "python3",
                                .timeout = DEFAULT_TIMEOUT,
                                .seconds = INFINITY,
                                .analysis.progress = console_progress,
                                .query.limit = DEFAULT_HOLDERS};
    if (command->operands == OPERANDS_PASSED_ON)
        return pass_on(options, command, arguments + 1);

    struct option allowed[OPTION_COUNT + 1] = {0};
    for (size_t i = 0, used = 0; i < OPTION_COUNT; i++)
        if (OPTIONS[i].val == OPTION_HELP || lists(command->options, OPTIONS[i].name))
            allowed[used++] = OPTIONS[i];

    // "+" stops at the command's first word; "-" hands over each operand in its place, as option 1.
    const char *letters = command->operands == OPERANDS_COMMAND ? "+:ho:" : "-:ho:";
    optind = 0;
    for (int at = 1, id; (id = getopt_long(count, arguments, letters, allowed, NULL)) != -1; at = optind) {
        if (id == OPTION_HELP)
            return PARSE_HELP;
        if (!(id == 1 ? take_directory(options, command, optarg)
                      : take_option(options, command, id, arguments[at])))
            return PARSE_ERROR;
    }
    return take_operands(options, command, arguments + optind) && close_window(&options->analysis) &&
                   has_peaks_to_compare(&options->rules)
               ? PARSE_RUN
               : PARSE_ERROR;
}

void options_free(struct options *options)
{
    json_decref(options->rules.baseline);
    json_decref(options->rules.baseline_peaks);
    json_decref(options->rules.suppressions);
}

bool options_format_is(const struct options *options, const char *format)
{
    return strcmp(options->format, format) == 0;
}

// The analyzer's entry points: a trace directory in, JSON out. Every other output is rendered from that JSON.
// On failure they return null or -1, and leave one line in `error` that names the cause.
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

enum { ANALYSIS_ERROR_SIZE = 1024 };

struct analysis_options {
    uint64_t warmup;          // steps to leave out at the start
    const char *own;          // packages to count as the user's, between commas; or null
    bool show_values;         // those on command lines, and keys and names that are not in the source
    bool keep_hidden_names;   // in HIDDEN_NAME_KEY, which the caller must drop before any output
    bool with_step_timelines; // which only the HTML page draws
    int pid;                  // if not 0, only processes with this pid
    bool with_children;       // and their descendants
    // If `until` is not 0, only what happened between these CLOCK_REALTIME nanoseconds is judged.
    uint64_t since, until;
    uint64_t command_began; // if the caller started the traced command itself, when
    // If not null, only the command that was started with this in LEAKTRACE_COMMAND is judged.
    const char *command_token;
    void (*progress)(const char *what, double fraction); // may be null
};

// A document of schemas/report.schema.json.
json_t *analysis_report(const char *directory, const struct analysis_options *options, char *error);

// Null members match everything.
struct holder_query {
    const char *site;  // "file" or "file:line", matched against the end of the path
    const char *shape; // "64,3,224,224"; a * matches any one size
    const char *name;  // a variable, attribute, key or type on the path
    const char *label; // the snapshot with this label, instead of the latest
    bool tensors;      // only the data of tensors
    bool only_recent;  // only what was allocated after the options' `since`; adds `births`
    int limit;
};

// {"holders": [...]}, largest first. Each has the members of a finding that do not concern growth: id,
// process, device, bytes, objects, only_saved_or_hook, held_by, reach, path, sites, shape and dtype; and
// `step`.
json_t *analysis_holders(const char *directory, const struct analysis_options *options,
                         const struct holder_query *query, char *error);

enum { MOST_FIT_RUNS = 8 };

struct fit_query {
    struct fit_run {
        double size;
        const char *directory;
    } runs[MOST_FIT_RUNS]; // smallest first
    size_t count;
    double at, limit; // a size, or bytes; the other is 0
};

// A document of schemas/fit.schema.json.
json_t *analysis_fit(const struct fit_query *query, const struct analysis_options *options, char *error);

// The window that has the peak, with the members of torch.cuda.memory._snapshot().
json_t *analysis_pytorch_snapshot(const char *directory, const struct analysis_options *options, char *error);

bool analysis_is_being_recorded(const char *directory);

// Asks the running processes for a snapshot and waits up to `seconds`. Returns how many answered, and sets
// `running` to how many were asked. If one sleeps and cannot be reached, it is not waited for, and `error`
// says why; otherwise that is left empty.
int analysis_request_snapshot(const char *directory, double seconds, int *running, char *error);

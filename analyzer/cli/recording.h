// Runs a command under the tracer, and reads a trace.
#pragma once

#include "analyzer/analysis/analysis.h"
#include "analyzer/report/phrase.h"

#include <limits.h>

struct recording {
    char directory[PATH_MAX];
    char token[48]; // tells this command's processes from others that write to the same directory
    uint64_t began; // CLOCK_REALTIME nanoseconds
    int status;     // as waitpid gives it
};

// `wanted`, or else $LEAKTRACE_OUTPUT or a new name. False if the path is too long.
bool recording_choose_directory(char path[PATH_MAX], const char *wanted);

// CLOCK_REALTIME nanoseconds.
uint64_t recording_clock(void);

// Traces `command` into `directory`, or else into $LEAKTRACE_OUTPUT or a new directory. If `log` is not null,
// the command's output goes to that file. Returns 0 once the command has ended. If it could not be started,
// says why and returns the status that a shell would: 127, 126, or EXIT_ERROR if the fault is ours.
int recording_make(struct recording *recording, char *const *command, const char *directory, const char *log);

// Gives the processes that the command left running some time to end, or to show what they do.
void recording_await_background(const struct recording *recording);

// The report of that command alone, never of another run in the same directory. Null, with `error`, if it
// left no trace.
json_t *recording_report(const struct recording *recording, const struct analysis_options *options,
                         struct phrase *error);

// analysis_report, with the progress line cleared afterwards.
json_t *directory_report(const char *directory, const struct analysis_options *options, struct phrase *error);

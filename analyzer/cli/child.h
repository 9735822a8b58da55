// Runs a command and stands in for it: signals sent to leaktrace reach the command, once.
#pragma once

#include "analyzer/report/phrase.h"

// Calls `prepare` in the new process, then starts `command` there and waits for it. Returns 0 and sets
// `status` as waitpid does, or returns the errno of a command that could not be started.
int child_run(char *const *command, void (*prepare)(const void *context), const void *context, int *status);

// For `prepare`: sends standard output and standard error to the file at `path`.
void child_log_to(const void *path);

// "exited with status 3", "was killed by signal 9 (Killed)", or empty if it succeeded.
struct phrase child_failure(int status);

// Returns the exit status, or dies of the same signal as the command did.
int child_exit_alike(int status);

// A job may have thousands of processes. So a trace keeps only an outline of each, and one is read in full
// while it is looked at. An outline has the identity, the relatives, the ending and the last sample.
#pragma once

#include "analyzer/trace/process.h"

// Reads the files at `process->stem`. If the log's header is not good, `why` says what is wrong.
enum header_state process_read_files(struct process *process, const char **why);

// Lets go of all that is not part of the outline.
void outline_make(struct process *process);

// Reads the whole process again. Call pool_release on `process->pool` afterwards.
void outline_expand(const struct process *outline, struct process *process);

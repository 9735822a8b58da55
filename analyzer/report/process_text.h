// What was traced, and what the trace lacks. Alike processes share a line.
#pragma once

#include "analyzer/report/printer.h"
#include "analyzer/report/roster.h"

// "exited with status 3", "was killed", "is still running"; empty for a clean exit or an exec.
struct phrase process_ending(const json_t *process);

// For a verdict on the process, or on one of its devices.
const char *process_verdict(const json_t *process, const char *verdict);

void processes_print(struct printer *printer, const struct roster *roster);

// The report's warnings, then those of its processes. `report` may be null.
void warnings_print(struct printer *printer, const json_t *report, const struct roster *roster);

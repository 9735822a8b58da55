// The reasons why a trace cannot prove that a program is healthy.
#pragma once

#include "analyzer/gate/limit.h"
#include "analyzer/report/roster.h"

// Whether a process gave enough evidence to be held to this limit.
bool process_was_judged(const json_t *process, const struct limit *limit);

// Appends {kind, message} to `doubts`.
void doubt_add(json_t *doubts, const char *kind, const char *message);

// Appends every doubt that the report gives cause for. `command_failure` is as in struct gate_rules.
void doubts_collect(json_t *doubts, const json_t *report, const struct roster *roster,
                    const struct limit *limit, const char *command_failure);

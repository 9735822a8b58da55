// The processes of a report: how they are related, and what to call one or many of them.
#pragma once

#include "analyzer/report/phrase.h"

#include <jansson.h>
#include <stdbool.h>

struct roster {
    const json_t *processes;
    json_t *by_id;
    bool several_hosts;
    size_t with_steps; // how many processes have steps
};

struct roster roster_open(const json_t *report);
void roster_close(struct roster *roster);

// Null if there is none with that id.
json_t *roster_find(const struct roster *roster, const char *id);

// The traced command itself, or what it became by exec.
bool roster_is_root(const struct roster *roster, const json_t *process);

// A copy or a multiprocessing child of a process that has steps, such as a DataLoader worker.
bool roster_is_worker(const struct roster *roster, const json_t *process);

// A process that made tensors but could not be judged, unless another's loop of tensors was; otherwise null.
// Shells and launchers have loops too, and theirs being steady says nothing about the job that they start.
const json_t *roster_unjudged_job(const struct roster *roster);

// "ranks 0-7", "4 workers of ranks 0-1", "pid 412 (python train.py)". `members` is an array of processes.
struct phrase roster_name_all(const struct roster *roster, const json_t *members);
struct phrase roster_name(const struct roster *roster, const json_t *process);

bool process_has_steps(const json_t *process);

// It was killed, or exited with a status other than 0.
bool process_failed(const json_t *process);

// "python train.py --lr 0.1", shortened.
struct phrase process_command(const json_t *process);

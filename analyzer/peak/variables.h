// The variables that hold the windows' blocks.
#pragma once

#include "analyzer/peak/replay.h"

// The same for one variable in any call of its function.
uint64_t variable_key(const struct process *process, const struct window_holding *holding);

// As the user would write it, and safe to print.
const char *variable_name(const struct peak_replay *replay, const struct window_holding *holding);

// Whether it is a variable of PyTorch's own.
bool variable_is_platforms(const struct process *process, const struct window_holding *holding);

// Whether it is the exception that is being handled, by that name or as in `except Error as e`.
bool variable_is_handled(const struct peak_replay *replay, const struct window_holding *holding);

// False if its function had returned well before that time, so that something else held the block too.
bool variable_lasts_until(const struct peak_replay *replay, const struct window_holding *holding,
                          uint32_t time);

// Who held a block at that time: a variable, the graph or a library. Null if that is not known.
const char *holder_at(const struct peak_replay *replay, uint32_t block, const struct rise *point);

// The frame of the holding's function on a stack; failing that, or for null, the innermost outside the
// platform.
uint32_t variable_frame(const struct peak_replay *replay, const struct window_holding *holding,
                        uint32_t stack);

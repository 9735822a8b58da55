// Where in the source a user could let go of a variable.
#pragma once

#include "analyzer/peak/replay.h"

// When the statement at `frame`, which the operator ran under, had finished; at most `limit`.
uint32_t statement_end(const struct peak_replay *replay, uint32_t op, uint32_t frame, uint32_t limit);

// What stands in the way of a `del` after the statement at `frame`. The numbers are lines, or 0.
struct deletion {
    int loop_at;      // the outermost loop round it that does not set the variable again
    int used_at;      // a statement that may then still name the variable
    int shared_at;    // the variable outlives the call, and a later call expects to find it there
    bool is_replaced; // by that very statement
};

struct deletion deletion_of(const struct peak_replay *replay, const struct window_holding *holding,
                            uint32_t frame);

// Whether the source shows that nothing after the statement at `frame` can use the variable.
bool variable_is_done(const struct peak_replay *replay, const struct window_holding *holding, uint32_t frame);

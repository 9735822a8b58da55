// What a replay adds to a peak.
#pragma once

#include "analyzer/peak/replay.h"

// Sets `phases`, `holders`, `tensors` and `windows`.
void replay_set_json(json_t *peak, const struct peak_replay *replay);

// Sets `savings`, `leads`, `together` and `earlier`.
void savings_set_json(json_t *peak, const struct peak_replay *replay);

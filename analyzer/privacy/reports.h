// Takes out of a finished report what must not be shown.
#pragma once

#include <jansson.h>

// For a saved report that has its values, from an earlier release or from --show-values. The source is not at
// hand, so a key stays only if the report quotes a line that has it.
void report_hide_values(json_t *report);

// Removes every HIDDEN_NAME_KEY.
void report_drop_hidden_names(json_t *report);

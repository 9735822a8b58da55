// What the gate says about its limits on the peak.
#pragma once

#include "analyzer/report/roster.h"

// These append to the summary: the limits that held, and those that did not.
void peak_words_passed(struct phrase *summary, const json_t *result);
void peak_words_failed(struct phrase *summary, const json_t *result);

// Appends the sentences for one entry of `over_peak`: the figure, then the lines to blame.
void peak_words_excess(json_t *sentences, const struct roster *roster, const json_t *excess, bool with_lines);

double peak_role_bytes(const json_t *peak, const char *role);

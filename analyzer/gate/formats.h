// The ways to show a gate's outcome. Each has the finding, so that it alone is enough to make the fix.
#pragma once

#include "analyzer/gate/outcome.h"

// For a log: the findings, and the verdict on the last line.
void gate_print_text(struct printer *printer, const struct outcome *outcome);

void gate_write_junit(FILE *out, const struct outcome *outcome);
void gate_write_markdown(FILE *out, const struct outcome *outcome);

// The text, then workflow commands that GitHub Actions shows on the culprit's line.
void gate_write_github(FILE *out, const struct outcome *outcome);

// What changed between two reports.
#pragma once

#include "analyzer/report/printer.h"

#include <jansson.h>

// A new document of schemas/diff.schema.json. The reports may be anybody's files.
json_t *diff_reports(const json_t *before, const json_t *after);

// A new array: how the `roles`, `sites` or `modules` of two peaks differ, the largest changes first.
json_t *diff_peak_rows(const json_t *before, const json_t *after, const char *key);

void diff_print_text(struct printer *printer, const json_t *diff);
void diff_write_markdown(FILE *out, const json_t *diff);

// The HTML report: one file that needs no network, and stays under 5 MB whatever the trace.
#pragma once

#include <jansson.h>
#include <stdio.h>

// `report` follows schemas/report.schema.json. A failed write shows in ferror(out).
void html_write(FILE *out, const json_t *report);

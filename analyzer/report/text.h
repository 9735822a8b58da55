// The text report, rendered from a document of schemas/report.schema.json.
#pragma once

#include "analyzer/report/printer.h"

#include <jansson.h>

// With `everything`, no finding is shortened to one line or left out.
void text_print_report(struct printer *printer, const json_t *report, bool everything);

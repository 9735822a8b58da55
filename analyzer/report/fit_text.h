#pragma once

#include "analyzer/report/printer.h"

#include <jansson.h>

// A document of schemas/fit.schema.json.
void fit_print(struct printer *printer, const json_t *fit);

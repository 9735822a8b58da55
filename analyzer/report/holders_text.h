// The answer of `leaktrace why`, rendered from what analysis_holders returns.
#pragma once

#include "analyzer/report/printer.h"

#include <jansson.h>

// With `paths`, each holder gets its path and sites; otherwise one line.
void holders_print(struct printer *printer, const json_t *holders, bool paths);

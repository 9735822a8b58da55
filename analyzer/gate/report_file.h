// A JSON report that was saved earlier, and perhaps edited since.
#pragma once

#include "analyzer/report/phrase.h"

#include <jansson.h>

// Each of its `leaks`, `minor` and `kept` has an id and a rate. Null, with the file and the line or entry in
// `error`, if it is no such report.
json_t *report_file_load(const char *path, struct phrase *error);

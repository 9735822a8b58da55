#pragma once

#include <stdint.h>

// Copies one of the user's source files into the trace, once, so that a report can quote it on any machine
// and after it was edited. Returns the hash that names the copy, or 0. Needs the log's lock.
uint64_t source_keep(const char *file);

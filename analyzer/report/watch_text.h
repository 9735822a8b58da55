// What `leaktrace watch` shows of a report. A process on this host has the extra members `resident_now`,
// `headroom` and `limit`, in bytes.
#pragma once

#include "analyzer/report/printer.h"

#include <jansson.h>

// One row for each running process, each holder that grows in one, and the time that is left. By key.
json_t *watch_rows(const json_t *report);

// At most `most` lines.
void watch_print_screen(struct printer *printer, const json_t *rows, int most);

// Prints the rows that have come, gone or moved by a tenth since they were put in `shown`, and updates that.
void watch_print_changes(struct printer *printer, const json_t *rows, json_t *shown, const char *time);

// Has the next watch_print_changes print every row, changed or not.
void watch_repeat_all(json_t *shown);

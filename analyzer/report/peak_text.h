// What was alive at a peak, or when an allocation failed.
#pragma once

#include "analyzer/report/printer.h"
#include "analyzer/report/roster.h"

// For the report: the highest peak in a few lines, unless the post-mortem has told it.
void peak_print_briefly(struct printer *printer, const struct roster *roster);

// For `leaktrace peak`: each device's highest, or with `everything` those of every process.
void peaks_print(struct printer *printer, const struct roster *roster, bool everything);

// At most so many rows of its roles, with a GPU's cache.
void peak_print_roles(struct printer *printer, const json_t *peak, size_t most);

// "The largest share: parameters. Use a smaller dtype..."; empty if nothing is known to help.
struct phrase peak_remedy(const json_t *peak);

// "blocks.2", or the class of the model itself.
const char *peak_module_name(const json_t *module);

// The process with the highest peak on that device, which it puts in `peak`; or null.
const json_t *peak_highest(const json_t *processes, const char *device, const json_t **peak);

// False for the only one that does any work, whatever started it.
bool process_needs_name(const struct roster *roster, const json_t *process);

// A name, its size, its share of `total` and a bar. The line goes on.
void share_print(struct printer *printer, const char *name, double bytes, double total, enum style style);

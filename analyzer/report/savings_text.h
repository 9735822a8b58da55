// What a replay says of a peak: the changes that would lower it, its phases, and who holds it.
#pragma once

#include "analyzer/report/printer.h"

#include <jansson.h>

// At most so many of those that keep the results. With `in_full` also the others, the leads, and what the
// best save together.
void savings_print(struct printer *printer, const json_t *peak, size_t most, bool in_full);

void phases_print(struct printer *printer, const json_t *peak, size_t most);
void peak_holders_print(struct printer *printer, const json_t *peak, size_t most);
void peak_holders_print_briefly(struct printer *printer, const json_t *peak);
void peak_tensors_print(struct printer *printer, const json_t *peak, size_t most);

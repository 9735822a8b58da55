#pragma once

#include "analyzer/report/phrase.h"
#include "analyzer/report/printer.h"

#include <jansson.h>

// What a peak or a holder has in mappings of files, and which of that takes memory. Empty if it is little.
struct phrase mapped_sentence(const json_t *owner);
void mapped_print(struct printer *printer, int indent, const json_t *owner);

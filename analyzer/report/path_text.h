// Draws a finding's path, from a name in the user's code down to the memory.
#pragma once

#include "analyzer/report/phrase.h"
#include "analyzer/report/printer.h"

#include <jansson.h>

void path_print(struct printer *printer, const json_t *path);

// In one line, as far as the holder: "main() > local `trainer` > .cache: dict, 40 items". Empty without a
// path.
struct phrase path_to_holder(const json_t *path);

// Only its start: "history in main(): list, 40 items".
struct phrase path_in_a_line(const json_t *path);

// The words for each kind of reference that has any.
json_t *path_edge_words(void);

// How a hop is reached: "local `history`", ".losses", "[loss]". May be empty.
struct phrase path_reference(const json_t *hop);

// With the snapshot's step, since a container's length is from then.
struct phrase path_to_holder_when_seen(const json_t *finding);

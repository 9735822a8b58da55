// A document on its way to a file or a standard stream. It is put together in memory, and a file is replaced
// only by a whole new one, so that a failure leaves what was there.
#pragma once

#include "analyzer/cli/console.h"

#include <jansson.h>
#include <stdbool.h>
#include <stdio.h>

struct output {
    FILE *out;
    char *data;
    size_t size;
};

// Whether `path` means standard output: null or "-".
bool output_is_standard(const char *path);

// Whether a file could be written at `path`; says why not. Asked before long work, so that none is wasted.
bool output_check(const char *path);

// Exits if memory has run out.
void output_open(struct output *output);

// Prints into the document as suits `path`, which may be a terminal.
struct printer output_printer(struct output *output, const char *path, enum colour_choice colour);

// These deliver the document and free it. They say why if they cannot.
bool output_send(struct output *output, const char *path);
bool output_send_to(struct output *output, int descriptor);

void output_json(struct output *output, const json_t *document);

// Reads a file of the kernel's, of any length, line by line.
#pragma once

#include <stdbool.h>

// Lines come without their newline.
typedef void line_visitor(const char *line, void *context);
void lines_each(const char *path, line_visitor *visit, void *context);

// The same, a few lines at a time.
struct lines {
    char *buffer; // null unless it is open
    int fd;
    long kept;
};

struct lines lines_open(const char *path);

// False at the end, where it closes the file.
bool lines_read_some(struct lines *lines, line_visitor *visit, void *context);
void lines_close(struct lines *lines);

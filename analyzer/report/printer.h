// Lays out text for a terminal. Everything goes through safe_text, so only printer_newline ends a line.
#pragma once

#include <stdbool.h>
#include <stdio.h>

enum style { STYLE_PLAIN, STYLE_BOLD, STYLE_DIM, STYLE_BAD, STYLE_DOUBT, STYLE_GOOD, STYLE_PLACE };

enum { PRINTER_WIDTH = 110, MARGIN = 2 };

struct printer {
    FILE *out;
    bool colour;
    int width;  // where prose is wrapped
    int column; // how much of the current line is used
    bool wrote, gap_wanted;
};

// No colour, and the usual width.
struct printer printer_plain(FILE *out);

void printer_text(struct printer *printer, enum style style, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

// Like printer_text, but wraps between words, goes on at column `indent`, and ends the line.
void printer_prose(struct printer *printer, int indent, enum style style, const char *format, ...)
    __attribute__((format(printf, 4, 5)));

// Moves to `column`, or on by two spaces if the line has got that far.
void printer_tab(struct printer *printer, int column);

void printer_newline(struct printer *printer);

// A line of its own after a gap.
void printer_heading(struct printer *printer, enum style style, const char *heading);

// One empty line, if there is text both before and after it.
void printer_gap(struct printer *printer);

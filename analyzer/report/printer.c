#include "analyzer/report/printer.h"

#include "analyzer/report/safe_text.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

static const char *const COLOURS[] = {
    [STYLE_BOLD] = "1",     [STYLE_DIM] = "2",     [STYLE_BAD] = "1;31",
    [STYLE_DOUBT] = "1;33", [STYLE_GOOD] = "1;32", [STYLE_PLACE] = "36",
};

struct printer printer_plain(FILE *out)
{
    return (struct printer){.out = out, .width = PRINTER_WIDTH};
}

static void put(struct printer *printer, enum style style, const char *text)
{
    if (!*text)
        return;
    if (printer->gap_wanted)
        fputc('\n', printer->out);
    printer->gap_wanted = false;
    printer->wrote = true;

    bool coloured = printer->colour && style != STYLE_PLAIN;
    if (coloured)
        fprintf(printer->out, "\033[%sm", COLOURS[style]);
    printer->column += safe_text_write(printer->out, text, TEXT_TERMINAL);
    if (coloured)
        fputs("\033[0m", printer->out);
}

static char *formatted(const char *format, va_list arguments)
{
    char *text;
    return vasprintf(&text, format, arguments) < 0 ? NULL : text;
}

void printer_text(struct printer *printer, enum style style, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = formatted(format, arguments);
    va_end(arguments);
    put(printer, style, text ? text : "(out of memory)");
    free(text);
}

// The space at which `text` must be broken to fit in `room`, or null if it needs no break or allows none.
static char *line_break(char *text, int room)
{
    if (safe_text_width(text) <= room)
        return NULL;
    char *best = strchr(text, ' ');
    for (char *space = best; space; space = strchr(space + 1, ' ')) {
        *space = '\0';
        bool fits = safe_text_width(text) <= room;
        *space = ' ';
        if (!fits)
            break;
        best = space;
    }
    return best;
}

void printer_prose(struct printer *printer, int indent, enum style style, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = formatted(format, arguments);
    va_end(arguments);
    for (char *line = text; line;) {
        if (printer->column < indent)
            printer_text(printer, STYLE_PLAIN, "%*s", indent - printer->column, "");
        char *space = line_break(line, printer->width - printer->column);
        if (space)
            *space = '\0';
        put(printer, style, line);
        printer_newline(printer);
        line = space ? space + 1 : NULL;
    }
    free(text);
}

void printer_tab(struct printer *printer, int column)
{
    int spaces = column - printer->column;
    printer_text(printer, STYLE_PLAIN, "%*s", spaces < 2 && printer->column > 0 ? 2 : spaces, "");
}

void printer_newline(struct printer *printer)
{
    fputc('\n', printer->out);
    printer->column = 0;
}

void printer_heading(struct printer *printer, enum style style, const char *heading)
{
    printer_gap(printer);
    put(printer, style, heading);
    printer_newline(printer);
}

void printer_gap(struct printer *printer)
{
    printer->gap_wanted = printer->wrote;
}

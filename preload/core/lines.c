#include "preload/core/lines.h"

#include "preload/core/memory.h"
#include "preload/core/sys.h"

#include <string.h>

enum { BUFFER = 4 * SMALL_PAGE }; // of a longer line, only the end is seen

struct lines lines_open(const char *path)
{
    char *buffer = memory_map(BUFFER);
    return (struct lines){buffer, .fd = buffer ? sys_open(path, O_RDONLY) : -1};
}

bool lines_read_some(struct lines *lines, line_visitor *visit, void *context)
{
    char *line = lines->buffer;
    long got =
        line && lines->fd >= 0 ? SYS(SYS_read, lines->fd, line + lines->kept, BUFFER - lines->kept) : 0;
    if (got <= 0) {
        lines_close(lines);
        return false;
    }
    char *end = line + lines->kept + got;
    for (char *newline = NULL; (newline = memchr(line, '\n', end - line)); line = newline + 1) {
        *newline = 0;
        visit(line, context);
    }
    lines->kept = (end - line) % BUFFER;
    memmove(lines->buffer, line, lines->kept);
    return true;
}

void lines_close(struct lines *lines)
{
    if (lines->buffer && lines->fd >= 0)
        SYS(SYS_close, lines->fd);
    memory_unmap(lines->buffer, BUFFER);
    *lines = (struct lines){0};
}

void lines_each(const char *path, line_visitor *visit, void *context)
{
    for (struct lines lines = lines_open(path); lines_read_some(&lines, visit, context);)
        continue;
}

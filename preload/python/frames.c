#include "preload/python/frames.h"

int code_offset(const py_object *code, uint32_t position)
{
    if (python.layout->minor == 10)
        return 2 * (int)position;
    return (int)(position - (uint32_t)((uintptr_t)code + python.layout->code_instructions));
}

// Pairs of (bytes of code, change of line).
static int line_in_3_10(const uint8_t *at, const uint8_t *end, int line, int offset)
{
    for (int covered = 0; at + 1 < end && covered <= offset; at += 2) {
        covered += at[0];
        line += (int8_t)at[1] == INT8_MIN ? 0 : (int8_t)at[1];
    }
    return line;
}

static int read_signed_varint(const uint8_t *at, const uint8_t *end)
{
    unsigned value = 0;
    for (int shift = 0; at < end && shift < 30; shift += 6) {
        value |= (*at & 63U) << shift;
        if (!(*at++ & 64))
            break;
    }
    return value & 1 ? -(int)(value >> 1) : (int)(value >> 1);
}

// Each entry starts with a byte that has its top bit set, its form in the next four, and its length in the
// rest.
static int line_in_locations(const uint8_t *at, const uint8_t *end, int line, int offset)
{
    enum { FIRST_ONE_LINE = 10, NO_COLUMNS = 13, LONG = 14 };
    for (int covered = 0; at < end && covered <= offset; at++) {
        if (!(*at & 128))
            continue;
        int form = *at >> 3 & 15;
        covered += 2 * ((*at & 7) + 1);
        if (form == NO_COLUMNS || form == LONG)
            line += read_signed_varint(at + 1, end);
        else if (form >= FIRST_ONE_LINE && form < NO_COLUMNS)
            line += form - FIRST_ONE_LINE;
    }
    return line;
}

// PyCode_Addr2Line would do, but some builds take a lock in it that needs the GIL.
int code_line_at(const py_object *code, int offset)
{
    const struct py_layout *layout = python.layout;
    const py_object *table = FIELD(const py_object *, code, layout->code_lines);
    const uint8_t *start = &FIELD(const uint8_t, table, layout->header + 16);
    const uint8_t *end = start + FIELD(size_t, table, layout->header);
    int first = FIELD(int, code, layout->code_first_line);
    return layout->minor == 10 ? line_in_3_10(start, end, first, offset)
                               : line_in_locations(start, end, first, offset);
}

#include "preload/python/frames.h"

#include "schemas/trace_format.h"

bool code_binds_two_methods(const py_object *code, uint32_t position)
{
    enum { BYTECODE_3_10 = 48, OLDEST = 10 };
    // SETUP_WITH or BEFORE_WITH, and BEFORE_ASYNC_WITH.
    static const uint8_t opcodes[][2] = {{143, 52}, {53, 52}, {53, 52}, {2, 1}};
    const struct py_layout *layout = python.layout;
    size_t row = (size_t)layout->minor - OLDEST;
    int offset = code_offset(code, position);
    if (row >= COUNT_OF(opcodes) || offset < 0)
        return false;
    const uint8_t *bytecode =
        layout->code_instructions
            ? &FIELD(const uint8_t, code, layout->code_instructions)
            : &FIELD(const uint8_t, FIELD(const py_object *, code, BYTECODE_3_10), layout->header + 16);
    return bytecode[offset] == opcodes[row][0] || bytecode[offset] == opcodes[row][1];
}

// A place between two entries of a line table.
struct cursor {
    const uint8_t *at;
    int covered; // bytes of code, by the entries before it
    int line;    // of the last of those
};

struct entry {
    int covers, line_change;
    unsigned columns; // the first << 16 | the last, each + 1; or 0
};

static unsigned read_varint(const uint8_t **at, const uint8_t *end)
{
    unsigned value = 0;
    for (int shift = 0; *at < end && shift < 30; shift += 6) {
        value |= (**at & 63U) << shift;
        if (!(*(*at)++ & 64))
            break;
    }
    return value;
}

// In 3.10 an entry is a pair of (bytes of code, change of line). Later, it starts with the one byte that has
// its top bit set, with its form in the next four bits and its length in the rest.
static struct entry entry_at(const uint8_t *at, const uint8_t *end)
{
    enum { FIRST_ONE_LINE = 10, NO_COLUMNS = 13, LONG = 14 };
    if (python.layout->minor == 10)
        return (struct entry){at[0], at + 1 == end || (int8_t)at[1] == INT8_MIN ? 0 : (int8_t)at[1], 0};
    unsigned form = *at >> 3 & 15;
    struct entry entry = {2 * ((*at++ & 7) + 1), 0, 0};
    if (form == NO_COLUMNS || form == LONG) {
        unsigned change = read_varint(&at, end);
        entry.line_change = change & 1 ? -(int)(change >> 1) : (int)(change >> 1);
    }
    if (form == LONG) {
        read_varint(&at, end); // its last line
        entry.columns = read_varint(&at, end) << 16;
        entry.columns |= read_varint(&at, end);
    } else if (form >= FIRST_ONE_LINE && form < NO_COLUMNS && at + 1 < end) {
        entry.line_change = (int)form - FIRST_ONE_LINE;
        entry.columns = (at[0] + 1U) << 16 | (at[1] + 1U);
    } else if (form < FIRST_ONE_LINE && at < end) {
        unsigned first = form * 8 + (*at >> 4 & 7) + 1;
        entry.columns = first << 16 | (first + (*at & 15));
    }
    return entry;
}

static bool starts_entry(const uint8_t *at, const uint8_t *start)
{
    return python.layout->minor == 10 ? (at - start) % 2 == 0 : at == start || *at & 128;
}

// Returns the entry that it has passed.
static struct entry step_back(struct cursor *cursor, const uint8_t *start, const uint8_t *end)
{
    do
        cursor->at--;
    while (!starts_entry(cursor->at, start));
    struct entry entry = entry_at(cursor->at, end);
    cursor->covered -= entry.covers;
    cursor->line -= entry.line_change;
    return entry;
}

// Moves to just after the entry that covers `offset`.
static void seek(struct cursor *cursor, const uint8_t *start, const uint8_t *end, int offset)
{
    while (cursor->at > start && cursor->covered > offset)
        step_back(cursor, start, end);
    while (cursor->at < end && cursor->covered <= offset) {
        struct entry entry = entry_at(cursor->at, end);
        cursor->covered += entry.covers;
        cursor->line += entry.line_change;
        do
            cursor->at++;
        while (cursor->at < end && !starts_entry(cursor->at, start));
    }
}

// Reading a long table from its start for each statement would be quadratic, so a thread keeps its place in
// the last few. Addresses are reused, but hardly with the same size, names and ends of the table.
static struct cursor *remembered(const py_object *code, struct cursor first, size_t size)
{
    static __thread struct bookmark {
        uint64_t stamp;
        const uint8_t *start;
        size_t size;
        struct cursor cursor;
    } marks[4];
    uint64_t stamp = hash_mix((uintptr_t)code, FIELD(uint64_t, code, python.layout->code_file));
    stamp = hash_mix(hash_mix(stamp, FIELD(uint64_t, code, python.layout->code_name)), first.line);
    stamp = hash_bytes(hash_bytes(stamp, first.at, 32), first.at + size - 32, 32);
    size_t index = 0;
    while (index < COUNT_OF(marks) &&
           (marks[index].stamp != stamp || marks[index].start != first.at || marks[index].size != size))
        index++;
    struct bookmark mark =
        index < COUNT_OF(marks) ? marks[index] : (struct bookmark){stamp, first.at, size, first};
    for (index -= index == COUNT_OF(marks); index; index--)
        marks[index] = marks[index - 1];
    marks[0] = mark;
    return &marks[0].cursor;
}

// PyCode_Addr2Line would do, but some builds take a lock in it that needs the GIL.
struct expression code_expression_at(const py_object *code, int offset)
{
    enum { LONG_TABLE = 2048 };
    const struct py_layout *layout = python.layout;
    const py_object *table = FIELD(const py_object *, code, layout->code_lines);
    const uint8_t *start = &FIELD(const uint8_t, table, layout->header + 16);
    size_t size = FIELD(size_t, table, layout->header);
    struct cursor first = {start, 0, FIELD(int, code, layout->code_first_line)};
    struct cursor *cursor = size < LONG_TABLE ? &first : remembered(code, first, size);
    seek(cursor, start, start + size, offset);
    struct expression expression = {cursor->line, offset > 0 ? offset : 0};
    struct cursor back = *cursor;
    for (struct entry later = {0}; back.at > start && !later.line_change;) {
        struct entry entry = step_back(&back, start, start + size);
        if (!entry.columns || (later.columns && entry.columns != later.columns))
            break;
        expression.offset = back.covered;
        later = entry;
    }
    return expression;
}

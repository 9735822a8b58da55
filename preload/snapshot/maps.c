#include "preload/snapshot/maps.h"

#include "preload/core/text.h"
#include "preload/snapshot/array.h"

#include <string.h>

static ARRAY(struct mapped) mappings;
static int pagemap = -1;

// "start-end rwxp offset device inode path"
static void parse(const char *at)
{
    struct mapped mapped = {.start = text_read_number(&at, 16)};
    at++;
    mapped.end = text_read_number(&at, 16);
    if (at[1] != 'r' || at[4] != 'p')
        return;
    for (int field = 0; at && field < 3; field++)
        at = strchr(at + 1, ' ');
    mapped.from_file = at && at[1] != '0';
    ARRAY_ADD(mappings, mapped);
}

void maps_read(void)
{
    ARRAY(char) text = {0};
    int fd = sys_open("/proc/self/maps", O_RDONLY);
    for (long length = 1; length > 0; text.count += length > 0 ? length : 0) {
        ARRAY_RESERVE(text, text.count + 2 * (size_t)PAGE);
        length = SYS(SYS_read, fd, text.items + text.count, PAGE);
    }
    for (char *line = text.items, *end = NULL; (end = strchr(line, '\n')); line = end + 1)
        parse(line);
    pagemap = sys_open("/proc/self/pagemap", O_RDONLY);
}

const struct mapped *maps_find(uintptr_t address)
{
    size_t low = 0;
    for (size_t high = mappings.count; low < high;) {
        size_t middle = (low + high) / 2;
        if (mappings.items[middle].end > address)
            high = middle;
        else
            low = middle + 1;
    }
    return low < mappings.count && mappings.items[low].start <= address ? &mappings.items[low] : NULL;
}

static bool was_written(uint64_t entry)
{
    enum { FILE_PAGE = 1, SWAPPED = 2, PRESENT = 4 };
    return entry >> 61 & (PRESENT | SWAPPED) && !(entry >> 61 & FILE_PAGE);
}

void maps_each_written(uintptr_t start, uintptr_t end, void (*visit)(uintptr_t, uintptr_t))
{
    enum { BATCH = 512 };
    uint64_t entries[BATCH];
    while (start < end) {
        uintptr_t first = start / PAGE;
        size_t count = (end - 1) / PAGE - first + 1 < BATCH ? (end - 1) / PAGE - first + 1 : BATCH;
        bool known = SYS(SYS_pread64, pagemap, entries, count * 8, first * 8) == (long)count * 8;
        for (size_t i = 0; i < count; i++) {
            uintptr_t next = (first + i + 1) * PAGE;
            if (!known ||
                was_written(entries[i])) // NOLINT(clang-analyzer-core.CallAndMessage): the kernel set it
                visit(start, next < end ? next : end);
            start = next;
        }
    }
}

#include "preload/snapshot/maps.h"

#include "preload/core/lines.h"
#include "preload/core/text.h"
#include "preload/snapshot/array.h"

#include <string.h>
#include <sys/mman.h>

static ARRAY(struct mapped) mappings;
static int pagemap = -1;

// "start-end rwxp offset device inode path"
static const char *parse(const char *at, struct mapped *mapped)
{
    mapped->start = text_read_number(&at, 16);
    at++;
    mapped->end = text_read_number(&at, 16);
    mapped->readable = at[1] == 'r';
    mapped->shared = at[4] != 'p';
    for (int field = 0; field < 3; field++)
        at += 1 + strcspn(at + 1, " ");
    at++;
    mapped->inode = text_read_number(&at, 10);
    mapped->from_file = mapped->inode;
    return at + strspn(at, " ");
}

static void visit_line(const char *line, void *context)
{
    maps_visitor *const *visit = context;
    struct mapped mapped;
    const char *path = parse(line, &mapped);
    (*visit)(&mapped, path);
}

void maps_each(maps_visitor *visit)
{
    lines_each("/proc/self/maps", visit_line, (void *)&visit);
}

static void add_if_private(const struct mapped *mapped, const char *path)
{
    (void)path;
    bool seen = mappings.count && mapped->start < mappings.items[mappings.count - 1].end;
    if (mapped->readable && !mapped->shared && !seen)
        ARRAY_ADD(mappings, *mapped);
}

void maps_read(void)
{
    enum { FIRST_ROOM = 16384 };
    ARRAY_RESERVE(mappings, FIRST_ROOM); // growing would move it about in the list that is being read
    maps_each(add_if_private);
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

static bool is_blank(uintptr_t page)
{
    const char *bytes = (const char *)page;
    return !*bytes && !memcmp(bytes, bytes + 1, PAGE - 1);
}

// With no page map, as under gVisor, the pages have to be read, which there allocates them. Blank ones are
// given back at once.
static void visit_unless_blank(uintptr_t start, uintptr_t end, void (*visit)(uintptr_t, uintptr_t))
{
    const struct mapped *mapped = maps_find(start);
    bool anonymous = mapped && !mapped->from_file && end <= mapped->end;
    while (start < end) {
        uintptr_t first = start & -(uintptr_t)PAGE;
        uintptr_t next = first;
        while (anonymous && next < end && is_blank(next))
            next += PAGE;
        if (next > first) {
            SYS(SYS_madvise, first, next - first, MADV_DONTNEED);
        } else {
            next += PAGE;
            visit(start, next < end ? next : end);
        }
        start = next;
    }
}

void maps_each_written(uintptr_t start, uintptr_t end, void (*visit)(uintptr_t, uintptr_t))
{
    enum { BATCH = 512 };
    uint64_t entries[BATCH];
    while (start < end) {
        uintptr_t first = start / PAGE;
        uintptr_t boundary = (first / BATCH + 1) * BATCH * PAGE; // gVisor allocates up to there at once
        uintptr_t stop = boundary < end ? boundary : end;
        size_t count = (stop - 1) / PAGE - first + 1;
        if (SYS(SYS_pread64, pagemap, entries, count * 8, first * 8) != (long)count * 8) {
            visit_unless_blank(start, stop, visit);
            start = stop;
        }
        for (size_t i = 0; start < stop; i++) {
            uintptr_t next = (first + i + 1) * PAGE < stop ? (first + i + 1) * PAGE : stop;
            if (was_written(entries[i])) // NOLINT(clang-analyzer-core.CallAndMessage): the kernel set it
                visit(start, next);
            start = next;
        }
    }
}

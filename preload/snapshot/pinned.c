#include "preload/snapshot/pinned.h"

#include "preload/core/descriptors.h"
#include "preload/core/lines.h"
#include "preload/core/loaded.h"
#include "preload/core/memory.h"
#include "preload/core/pressure.h"
#include "preload/core/sys.h"
#include "preload/core/text.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>

enum { MOST_EDGES = 1024, STACK_IN_USE = 4 * SMALL_PAGE };

static struct ranges by_driver;
static bool is_unwatched, was_searched;
static int64_t in_machine_at_search;

void pinned_add(struct range range)
{
    ranges_add(&by_driver, range);
}

void pinned_remove(struct range range)
{
    ranges_remove(&by_driver, range);
}

void pinned_remove_starting_at(uintptr_t start)
{
    const struct range *range = ranges_find(&by_driver, (struct range){start, start + 1});
    if (range && range->start == start)
        ranges_remove(&by_driver, *range);
}

void pinned_note_unwatched(void)
{
    is_unwatched = true;
}

void pinned_set(struct ranges found, bool is_complete, int64_t in_machine_before)
{
    ranges_clear(&by_driver);
    by_driver = found;
    was_searched = is_complete;
    in_machine_at_search = in_machine_before;
}

static void read_counter(const char *line, void *counters)
{
    if (text_starts_with(line, "nr_foll_pin_"))
        ((int64_t *)counters)[text_starts_with(line, "nr_foll_pin_released")] = text_number_after(line, " ");
}

int64_t pinned_in_machine(void)
{
    int64_t pages[2] = {-1, 0}; // acquired, released
    lines_each("/proc/vmstat", read_counter, pages);
    return pages[0] < 0 ? -1 : pages[0] > pages[1] ? (pages[0] - pages[1]) * PAGE : 0;
}

// The most that the driver can have pinned without our knowing where. It counts none of that in VmPin.
static int64_t bytes_in_doubt(int64_t placed)
{
    if (!is_unwatched || !object_named("libcuda.so"))
        return 0;
    int64_t in_machine = pinned_in_machine();
    int64_t own = pressure_anonymous_bytes() - placed;
    int64_t most = was_searched     ? in_machine - in_machine_at_search
                   : in_machine < 0 ? own
                                    : in_machine - placed;
    most = most < own ? most : own;
    return most > 0 ? most : 0;
}

static struct range pages_of(uintptr_t start, uintptr_t end)
{
    return (struct range){start & -(uintptr_t)PAGE, (end + PAGE - 1) & -(uintptr_t)PAGE};
}

static void add_edge(struct pinned *pinned, uintptr_t address)
{
    if (address % PAGE && pinned->edges.count < MOST_EDGES)
        ranges_add(&pinned->edges, pages_of(address, address));
}

// Returns the size of its pages.
static int64_t add(struct pinned *pinned, struct range range)
{
    struct range pages = pages_of(range.start, range.end);
    // A buffer may be unmapped while it is still registered.
    if (SYS(SYS_msync, pages.start, pages.end - pages.start, MS_ASYNC) == -ENOMEM)
        return 0;
    ranges_add(&pinned->pages, pages);
    add_edge(pinned, range.start);
    add_edge(pinned, range.end);
    return (int64_t)(pages.end - pages.start);
}

struct ring_listing {
    struct pinned *pinned;
    bool in_buffers;
};

// Below "UserBufs:" come indented lines of "index: 0xaddress/length".
static void read_ring_line(const char *line, void *context)
{
    struct ring_listing *listing = context;
    if (*line != ' ' && (*line < '0' || *line > '9'))
        listing->in_buffers = text_starts_with(line, "UserBufs:");
    const char *at = listing->in_buffers ? strstr(line, ": 0x") : NULL;
    if (!at)
        return;
    at += strlen(": 0x");
    uintptr_t start = text_read_number(&at, 16);
    int64_t length = text_number_after(at, "/");
    if (start && length > 0)
        listing->pinned->unplaced_bytes -= add(listing->pinned, (struct range){start, start + length});
}

static const char *path_for(char (*buffer)[64], const char *directory, int fd)
{
    struct text path = TEXT_IN(*buffer);
    text_add(&path, directory);
    text_add_number(&path, fd, 10);
    return *buffer;
}

static void add_if_ring(int fd, void *pinned)
{
    char path[64];
    char target[32] = {0};
    SYS(SYS_readlinkat, AT_FDCWD, path_for(&path, "/proc/self/fd/", fd), target, sizeof target - 1);
    if (text_equals(target, "anon_inode:[io_uring]"))
        lines_each(path_for(&path, "/proc/self/fdinfo/", fd), read_ring_line,
                   &(struct ring_listing){.pinned = pinned});
}

// Through the kernel, since the program may protect or unmap them at any moment.
static void save_edges(struct pinned *pinned)
{
    pinned->edge_contents = memory_map(pinned->edges.count * PAGE);
    int memory = sys_open("/proc/self/mem", O_RDONLY);
    for (size_t i = 0; pinned->edge_contents && i < pinned->edges.count; i++)
        SYS(SYS_pread64, memory, pinned->edge_contents + i * PAGE, PAGE, pinned->edges.items[i].start);
    SYS(SYS_close, memory);
}

int64_t pinned_placed_bytes(const struct pinned *pinned)
{
    int64_t bytes = 0;
    for (size_t i = 0; i < pinned->pages.count; i++)
        bytes += (int64_t)(pinned->pages.items[i].end - pinned->pages.items[i].start);
    return bytes;
}

void pinned_find(struct pinned *pinned)
{
    *pinned = (struct pinned){.unplaced_bytes = pressure_status_bytes("VmPin:")};
    descriptors_each(add_if_ring, pinned); // VmPin does not always count their buffers
    if (pinned->unplaced_bytes < 0)
        pinned->unplaced_bytes = 0;
    for (size_t i = 0; i < by_driver.count; i++)
        add(pinned, by_driver.items[i]);
    pinned->unplaced_bytes += bytes_in_doubt(pinned_placed_bytes(pinned));
    // The copy could not even start without these.
    uintptr_t here = (uintptr_t)__builtin_frame_address(0);
    struct range stack = pages_of(here - STACK_IN_USE, here + STACK_IN_USE);
    ranges_remove(&pinned->pages, stack);
    ranges_remove(&pinned->edges, stack);
    if (pinned->edges.count)
        save_edges(pinned);
}

void pinned_release(struct pinned *pinned)
{
    memory_unmap(pinned->edge_contents, pinned->edges.count * PAGE);
    ranges_clear(&pinned->edges);
    ranges_clear(&pinned->pages);
}

void pinned_replace(const struct pinned *pinned)
{
    size_t edge = 0;
    for (size_t i = 0; i < pinned->pages.count; i++) {
        struct range pages = pinned->pages.items[i];
        bool replaced = SYS(SYS_mmap, pages.start, pages.end - pages.start, PROT_READ | PROT_WRITE,
                            MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1) == (long)pages.start;
        for (; edge < pinned->edges.count && pinned->edges.items[edge].start < pages.end; edge++) {
            uintptr_t at = pinned->edges.items[edge].start;
            if (replaced && pinned->edge_contents && at >= pages.start)
                memcpy((void *)at, pinned->edge_contents + edge * PAGE, PAGE);
        }
    }
}

// A child's pages are its own, and not pinned.
void pinned_after_fork(void)
{
    by_driver = (struct ranges){0};
    was_searched = false;
}

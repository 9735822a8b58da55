#include "preload/snapshot/advice.h"

#include "preload/blocks/regions.h"
#include "preload/core/lines.h"
#include "preload/core/sys.h"
#include "preload/core/text.h"

#include <string.h>

static struct ranges advised;
static bool incomplete;

void advice_add(struct range range)
{
    if (!ranges_add(&advised, range))
        advice_note_loss();
}

void advice_remove(struct range range)
{
    ranges_remove(&advised, range);
}

bool advice_overlaps(struct range range)
{
    return ranges_find(&advised, range);
}

void advice_note_loss(void)
{
    STORE(incomplete, true);
}

bool advice_is_complete(void)
{
    return !LOAD(incomplete);
}

struct listing {
    struct range mapping;
    bool has_flags;
};

// A mapping's lines start with "start-end", and end with its flags.
static void read_mapping_line(const char *line, void *context)
{
    struct listing *listing = context;
    const char *at = line;
    uintptr_t start = text_read_number(&at, 16);
    if (*at++ == '-') {
        listing->mapping = (struct range){start, text_read_number(&at, 16)};
    } else if (text_starts_with(line, "VmFlags:")) {
        listing->has_flags = true;
        if (!strstr(line, " dc"))
            return;
        lock_take(&regions_lock);
        advice_add(listing->mapping);
        lock_drop(&regions_lock);
    }
}

void advice_read_from_kernel(void)
{
    lock_take(&regions_lock);
    ranges_clear(&advised);
    STORE(incomplete, false);
    lock_drop(&regions_lock);
    struct listing listing = {0};
    lines_each("/proc/self/smaps", read_mapping_line, &listing);
    if (!listing.has_flags)
        advice_note_loss();
}

void advice_give_around(struct range range, int advice)
{
    while (range.start < range.end) {
        const struct range *next = ranges_find(&advised, range);
        uintptr_t end = next ? next->start : range.end;
        if (range.start < end)
            SYS(SYS_madvise, range.start, end - range.start, advice);
        range.start = next ? next->end : range.end;
    }
}

// None of those ranges came through the fork.
void advice_after_fork(void)
{
    advised = (struct ranges){0};
    incomplete = false;
}

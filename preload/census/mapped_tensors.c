#include "preload/census/mapped_tensors.h"

#include "preload/core/log.h"

enum {
    SITES = 64,
    BATCH = 512,        // pages
    MOST_BATCHES = 512, // of one mapping; a larger one is sampled
    NEWS = 8            // totals are logged when they have risen by one part in so many
};

struct tally {
    uint32_t site;
    uint64_t mapped, resident, written;
    uint64_t logged; // `mapped` as of the last record
};

static struct tally ended[SITES];
static int pagemap = -1;

static void log_tally(struct tally *tally)
{
    lock_take(&log_lock);
    encode_number(&log_record, tally->site);
    encode_number(&log_record, tally->mapped);
    encode_number(&log_record, tally->resident);
    encode_number(&log_record, tally->written);
    log_append(RECORD_MAPPED_TENSORS);
    lock_drop(&log_lock);
    tally->logged = tally->mapped;
}

// A written page has become anonymous. Adds nothing if the kernel will not tell.
static void measure(struct range range, struct tally *tally)
{
    enum { PRESENT = 63, SWAPPED = 62, OF_FILE = 61 };
    static uint64_t entries[BATCH];
    pagemap = pagemap < 0 ? sys_open("/proc/self/pagemap", O_RDONLY) : pagemap;
    uint64_t pages = (range.end - range.start) / PAGE;
    uint64_t stride = BATCH * (pages / BATCH / MOST_BATCHES + 1);
    uint64_t seen = 0;
    uint64_t resident = 0;
    uint64_t written = 0;
    for (uint64_t page = 0; page < pages; page += stride) {
        uint64_t count = pages - page < BATCH ? pages - page : BATCH;
        if (SYS(SYS_pread64, pagemap, entries, count * 8, (range.start / PAGE + page) * 8) != (long)count * 8)
            return;
        seen += count;
        for (uint64_t *entry = entries; entry < entries + count; entry++) {
            bool is_there = (*entry >> PRESENT | *entry >> SWAPPED) & 1;
            resident += is_there;
            written += is_there && !(*entry >> OF_FILE & 1);
        }
    }
    if (seen) {
        tally->mapped += pages * PAGE;
        tally->resident += resident * pages / seen * PAGE;
        tally->written += written * pages / seen * PAGE;
    }
}

static void close_pagemap(void)
{
    if (pagemap >= 0)
        SYS(SYS_close, pagemap);
    pagemap = -1;
}

// Null if the site has none, and there is no room for it.
static struct tally *tally_of(struct tally *tallies, uint32_t site)
{
    for (struct tally *at = tallies; at < tallies + SITES; at++) {
        at->site = at->site ? at->site : site;
        if (at->site == site)
            return at;
    }
    return NULL;
}

static bool is_own(struct block block)
{
    return block.tag & MAPPING_OF_TENSORS && tag_birth(block.tag) >= shadow_first_birth;
}

void mapped_tensors_note_start(struct block block)
{
    for (const struct tally *at = ended; at < ended + SITES; at++)
        if (at->site == tag_site(block.tag))
            return;
    log_tally(&(struct tally){.site = tag_site(block.tag)});
    tally_of(ended, tag_site(block.tag));
}

// A data set may map a file for each sample, so not every one gets a record.
bool mapped_tensors_note_end(struct range range)
{
    struct block block = mappings_find(range.start);
    if (!is_own(block))
        return false;
    struct tally alone = {.site = tag_site(block.tag)};
    struct tally *tally = tally_of(ended, alone.site);
    tally = tally ? tally : &alone;
    measure(range, tally);
    close_pagemap();
    if (tally->mapped <= tally->logged + tally->logged / NEWS)
        return false;
    log_tally(tally);
    return tally->mapped - tally->resident > MIB;
}

static void add_live(uintptr_t start, struct block block, void *tallies)
{
    struct tally *tally = is_own(block) ? tally_of(tallies, tag_site(block.tag)) : NULL;
    if (tally)
        measure((struct range){start, start + block.size}, tally);
}

void mapped_tensors_note_all(void)
{
    static struct tally live[SITES];
    if (!ended->site)
        return;
    memset(live, 0, sizeof live);
    mappings_each(add_live, live);
    close_pagemap();
    for (struct tally *at = live; at < live + SITES && at->site; at++)
        log_tally(at);
}

void mapped_tensors_after_fork(void)
{
    if (ended->site)
        memset(ended, 0, sizeof ended);
    close_pagemap();
}

#include "preload/census/census.h"

#include "preload/blocks/next.h"
#include "preload/blocks/regions.h"
#include "preload/census/pages.h"
#include "preload/core/clock.h"
#include "preload/core/ledger.h"
#include "preload/core/lines.h"
#include "preload/core/loaded.h"
#include "preload/core/text.h"

enum { LARGEST_GUARD = 64 * 1024, ARENA_ALIGNMENT = 64 << 20, MOST_MAPPINGS_ASKED = 4096 };

struct mapping {
    struct range range;
    bool accessible, shared, from_file;
    int64_t resident, proportional, unshared, anonymous;
    char path[256]; // its end
};

static struct census census;
static struct mapping mapping, previous;

static struct {
    struct census_request request;
    struct lines smaps;
    struct stat identity; // of that, while it is left open
    enum { READING_MAPPINGS, COUNTING_PAGES, COUNTING_TOUCHED } stage;
} progress;

void site_tally_add(struct site_tally *tally, uint32_t site, int64_t bytes, int64_t of)
{
    struct site_bytes *slot = tally->slots;
    for (struct site_bytes *at = slot; at < tally->slots + CENSUS_SITES && slot->site && slot->site != site;
         at++)
        slot = at->site == site || at->bytes + at->of < slot->bytes + slot->of ? at : slot;
    if (slot->site != site)
        *slot = (struct site_bytes){.site = site};
    slot->bytes += bytes;
    slot->of += of;
}

static void add_file(const char *path, int64_t bytes)
{
    size_t length = strlen(path);
    path += length < sizeof census.files->path ? 0 : length - sizeof census.files->path + 1;
    struct mapped_file *slot = census.files;
    for (struct mapped_file *at = slot; at < census.files + CENSUS_FILES && strcmp(slot->path, path) != 0;
         at++)
        slot = !strcmp(at->path, path) || at->bytes < slot->bytes ? at : slot;
    if (strcmp(slot->path, path) != 0) {
        if (slot->bytes > bytes)
            return;
        *slot = (struct mapped_file){0};
        memcpy(slot->path, path, strlen(path));
    }
    slot->bytes += bytes;
}

static bool is_code(void)
{
    struct object_extent extent;
    return object_at((const void *)mapping.range.start, &extent);
}

static bool is_shared_memory(void)
{
    static const char *const places[] = {"/dev/shm/", "/memfd:", "/SYSV", "/dev/zero", "[anon_shmem:"};
    for (size_t i = 0; i < COUNT_OF(places); i++)
        if (text_starts_with(mapping.path, places[i]))
            return true;
    return mapping.shared && !*mapping.path;
}

// One that was made a moment ago says nothing yet.
static bool has_settled(struct block block)
{
    return block.tag && tag_birth(block.tag) + 1 < shadow_first_birth + LOAD(ledger.samples);
}

// Shared memory exists whether this process has touched it or not, but a file is on the disk.
static void count_touched_file(int64_t bytes)
{
    lock_take(&regions_lock);
    struct block block = mappings_find(mapping.range.start);
    lock_drop(&regions_lock);
    if (has_settled(block))
        site_tally_add(&census.touched_files, tag_site(block.tag), bytes,
                       (int64_t)(mapping.range.end - mapping.range.start));
}

static void count_file_pages(int64_t bytes)
{
    if (text_ends_with(mapping.path, LOG_SUFFIX) || text_ends_with(mapping.path, RING_SUFFIX)) {
        census.figures[CENSUS_TRACER] += bytes;
    } else if (is_shared_memory()) {
        census.figures[CENSUS_SHARED] += bytes;
        census.figures[CENSUS_OWN_SHARE] += mapping.proportional < bytes ? mapping.proportional : bytes;
    } else {
        census.figures[CENSUS_FILES_MAPPED] += bytes;
        if (bytes && !is_code())
            add_file(mapping.path, bytes);
        if (mapping.shared)
            count_touched_file(bytes);
    }
}

// The kernel joins neighbours that are alike, so a zone says only what the pages are that nothing else
// claims.
static enum zone zone_of(const char *flags)
{
    bool unreserved = strstr(flags, " nr");
    bool follows = previous.range.end == mapping.range.start;
    if (!strcmp(mapping.path, "[heap]"))
        return ZONE_MAIN_HEAP;
    if (mapping.from_file || (follows && previous.from_file && is_code()))
        return ZONE_STATICS;
    if (strstr(flags, " gu")) // from glibc 2.42 on, a stack's guard is within its mapping
        return ZONE_STACK;
    if (next_allocator.is_glibc && (unreserved || mapping.range.start % ARENA_ALIGNMENT == 0))
        return ZONE_ARENA;
    if (!strcmp(mapping.path, "[stack]") ||
        (follows && !previous.accessible && previous.range.end - previous.range.start <= LARGEST_GUARD))
        return ZONE_STACK;
    return next_allocator.is_glibc || next_allocator.displaced ? ZONE_UNKNOWN : ZONE_MAIN_HEAP;
}

static bool is_tracers(const char *flags)
{
    struct range range = mapping.range;
    if (!strstr(flags, " dd") || *mapping.path)
        return false;
    lock_take(&regions_lock);
    bool is_programs = reserves_find(&range);
    lock_drop(&regions_lock);
    return !is_programs;
}

static bool has_tensors(void)
{
    lock_take(&regions_lock);
    struct block block = mappings_find(mapping.range.start);
    lock_drop(&regions_lock);
    return block.tag & MAPPING_OF_TENSORS;
}

static void count_mapping(const char *flags, const struct census_request *request)
{
    count_file_pages(mapping.resident - mapping.anonymous);
    if (!mapping.anonymous)
        return;
    if (mapping.from_file && has_tensors()) {
        census.figures[CENSUS_TENSORS] += mapping.anonymous;
        return;
    }
    if (!is_tracers(flags)) {
        pages_add(mapping.range, mapping.anonymous, zone_of(flags));
        return;
    }
    int64_t own = request->shares_with_parent && mapping.unshared < mapping.anonymous ? mapping.unshared
                                                                                      : mapping.anonymous;
    census.figures[CENSUS_TRACER] += own;
    census.figures[CENSUS_INHERITED] += mapping.anonymous - own;
}

// "start-end rwxp offset device inode path"
static void read_heading(const char *at)
{
    previous = mapping;
    mapping = (struct mapping){.range.start = text_read_number(&at, 16)};
    at++;
    mapping.range.end = text_read_number(&at, 16);
    if (strnlen(at, 5) < 5)
        return;
    mapping.accessible = at[1] == 'r';
    mapping.shared = at[4] == 's';
    for (int field = 0; field < 3 && *at; field++)
        at += 1 + strcspn(at + 1, " ");
    at += strspn(at, " ");
    mapping.from_file = text_read_number(&at, 10);
    at += strspn(at, " ");
    size_t length = strlen(at);
    size_t kept = length < sizeof mapping.path ? length : sizeof mapping.path - 1;
    memcpy(mapping.path, at + length - kept, kept);
}

static void read_size(const char *line, const char *key, int64_t *bytes)
{
    if (*line == *key && text_starts_with(line, key))
        *bytes = 1024 * text_number_after(line, key);
}

static void read_line(const char *line, void *request)
{
    if (*line < 'A' || *line > 'Z') {
        read_heading(line);
    } else if (*line == 'V' && text_starts_with(line, "VmFlags:")) { // a mapping's last line
        count_mapping(line, request);
    } else {
        read_size(line, "Rss:", &mapping.resident);
        read_size(line, "Pss:", &mapping.proportional);
        read_size(line, "Private_Dirty:", &mapping.unshared);
        read_size(line, "Anonymous:", &mapping.anonymous);
    }
}

static void count_touched(uintptr_t start, struct block block, void *asked)
{
    static unsigned char pages[SMALL_PAGE];
    if (tag_kind(block.tag) == BLOCK_DATA || !has_settled(block) ||
        *(int *)asked + block.size / (sizeof pages * PAGE) >= MOST_MAPPINGS_ASKED)
        return;
    int64_t touched = 0;
    size_t done = 0;
    for (size_t size = 0; done < block.size && ++*(int *)asked < MOST_MAPPINGS_ASKED; done += size) {
        size = block.size - done < sizeof pages * PAGE ? block.size - done : sizeof pages * PAGE;
        if (SYS(SYS_mincore, start + done, size, pages))
            return;
        bool is_blank = !pages[0] && !memcmp(pages, pages + 1, size / PAGE - (size >= (size_t)PAGE));
        for (size_t i = 0; i < size / PAGE && !is_blank; i++)
            touched += pages[i] & 1 ? PAGE : 0;
    }
    if (done == block.size)
        site_tally_add(&census.touched, tag_site(block.tag), touched, (int64_t)done);
}

// The kernel's list cannot be read from the middle, so it stays open, away from the lowest free numbers.
static void leave_open(void)
{
    enum { OUT_OF_THE_WAY = 60 };
    long moved = progress.smaps.fd < OUT_OF_THE_WAY
                     ? SYS(SYS_fcntl, progress.smaps.fd, F_DUPFD_CLOEXEC, OUT_OF_THE_WAY)
                     : -1;
    if (moved >= 0) {
        SYS(SYS_close, progress.smaps.fd);
        progress.smaps.fd = (int)moved;
    }
    SYS(SYS_fstat, progress.smaps.fd, &progress.identity);
}

// The program may have closed it meanwhile, and have a file of its own there.
static bool is_still_open(void)
{
    struct stat now = {0};
    return progress.identity.st_ino && !SYS(SYS_fstat, progress.smaps.fd, &now) &&
           now.st_dev == progress.identity.st_dev && now.st_ino == progress.identity.st_ino;
}

void census_abandon(void)
{
    if (progress.smaps.buffer && is_still_open())
        lines_close(&progress.smaps);
    progress.smaps = (struct lines){0};
}

void census_begin(struct census_request request)
{
    census = (struct census){0};
    mapping = (struct mapping){0};
    progress = (__typeof__(progress)){request, .smaps = lines_open("/proc/self/smaps")};
    pages_begin(&census, request);
}

static bool read_mappings(int64_t until)
{
    if (progress.identity.st_ino && !is_still_open()) {
        progress.smaps.fd = -1;
        mapping.range.end = 0;
    }
    while (lines_read_some(&progress.smaps, read_line, &progress.request)) {
        if (clock_read(CLOCK_THREAD_CPUTIME_ID) >= until) {
            leave_open();
            return false;
        }
    }
    return true;
}

bool census_go_on(int64_t until, struct census **result)
{
    if (progress.stage == READING_MAPPINGS && read_mappings(until))
        progress.stage = COUNTING_PAGES;
    if (progress.stage == COUNTING_PAGES && pages_count(until))
        progress.stage = COUNTING_TOUCHED;
    if (progress.stage != COUNTING_TOUCHED)
        return false;
    pages_end();
    int asked = 0;
    lock_take(&regions_lock);
    mappings_each(count_touched, &asked);
    lock_drop(&regions_lock);
    *result = mapping.range.end ? &census : NULL;
    return true;
}

#include "preload/core/ledger.h"

#include "preload/core/clock.h"
#include "preload/core/generations.h"
#include "preload/core/log.h"
#include "preload/core/memory.h"

// Most batches leave most of their sites as they were. All that a drain needs of those is here, in half a
// cache line.
struct traffic {
    int64_t bytes;     // that this batch has added
    int64_t high, low; // the most and the least that it has been, since the site's account took them over
    uint32_t events;   // of this batch; ONE_FREED is added for each that freed
    int8_t host_mask;  // all ones if it is live memory of the host
    bool grows, is_data, on_device;
};
enum { ONE_FREED = 1 << 16 };
_Static_assert((int)RING_EVENTS < ONE_FREED, "a batch's two counts stay apart");

// The rest of a site's bookkeeping that need not survive the process.
struct account {
    bool is_live, of_nodes;
    struct total *total;
    void *owner;
    int64_t high, low; // since it was last logged
    int64_t logged_bytes;
    uint32_t logged_blocks;
    uint32_t next_changed; // 0 when not in the list; the last one names itself
};

struct ledger_summary ledger;

static struct {
    int64_t file_size;
    struct source {
        struct ring *ring;
        struct death_queue *deaths;
    } * rings;
    size_t ring_count, ring_bytes;
    struct ring *ordered; // the only one that may have such events waiting
    struct account *accounts;
    struct traffic *traffic;
    size_t account_bytes, traffic_bytes;
    struct totals_extent *extent;
    ledger_watcher *watcher;
    uint32_t sites, batch, first_changed;
    uint32_t touched[RING_EVENTS];
} books;

static void *add_extent(int64_t size)
{
    void *extent = log_extend_file(RING_SUFFIX, books.file_size, books.file_size, books.file_size + size);
    if (extent)
        books.file_size += size;
    else
        log_note_failure();
    return extent;
}

static bool reserve(void *array, size_t *bytes, size_t needed)
{
    if (needed <= *bytes)
        return true;
    size_t size = *bytes ? 2 * *bytes : SMALL_PAGE;
    void *grown = memory_remap(*(void **)array, *bytes, size);
    if (!grown) {
        log_note_loss(LOSS_MEMORY);
        return false;
    }
    *(void **)array = grown;
    *bytes = size;
    return true;
}

bool ledger_open(void)
{
    // After a fork these are the parent's, perhaps half-changed by a thread that is gone.
    memset(&books, 0, offsetof(__typeof__(books), touched));
    ledger = (struct ledger_summary){0};
    peak_reset();
    generations_reset();
    encode_number(&log_record, SITE_MALLOC);
    for (int field = 0; field < 4; field++)
        encode_number(&log_record, 0);
    if (ledger_add_site(true, NULL) != SITE_UNKNOWN)
        return false;
    ledger_count_as_live(SITE_UNKNOWN, SITE_MALLOC, -1);
    return true;
}

void ledger_release(void)
{
    memory_unmap(books.rings, books.ring_bytes);
    memory_unmap(books.accounts, books.account_bytes);
    memory_unmap(books.traffic, books.traffic_bytes);
    memset(&books, 0, offsetof(__typeof__(books), touched));
    ledger = (struct ledger_summary){0};
}

struct ring *ledger_add_ring(struct death_queue *deaths)
{
    if (!reserve(&books.rings, &books.ring_bytes, (books.ring_count + 1) * sizeof *books.rings))
        return NULL;
    struct ring *ring = add_extent(RING_EXTENT);
    if (ring) {
        ring->kind = EXTENT_RING;
        books.rings[books.ring_count++] = (struct source){ring, deaths};
    }
    return ring;
}

static bool make_room_for(uint32_t site)
{
    if (site >> SITE_BITS ||
        !reserve(&books.accounts, &books.account_bytes, (site + 1) * sizeof *books.accounts) ||
        !reserve(&books.traffic, &books.traffic_bytes, (site + 1) * sizeof *books.traffic))
        return false;
    if (books.extent && site < books.extent->first_site + TOTALS_PER_EXTENT)
        return true;
    struct totals_extent *extent = add_extent(TOTALS_EXTENT);
    if (extent) {
        extent->first_site = site;
        RELEASE(extent->kind, EXTENT_TOTALS);
        books.extent = extent;
    }
    return extent;
}

uint32_t ledger_add_site(bool grows, void *owner)
{
    uint32_t site = books.sites + 1;
    if (!make_room_for(site) || !log_append(RECORD_SITE)) {
        log_record.length = 0;
        return 0;
    }
    books.accounts[site].total = &books.extent->totals[site - books.extent->first_site];
    books.traffic[site].grows = grows;
    books.accounts[site].owner = owner;
    return books.sites = site;
}

void ledger_count_as_live(uint32_t site, enum site_kind kind, int device)
{
    struct account *account = &books.accounts[site];
    struct traffic *traffic = &books.traffic[site];
    account->is_live = peak_add_site(site, kind, device);
    account->of_nodes = kind == SITE_NODE;
    traffic->host_mask = (int8_t) - (account->is_live && device < 0);
    traffic->is_data = account->is_live && kind == SITE_TENSOR_DATA;
    traffic->on_device = account->is_live && device >= 0;
}

void *ledger_owner(uint32_t site)
{
    return site <= books.sites ? books.accounts[site].owner : NULL;
}

void ledger_watch(ledger_watcher *watcher)
{
    books.watcher = watcher;
}

// Call before the total changes.
static void take_over_extremes(struct account *account, struct traffic *traffic)
{
    int64_t high = sealed_value(account->total->bytes) + traffic->high;
    int64_t low = sealed_value(account->total->bytes) + traffic->low;
    account->high = high > account->high ? high : account->high;
    account->low = low < account->low ? low : account->low;
    traffic->high = traffic->low = 0;
}

static void change_total(uint32_t site, int32_t change, uint32_t made)
{
    struct account *account = &books.accounts[site];
    struct traffic *traffic = &books.traffic[site];
    take_over_extremes(account, traffic);
    if (account->is_live)
        peak_change(site, traffic->bytes, change, made);
    uint32_t blocks = account->total->blocks + change;
    uint64_t bytes = seal(sealed_value(account->total->bytes) + traffic->bytes, total_salt(site, blocks));
    arch_store_pair(account->total, bytes, (uint64_t)books.batch << 32 | blocks);
    if (traffic->grows) {
        STORE(ledger.bytes, ledger.bytes + traffic->bytes);
        STORE(ledger.blocks, ledger.blocks + change);
    }
    if (!account->next_changed) {
        account->next_changed = books.first_changed ? books.first_changed : site;
        books.first_changed = site;
    }
    if (account->owner && books.watcher)
        books.watcher(account->owner, traffic->bytes, account->of_nodes);
    traffic->bytes = 0;
}

static void settle(size_t touched)
{
    uint64_t allocations = 0;
    uint32_t host_data = 0; // the last site that made any
    for (size_t i = 0; i < touched; i++) {
        uint32_t site = books.touched[i];
        struct traffic *traffic = &books.traffic[site];
        uint32_t freed = traffic->events / ONE_FREED;
        uint32_t made = traffic->events % ONE_FREED - freed;
        traffic->events = 0;
        allocations += traffic->grows ? made : 0;
        host_data = made && traffic->is_data && !traffic->on_device ? site : host_data;
        if (traffic->bytes || made != freed)
            change_total(site, (int32_t)(made - freed), made);
        else if (traffic->on_device)
            peak_change(site, 0, 0, made);
    }
    if (host_data)
        peak_change(host_data, 0, 0, 1);
    STORE(ledger.allocations, ledger.allocations + allocations);
}

void ledger_drain(struct ring *ring)
{
    uint64_t end = ACQUIRE(ring->head);
    if (end == ring->tail)
        return;
    if (UNLIKELY(end - ring->tail > RING_EVENTS)) {
        log_note_loss(LOSS_OVERFLOW);
        RELEASE(ring->tail, end - RING_EVENTS);
    }
    RELEASE(ring->batch, ++books.batch);
    RELEASE(ring->batch_end, end);
    size_t touched = 0;
    int64_t host = 0;
    int64_t host_top = 0;
    struct traffic *all = books.traffic;
    for (uint64_t at = ring->tail; at < end; at++) {
        uint64_t event = ring->events[at % RING_EVENTS];
        struct traffic *traffic = &all[event_site(event)];
        int64_t change = event_bytes(event);
        int64_t bytes = traffic->bytes += change;
        traffic->high = bytes > traffic->high ? bytes : traffic->high;
        traffic->low = bytes < traffic->low ? bytes : traffic->low;
        host += change & traffic->host_mask;
        host_top = host > host_top ? host : host_top;
        uint32_t events = traffic->events;
        traffic->events = events + 1 + (event & 1) * ONE_FREED;
        if (!events)
            books.touched[touched++] = event_site(event);
    }
    settle(touched);
    peak_end_batch(ring, end, host_top);
    RELEASE(ring->tail, end);
}

void ledger_drain_others(const struct ring *ring)
{
    for (size_t i = 0; i < books.ring_count; i++)
        if (books.rings[i].ring != ring)
            ledger_drain(books.rings[i].ring);
}

void ledger_drain_all(void)
{
    ledger_drain_others(NULL);
}

void ledger_keep_order(struct ring *ring)
{
    if (books.ordered && books.ordered != ring) {
        lock_take(&log_lock);
        ledger_drain(books.ordered);
        lock_drop(&log_lock);
    }
    books.ordered = ring;
}

// The caller has made sure of room, so the append cannot fail and lose these changes.
static void log_some_changes(void)
{
    while (books.first_changed && encode_room(&log_record) > 64) {
        uint32_t site = books.first_changed;
        struct account *account = &books.accounts[site];
        books.first_changed = account->next_changed == site ? 0 : account->next_changed;
        account->next_changed = 0;
        take_over_extremes(account, &books.traffic[site]);
        int64_t bytes = sealed_value(account->total->bytes) - account->logged_bytes;
        int32_t blocks = (int32_t)(account->total->blocks - account->logged_blocks);
        int64_t lower = account->logged_bytes + (bytes < 0 ? bytes : 0);
        int64_t upper = account->logged_bytes + (bytes > 0 ? bytes : 0);
        int64_t low = account->low > 0 ? account->low : 0; // another thread's free may be drained first
        if (bytes || blocks || (lower > 0 && low < lower)) {
            encode_number(&log_record, site);
            encode_signed(&log_record, bytes);
            encode_signed(&log_record, blocks);
            encode_number(&log_record, lower > low ? lower - low : 0);
            encode_number(&log_record, account->high > upper ? account->high - upper : 0);
        }
        account->low = account->high = account->logged_bytes += bytes;
        account->logged_blocks = account->total->blocks;
    }
    if (log_record.length)
        log_append(RECORD_DELTAS);
}

bool ledger_sample(int64_t resident)
{
    ledger_drain_all();
    do {
        if (!log_has_spare_room())
            return false;
        log_some_changes();
    } while (books.first_changed);
    for (const struct source *each = books.rings; each < books.rings + books.ring_count; each++)
        generations_note_deaths(each->deaths, each->ring->tail, ledger.samples);
    generations_log();
    encode_number(&log_record, clock_now() - log_start_time());
    encode_number(&log_record, 0);
    encode_number(&log_record, resident);
    encode_number(&log_record, ledger.allocations);
    encode_number(&log_record, !__atomic_exchange_n(&ledger.missed_read, false, __ATOMIC_RELAXED) &&
                                   LOAD(ledger.sees_reads));
    if (!log_append(RECORD_SAMPLE))
        return false;
    STORE(ledger.samples, ledger.samples + 1);
    return true;
}

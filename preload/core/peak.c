// A new high costs nothing for each site: a site notes what it held only when it next changes.
#include "preload/core/peak.h"

#include "preload/core/clock.h"
#include "preload/core/ledger.h"
#include "preload/core/log.h"
#include "preload/core/memory.h"

enum {
    POOLS = 129,      // the host, and each device
    PRECISION = 256,  // a kill loses less than one part in so many...
    LEAST = 64 * 1024 // ...or so many bytes
};

struct holding {
    int64_t bytes;
    int32_t blocks;
};

struct mark {
    int64_t bytes;
    int32_t blocks;
    uint8_t pool; // + 1; 0 if the site is no live memory
    bool is_data, is_rest;
    uint64_t high; // the one that `at_peak` is of
    struct holding at_peak;
    struct holding logged;
};

struct pool {
    int64_t bytes, at_batch_start;
    int64_t peak, logged;
    struct rest rest;
    uint64_t high;
    int64_t time;
    uint32_t sample;
    uint32_t last_data, site; // the latest site of tensor data; and that as of the peak
    uint32_t data_at_batch_start;
    bool gained; // in this batch
};

static struct {
    struct mark *marks;
    size_t sites, mapped;
    uint64_t highs;
    int pool_count;
    struct pool pools[POOLS];
} state;

void peak_reset(void)
{
    memset(&state, 0, offsetof(__typeof__(state), pools) + state.pool_count * sizeof *state.pools);
}

bool peak_add_site(uint32_t site, enum site_kind kind, int device)
{
    if (device + 1 >= POOLS)
        return false;
    if (!memory_fit((void **)&state.marks, &state.mapped, (site + 1) * sizeof *state.marks)) {
        log_note_loss(LOSS_MEMORY);
        return false;
    }
    state.sites = site + 1;
    state.pool_count = device + 2 > state.pool_count ? device + 2 : state.pool_count;
    state.marks[site] =
        (struct mark){.pool = device + 2, .is_data = kind == SITE_TENSOR_DATA || kind == SITE_DEVICE_BLOCK};
    state.marks[site].is_rest = !state.marks[site].is_data && kind != SITE_MAPPING;
    return true;
}

static void note_holding(struct mark *mark, const struct pool *pool)
{
    if (mark->high == pool->high)
        return;
    mark->high = pool->high;
    mark->at_peak.bytes = mark->bytes;
    mark->at_peak.blocks = mark->blocks;
}

static void apply(struct mark *mark, struct pool *pool, int64_t bytes, int32_t blocks)
{
    note_holding(mark, pool);
    mark->bytes += bytes;
    mark->blocks += blocks;
    STORE(pool->bytes, pool->bytes + bytes);
}

void peak_change(uint32_t site, int64_t bytes, int32_t blocks, uint32_t allocations)
{
    struct mark *mark = &state.marks[site];
    struct pool *pool = &state.pools[mark->pool - 1];
    apply(mark, pool, bytes, blocks);
    pool->rest.now += mark->is_rest ? bytes : 0;
    pool->gained |= allocations;
    if (mark->is_data && allocations)
        pool->last_data = site;
}

// Null unless the event is of that pool.
static struct mark *mark_of(uint64_t event, const struct pool *pool)
{
    struct mark *mark = event_site(event) < state.sites ? &state.marks[event_site(event)] : NULL;
    return mark && mark->pool == pool - state.pools + 1 ? mark : NULL;
}

static int64_t top_of(const struct ring *ring, uint64_t end, const struct pool *pool)
{
    int64_t sum = 0;
    int64_t top = 0;
    for (uint64_t at = ring->tail; at < end; at++) {
        uint64_t event = ring->events[at % RING_EVENTS];
        sum += mark_of(event, pool) ? event_bytes(event) : 0;
        top = sum > top ? sum : top;
    }
    return top;
}

static void replay(uint64_t event, struct pool *pool, int direction)
{
    struct mark *mark = mark_of(event, pool);
    if (mark)
        apply(mark, pool, direction * event_bytes(event), direction * (int32_t)event_blocks(event));
}

static uint32_t data_before(const struct ring *ring, uint64_t at, const struct pool *pool)
{
    while (pool->last_data && at-- > ring->tail) {
        uint64_t event = ring->events[at % RING_EVENTS];
        const struct mark *mark = event & 1 ? NULL : mark_of(event, pool);
        if (mark && mark->is_data)
            return event_site(event);
    }
    return pool->data_at_batch_start;
}

// Takes back the events that came after the high, and then applies them again.
static void set_high(const struct ring *ring, uint64_t end, struct pool *pool, int64_t peak)
{
    uint64_t at = end;
    while (pool->bytes != peak && at > ring->tail)
        replay(ring->events[--at % RING_EVENTS], pool, -1);
    state.highs++;
    STORE(pool->peak, pool->bytes);
    pool->high = state.highs;
    pool->time = clock_now();
    pool->sample = ledger.samples;
    pool->site = data_before(ring, at, pool);
    for (; at < end; at++)
        replay(ring->events[at % RING_EVENTS], pool, 1);
}

static bool is_well_above(int64_t bytes, int64_t other)
{
    return bytes - other > LEAST && bytes - other > bytes / PRECISION;
}

static void encode_holding(uint32_t site, struct mark *mark)
{
    struct holding now = mark->at_peak;
    if (now.bytes == mark->logged.bytes && now.blocks == mark->logged.blocks)
        return;
    encode_number(&log_record, site);
    encode_signed(&log_record, now.bytes);
    encode_signed(&log_record, now.blocks);
    encode_number(&log_record, 0);
    encode_number(&log_record, 0);
    mark->logged = now;
}

// Without room it stops, and the next try goes on from there.
static void log_pool(struct pool *pool)
{
    for (size_t site = 1; site < state.sites;) {
        if (!log_has_spare_room())
            return;
        for (; site < state.sites && encode_room(&log_record) > 64; site++) {
            struct mark *mark = &state.marks[site];
            if (mark->pool != pool - state.pools + 1)
                continue;
            note_holding(mark, pool);
            encode_holding((uint32_t)site, mark);
        }
        if (log_record.length)
            log_append(RECORD_PEAK_SITES);
    }
    encode_number(&log_record, pool - state.pools);
    encode_number(&log_record, pool->time - log_start_time());
    encode_number(&log_record, pool->sample);
    encode_number(&log_record, pool->site);
    if (log_append(RECORD_PEAK))
        pool->logged = pool->peak;
}

void peak_end_batch(const struct ring *ring, uint64_t end, int64_t host_top)
{
    for (struct pool *pool = state.pools; pool < state.pools + state.pool_count; pool++) {
        int64_t top = pool == state.pools ? host_top : pool->gained ? top_of(ring, end, pool) : 0;
        if (pool->at_batch_start + top > pool->peak)
            set_high(ring, end, pool, pool->at_batch_start + top);
        pool->at_batch_start = pool->bytes;
        pool->rest.highest = pool->rest.now > pool->rest.highest ? pool->rest.now : pool->rest.highest;
        pool->data_at_batch_start = pool->last_data;
        pool->gained = false;
        // While memory stays near its peak, the totals that survive a kill are as good.
        if (is_well_above(pool->peak, pool->logged) && is_well_above(pool->peak, pool->bytes))
            log_pool(pool);
    }
}

void peak_log(bool exactly)
{
    for (struct pool *pool = state.pools; pool < state.pools + state.pool_count; pool++)
        if (exactly ? pool->peak > 0 : pool->peak - pool->logged > pool->logged / 16 + MIB)
            log_pool(pool);
}

void peak_restart(void)
{
    for (struct pool *pool = state.pools; pool < state.pools + state.pool_count; pool++) {
        if (pool->peak > 0)
            log_pool(pool);
        if (pool->logged == pool->peak) {
            STORE(pool->peak, 0);
            pool->logged = 0;
        }
    }
}

struct rest peak_take_rest(int device)
{
    struct rest rest = state.pools[device + 1].rest;
    if (rest.highest != rest.now)
        state.pools[device + 1].rest.highest = rest.now;
    return rest;
}

int64_t peak_live_bytes(int device)
{
    return LOAD(state.pools[device + 1].bytes);
}

int64_t peak_host_bytes(void)
{
    return LOAD(state.pools->bytes);
}

bool peak_is_near(void)
{
    return peak_host_bytes() >= LOAD(state.pools->peak) - LOAD(state.pools->peak) / 16;
}

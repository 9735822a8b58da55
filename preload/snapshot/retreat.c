#include "preload/snapshot/retreat.h"

#include "preload/blocks/shadow.h"
#include "preload/blocks/sparse.h"
#include "preload/core/clock.h"
#include "preload/core/ledger.h"
#include "preload/core/log.h"
#include "preload/core/pressure.h"
#include "preload/core/warn.h"
#include "preload/snapshot/snapshot.h"
#include "preload/snapshot/watchdog.h"

#include <sys/mman.h>

enum {
    MARGIN = WATCHDOG_MARGIN * 3 / 4, // another process's copy gives up first
    LEAST_GAIN = 8 << 20,
    LEAST_SHARE = 16 // one part in so many of the process. With less, the end of the trace is worth more
};

static bool table_is_shared, has_retreated; // children inherit both

static int64_t resident_bytes(uintptr_t start, size_t size)
{
    unsigned char pages[(sizeof(struct sparse_words) + SMALL_PAGE - 1) / SMALL_PAGE] = {0};
    SYS(SYS_mincore, start, size, pages);
    int64_t bytes = 0;
    for (size_t i = 0; i < COUNT_OF(pages); i++)
        bytes += pages[i] & 1 ? PAGE : 0;
    return bytes;
}

// The pages stay mapped, and zeros are an empty leaf.
static int64_t release(uintptr_t start, size_t size)
{
    return SYS(SYS_madvise, start, size, MADV_DONTNEED) ? 0 : (int64_t)size;
}

static int64_t sum_over_leaves(int64_t (*each)(uintptr_t start, size_t size))
{
    int64_t sum = 0;
    for (size_t top = 0; top < TOP_COUNT; top++) {
        const struct shadow_middle *middle = ACQUIRE(shadow_top[top]);
        for (size_t index = 0; middle && index < MIDDLE_COUNT; index++) {
            uintptr_t small = ACQUIRE(middle->leaves[index].small);
            if (small & LEAF_IS_PLAIN)
                sum += each(small - LEAF_IS_PLAIN, SMALL_WORDS * sizeof(uint64_t));
            else if (small)
                sum += each(small, sizeof(struct sparse_words));
        }
    }
    return sum;
}

// Measuring keeps to a hundredth of the time.
static int64_t table_bytes(void)
{
    static int64_t bytes, next_time;
    int64_t now = clock_now();
    if (now >= next_time) {
        bytes = sum_over_leaves(resident_bytes);
        next_time = now + 100 * (clock_now() - now);
    }
    return bytes;
}

static bool would_help(int64_t left, int64_t coming)
{
    // A shared table is free only once every process has let it go, and some may be asleep when it matters.
    int64_t gain = table_bytes();
    int64_t margin = LOAD(table_is_shared) ? MARGIN + gain : MARGIN;
    if (left >= margin || gain < LEAST_GAIN || gain < pressure_anonymous_bytes() / LEAST_SHARE)
        return false;
    snapshot_wait_for_copies();
    left = pressure_headroom() - coming;
    return left < margin && left + gain > 0;
}

bool retreat_is_due(int64_t coming)
{
    int64_t left = pressure_fresh_headroom();
    return has_retreated || (left < INT64_MAX && would_help(left, coming));
}

bool retreat_is_due_before_fork(void)
{
    STORE(table_is_shared, true);
    return pressure_is_tight() && would_help(pressure_headroom(), 0);
}

void retreat(void)
{
    has_retreated = true;
    warn_incomplete("tracing stopped at the memory limit, to leave the tracer's memory to the program");
    lock_take(&log_lock);
    warn_flush();
    ledger_sample(0);
    lock_drop(&log_lock);
    sum_over_leaves(release);
}

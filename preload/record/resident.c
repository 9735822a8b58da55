#include "preload/record/resident.h"

#include "preload/blocks/regions.h"
#include "preload/census/census.h"
#include "preload/census/mapped_tensors.h"
#include "preload/core/clock.h"
#include "preload/core/files.h"
#include "preload/core/log.h"
#include "preload/core/memory.h"
#include "preload/core/pressure.h"
#include "preload/record/samples.h"
#include "preload/record/workers.h"

#include <unistd.h>

// Shares are of the run's time, as one part in so many.
enum {
    READING_SHARE = 100,
    ROUTINE_SHARE = 400,
    CENSUS_SHARE = 100, // with those that follow a drift
    BURST_SHARE = 20,   // of the time since the last, or the first small drifts would use up the allowance
    ALLOWANCE = 30 * MILLISECOND,
    LAST_FACTOR = 4,          // the last census may overdraw, as it tells the most and delays no work
    SLICE = 20 * MILLISECOND, // of a census; the program then runs for as long
    LEAST_INTERVAL = 100 * MILLISECOND,
    STEP = 32, // a new high or a drift is one part in so many of resident memory
    LEAST_STEP = 4 << 20,
    SCANNED_IN_A_MILLISECOND = 16 << 20, // until it has been measured
    LEAST_LISTED = 256 * 1024
};

// What only a census can explain: private memory beyond the live blocks, pages of files, and mappings that
// last.
enum drift { DRIFT_EXCESS, DRIFT_FILES, DRIFT_MAPPED, DRIFTS };

static struct {
    bool forked;
    uint32_t first_birth, parents_first_birth;
    int64_t next_reading, next_own, next_look;
    int64_t highest;
    struct reading latest;
    int64_t mapped[2]; // at the two readings before the latest
    struct {
        int64_t now, most_seen; // by any census
    } drifts[DRIFTS];
    bool has_census, script_ended;
    int64_t last_census, spent;
    int64_t next_slice, sliced; // 0 unless one is under way; and what that has cost
    int64_t cost, size;         // of the last, and the resident bytes that it went through
} plan;

static const char *first_break;

// A child's census costs about as much as its parent's did.
void resident_start(bool forked)
{
    first_break = sbrk(0);
    census_abandon();
    mapped_tensors_after_fork();
    int64_t first_pause = BURST_SHARE * plan.cost < SECOND ? BURST_SHARE * plan.cost : SECOND;
    plan = (__typeof__(plan)){.forked = forked,
                              .first_birth = shadow_first_birth,
                              .parents_first_birth = plan.first_birth,
                              .next_own = clock_now() + first_pause,
                              .last_census = clock_now(),
                              .cost = plan.cost,
                              .size = plan.size};
}

// A forked child's resident size does not rise as it copies its parent's pages; only the slow count shows
// that.
static int64_t read_own(int64_t anonymous)
{
    int64_t start = clock_now();
    if (!plan.forked)
        return anonymous;
    if (start < plan.next_own || snapshot_is_running())
        return 0;
    int64_t spent = clock_read(CLOCK_THREAD_CPUTIME_ID);
    int64_t bytes = pressure_unshared_bytes();
    plan.next_own = start + READING_SHARE * (clock_read(CLOCK_THREAD_CPUTIME_ID) - spent);
    return bytes;
}

// A reading that was descheduled must not put off the next for long.
static int64_t after_pause(int64_t start)
{
    int64_t spent = clock_now() - start;
    return start + READING_SHARE * (spent < MILLISECOND / 10 ? spent : MILLISECOND / 10);
}

// The program has let go of its memory, while destructors page in more of its libraries.
static bool is_tearing_down(void)
{
    return LOAD(plan.script_ended) && !python.is_initialized();
}

struct reading resident_read(void)
{
    int64_t start = clock_now();
    struct reading reading = {0};
    if (start < LOAD(plan.next_reading) || is_tearing_down())
        return reading;
    reading.anonymous = pressure_resident_bytes(&reading.total);
    STORE(plan.next_reading, after_pause(start));
    reading.own = read_own(reading.anonymous);
    reading.limit = reading.total >= LEAST_STEP ? pressure_limit() : 0; // a small tool is spared the look
    return reading;
}

void resident_log(struct reading reading)
{
    if (!reading.total)
        return;
    int64_t untouched = self.state ? self.state->big_request : 0;
    encode_number(&log_record, reading.total);
    encode_number(&log_record, reading.anonymous);
    encode_number(&log_record, untouched);
    encode_signed(&log_record, (char *)sbrk(0) - first_break);
    encode_number(&log_record, memory_in_use());
    encode_number(&log_record, reading.limit);
    log_append(RECORD_RESIDENT);
    plan.latest = reading;
    int64_t mapped = LOAD(mappings_total.bytes);
    STORE(plan.highest, reading.total > plan.highest ? reading.total : plan.highest);
    if (reading.own)
        STORE(plan.drifts[DRIFT_EXCESS].now, reading.own - (ledger.bytes - mapped));
    if (!plan.forked) // a worker maps its parent's libraries anew
        STORE(plan.drifts[DRIFT_FILES].now, reading.total - reading.anonymous);
    int64_t earlier = plan.mapped[0] < plan.mapped[1] ? plan.mapped[0] : plan.mapped[1];
    STORE(plan.drifts[DRIFT_MAPPED].now, mapped < earlier ? mapped : earlier);
    plan.mapped[0] = plan.mapped[1];
    plan.mapped[1] = mapped;
}

static int64_t step_of(int64_t bytes)
{
    return bytes / STEP > LEAST_STEP ? bytes / STEP : LEAST_STEP;
}

bool resident_has_new_high(void)
{
    int64_t start = clock_now();
    if (start < LOAD(plan.next_look) || is_tearing_down())
        return false;
    int64_t total = 0;
    pressure_resident_bytes(&total);
    STORE(plan.next_look, after_pause(start));
    bool is_high = total > LOAD(plan.highest) + step_of(LOAD(plan.highest));
    if (is_high)
        STORE(plan.next_reading, 0);
    return is_high;
}

static bool has_drifted(void)
{
    bool drifted = false;
    for (enum drift drift = 0; drift < DRIFTS; drift++)
        drifted |= LOAD(plan.drifts[drift].now) > plan.drifts[drift].most_seen + step_of(LOAD(plan.highest));
    return drifted;
}

// The kernel and the census both go through every resident page.
static int64_t expected_cost(void)
{
    int64_t size = LOAD(plan.latest.total);
    if (!plan.size)
        return size / SCANNED_IN_A_MILLISECOND * MILLISECOND;
    return size > plan.size ? plan.cost * (size / PAGE) / (plan.size / PAGE) : plan.cost;
}

// Workers are started by the dozen, so only a drift earns them the allowance.
static bool can_afford(int64_t cost, int factor)
{
    int64_t age = clock_now() - log_start_time();
    int64_t allowance = !plan.forked || has_drifted() ? ALLOWANCE : 0;
    bool is_shared = plan.forked && snapshot_is_running(); // with the copy, every page of it
    return age >= LEAST_INTERVAL && plan.spent + cost <= factor * (allowance + age / CENSUS_SHARE) &&
           !is_shared;
}

bool resident_census_is_due(void)
{
    int64_t now = clock_now();
    int64_t wait = now - plan.last_census;
    int64_t cost = expected_cost();
    bool is_routine =
        wait >= ROUTINE_SHARE * cost && wait >= LEAST_INTERVAL && wait >= (now - log_start_time()) / 8;
    bool is_wanted = !plan.has_census || is_routine || (has_drifted() && wait >= BURST_SHARE * cost);
    return is_wanted && !plan.next_slice && !is_tearing_down() && can_afford(cost, 1);
}

bool resident_prepare_last(bool script_ended)
{
    STORE(plan.script_ended, plan.script_ended || script_ended);
    int64_t age = clock_now() - log_start_time();
    if (is_tearing_down() || age < LEAST_INTERVAL ||
        (plan.forked && age < BURST_SHARE / LAST_FACTOR * expected_cost()))
        return false;
    STORE(plan.next_reading, 0);
    plan.next_own = 0;
    return true;
}

bool resident_last_is_due(void)
{
    return plan.next_slice || ((has_drifted() || (!plan.has_census && !plan.forked)) &&
                               can_afford(expected_cost(), LAST_FACTOR));
}

static void encode_item(enum census_item kind, const char *name, uint32_t site, int64_t bytes, int64_t of)
{
    if (bytes < LEAST_LISTED && !of)
        return;
    encode_number(&log_record, kind);
    encode_string(&log_record, name);
    encode_number(&log_record, site);
    encode_number(&log_record, bytes);
    encode_number(&log_record, of);
}

static void encode_tally(enum census_item kind, const struct site_tally *tally)
{
    for (const struct site_bytes *at = tally->slots; at < tally->slots + CENSUS_SITES; at++)
        encode_item(kind, "", at->site, at->bytes, at->of);
}

// Needs the regions' lock and the log's. The lists are short enough for one record.
static void log_census(const struct census *census)
{
    encode_number(&log_record, CENSUS_FIGURES);
    for (int i = 0; i < CENSUS_FIGURES; i++)
        encode_number(&log_record, census->figures[i]);
    for (size_t i = 0; i < CENSUS_FILES; i++)
        encode_item(ITEM_FILE, census->files[i].path, 0, census->files[i].bytes, 0);
    for (size_t i = 0; i < RESERVE_OWNERS; i++)
        encode_item(ITEM_LIBRARY, reserve_owners[i].name, 0, census->by_owner[i], 0);
    encode_tally(ITEM_COPIED, &census->copied);
    encode_tally(ITEM_TOUCHED, &census->touched);
    encode_tally(ITEM_TOUCHED_FILE, &census->touched_files);
    log_append(RECORD_CENSUS);
}

static int64_t copied_objects(const struct census *census)
{
    int64_t bytes = 0;
    for (size_t i = 0; i < CENSUS_SITES; i++)
        bytes += census->copied.slots[i].bytes;
    return bytes;
}

static void begin_census(void)
{
    // Once the parent has gone, every page is the child's alone, copied or not.
    bool shares = plan.forked && SYS(SYS_getppid) == identity.parent_pid;
    census_begin(
        (struct census_request){shares, plan.parents_first_birth,
                                shares && plan.latest.own ? plan.latest.own : plan.latest.anonymous});
}

// Big blocks come and go with their mappings, so the list of those must not get stale. Most censuses have two
// slices at most.
bool resident_slice_is_due(const struct thread *thread, int64_t now)
{
    return LOAD(plan.next_slice) &&
           (now >= LOAD(plan.next_slice) || (thread->big_request && LOAD(plan.sliced) < 2L * SLICE));
}

// While a copy runs, a worker would seem to share every page.
static bool is_spoiled(void)
{
    return is_tearing_down() || (plan.forked && snapshot_is_running());
}

void resident_take_census(bool is_last)
{
    int64_t began = clock_read(CLOCK_THREAD_CPUTIME_ID);
    bool is_resumed = plan.next_slice;
    if (is_resumed && is_spoiled()) {
        resident_abandon_census();
        return;
    }
    if (!is_resumed)
        begin_census();
    struct census *census = NULL;
    bool is_done = census_go_on(is_last ? INT64_MAX : began + SLICE, &census);
    int64_t cost = clock_read(CLOCK_THREAD_CPUTIME_ID) - began;
    STORE(plan.sliced, (is_resumed ? plan.sliced : 0) + cost);
    plan.spent += cost;
    STORE(plan.next_slice, is_done ? 0 : clock_now() + SLICE);
    if (!is_done)
        return;
    if (is_resumed) { // a census goes with the reading before it
        STORE(plan.next_reading, 0);
        samples_take();
    }
    if (census && copied_objects(census) >= LEAST_STEP)
        workers_tell_parent();
    lock_take(&regions_lock);
    mapped_tensors_note_all();
    lock_take(&log_lock);
    if (census && log_has_spare_room())
        log_census(census);
    lock_drop(&log_lock);
    lock_drop(&regions_lock);
    for (enum drift drift = 0; drift < DRIFTS; drift++)
        if (!plan.has_census || LOAD(plan.drifts[drift].now) > plan.drifts[drift].most_seen)
            plan.drifts[drift].most_seen = LOAD(plan.drifts[drift].now);
    plan.size = LOAD(plan.latest.total);
    plan.has_census = true;
    plan.last_census = clock_now();
    plan.cost = plan.sliced;
}

void resident_abandon_census(void)
{
    census_abandon();
    STORE(plan.next_slice, 0);
}

// Threads push, drain and sample in a seeded random order. Whenever they pause, what the analyzer recovers
// from the files must equal a plain sum of what was pushed. `make test-ring` runs this under ThreadSanitizer.
#include "analyzer/trace/directory.h"
#include "analyzer/trace/outline.h"
#include "preload/core/files.h"
#include "preload/core/ledger.h"
#include "preload/core/log.h"
#include "preload/core/settings.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { SEEDS = 6, THREADS = 4, ROUNDS = 8, MOST_ACTIONS = 20000, MOST_SITES = 2 * TOTALS_PER_EXTENT + 100 };

enum { DYING = 2 }; // the site whose events are all deaths

static struct worker {
    pthread_t thread;
    uint64_t random;
    struct ring *ring;
    struct death_queue deaths;
    struct amount pushed[MOST_SITES + 1];
} workers[THREADS];

static uint32_t sites;
static unsigned seed;

static void require(bool condition, const char *what)
{
    if (!condition) {
        fprintf(stderr, "ring_properties: with seed %u, it is not true that %s\n", seed, what);
        exit(1);
    }
}

static uint64_t random_below(struct worker *worker, uint64_t limit)
{
    worker->random = worker->random * 6364136223846793005U + 1442695040888963407U;
    return (worker->random >> 24) % limit;
}

static void push(struct worker *worker)
{
    // Mostly a few sites, so that threads meet there and events cancel out.
    uint32_t site = 1 + random_below(worker, random_below(worker, 4) ? 3 : ACQUIRE(sites));
    int64_t size = random_below(worker, 2) ? 64 : (int64_t)random_below(worker, 1ULL << 33);
    int sign = random_below(worker, 2) ? 1 : -1;
    site -= site == DYING && !LOAD(ledger.samples); // nothing has outlived a sample yet
    if (site == DYING) {
        sign = -1;
        size %= 4096;
        if (generations_is_full(&worker->deaths)) {
            lock_take(&log_lock);
            generations_note_deaths(&worker->deaths, worker->ring->head, ledger.samples);
            lock_drop(&log_lock);
        }
        generations_queue_death(&worker->deaths, (struct death){worker->ring->head, size, site,
                                                                .samples = LOAD(ledger.samples),
                                                                .run = random_below(worker, 4)});
    }
    ring_push(worker->ring, event_pack(site, size, sign < 0));
    worker->pushed[site].bytes += sign * size;
    worker->pushed[site].blocks += sign;
}

static void add_sites(uint32_t count)
{
    for (; count && sites < MOST_SITES; count--) {
        for (int field = 0; field < 5; field++)
            encode_number(&log_record, 0);
        require(ledger_add_site(true, NULL) == sites + 1, "sites are numbered in order");
        RELEASE(sites, sites + 1);
    }
}

static void *work(void *context)
{
    struct worker *worker = context;
    // Rare chores let a ring fill to its last slot; frequent ones make threads drain each other's.
    uint64_t rarity = random_below(worker, 2) ? 200 : 40000;
    for (uint64_t left = random_below(worker, MOST_ACTIONS); left; left--) {
        uint64_t chore = random_below(worker, rarity);
        if (chore < 3 || !worker->ring || ring_waiting(worker->ring) == RING_EVENTS) {
            lock_take(&log_lock);
            require(worker->ring || (worker->ring = ledger_add_ring(&worker->deaths)), "a ring can be added");
            if (chore == 0)
                require(ledger_sample(0), "a sample can be logged");
            if (chore == 1)
                add_sites(random_below(worker, 20));
            ledger_drain(worker->ring);
            lock_drop(&log_lock);
        }
        push(worker);
    }
    return NULL;
}

static void compare_deaths_with_falls(const struct process *process)
{
    size_t delta = 0, death = 0;
    for (size_t sample = 0; sample < process->samples.count; sample++) {
        int64_t left = 0;
        for (; delta < process->samples.items[sample].deltas_end; delta++)
            left += process->deltas.items[delta].site == DYING ? process->deltas.items[delta].bytes : 0;
        for (; death < process->deaths.count && process->deaths.items[death].sample == sample; death++)
            left += process->deaths.items[death].amount.bytes;
        require(!left, "each death is in the sample that has its event");
    }
    require(death > 0, "there are deaths");
}

static void compare_with_files(bool is_compacted)
{
    struct trace trace;
    require(trace_open(&trace, settings.directory, (struct trace_filter){0}), "the trace opens");
    struct process whole;
    const struct process *process = &whole;
    outline_expand(trace.processes.items[0], &whole);
    require(process->complete && process->sites.count == sites + 1, "the trace is complete");
    for (uint32_t site = 1; site <= sites; site++) {
        struct amount left = process->sites.items[site].at_end;
        for (int i = 0; i < THREADS; i++) {
            left.bytes -= workers[i].pushed[site].bytes;
            left.blocks -= workers[i].pushed[site].blocks;
        }
        require(!left.bytes && !left.blocks, "each event is counted exactly once");
    }
    if (is_compacted)
        compare_deaths_with_falls(process);
    pool_release(&whole.pool);
    trace_close(&trace);
}

static void try_seed(void)
{
    require(log_open(false) && ledger_open(), "the log opens");
    sites = SITE_UNKNOWN;
    add_sites(2);
    for (int i = 0; i < THREADS; i++)
        workers[i] = (struct worker){.random = hash_mix(seed, i)};
    for (int round = 0; round < ROUNDS; round++) {
        for (int i = 0; i < THREADS; i++)
            require(!pthread_create(&workers[i].thread, NULL, work, &workers[i]), "a thread starts");
        for (int i = 0; i < THREADS; i++)
            pthread_join(workers[i].thread, NULL);
        compare_with_files(false); // as after a kill
    }
    require(ledger_sample(0), "the last sample can be logged");
    log_set_ending(ENDING_EXIT | ENDING_COMPACTED, 0);
    log_close();
    compare_with_files(true); // from the log alone
    files_remove_log();
}

int main(void)
{
    const char *parent = getenv("TMPDIR");
    snprintf(settings.directory, sizeof settings.directory, "%s/leaktrace-ring-XXXXXX",
             parent ? parent : "/tmp");
    require(mkdtemp(settings.directory), "a directory can be made");
    settings.max_size = 1024 * MIB;
    for (seed = 1; seed <= SEEDS; seed++)
        try_seed();
    require(!rmdir(settings.directory), "nothing is left behind");
    printf("ring_properties: %d seeds passed\n", SEEDS);
    return 0;
}

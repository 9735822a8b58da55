#include "tests/unit/support/maker.h"

// Ten samples, with 100 bytes more at each.
static uint32_t grow(struct fixture *f)
{
    uint32_t site = site_at(f, SITE_MALLOC, 3);
    for (int i = 0; i < 10; i++) {
        log_change(&f->log, site, 100, 1);
        log_sample(&f->log);
    }
    return site;
}

static void numbers_survive_encoding(void **state)
{
    struct fixture *f = *state;
    const uint64_t numbers[] = {0, 127, 128, UINT32_MAX, UINT64_MAX};
    const int64_t changes[] = {0, -1, 64, -65, -((int64_t)1 << 46)};
    struct encoder out = {.pool = &f->pool};
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        put_number(&out, numbers[i]);
        put_signed(&out, changes[i]);
    }
    struct decoder in = {out.payload.items, out.payload.items + out.payload.count, false};
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        assert_int_equal(decode_number(&in), numbers[i]);
        assert_int_equal(decode_signed(&in), changes[i]);
    }
    assert_false(in.failed);
    assert_int_equal(decode_number(&in), 0);
    assert_true(in.failed);
}

static void a_process_is_read_as_it_was_written(void **state)
{
    struct fixture *f = *state;
    fixture_restart(f, (struct identity){.pid = 42, .parent_pid = 41, .rank_plus_one = 4});
    uint32_t site = grow(f);
    f->log.ending |= 3 << 8;
    const struct process *process = fixture_process(f);
    assert_int_equal(process->pid, 42);
    assert_int_equal(process->parent_pid, 41);
    assert_int_equal(process->rank, 3);
    assert_int_equal(process->exit_code, 3);
    assert_string_equal(process->host, "node7");
    assert_string_equal(process->command.items[1], "train.py");
    assert_true(process->complete);
    assert_int_equal(process->sites.items[site].at_end.bytes, 1000);
    assert_int_equal(process->sites.items[site].at_end.blocks, 10);
}

static void a_replay_gives_the_totals_at_each_sample(void **state)
{
    struct fixture *f = *state;
    uint32_t site = grow(f);
    struct replay replay = replay_start(&f->pool, fixture_process(f));
    for (size_t sample = 0; sample < 10; sample += 3) {
        replay_to(&replay, sample);
        assert_int_equal(replay.amounts[site].bytes, 100 * (sample + 1));
    }
}

static void records_and_fields_of_a_later_writer_are_skipped(void **state)
{
    struct fixture *f = *state;
    put_string(&f->log.encoder, "a new kind of record");
    end_record(&f->log.encoder, 200);
    put_number(&f->log.encoder, false);
    put_string(&f->log.encoder, "a warning");
    put_string(&f->log.encoder, "a new field");
    end_record(&f->log.encoder, RECORD_WARNING);
    uint32_t site = grow(f);
    const struct process *process = fixture_process(f);
    assert_true(process->complete);
    assert_string_equal(process->warnings.items[0], "a warning");
    assert_int_equal(process->sites.items[site].at_end.bytes, 1000);
}

static void every_loss_makes_it_incomplete_and_says_why(void **state)
{
    struct fixture *f = *state;
    for (f->log.losses = LOSS_DISK; f->log.losses <= LOSS_NO_MAPPING; f->log.losses *= 2) {
        assert_false(fixture_process(f)->complete);
        assert_int_equal(f->process.warnings.count, 1);
    }
}

static void assert_damage_is_noticed(struct fixture *f, struct bytes file, uint32_t site)
{
    if (fixture_read(f, file) != HEADER_GOOD)
        return;
    assert_false(f->process.complete);
    assert_true(f->process.warnings.count > 0);
    if (site < f->process.sites.count) // what was read is a true prefix
        assert_int_equal(f->process.sites.items[site].at_end.bytes,
                         100 * f->process.sites.items[site].at_end.blocks);
}

static void a_log_cut_anywhere_never_passes_for_whole(void **state)
{
    struct fixture *f = *state;
    uint32_t site = grow(f);
    struct bytes file = log_file(&f->log);
    for (size_t size = 0; size < file.size; size++) // copied, so that ASan sees a read past the end
        assert_damage_is_noticed(f, (struct bytes){(uint8_t *)pool_copy(&f->pool, file.start, size), size},
                                 site);
    assert_int_equal(f->process.samples.count, 9);
}

static void any_flipped_bit_is_noticed(void **state)
{
    struct fixture *f = *state;
    uint32_t site = grow(f);
    struct bytes file = log_file(&f->log);
    for (size_t bit = 0; bit < 8 * file.size; bit++) {
        ((uint8_t *)file.start)[bit / 8] ^= 1 << bit % 8;
        assert_damage_is_noticed(f, file, site);
        ((uint8_t *)file.start)[bit / 8] ^= 1 << bit % 8;
    }
}

static void a_record_that_names_what_does_not_exist_is_damage(void **state)
{
    struct fixture *f = *state;
    uint32_t site = grow(f);
    log_change(&f->log, site + 1, 100, 1);
    log_sample(&f->log);
    assert_false(fixture_process(f)->complete);
    assert_int_equal(f->process.samples.count, 10);
}

static void assert_fate(struct fate fate, struct fate expected)
{
    assert_int_equal(fate.site, expected.site);
    assert_int_equal(fate.birth, expected.birth);
    assert_int_equal(fate.sample, expected.sample);
    assert_int_equal(fate.reader, expected.reader);
    assert_int_equal(fate.run, expected.run);
    assert_memory_equal(&fate.amount, &expected.amount, sizeof fate.amount);
}

static void deaths_and_reads_belong_to_the_next_sample(void **state)
{
    struct fixture *f = *state;
    uint32_t site = grow(f);
    log_record(&f->log, RECORD_DEATHS, (uint64_t[]){site, 0, 100, 1, 0, site, 9, 300, 3, 2}, 10);
    log_record(&f->log, RECORD_READS, (uint64_t[]){site, 4, 100, f->log.stacks}, 4);
    f->log.sees_reads = true;
    log_sample(&f->log);
    const struct process *process = fixture_process(f);
    assert_true(process->complete);
    assert_int_equal(process->deaths.count, 2);
    assert_int_equal(process->reads.count, 1);
    assert_fate(process->deaths.items[1], (struct fate){site, 9, 10, .run = 2, .amount = {300, 3}});
    assert_fate(process->reads.items[0], (struct fate){site, 4, 10, f->log.stacks, .amount = {100, 0}});
    assert_false(process->samples.items[9].sees_reads);
    assert_true(process->samples.items[10].sees_reads);
}

static void an_impossible_death_or_read_is_damage(void **state)
{
    enum { SITE = SITE_UNKNOWN + 1 };
    static const struct {
        enum record_type type;
        size_t count;
        uint64_t fields[5];
    } records[] = {
        {RECORD_DEATHS, 5, {SITE + 1, 0, 100, 1, 0}},      // no such site
        {RECORD_DEATHS, 5, {SITE, 10, 100, 1, 0}},         // born since the last sample
        {RECORD_DEATHS, 5, {SITE, 0, UINT64_MAX, 1, 0}},   // too many bytes
        {RECORD_DEATHS, 5, {SITE, 0, 100, UINT64_MAX, 0}}, // too many blocks
        {RECORD_DEATHS, 4, {SITE, 0, 100, 1}},             // cut short
        {RECORD_READS, 4, {SITE, 10, 100, 0}},             // born since the last sample
        {RECORD_READS, 4, {SITE, 0, 100, 2}},              // no such reader
        {RECORD_READS, 3, {SITE, 0, 100}},                 // cut short
    };
    struct fixture *f = *state;
    for (size_t i = 0; i < COUNT_OF(records); i++) {
        fixture_restart(f, (struct identity){.pid = FIXTURE_PID});
        assert_int_equal(grow(f), SITE);
        log_record(&f->log, records[i].type, records[i].fields, records[i].count);
        assert_false(fixture_process(f)->complete);
        assert_int_equal(f->process.deaths.count + f->process.reads.count, 0);
        assert_int_equal(f->process.samples.count, 10);
    }
}

// Well-formed records may still contradict the totals, which may even be negative.
static void deaths_and_reads_that_contradict_the_totals_still_give_a_report(void **state)
{
    struct fixture *f = *state;
    const int64_t sizes[] = {0, 1, MIB, (int64_t)LARGEST_AMOUNT / 64};
    for (uint64_t seed = 0, random = 0; seed < 300; random = ++seed) {
        fixture_restart(f, (struct identity){.pid = FIXTURE_PID});
        struct maker maker = maker_at(f, SITE_TENSOR_DATA, 3);
        for (uint32_t run = 0; run < 2 + seed % 8; run++) {
            maker_run(&maker);
            for (int change = 0; change < 2; change++)
                log_change(&f->log, maker.site,
                           sizes[random_below(&random, 4)] * (random_below(&random, 3) ? 1 : -1),
                           (int64_t)random_below(&random, INT32_MAX / 2) - MIB);
            uint64_t fields[] = {maker.site, random_below(&random, f->log.samples),
                                 sizes[random_below(&random, 4)], 1, random_below(&random, 3)};
            bool is_death = random_below(&random, 2);
            log_record(&f->log, is_death ? RECORD_DEATHS : RECORD_READS, fields, is_death ? 5 : 4);
        }
        assert_count_at(fixture_report(f), "processes", 1);
    }
}

// From 1,000 bytes up to 1,050, down to 100, and back to 800.
static struct point point_after_dip(struct fixture *f, uint32_t version)
{
    f->log.version = version;
    uint32_t site = grow(f);
    log_change(&f->log, site, 50, 1);
    log_change(&f->log, site, -950, -10);
    log_change(&f->log, site, 700, 7);
    log_sample(&f->log);
    struct series series = fixture_study(f)->timeline.sites[site];
    assert_true(f->process.complete);
    assert_int_equal(series.count, 11);
    assert_int_equal(series.points[10].amount.bytes, 800);
    assert_int_equal(series.points[10].amount.blocks, 8);
    return series.points[10];
}

static void a_delta_says_how_far_it_dipped_and_rose(void **state)
{
    struct point point = point_after_dip(*state, TRACE_VERSION);
    assert_int_equal(point.low, 100);
    assert_int_equal(point.high, 1050);
}

static void in_version_2_a_dip_is_a_fall_and_a_rise(void **state)
{
    assert_int_equal(point_after_dip(*state, 2).low, 100);
}

// The ring file of a killed process, whose totals have 1,500 bytes in 15 blocks for the site.
struct remains {
    struct bytes file;
    struct total *total;
    struct ring *ring;
};

static struct remains remains_of(struct fixture *f, uint32_t site)
{
    f->log.ending = ENDING_NONE;
    uint8_t *file = POOL_NEW(&f->pool, uint8_t, TOTALS_EXTENT + RING_EXTENT);
    struct totals_extent *totals = (struct totals_extent *)file;
    struct remains remains = {{file, TOTALS_EXTENT + RING_EXTENT},
                              &totals->totals[site - SITE_UNKNOWN],
                              (struct ring *)(file + TOTALS_EXTENT)};
    totals->kind = EXTENT_TOTALS;
    totals->first_site = SITE_UNKNOWN;
    *remains.total = (struct total){seal(1500, total_salt(site, 15)), 15, 1};
    remains.ring->kind = EXTENT_RING;
    remains.ring->head = remains.ring->tail = RING_EVENTS - 1; // so that the events wrap round
    return remains;
}

static void add_event(struct ring *ring, uint32_t site, uint64_t size, bool freed)
{
    ring->events[ring->head++ % RING_EVENTS] = event_pack(site, size, freed);
}

static void events_still_in_the_ring_are_recovered(void **state)
{
    struct fixture *f = *state;
    uint32_t site = grow(f);
    struct remains remains = remains_of(f, site);
    add_event(remains.ring, site, 7, false);
    add_event(remains.ring, site, 100, true);
    add_event(remains.ring, site, 30, false);
    process_read_ring(fixture_process(f), remains.file);
    assert_true(f->process.complete);
    assert_int_equal(f->process.sites.items[site].at_end.bytes, 1437);
    assert_int_equal(f->process.sites.items[site].at_end.blocks, 16);
}

static void a_drain_that_was_cut_short_counts_nothing_twice(void **state)
{
    struct fixture *f = *state;
    uint32_t site = grow(f);
    struct remains remains = remains_of(f, site);
    add_event(remains.ring, site, 100, false);        // in its total already
    add_event(remains.ring, SITE_UNKNOWN, 50, false); // not yet
    remains.ring->batch_end = remains.ring->head;
    remains.ring->batch = remains.total->batch;
    add_event(remains.ring, site, 7, false);
    process_read_ring(fixture_process(f), remains.file);
    assert_int_equal(f->process.sites.items[site].at_end.bytes, 1507);
    assert_int_equal(f->process.sites.items[SITE_UNKNOWN].at_end.bytes, 50);
}

static void without_a_sound_ring_the_last_sample_stands(void **state)
{
    struct fixture *f = *state;
    uint32_t site = grow(f);
    struct remains torn = remains_of(f, site);
    struct remains overrun = remains_of(f, site);
    torn.total->blocks++;
    overrun.ring->head += RING_EVENTS + 1;
    const struct bytes files[] = {{0}, torn.file, overrun.file};
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        process_read_ring(fixture_process(f), files[i]);
        assert_false(f->process.complete);
        assert_int_equal(f->process.sites.items[site].at_end.bytes, 1000);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(numbers_survive_encoding),
        FIXTURE_TEST(a_process_is_read_as_it_was_written),
        FIXTURE_TEST(a_replay_gives_the_totals_at_each_sample),
        FIXTURE_TEST(records_and_fields_of_a_later_writer_are_skipped),
        FIXTURE_TEST(every_loss_makes_it_incomplete_and_says_why),
        FIXTURE_TEST(a_log_cut_anywhere_never_passes_for_whole),
        FIXTURE_TEST(any_flipped_bit_is_noticed),
        FIXTURE_TEST(a_record_that_names_what_does_not_exist_is_damage),
        FIXTURE_TEST(deaths_and_reads_belong_to_the_next_sample),
        FIXTURE_TEST(an_impossible_death_or_read_is_damage),
        FIXTURE_TEST(deaths_and_reads_that_contradict_the_totals_still_give_a_report),
        FIXTURE_TEST(a_delta_says_how_far_it_dipped_and_rose),
        FIXTURE_TEST(in_version_2_a_dip_is_a_fall_and_a_rise),
        FIXTURE_TEST(events_still_in_the_ring_are_recovered),
        FIXTURE_TEST(a_drain_that_was_cut_short_counts_nothing_twice),
        FIXTURE_TEST(without_a_sound_ring_the_last_sample_stands),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

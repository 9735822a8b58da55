// What a statement has piled up, told from the births and deaths of its items.
#include "analyzer/growth/piles.h"
#include "tests/unit/support/maker.h"

enum { RUNS = 120, SEEDS = 50 };

typedef void program(struct maker *maker, int run, int parameter);

static struct pile pile_of(struct fixture *f, program *body, int parameter, int runs_per_sample)
{
    fixture_restart(f, (struct identity){.pid = FIXTURE_PID});
    struct maker maker = maker_at(f, SITE_MALLOC, 11);
    maker.runs_per_sample = runs_per_sample;
    for (int run = 1; run <= RUNS; run++) {
        maker_run(&maker);
        body(&maker, run, parameter);
    }
    log_sample(&f->log);
    maker_trim(&maker, 0); // as the program ends
    log_sample(&f->log);
    const struct study *study = fixture_study(f);
    return pile_of_producer(&f->pool, &study->timeline, &study->loop,
                            study->timeline.producer_of[maker.site]);
}

// Whether or not each run has a sample of its own.
static void assert_turnovers(struct fixture *f, program *body, int first, int last, enum turnover expected)
{
    for (int parameter = first; parameter <= last; parameter++) {
        for (int runs_per_sample = 1; runs_per_sample <= 3; runs_per_sample++) {
            enum turnover turnover = pile_of(f, body, parameter, runs_per_sample).turnover;
            if (turnover != expected)
                fail_msg("with %d, and %d runs to a sample, the turnover is %d", parameter, runs_per_sample,
                         turnover);
        }
    }
}

static void keep_every(struct maker *maker, int run, int period)
{
    maker_add(maker, MIB);
    if (run % period)
        maker_free(maker, maker->items.count - 1);
}

static void a_pile_that_keeps_its_items_outlasts_the_programs_end(void **state)
{
    assert_turnovers(*state, keep_every, 1, 10, TURNOVER_KEEPS);
    struct pile pile = pile_of(*state, keep_every, 1, 1);
    assert_int_equal(pile.generations.count, RUNS);
    assert_int_equal(pile.bytes, RUNS * MIB);
}

// The others live for one run.
static void keep_one_of(struct maker *maker, int run, int count)
{
    while (maker->items.count >= (size_t)run)
        maker_free(maker, maker->items.count - 1);
    for (int i = 0; i < count; i++)
        maker_add(maker, MIB);
}

static void survivors_are_told_from_the_working_memory_beside_them(void **state)
{
    assert_turnovers(*state, keep_one_of, 2, 20, TURNOVER_KEEPS);
    assert_about(pile_of(*state, keep_one_of, 20, 1).bytes, RUNS * MIB);
}

static void ring(struct maker *maker, int run, int length)
{
    (void)run;
    maker_add(maker, MIB);
    maker_trim(maker, length);
}

static void a_value_that_the_next_run_replaces_is_no_pile(void **state)
{
    assert_turnovers(*state, ring, 0, 1, TURNOVER_NO_PILE);
}

static void a_ring_replaces_its_items(void **state)
{
    assert_turnovers(*state, ring, 6, RUNS - 6, TURNOVER_REPLACES);
    assert_int_equal(pile_of(*state, ring, 20, 1).bytes, 20 * MIB);
}

static int64_t uneven_size(int run, int seed)
{
    uint64_t state = hash_mix(hash_mix(1, seed), run);
    return MIB + random_below(&state, MIB);
}

static void uneven_ring(struct maker *maker, int run, int seed)
{
    maker_add(maker, uneven_size(run, seed));
    maker_trim(maker, 10);
}

static void new_highs_of_uneven_items_are_no_growth(void **state)
{
    assert_turnovers(*state, uneven_ring, 1, SEEDS, TURNOVER_REPLACES);
}

static void evict_at_random(struct maker *maker, int run, int seed)
{
    if (maker->items.count == 20)
        maker_free(maker, (size_t)uneven_size(run, seed) % 20);
    maker_add(maker, MIB);
}

static void a_cache_may_evict_its_items_in_any_order(void **state)
{
    assert_turnovers(*state, evict_at_random, 1, SEEDS, TURNOVER_REPLACES);
}

static void flush_every(struct maker *maker, int run, int period)
{
    maker_add(maker, MIB);
    if (run % period == 0)
        maker_trim(maker, 0);
}

static void a_buffer_that_is_flushed_empties(void **state)
{
    assert_turnovers(*state, flush_every, 8, RUNS / 2, TURNOVER_EMPTIES);
    assert_about(pile_of(*state, flush_every, 30, 1).bytes, 30 * MIB);
}

// As a backward pass frees graphs while samples are taken. Ever more of each fall comes in small parts.
static void flush_in_parts(struct maker *maker, int run, int period)
{
    for (int i = 0; i < 16; i++)
        maker_add(maker, MIB);
    if (run % period)
        return;
    maker_trim(maker, (size_t)(4 * period * run / RUNS));
    while (maker->items.count) {
        log_sample(maker->log);
        maker_free(maker, 0);
    }
}

static void deaths_without_a_birth_between_them_are_one_fall(void **state)
{
    assert_turnovers(*state, flush_in_parts, 8, 24, TURNOVER_EMPTIES);
}

// One statement with two sites, sampled ever more seldom. Each site's own low is 0 in every interval.
static void sites_that_are_freed_together_fall_together(void **state)
{
    enum { PERIOD = 40 };
    struct fixture *f = *state;
    struct maker maker = maker_at(f, SITE_MALLOC, 11);
    uint32_t sites[] = {maker.site, log_site(&f->log, SITE_MALLOC, HOST_DEVICE, maker.stack)};
    for (int run = 1; run <= 950; run++) {
        maker.runs_per_sample = run <= PERIOD ? 1 : PERIOD + 1;
        maker_run(&maker);
        maker.site = sites[maker.items.count % 2];
        maker_add(&maker, MIB);
        while (run % PERIOD == 0 && maker.items.count) {
            maker.site = sites[(maker.items.count - 1) % 2];
            maker_free(&maker, maker.items.count - 1);
        }
    }
    log_sample(&f->log);
    const struct study *study = fixture_study(f);
    const uint32_t *producers = study->timeline.producer_of;
    assert_int_equal(producers[sites[0]], producers[sites[1]]);
    assert_int_equal(pile_of_producer(&f->pool, &study->timeline, &study->loop, producers[sites[0]]).turnover,
                     TURNOVER_EMPTIES);
}

static void ring_of_larger_items(struct maker *maker, int run, int length)
{
    maker_add(maker, run * MIB);
    maker_trim(maker, length);
}

static void ever_larger_items_renew_a_pile(void **state)
{
    assert_turnovers(*state, ring_of_larger_items, 1, 10, TURNOVER_RENEWS);
    struct pile pile = pile_of(*state, ring_of_larger_items, 1, 1);
    assert_true(pile.swells);
    assert_about(pile.bytes, RUNS * MIB);
}

// Beside a small block that stays.
static void table_resized_last(struct maker *maker, int run, int unused)
{
    (void)unused;
    if (run == 1)
        maker_add(maker, 1000);
    if (run != 5 && run != 15 && run != 40 && run != RUNS)
        return;
    maker_add(maker, (run < RUNS ? run : 80) * MIB);
    if (maker->items.count > 2)
        maker_free(maker, 1);
}

static void a_table_that_the_last_run_replaced_is_no_survivor(void **state)
{
    assert_int_not_equal(pile_of(*state, table_resized_last, 0, 1).turnover, TURNOVER_KEEPS);
}

// Another thread took a sample just as the first temporary was born.
static void first_birth_logged_late(struct maker *maker, int run, int unused)
{
    (void)unused;
    if (run == 1) {
        log_sample(maker->log);
        maker_add(maker, 4 * MIB);
        maker->items.items[0].birth--;
        log_sample(maker->log);
        maker_free(maker, 0);
        log_sample(maker->log);
    }
    maker_add(maker, MIB);
}

static void a_block_that_died_is_no_survivor_though_its_birth_was_logged_late(void **state)
{
    assert_int_equal(pile_of(*state, first_birth_logged_late, 0, 1).bytes, RUNS * MIB);
}

// Its consumer takes one item in each run.
static void backlog(struct maker *maker, int run, int arrivals)
{
    (void)run;
    for (int i = 0; i < arrivals; i++)
        maker_add(maker, MIB);
    maker_free(maker, 0);
}

static void ever_more_items_renew_a_pile(void **state)
{
    assert_turnovers(*state, backlog, 2, 2, TURNOVER_RENEWS);
    struct pile pile = pile_of(*state, backlog, 2, 1);
    assert_false(pile.swells);
    assert_about(pile.bytes, RUNS * MIB);
}

// Each sweep takes half of what came since the last.
static void sweep_every(struct maker *maker, int run, int period)
{
    maker_add(maker, MIB);
    maker_add(maker, MIB);
    for (int i = 0; run % period == 0 && i < period; i++)
        maker_free(maker, 0);
}

static void copy_all(struct maker *maker)
{
    size_t count = maker->items.count;
    for (size_t i = 0; i < count; i++)
        maker_add(maker, MIB);
    maker_trim(maker, count);
}

static void copy_every(struct maker *maker, int run, int period)
{
    maker_add(maker, MIB);
    if (run % period == 0)
        copy_all(maker);
}

static void rising_troughs_renew_a_pile_however_deep_they_are(void **state)
{
    assert_turnovers(*state, sweep_every, 2, RUNS / 5, TURNOVER_RENEWS);
    assert_turnovers(*state, copy_every, 2, RUNS / 5, TURNOVER_RENEWS);
    assert_about(pile_of(*state, copy_every, 7, 1).bytes, RUNS * MIB);
}

static void copied_ring(struct maker *maker, int run, int length)
{
    copy_every(maker, run, 7);
    maker_trim(maker, length);
}

static void troughs_that_rise_only_while_it_fills_are_no_growth(void **state)
{
    for (int length = 10; length <= RUNS / 2; length++)
        assert_false(turnover_grows(pile_of(*state, copied_ring, length, 1).turnover));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(a_pile_that_keeps_its_items_outlasts_the_programs_end),
        FIXTURE_TEST(survivors_are_told_from_the_working_memory_beside_them),
        FIXTURE_TEST(a_value_that_the_next_run_replaces_is_no_pile),
        FIXTURE_TEST(a_ring_replaces_its_items),
        FIXTURE_TEST(new_highs_of_uneven_items_are_no_growth),
        FIXTURE_TEST(a_cache_may_evict_its_items_in_any_order),
        FIXTURE_TEST(a_buffer_that_is_flushed_empties),
        FIXTURE_TEST(sites_that_are_freed_together_fall_together),
        FIXTURE_TEST(deaths_without_a_birth_between_them_are_one_fall),
        FIXTURE_TEST(ever_larger_items_renew_a_pile),
        FIXTURE_TEST(a_table_that_the_last_run_replaced_is_no_survivor),
        FIXTURE_TEST(a_block_that_died_is_no_survivor_though_its_birth_was_logged_late),
        FIXTURE_TEST(ever_more_items_renew_a_pile),
        FIXTURE_TEST(rising_troughs_renew_a_pile_however_deep_they_are),
        FIXTURE_TEST(troughs_that_rise_only_while_it_fills_are_no_growth),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

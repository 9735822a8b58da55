#include "tests/unit/support/maker.h"

enum { STEPS = 60, SEEDS = 50 };

typedef int64_t series(int step, int parameter);

// Whether a statement reaches each level by adding an item or freeing its latest, or with one new block.
enum manner { STACKS, REPLACES };

static void reach(struct maker *maker, enum manner manner, int64_t level)
{
    for (size_t i = 0; i < maker->items.count; i++)
        level -= maker->items.items[i].bytes;
    while (maker->items.count && (level < 0 || manner == REPLACES)) {
        level += maker->items.items[maker->items.count - 1].bytes;
        maker_free(maker, maker->items.count - 1);
    }
    if (level)
        maker_add(maker, level);
}

// The report of a loop in which one statement holds what the series says.
static json_t *report_in(struct fixture *f, uint32_t version, enum manner manner, series *bytes_at,
                         int parameter)
{
    fixture_restart(f, (struct identity){.pid = FIXTURE_PID});
    f->log.version = version;
    uint32_t marks = site_at(f, SITE_MARKED_STEP, 10);
    struct maker maker = maker_at(f, SITE_TENSOR_DATA, 11);
    for (int step = 1; step <= STEPS; step++) {
        maker_run(&maker);
        reach(&maker, manner, bytes_at(step, parameter));
        log_change(&f->log, marks, 0, 1);
    }
    log_sample(&f->log);
    return fixture_report(f);
}

static json_t *report_of(struct fixture *f, series *bytes_at, int parameter)
{
    return report_in(f, TRACE_VERSION, STACKS, bytes_at, parameter);
}

// With deaths, and in a trace from before they were recorded.
static void assert_verdicts(struct fixture *f, enum manner manner, series *bytes_at, int first, int last,
                            const char *expected)
{
    for (int version = TRACE_VERSION; version >= 2; version--) {
        for (int parameter = first; parameter <= last; parameter++) {
            const char *verdict =
                text_at(report_in(f, version, manner, bytes_at, parameter), "processes.0.verdict");
            if (strcmp(verdict, expected) != 0)
                fail_msg("in manner %d and version %d, with %d, the verdict is %s", manner, version,
                         parameter, verdict);
        }
    }
}

static int64_t line(int step, int rate)
{
    return (int64_t)step * rate;
}

static int64_t warm_up(int step, int length)
{
    return line(step < length ? step : length, MIB);
}

static int64_t jump(int step, int at)
{
    return step >= at ? 500 * MIB : 0;
}

static int64_t saw(int step, int period)
{
    return line(step % period, MIB);
}

static int64_t rising_saw(int step, int period)
{
    return saw(step, period) + line(step, MIB);
}

static int64_t stairs(int step, int period)
{
    return line(step - step % period, MIB);
}

static int64_t noise(int step, int seed)
{
    uint64_t state = hash_mix(hash_mix(1, seed), step);
    return random_below(&state, 8 * MIB);
}

static int64_t noisy_line(int step, int seed)
{
    return noise(step, seed) + line(step, MIB);
}

static void steady_growth_is_measured(void **state)
{
    json_t *report = report_of(*state, line, MIB);
    assert_text_at(report, "processes.0.verdict", "grows");
    assert_count_at(report, "leaks", 1);
    assert_about(number_at(report, "leaks.0.bytes_per_step"), MIB);
    assert_number_at(report, "leaks.0.bytes", STEPS * MIB);
    assert_number_at(report, "leaks.0.sites.0.line", 11);
}

static void without_a_snapshot_no_holder_is_invented(void **state)
{
    json_t *leak = json_at(report_of(*state, line, MIB), "leaks.0");
    assert_text_at(leak, "held_by", "unknown");
    assert_text_at(leak, "reach", "unknown");
    assert_count_at(leak, "path", 0);
    assert_true(json_is_null(json_at(leak, "only_saved_or_hook")));
    assert_true(json_is_null(json_at(leak, "culprit")));
}

static void up_to_16_kib_a_step_is_minor(void **state)
{
    json_t *report = report_of(*state, line, 16 * KIB);
    assert_count_at(report, "leaks", 0);
    assert_count_at(report, "minor", 1);
    report = report_of(*state, line, 17 * KIB);
    assert_count_at(report, "leaks", 1);
    assert_count_at(report, "minor", 0);
}

static void warm_up_is_no_growth(void **state)
{
    assert_verdicts(*state, STACKS, warm_up, 1, STEPS * 9 / 10, "steady");
    assert_text_at(report_of(*state, warm_up, STEPS / 2), "kept.0.why_kept", "levelled_off");
}

static void a_long_warm_up_can_be_left_out(void **state)
{
    struct fixture *f = *state;
    f->options.warmup = 45;
    assert_verdicts(f, STACKS, warm_up, 45, 45, "steady");
    assert_verdicts(f, STACKS, line, MIB, MIB, "grows");
    f->options.warmup = STEPS;
    assert_verdicts(f, STACKS, line, MIB, MIB, "undecided");
}

static int64_t late_line(int step, int start)
{
    return step > start ? line(step - start, 32 * KIB) : 0;
}

static void growth_that_starts_late_has_its_own_rate(void **state)
{
    assert_verdicts(*state, STACKS, late_line, 1, STEPS - 12, "grows");
    assert_about(number_at(report_of(*state, late_line, STEPS - 12), "leaks.0.bytes_per_step"), 32 * KIB);
}

static void late_growth_needs_three_repeats(void **state)
{
    assert_verdicts(*state, STACKS, late_line, STEPS - 2, STEPS - 1, "steady");
    assert_verdicts(*state, STACKS, late_line, STEPS - 12, STEPS - 3, "grows");
}

static void one_jump_anywhere_is_no_growth(void **state)
{
    assert_verdicts(*state, STACKS, jump, 1, STEPS, "steady");
}

static void saw_teeth_are_no_growth(void **state)
{
    assert_verdicts(*state, STACKS, saw, 2, STEPS / 2, "steady");
}

// After a warm-up, one tooth rises at once and takes two steps to fall.
static int64_t late_tooth(int step, int start)
{
    return warm_up(step, 4) * 4 + (step == start ? 24 * MIB : step == start + 1 ? 12 * MIB : 0);
}

static void a_tall_tooth_before_the_end_is_not_kept(void **state)
{
    for (int start = STEPS - 8; start <= STEPS - 2; start++)
        assert_number_at(report_of(*state, late_tooth, start), "kept.0.bytes", 16 * MIB);
}

static void noise_is_no_growth(void **state)
{
    assert_verdicts(*state, REPLACES, noise, 1, SEEDS, "steady");
}

static void growth_shows_through_saw_teeth_and_noise(void **state)
{
    assert_verdicts(*state, STACKS, rising_saw, 2, 10, "grows");
    assert_verdicts(*state, REPLACES, noisy_line, 1, SEEDS, "grows");
}

static void a_leak_every_few_steps_is_growth(void **state)
{
    assert_verdicts(*state, STACKS, stairs, 2, 10, "grows");
}

// Each site changes by its rate at every step.
static json_t *report_of_rates(struct fixture *f, const uint32_t *sites, const int *rates, size_t count)
{
    uint32_t loop = site_at(f, SITE_MARKED_STEP, 10);
    for (size_t i = 0; i < count; i++)
        log_change(&f->log, sites[i], 100 * MIB, 100);
    for (int step = 0; step < STEPS; step++) {
        for (size_t i = 0; i < count; i++)
            log_change(&f->log, sites[i], rates[i], rates[i] > 0 ? 1 : -1);
        log_step(&f->log, loop);
    }
    return fixture_report(f);
}

static void memory_that_moves_between_sites_is_no_growth(void **state)
{
    const uint32_t sites[] = {site_at(*state, SITE_TENSOR_DATA, 3), site_at(*state, SITE_TENSOR_DATA, 11)};
    assert_text_at(report_of_rates(*state, sites, (int[]){-MIB, MIB}, 2), "processes.0.verdict", "steady");
}

static void devices_are_judged_apart(void **state)
{
    struct fixture *f = *state;
    const uint32_t sites[] = {site_at(f, SITE_TENSOR_DATA, 3), log_site(&f->log, SITE_DEVICE_BLOCK, 1, 0),
                              log_site(&f->log, SITE_DEVICE_RESERVED, 1, 0)};
    json_t *report = report_of_rates(f, sites, (int[]){-MIB, MIB, MIB}, 3);
    assert_count_at(report, "leaks", 1);
    assert_text_at(report, "leaks.0.device", "cuda:1");
    assert_about(number_at(report, "leaks.0.bytes_per_step"), MIB); // the reserve contains the blocks
}

static void imports_are_no_growth(void **state)
{
    struct fixture *f = *state;
    uint32_t site = log_site(&f->log, SITE_PYTHON, HOST_DEVICE, log_import(&f->log, 0));
    assert_text_at(report_of_rates(f, &site, (int[]){MIB}, 1), "processes.0.verdict", "steady");
}

static void a_native_program_may_leak_at_a_new_site_in_every_step(void **state)
{
    struct fixture *f = *state;
    uint32_t marks = log_site(&f->log, SITE_MARKED_STEP, HOST_DEVICE, 0);
    for (int step = 0; step < STEPS; step++) {
        log_record(&f->log, RECORD_SITE, (uint64_t[]){SITE_MALLOC, 0, 0, 0, 100 + step}, 5);
        log_change(&f->log, ++f->log.sites, MIB, 1);
        log_step(&f->log, marks);
    }
    assert_about(number_at(fixture_report(f), "leaks.0.bytes_per_step"), MIB);
}

static json_t *report_of_resident(struct fixture *f, int resident_rate, int tracked_rate)
{
    fixture_restart(f, (struct identity){.pid = FIXTURE_PID});
    uint32_t loop = site_at(f, SITE_MARKED_STEP, 10);
    uint32_t site = site_at(f, SITE_MALLOC, 11);
    for (int step = 0; step < STEPS; step++) {
        f->log.resident += resident_rate;
        log_change(&f->log, site, tracked_rate, tracked_rate > 0);
        log_step(&f->log, loop);
    }
    return fixture_report(f);
}

static void resident_growth_that_no_event_explains_is_a_leak_above_1_mib(void **state)
{
    json_t *report = report_of_resident(*state, 2 * MIB, 0);
    assert_about(number_at(report, "processes.0.untracked_bytes_per_step"), 2 * MIB);
    assert_text_at(report, "leaks.0.held_by", "unknown");
    assert_count_at(report_of_resident(*state, MIB / 2, 0), "leaks", 0);
    report = report_of_resident(*state, 2 * MIB, 2 * MIB);
    assert_number_at(report, "processes.0.untracked_bytes_per_step", 0);
    assert_count_at(report, "leaks", 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(steady_growth_is_measured),
        FIXTURE_TEST(without_a_snapshot_no_holder_is_invented),
        FIXTURE_TEST(up_to_16_kib_a_step_is_minor),
        FIXTURE_TEST(warm_up_is_no_growth),
        FIXTURE_TEST(a_long_warm_up_can_be_left_out),
        FIXTURE_TEST(growth_that_starts_late_has_its_own_rate),
        FIXTURE_TEST(late_growth_needs_three_repeats),
        FIXTURE_TEST(one_jump_anywhere_is_no_growth),
        FIXTURE_TEST(saw_teeth_are_no_growth),
        FIXTURE_TEST(a_tall_tooth_before_the_end_is_not_kept),
        FIXTURE_TEST(noise_is_no_growth),
        FIXTURE_TEST(growth_shows_through_saw_teeth_and_noise),
        FIXTURE_TEST(a_leak_every_few_steps_is_growth),
        FIXTURE_TEST(memory_that_moves_between_sites_is_no_growth),
        FIXTURE_TEST(devices_are_judged_apart),
        FIXTURE_TEST(imports_are_no_growth),
        FIXTURE_TEST(a_native_program_may_leak_at_a_new_site_in_every_step),
        FIXTURE_TEST(resident_growth_that_no_event_explains_is_a_leak_above_1_mib),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

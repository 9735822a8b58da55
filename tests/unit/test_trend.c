#include "analyzer/growth/trend.h"
#include "tests/unit/support/fixture.h"

enum { RUNS = 80 };

// A value for each run.
static struct trend trend_in(const double *values, size_t count)
{
    struct level levels[RUNS] = {0};
    for (size_t i = 0; i < count; i++)
        levels[i] = (struct level){(double)i, values[i]};
    return trend_of(levels, count);
}
#define TREND(...) trend_in((double[]){__VA_ARGS__}, sizeof((double[]){__VA_ARGS__}) / sizeof(double))

static void a_trend_needs_three_runs(void **state)
{
    (void)state;
    assert_false(trend_of(NULL, 0).rises);
    assert_false(TREND(1, 2).rises);
    assert_true(TREND(1, 2, 3).rises);
    assert_false(trend_of((struct level[]){{7, 1}, {7, 2}, {7, 3}}, 3).rises);
}

static void a_count_of_runs_that_falls_does_no_harm(void **state)
{
    (void)state;
    assert_false(trend_of((struct level[]){{7, 1}, {2, 1}, {8, 1}}, 3).rises);
    assert_false(trend_of((struct level[]){{7, 1}, {9, 1}, {6, 1}}, 3).rises);
}

static void a_level_end_is_no_rise(void **state)
{
    (void)state;
    assert_false(TREND(1, 2, 3, 4, 5, 6, 6, 6).rises);
    assert_false(TREND(1, 1, 1, 1, 1, 1, 1, 900).rises);
    assert_false(TREND(100, 200, 300, 301, 302, 303, 304, 305).rises);
    assert_false(TREND(10, 20, 30, 40, 50, 50, 50, 70).rises);
    assert_true(TREND(5, 5, 5, 5).is_level);
    assert_false(TREND(5, 4, 5, 5).is_level);
}

static void a_fall_is_weighed_against_the_gain(void **state)
{
    (void)state;
    struct trend small = TREND(10, 20, 30, 40, 35, 60, 70, 80);
    assert_true(small.rises);
    assert_false(small.is_steady);
    assert_false(TREND(10, 20, 30, 40, 15, 60, 70, 80).rises);
}

static void a_steady_rise_may_pause_now_and_then(void **state)
{
    (void)state;
    assert_true(TREND(1, 2, 2, 3, 4, 4, 5, 6).is_steady);
    assert_true(TREND(1000, 2000, 1999, 3000, 4000, 5000, 6000).is_steady);
    assert_false(TREND(1, 2, 2, 3, 3, 4, 4, 5).is_steady);
}

static void the_slope_leaves_out_the_largest_jump(void **state)
{
    (void)state;
    struct trend trend = TREND(10, 20, 30, 1030, 1040, 1050);
    assert_int_equal(trend.slope, 10);
    assert_int_equal(trend.first.value, 10);
    assert_int_equal(trend.last.value, 1050);
}

static void only_the_least_value_of_each_slice_counts(void **state)
{
    (void)state;
    double rising_peaks[RUNS];
    double rising_floor[RUNS];
    for (int run = 0; run < RUNS; run++) {
        rising_peaks[run] = run % 5 * run;
        rising_floor[run] = run % 5 * 1000 + 3 * run;
    }
    assert_false(trend_in(rising_peaks, RUNS).rises);
    assert_true(trend_in(rising_floor, RUNS).rises);
    assert_int_equal(trend_in(rising_floor, RUNS).slope, 3);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_trend_needs_three_runs),
        cmocka_unit_test(a_count_of_runs_that_falls_does_no_harm),
        cmocka_unit_test(a_level_end_is_no_rise),
        cmocka_unit_test(a_fall_is_weighed_against_the_gain),
        cmocka_unit_test(a_steady_rise_may_pause_now_and_then),
        cmocka_unit_test(the_slope_leaves_out_the_largest_jump),
        cmocka_unit_test(only_the_least_value_of_each_slice_counts),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

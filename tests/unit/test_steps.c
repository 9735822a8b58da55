#include "tests/unit/support/fixture.h"

// Line 20 is in a loop within that of line 10.
static const char source[] = "def main():\n\n\n    for name in files:\n        load(name)\n\n\n\n"
                             "    for batch in batches:\n        begin()\n\n\n\n\n\n\n\n\n"
                             "        for part in batch:\n            work(part)\n";

struct loop_sites {
    uint32_t site, tensors, backwards;
};

static struct loop_sites loop_at(struct fixture *f, int line)
{
    fixture_source(f, source);
    struct loop_sites loop = {.site = site_at(f, SITE_RUNS, line)};
    log_site(&f->log, SITE_TENSOR, HOST_DEVICE, f->log.stacks);
    loop.tensors = site_at(f, SITE_TENSORS_BORN, line + 1);
    loop.backwards = site_at(f, SITE_BACKWARDS, line + 2);
    return loop;
}

static void iterate(struct fixture *f, struct loop_sites loop, int steps, int tensors, int backwards)
{
    while (steps--) {
        log_sample(&f->log);
        log_change(&f->log, loop.site, 0, 1);
        log_change(&f->log, loop.tensors, 0, tensors);
        log_change(&f->log, loop.backwards, 0, backwards);
    }
}

static void assert_inferred(struct fixture *f, int steps, int line)
{
    log_sample(&f->log);
    json_t *process = json_at(fixture_report(f), "processes.0");
    assert_text_at(process, "step_source", "inferred");
    assert_number_at(process, "steps", steps);
    assert_number_at(process, "loop.line", line);
    assert_text_at(process, "verdict", "steady");
}

static void a_loop_needs_no_backward_pass(void **state)
{
    struct fixture *f = *state;
    iterate(f, loop_at(f, 10), 40, 20, 0);
    assert_inferred(f, 40, 10);
}

static void two_backward_passes_can_be_one_step(void **state)
{
    struct fixture *f = *state;
    struct loop_sites outer = loop_at(f, 10);
    struct loop_sites inner = loop_at(f, 20);
    for (int step = 0; step < 40; step++) {
        iterate(f, outer, 1, 1, 0);
        iterate(f, inner, 2, 20, 1);
    }
    assert_inferred(f, 40, 10);
}

static void steps_are_batches_and_not_epochs(void **state)
{
    struct fixture *f = *state;
    struct loop_sites epochs = loop_at(f, 10);
    struct loop_sites batches = loop_at(f, 20);
    for (int epoch = 0; epoch < 30; epoch++) {
        iterate(f, epochs, 1, 1, 0);
        iterate(f, batches, 50, 20, 1);
    }
    assert_inferred(f, 1500, 20);
}

static void a_loop_over_layers_is_part_of_a_step(void **state)
{
    struct fixture *f = *state;
    struct loop_sites training = loop_at(f, 10);
    struct loop_sites layers = loop_at(f, 20);
    for (int step = 0; step < 40; step++) {
        iterate(f, training, 1, 5, 1);
        iterate(f, layers, 12, 5, 0);
    }
    assert_inferred(f, 40, 10);
}

static void loading_a_data_set_is_not_the_loop(void **state)
{
    struct fixture *f = *state;
    struct loop_sites loading = loop_at(f, 5);
    uint32_t data = site_at(f, SITE_TENSOR_DATA, 6);
    for (int item = 0; item < 500; item++) {
        iterate(f, loading, 1, 2, 0);
        log_change(&f->log, data, MIB, 1);
    }
    iterate(f, loop_at(f, 10), 40, 20, 1);
    assert_inferred(f, 40, 10);
}

static void a_final_evaluation_is_not_the_loop(void **state)
{
    struct fixture *f = *state;
    iterate(f, loop_at(f, 10), 40, 20, 1);
    iterate(f, loop_at(f, 20), 100, 10, 0);
    assert_inferred(f, 40, 10);
}

static void an_optimizers_step_may_take_several_batches(void **state)
{
    struct fixture *f = *state;
    struct loop_sites batches = loop_at(f, 10);
    uint32_t optimizer = site_at(f, SITE_OPTIMIZER_STEPS, 15);
    for (int step = 0; step < 30; step++) {
        iterate(f, batches, 4, 20, 1);
        log_change(&f->log, optimizer, 0, 1);
    }
    assert_inferred(f, 30, 15);
}

static void marked_steps_replace_inferred_ones(void **state)
{
    struct fixture *f = *state;
    struct loop_sites loop = loop_at(f, 10);
    uint32_t mark = site_at(f, SITE_MARKED_STEP, 15);
    for (int step = 0; step < 30; step++) {
        iterate(f, loop, 3, 20, 1);
        log_step(&f->log, mark);
    }
    json_t *report = fixture_report(f);
    assert_text_at(report, "processes.0.step_source", "marked");
    assert_number_at(report, "processes.0.steps", 30);
}

static void steps_after_the_last_sample_are_counted(void **state)
{
    struct fixture *f = *state;
    struct loop_sites loop = loop_at(f, 10);
    iterate(f, loop, 40, 20, 1);
    log_change(&f->log, loop.site, 0, 3);
    assert_inferred(f, 43, 10);
}

static json_t *report_of_steps(struct fixture *f, int steps, int bytes)
{
    fixture_restart(f, (struct identity){.pid = FIXTURE_PID});
    struct loop_sites loop = loop_at(f, 10);
    uint32_t data = site_at(f, SITE_TENSOR_DATA, 10);
    for (int step = 0; step < steps; step++) {
        iterate(f, loop, 1, 20, 1);
        log_change(&f->log, data, bytes, bytes > 0);
    }
    log_sample(&f->log);
    return fixture_report(f);
}

static void three_repeats_are_a_leak_and_two_are_only_kept(void **state)
{
    json_t *report = report_of_steps(*state, 3, 8 * MIB);
    assert_number_at(report, "leaks.0.repeats.count", 3);
    assert_about(number_at(report, "leaks.0.repeats.bytes_each"), 8 * MIB);
    report = report_of_steps(*state, 2, 8 * MIB);
    assert_text_at(report, "processes.0.verdict", "undecided");
    assert_text_at(report, "kept.0.why_kept", "too_few_repeats");
}

static void five_clean_repeats_pass_and_two_do_not(void **state)
{
    assert_text_at(report_of_steps(*state, 5, 0), "processes.0.verdict", "steady");
    assert_text_at(report_of_steps(*state, 2, 0), "processes.0.verdict", "undecided");
}

static void a_process_that_did_nothing_has_no_steps(void **state)
{
    json_t *process = json_at(fixture_report(*state), "processes.0");
    assert_text_at(process, "step_source", "none");
    assert_number_at(process, "steps", 0);
    assert_text_at(process, "verdict", "undecided");
}

static void without_a_loop_growth_is_judged_by_time(void **state)
{
    struct fixture *f = *state;
    uint32_t site = site_at(f, SITE_MALLOC, 3);
    f->log.seconds_per_sample = 2;
    for (int sample = 0; sample < 60; sample++) {
        log_change(&f->log, site, 2 * MIB, 1);
        log_sample(&f->log);
    }
    json_t *report = fixture_report(f);
    assert_text_at(report, "processes.0.step_source", "none");
    assert_text_at(report, "processes.0.verdict", "grows");
    assert_about(number_at(report, "leaks.0.bytes_per_second"), MIB);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(a_loop_needs_no_backward_pass),
        FIXTURE_TEST(two_backward_passes_can_be_one_step),
        FIXTURE_TEST(steps_are_batches_and_not_epochs),
        FIXTURE_TEST(a_loop_over_layers_is_part_of_a_step),
        FIXTURE_TEST(loading_a_data_set_is_not_the_loop),
        FIXTURE_TEST(a_final_evaluation_is_not_the_loop),
        FIXTURE_TEST(an_optimizers_step_may_take_several_batches),
        FIXTURE_TEST(marked_steps_replace_inferred_ones),
        FIXTURE_TEST(steps_after_the_last_sample_are_counted),
        FIXTURE_TEST(three_repeats_are_a_leak_and_two_are_only_kept),
        FIXTURE_TEST(five_clean_repeats_pass_and_two_do_not),
        FIXTURE_TEST(a_process_that_did_nothing_has_no_steps),
        FIXTURE_TEST(without_a_loop_growth_is_judged_by_time),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

// Whether a pile's tensors are read again, and its graphs used.
#include "analyzer/verdict/use.h"
#include "tests/unit/support/maker.h"

enum { RUNS = 32, READING_LINE = 20 };

struct program {
    struct fixture *fixture;
    struct maker maker;
    uint32_t reader;
    struct finding finding;
};

static struct program program_begin(struct fixture *f, enum site_kind kind)
{
    f->log.sees_reads = true;
    struct program program = {f, maker_at(f, kind, 11), .finding = {.device = HOST_DEVICE}};
    program.reader = log_frame(&f->log, 0, "/project/eval.py", "evaluate", READING_LINE, 0);
    program.finding.held_by = kind == SITE_NODE ? HELD_BY_GRAPH : HELD_BY_PYTHON;
    return program;
}

// Each run keeps an item, and reads the one that was made `lag` runs earlier, if that is not 0.
static void collect(struct program *program, int runs, size_t lag)
{
    struct maker *maker = &program->maker;
    while (runs--) {
        maker_run(maker);
        if (lag && lag <= maker->items.count)
            maker_read(maker, maker->items.count - lag, program->reader);
        maker_add(maker, MIB);
    }
}

static void read_afterwards(struct program *program, size_t count)
{
    log_sample(program->maker.log);
    for (size_t i = 0; i < count; i++)
        maker_read(&program->maker, i, program->reader);
}

static struct reading_of_pile use_of(struct program *program)
{
    struct fixture *f = program->fixture;
    log_sample(&f->log);
    const struct study *study = fixture_study(f);
    const struct timeline *timeline = &study->timeline;
    uint32_t producer = timeline->producer_of[program->maker.site];
    struct pile *piles = POOL_NEW(&f->pool, struct pile, timeline->producers.count);
    piles[producer] = pile_of_producer(&f->pool, timeline, &study->loop, producer);
    struct findings findings = {0};
    struct finding finding = program->finding;
    finding_add_pile(&findings, &finding, program->maker.site, &piles[producer]);
    struct reading_of_pile use =
        use_of_pile(timeline, piles, &finding, runs_of_statement(timeline, program->maker.stack),
                    pile_span(&finding.pile));
    findings_release(&findings);
    return use;
}

static void tensors_that_no_operator_takes_are_never_read(void **state)
{
    struct program program = program_begin(*state, SITE_TENSOR_DATA);
    collect(&program, RUNS, 0);
    assert_int_equal(use_of(&program).tensors, READ_NEVER);
    assert_text_at(fixture_report(*state), "leaks.0.use", "never_read");
}

static void tensors_may_wait_until_the_pile_is_complete(void **state)
{
    struct program program = program_begin(*state, SITE_TENSOR_DATA);
    collect(&program, RUNS, 0);
    read_afterwards(&program, RUNS);
    assert_int_equal(use_of(&program).tensors, READ_WHEN_COMPLETE);
    json_t *report = fixture_report(*state);
    assert_text_at(report, "kept.0.why_kept", "used");
    assert_number_at(report, "kept.0.read_at.line", READING_LINE);
}

static void tensors_may_be_read_while_the_pile_grows(void **state)
{
    struct program program = program_begin(*state, SITE_TENSOR_DATA);
    collect(&program, RUNS, 3);
    read_afterwards(&program, RUNS);
    struct reading_of_pile use = use_of(&program);
    assert_int_equal(use.tensors, READ_WHILE_GROWING);
    assert_int_equal(use.reader, program.reader);
}

static void handing_a_value_to_the_next_run_is_no_use_of_the_pile(void **state)
{
    struct program program = program_begin(*state, SITE_TENSOR_DATA);
    collect(&program, RUNS, 1);
    read_afterwards(&program, RUNS);
    assert_int_equal(use_of(&program).tensors, READ_WHEN_COMPLETE);
}

static void one_item_that_is_read_often_does_not_stand_for_all(void **state)
{
    struct program program = program_begin(*state, SITE_TENSOR_DATA);
    collect(&program, RUNS, 0);
    for (int i = 0; i < RUNS; i++)
        read_afterwards(&program, 1);
    assert_int_not_equal(use_of(&program).tensors, READ_WHEN_COMPLETE);
}

static void use_is_unknown_unless_operators_were_observed_until_the_end(void **state)
{
    struct program program = program_begin(*state, SITE_TENSOR_DATA);
    struct log *log = program.maker.log;
    log->sees_reads = false;
    collect(&program, RUNS, 0);
    assert_int_equal(use_of(&program).tensors, READ_UNKNOWN);
    log->sees_reads = true;
    collect(&program, RUNS, 0);
    assert_int_equal(use_of(&program).tensors, READ_NEVER);
    log->sees_reads = false;
    assert_int_equal(use_of(&program).tensors, READ_UNKNOWN);
}

static void use_is_unknown_if_numpy_has_the_data_too(void **state)
{
    struct program program = program_begin(*state, SITE_TENSOR_DATA);
    collect(&program, RUNS, 0);
    program.finding.is_aliased = true;
    assert_int_equal(use_of(&program).tensors, READ_UNKNOWN);
}

static void use_is_unknown_if_the_program_takes_addresses(void **state)
{
    fixture_source(*state, "kernel(x.data_ptr())\n");
    struct program program = program_begin(*state, SITE_TENSOR_DATA);
    collect(&program, RUNS, 0);
    log_sample(program.maker.log);
    assert_text_at(fixture_report(*state), "leaks.0.use", "unknown");
}

static void the_use_of_other_memory_is_unknown(void **state)
{
    struct program program = program_begin(*state, SITE_MALLOC);
    collect(&program, RUNS, 0);
    assert_int_equal(use_of(&program).tensors, READ_UNKNOWN);
}

static void graphs_are_used_if_a_backward_pass_runs_more_than_a_few(void **state)
{
    struct program program = program_begin(*state, SITE_NODE);
    collect(&program, RUNS, 0);
    read_afterwards(&program, 1);
    assert_false(use_of(&program).backward_uses_it);
    read_afterwards(&program, RUNS);
    assert_true(use_of(&program).backward_uses_it);
}

// As in REINFORCE. Nothing runs the statement between an episode's last generation and its backward pass, so
// reads of that one are not recorded.
static void an_episodes_last_generation_says_nothing_against_its_use(void **state)
{
    struct program program = program_begin(*state, SITE_NODE);
    struct maker *maker = &program.maker;
    for (int episode = 0; episode < 6; episode++) {
        collect(&program, 2, 0);
        maker->runs_per_sample = RUNS;
        log_sample(maker->log);
        collect(&program, RUNS, 0);
        read_afterwards(&program, 2);
        maker_trim(maker, 0);
        maker->runs_per_sample = 1;
    }
    assert_true(use_of(&program).backward_uses_it);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(tensors_that_no_operator_takes_are_never_read),
        FIXTURE_TEST(tensors_may_wait_until_the_pile_is_complete),
        FIXTURE_TEST(tensors_may_be_read_while_the_pile_grows),
        FIXTURE_TEST(handing_a_value_to_the_next_run_is_no_use_of_the_pile),
        FIXTURE_TEST(one_item_that_is_read_often_does_not_stand_for_all),
        FIXTURE_TEST(use_is_unknown_unless_operators_were_observed_until_the_end),
        FIXTURE_TEST(use_is_unknown_if_numpy_has_the_data_too),
        FIXTURE_TEST(use_is_unknown_if_the_program_takes_addresses),
        FIXTURE_TEST(the_use_of_other_memory_is_unknown),
        FIXTURE_TEST(graphs_are_used_if_a_backward_pass_runs_more_than_a_few),
        FIXTURE_TEST(an_episodes_last_generation_says_nothing_against_its_use),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

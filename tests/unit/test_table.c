// Each row of the verdict's table, and that it comes before the rows below it.
#include "analyzer/timeline/thresholds.h"
#include "analyzer/verdict/table.h"
#include "tests/unit/support/fixture.h"

enum { REPEATS = 40, LARGE = MIB, SMALL = 256 };

struct judged {
    struct finding finding;
    struct measures measures;
    struct surroundings around;
};

// A list that gains an item in each step, and is still growing. Nothing is known of its use.
static struct judged list_of(int repeats, double bytes_each)
{
    double bytes = repeats * bytes_each;
    return (struct judged){
        {.bytes = bytes,
         .pile = {TURNOVER_KEEPS, .bytes = bytes},
         .held_by = HELD_BY_PYTHON,
         .reach = REACH_ROOTED,
         .items = repeats,
         .piles_up = true},
        {.repeats = repeats, .bytes_each = bytes_each, .per_step = bytes_each, .gain = bytes},
        {.live_bytes = bytes + 100.0 * MIB, .memory_limit = 4096.0 * MIB}};
}

static struct judged graphs_of(int repeats, double bytes_each)
{
    struct judged pile = list_of(repeats, bytes_each);
    pile.finding.held_by = HELD_BY_SAVED;
    pile.measures.is_graphs = true;
    return pile;
}

static enum verdict verdict_of(struct judged pile)
{
    return verdict_on(&pile.finding, &pile.measures, &pile.around);
}
#define assert_verdict(pile, verdict) assert_int_equal(verdict_of(pile), VERDICT_##verdict)

static void what_replaces_its_items_is_bounded(void **state)
{
    (void)state;
    struct judged ring = graphs_of(REPEATS, LARGE);
    ring.finding.pile.turnover = TURNOVER_REPLACES;
    assert_verdict(ring, BOUNDED);
    struct judged successor = list_of(REPEATS, LARGE);
    successor.measures.takes_over = true;
    assert_verdict(successor, BOUNDED);
}

static void a_bound_counts_if_it_fits_in_a_quarter_of_the_limit(void **state)
{
    (void)state;
    struct judged deque = graphs_of(REPEATS, MIB);
    deque.finding.bound = 1023;
    assert_verdict(deque, BOUNDED);
    deque.finding.bound = 1024;
    assert_verdict(deque, LEAK);
    deque.finding.is_cache = true;
    assert_verdict(deque, BOUNDED);
}

static void a_bound_says_nothing_of_items_that_get_larger(void **state)
{
    (void)state;
    struct judged deque = list_of(REPEATS, LARGE);
    deque.finding.bound = 100;
    deque.finding.pile = (struct pile){TURNOVER_RENEWS, .swells = true};
    assert_verdict(deque, LEAK);
}

static void garbage_fails_if_it_is_large_and_tensors_or_never_collected(void **state)
{
    (void)state;
    for (int i = 0; i < 8; i++) {
        bool is_large = i & 1;
        struct judged garbage = graphs_of(REPEATS, is_large ? LARGE : SMALL);
        garbage.finding.reach = REACH_AWAITING_GC;
        garbage.measures.is_tensors = i & 2;
        garbage.around.collector_is_off = i & 4;
        assert_int_equal(verdict_of(garbage), is_large && i > 1 ? VERDICT_LEAK : VERDICT_BOUNDED);
    }
}

static void graphs_that_no_backward_pass_uses_fail_at_any_size(void **state)
{
    (void)state;
    struct judged graphs = graphs_of(REPEATS_TO_FAIL, SMALL);
    graphs.measures.has_stopped = true;
    assert_verdict(graphs, LEAK);
    graphs.measures.use.backward_uses_it = true;
    assert_verdict(graphs, LEVELLED_OFF);
}

static void graphs_that_are_dropped_now_and_then_fail_from_a_dozen_on(void **state)
{
    (void)state;
    struct judged graphs = graphs_of(DOZEN, SMALL);
    graphs.finding.pile.turnover = TURNOVER_EMPTIES;
    assert_verdict(graphs, LEAK);
    graphs.measures.repeats--;
    assert_verdict(graphs, BOUNDED);
}

static void what_is_emptied_again_and_again_is_bounded(void **state)
{
    (void)state;
    struct judged buffer = list_of(REPEATS, LARGE);
    buffer.finding.pile.turnover = TURNOVER_EMPTIES;
    buffer.finding.held_by = HELD_BY_HOOK;
    buffer.measures.use.tensors = READ_NEVER;
    assert_verdict(buffer, BOUNDED);
}

static void hooks_a_ctx_and_uncollectable_cycles_fail_until_they_stop(void **state)
{
    (void)state;
    struct judged piles[] = {list_of(REPEATS, SMALL), list_of(REPEATS, SMALL), list_of(REPEATS, SMALL)};
    piles[0].finding.held_by = HELD_BY_HOOK;
    piles[1].finding.held_by = HELD_BY_CTX;
    piles[2].finding.reach = REACH_UNCOLLECTABLE;
    for (size_t i = 0; i < COUNT_OF(piles); i++) {
        assert_verdict(piles[i], LEAK);
        piles[i].measures.has_stopped = true;
        assert_verdict(piles[i], LEVELLED_OFF);
    }
}

static void views_fail_if_large_though_they_are_used_or_have_stopped(void **state)
{
    (void)state;
    for (int is_large = 0; is_large < 2; is_large++) {
        struct judged views = list_of(REPEATS, is_large ? LARGE : SMALL);
        views.finding.held_by = HELD_BY_VIEW;
        views.measures.use.tensors = READ_WHEN_COMPLETE;
        views.measures.has_stopped = true;
        assert_int_equal(verdict_of(views), is_large ? VERDICT_LEAK : VERDICT_MINOR);
    }
}

static void unread_tensors_fail_if_large_unless_they_stopped_and_are_no_outputs(void **state)
{
    (void)state;
    for (int is_large = 0; is_large < 2; is_large++) {
        enum verdict if_large = is_large ? VERDICT_LEAK : VERDICT_MINOR;
        struct judged tensors = list_of(REPEATS, is_large ? LARGE : SMALL);
        tensors.measures.use.tensors = READ_NEVER;
        assert_int_equal(verdict_of(tensors), if_large);
        tensors.measures.has_stopped = true;
        assert_verdict(tensors, LEVELLED_OFF);
        tensors.measures.is_output = true;
        assert_int_equal(verdict_of(tensors), if_large);
    }
}

static void tensors_that_are_read_once_complete_are_used(void **state)
{
    (void)state;
    struct judged predictions = list_of(REPEATS, LARGE);
    predictions.measures.use.tensors = READ_WHEN_COMPLETE;
    assert_verdict(predictions, USED);
    predictions.measures.has_stopped = true;
    assert_verdict(predictions, USED);
}

static void what_has_stopped_has_levelled_off(void **state)
{
    (void)state;
    struct judged data = list_of(REPEATS, LARGE);
    data.measures.has_stopped = true;
    assert_verdict(data, LEVELLED_OFF);
}

static void anything_else_fails_above_the_limit_for_a_step(void **state)
{
    (void)state;
    assert_verdict(list_of(REPEATS, 16 * KIB), MINOR);
    struct judged history = list_of(REPEATS, 16 * KIB + 1);
    assert_verdict(history, LEAK);
    history.measures.use.tensors = READ_WHILE_GROWING;
    assert_verdict(history, LEAK);
}

static void slow_growth_is_large_at_16_mib_and_a_twentieth_of_its_device(void **state)
{
    (void)state;
    assert_verdict(list_of(16 * KIB - 1, KIB), MINOR);
    struct judged slow = list_of(16 * KIB, KIB);
    slow.around.live_bytes = 320 * MIB;
    assert_verdict(slow, LEAK);
    slow.around.live_bytes++;
    assert_verdict(slow, MINOR);
}

static void without_repeats_the_limit_is_by_time(void **state)
{
    (void)state;
    struct judged timed = list_of(0, 0);
    assert_verdict(timed, NO_PILE);
    timed.measures.per_second = MIB / 61.0;
    assert_verdict(timed, MINOR);
    timed.measures.per_second = MIB / 59.0;
    assert_verdict(timed, LEAK);
}

static void two_repeats_never_fail_but_large_ones_prevent_a_pass(void **state)
{
    (void)state;
    assert_verdict(list_of(3, LARGE), LEAK);
    assert_verdict(list_of(2, LARGE), WOULD_LEAK);
    assert_verdict(list_of(2, SMALL), TOO_FEW_REPEATS);
    assert_verdict(graphs_of(2, SMALL), TOO_FEW_REPEATS);
    struct judged two_variables = list_of(2, LARGE);
    two_variables.finding.piles_up = false;
    assert_verdict(two_variables, TOO_FEW_REPEATS);
}

static void layers_and_unrelated_larger_tensors_are_no_piles(void **state)
{
    (void)state;
    struct judged piles[] = {list_of(REPEATS, LARGE), list_of(REPEATS, LARGE)};
    piles[0].finding.is_model = true;
    piles[1].finding.pile = (struct pile){TURNOVER_RENEWS, .swells = true};
    piles[1].measures.use.tensors = READ_NEVER;
    for (size_t i = 0; i < COUNT_OF(piles); i++)
        assert_verdict(piles[i], NO_PILE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(what_replaces_its_items_is_bounded),
        cmocka_unit_test(a_bound_counts_if_it_fits_in_a_quarter_of_the_limit),
        cmocka_unit_test(a_bound_says_nothing_of_items_that_get_larger),
        cmocka_unit_test(garbage_fails_if_it_is_large_and_tensors_or_never_collected),
        cmocka_unit_test(graphs_that_no_backward_pass_uses_fail_at_any_size),
        cmocka_unit_test(graphs_that_are_dropped_now_and_then_fail_from_a_dozen_on),
        cmocka_unit_test(what_is_emptied_again_and_again_is_bounded),
        cmocka_unit_test(hooks_a_ctx_and_uncollectable_cycles_fail_until_they_stop),
        cmocka_unit_test(views_fail_if_large_though_they_are_used_or_have_stopped),
        cmocka_unit_test(unread_tensors_fail_if_large_unless_they_stopped_and_are_no_outputs),
        cmocka_unit_test(tensors_that_are_read_once_complete_are_used),
        cmocka_unit_test(what_has_stopped_has_levelled_off),
        cmocka_unit_test(anything_else_fails_above_the_limit_for_a_step),
        cmocka_unit_test(slow_growth_is_large_at_16_mib_and_a_twentieth_of_its_device),
        cmocka_unit_test(without_repeats_the_limit_is_by_time),
        cmocka_unit_test(two_repeats_never_fail_but_large_ones_prevent_a_pass),
        cmocka_unit_test(layers_and_unrelated_larger_tensors_are_no_piles),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

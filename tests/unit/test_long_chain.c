// A leaked history is a million nodes deep. Any recursion on that depth overflows the stack given here.
#include "analyzer/graph/dominators.h"
#include "tests/unit/support/fixture.h"

#include <pthread.h>

enum { STEPS = 50, NODES = 1000000, STACK_BYTES = MIB };

static void *on_small_stack(void *(*function)(void *), void *argument)
{
    pthread_attr_t attributes;
    pthread_t thread;
    void *result = NULL;
    assert_int_equal(pthread_attr_init(&attributes), 0);
    assert_int_equal(pthread_attr_setstacksize(&attributes, STACK_BYTES), 0);
    assert_int_equal(pthread_create(&thread, &attributes, function, argument), 0);
    assert_int_equal(pthread_join(thread, &result), 0);
    pthread_attr_destroy(&attributes);
    return result;
}

static void *analyse(void *argument)
{
    struct fixture *f = argument;
    return analysis_report(f->directory, &f->options, f->error);
}

static json_t *report_on_small_stack(struct fixture *f)
{
    fixture_snapshot(f, NULL);
    fixture_write_log(f, &f->log);
    json_t *report = on_small_stack(analyse, f);
    assert_non_null(report);
    json_array_append_new(f->documents, report);
    return report;
}

// Returns a tensor whose history is `nodes` long. The heap's first object is its oldest node.
static struct tensor grow_history(struct fixture *f, int nodes)
{
    uint32_t loop = site_at(f, SITE_MARKED_STEP, 10);
    uint32_t site = site_at(f, SITE_NODE, 11);
    uint32_t last = heap_node(&f->heap, "AddBackward0", site);
    struct heap_object like = f->heap.objects.items[last];
    for (int i = 1; i < nodes; i++) {
        uint32_t node = heap_add(&f->heap, like);
        heap_point(&f->heap, node, last);
        last = node;
        if ((i + 1) % (nodes / STEPS) == 0)
            log_step(&f->log, loop);
    }
    struct tensor total = heap_tensor(&f->heap, 0, 4);
    heap_point(&f->heap, total.meta, last);
    return total;
}

static void a_million_nodes_are_one_finding(void **state)
{
    struct fixture *f = *state;
    struct tensor total = grow_history(f, NODES);
    heap_link(&f->heap, heap_globals(&f->heap), total.python, LINK_ITEM, "total");
    json_t *report = report_on_small_stack(f);
    assert_count_at(report, "leaks", 1);
    assert_text_at(report, "leaks.0.held_by", "graph");
    assert_number_at(report, "leaks.0.objects", NODES);
    assert_in_range(json_array_size(json_at(report, "leaks.0.path")), 2, 40);
}

static void the_path_round_a_long_cycle_is_collapsed(void **state)
{
    struct fixture *f = *state;
    struct tensor total = grow_history(f, NODES / 5);
    heap_link(&f->heap, heap_hook(&f->heap, 0, 0), total.python, LINK_REFERENCE, NULL);
    json_t *report = report_on_small_stack(f);
    assert_text_at(report, "leaks.0.reach", "uncollectable_cycle");
    assert_text_at(report, "leaks.0.held_by", "hook");
    assert_in_range(json_array_size(json_at(report, "leaks.0.path")), 2, 40);
}

static void *count_retained(void *argument)
{
    struct pool pool = {0};
    const struct graph *graph = argument;
    struct ownership ownership = ownership_find(&pool, graph);
    struct dominators dominators = dominators_find(&pool, graph, &ownership);
    double *counts = POOL_NEW(&pool, double, graph->count);
    for (uint32_t node = 0; node < graph->count; node++)
        counts[node] = 1;
    dominators_accumulate(&dominators, graph->count, counts);
    bool all = counts[dominators.order[0]] == graph->count;
    pool_release(&pool);
    return all ? argument : NULL;
}

static void the_root_of_a_long_cycle_retains_all_of_it(void **state)
{
    struct fixture *f = *state;
    struct tensor total = grow_history(f, NODES / 5);
    heap_point(&f->heap, 0, total.impl); // so that the search for semidominators has far to go
    heap_link(&f->heap, heap_globals(&f->heap), total.python, LINK_ITEM, "total");
    struct graph graph = fixture_graph(f);
    assert_non_null(on_small_stack(count_retained, &graph));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(a_million_nodes_are_one_finding),
        FIXTURE_TEST(the_path_round_a_long_cycle_is_collapsed),
        FIXTURE_TEST(the_root_of_a_long_cycle_retains_all_of_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

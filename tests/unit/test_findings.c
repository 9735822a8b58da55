// Whole reports of made-up programs, whose heap is built as their loop runs.
#include "analyzer/base/text.h"
#include "tests/unit/support/fixture.h"

enum { STEPS = 30 };
enum line { LOOP = 2, FORWARD, LOSS, APPEND, HOOK, SET_CTX, ACCUMULATE };

static const char source[] = "def main():\n"
                             "    for x in batches:\n"
                             "        hidden = model(x)\n"
                             "        loss = criterion(hidden)\n"
                             "        history.append(loss)\n"
                             "        hidden.register_hook(lambda grad: hidden)\n"
                             "        ctx.kept = hidden\n"
                             "        total = total + loss\n";

struct program {
    struct fixture *fixture;
    struct mock_heap *heap;
    uint32_t globals, loop, forward, loss, append;
    struct container history;
};

// `moved` is how many lines have been added at the top of its file.
static struct program program_begin(struct fixture *f, const char *list_name, int moved)
{
    fixture_source(f, pool_format(&f->pool, "%.*s%s", moved, "\n\n\n\n\n\n\n\n", source));
    struct program program = {f, &f->heap, .globals = heap_globals(&f->heap)};
    program.loop = site_at(f, SITE_MARKED_STEP, LOOP + moved);
    program.forward = site_at(f, SITE_TENSOR_DATA, FORWARD + moved);
    program.loss = site_at(f, SITE_TENSOR_DATA, LOSS + moved);
    program.append = site_at(f, SITE_PYTHON, APPEND + moved);
    program.history = heap_container(&f->heap, "list");
    heap_link(&f->heap, program.globals, program.history.object, LINK_ITEM, list_name);
    return program;
}

static bool next_step(struct program *program, int *step)
{
    log_step(&program->fixture->log, program->loop);
    return ++*step <= STEPS;
}
#define FOR_EACH(program, step)                                                                              \
    for (int step = 0; next_step(&(program), &(step));) // NOLINT(bugprone-macro-parentheses)

static json_t *report_of(struct program *program)
{
    fixture_snapshot(program->fixture, NULL);
    return fixture_report(program->fixture);
}

static void keep(struct program *program, uint32_t object)
{
    heap_append(program->heap, program->history, object, program->append);
}

// A loss whose graph has saved an activation.
static struct tensor loss_with_graph(struct program *program, uint64_t saved_bytes)
{
    struct tensor loss = heap_tensor(program->heap, program->loss, 4);
    uint32_t first = heap_node(program->heap, "MeanBackward0", 0);
    uint32_t second = heap_node(program->heap, "ReluBackward0", 0);
    heap_point(program->heap, loss.meta, first);
    heap_point(program->heap, first, second);
    heap_point(program->heap, second, heap_tensor(program->heap, program->forward, saved_bytes).impl);
    return loss;
}

static json_t *only_leak(json_t *report, const char *held_by, const char *reach)
{
    assert_count_at(report, "leaks", 1);
    assert_count_at(report, "pinned", 0);
    assert_text_at(report, "leaks.0.held_by", held_by);
    assert_text_at(report, "leaks.0.reach", reach);
    assert_text_at(report, "leaks.0.process", text_at(report, "processes.0.id"));
    return json_at(report, "leaks.0");
}

// The first hop with that `edge` or `name`, or -1.
static int hop_with(json_t *finding, const char *field, const char *value)
{
    json_t *path = json_at(finding, "path");
    for (size_t i = 0; i < json_array_size(path); i++)
        if (text_is(text_at(json_array_get(path, i), field), value))
            return (int)i;
    return -1;
}

static json_t *kept_losses(struct fixture *f, const char *list_name, int moved, uint64_t saved_bytes)
{
    struct program program = program_begin(f, list_name, moved);
    FOR_EACH (program, step)
        keep(&program, loss_with_graph(&program, saved_bytes).python);
    return only_leak(report_of(&program), "saved_tensor", "rooted");
}

static void kept_losses_hold_what_their_graphs_saved(void **state)
{
    json_t *leak = kept_losses(*state, "history", 0, MIB);
    assert_true(json_is_true(json_at(leak, "only_saved_or_hook")));
    assert_text_at(leak, "device", "cpu");
    assert_about(number_at(leak, "bytes"), STEPS * MIB);
    assert_about(number_at(leak, "bytes_per_step"), MIB);
    assert_number_at(leak, "sites.0.line", FORWARD);
    assert_text_at(leak, "sites.0.function", "main");
    assert_text_at(leak, "culprit.file", "/project/train.py");
    assert_number_at(leak, "culprit.line", APPEND);
    assert_true(json_string_length(json_at(leak, "culprit.evidence")) > 0);
    assert_true(json_string_length(json_at(leak, "advice")) > 0);
    assert_in_range(hop_with(leak, "name", "history"), 0, 1);
    assert_true(hop_with(leak, "name", "history") < hop_with(leak, "edge", "grad_fn"));
    assert_true(hop_with(leak, "edge", "grad_fn") < hop_with(leak, "edge", "saved_tensor"));
}

static void an_id_follows_the_cause_and_not_lines_ranks_or_sizes(void **state)
{
    const char *id = text_at(kept_losses(*state, "history", 0, MIB), "id");
    fixture_restart(*state, (struct identity){.pid = 7, .rank_plus_one = 3});
    json_t *moved = kept_losses(*state, "history", 5, 3 * MIB);
    assert_number_at(moved, "culprit.line", APPEND + 5);
    assert_text_at(moved, "id", id);
    fixture_restart(*state, (struct identity){.pid = 7});
    assert_string_not_equal(text_at(kept_losses(*state, "losses", 0, MIB), "id"), id);
}

static void saved_tensors_leak_at_any_size(void **state)
{
    assert_in_range(number_at(kept_losses(*state, "history", 0, 256), "bytes_per_step"), 1, KIB);
}

static void small_plain_tensors_are_only_minor(void **state)
{
    struct program program = program_begin(*state, "history", 0);
    FOR_EACH (program, step)
        keep(&program, heap_tensor(program.heap, program.forward, 256).python);
    json_t *report = report_of(&program);
    assert_count_at(report, "leaks", 0);
    assert_text_at(report, "minor.0.held_by", "python");
    assert_true(json_is_false(json_at(report, "minor.0.only_saved_or_hook")));
}

static void many_sites_behind_one_list_are_one_finding(void **state)
{
    struct program program = program_begin(*state, "history", 0);
    FOR_EACH (program, step) {
        keep(&program, heap_tensor(program.heap, program.forward, MIB).python);
        keep(&program, heap_tensor(program.heap, program.loss, 2 * MIB).python);
    }
    json_t *leak = only_leak(report_of(&program), "python", "rooted");
    assert_about(number_at(leak, "bytes_per_step"), 3 * MIB);
    assert_number_at(leak, "sites.0.line", LOSS);
    assert_number_at(leak, "sites.1.line", FORWARD);
}

static void one_list_may_take_an_item_from_a_new_line_in_every_step(void **state)
{
    struct program program = program_begin(*state, "history", 0);
    FOR_EACH (program, step)
        keep(&program, heap_tensor(program.heap, site_at(*state, SITE_TENSOR_DATA, 100 + step), MIB).python);
    assert_about(number_at(only_leak(report_of(&program), "python", "rooted"), "bytes_per_step"), MIB);
}

static json_t *two_lists(struct fixture *f, bool shared)
{
    struct program program = program_begin(f, "history", 0);
    struct container cache = heap_container(program.heap, "list");
    uint32_t other_append = site_at(f, SITE_PYTHON, 20);
    heap_link(program.heap, program.globals, cache.object, LINK_ITEM, "cache");
    FOR_EACH (program, step) {
        uint32_t first = heap_tensor(program.heap, program.forward, MIB).python;
        keep(&program, first);
        heap_append(program.heap, cache,
                    shared ? first : heap_tensor(program.heap, program.forward, 2 * MIB).python,
                    other_append);
    }
    return report_of(&program);
}

static void one_site_behind_two_lists_is_two_findings_fastest_first(void **state)
{
    json_t *report = two_lists(*state, false);
    assert_count_at(report, "leaks", 2);
    assert_true(hop_with(json_at(report, "leaks.0"), "name", "cache") >= 0);
    assert_about(number_at(report, "leaks.0.bytes_per_step"), 2 * MIB);
    assert_about(number_at(report, "leaks.1.bytes_per_step"), MIB);
}

// One line fills `history`, and for some steps `local` too, which has gone by the snapshot at the exit.
static json_t *one_list_gone_by_the_exit(struct fixture *f, int local_steps, uint64_t local_bytes)
{
    struct program program = program_begin(f, "history", 0);
    struct mock_heap *heap = program.heap;
    struct container local = heap_container(heap, "list");
    heap_link(heap, program.globals, local.object, LINK_ITEM, "local");
    uint32_t other_caller = site_at(f, SITE_TENSOR_DATA, FORWARD);
    uint32_t other_append = site_at(f, SITE_PYTHON, 20);
    FOR_EACH (program, step) {
        keep(&program, heap_tensor(heap, program.forward, 2 * MIB).python);
        if (step <= local_steps)
            heap_append(heap, local, heap_tensor(heap, other_caller, local_bytes).python, other_append);
        if (step == 2)
            fixture_snapshot(f, NULL);
    }
    heap_free_site(heap, other_caller);
    f->log.is_exiting = true;
    return report_of(&program);
}

static void a_holder_is_not_charged_for_one_that_has_gone_by_the_exit(void **state)
{
    json_t *report = one_list_gone_by_the_exit(*state, STEPS, MIB);
    assert_count_at(report, "leaks", 2);
    assert_true(hop_with(json_at(report, "leaks.0"), "name", "history") >= 0);
    assert_about(number_at(report, "leaks.0.bytes_per_step"), 2 * MIB);
    assert_true(hop_with(json_at(report, "leaks.1"), "name", "local") >= 0);
    assert_about(number_at(report, "leaks.1.bytes_per_step"), MIB);
}

static void working_memory_that_has_gone_by_the_exit_is_no_second_leak(void **state)
{
    for (int steps = 1; steps <= 8; steps *= 2) {
        fixture_restart(*state, (struct identity){.pid = FIXTURE_PID});
        assert_count_at(one_list_gone_by_the_exit(*state, steps, 16 * MIB / steps), "leaks", 1);
    }
}

// A cycle takes a tensor in each of the first steps, and is garbage when the snapshot is taken.
static json_t *report_of_dropped_cycle(struct fixture *f, int steps_in_cycle)
{
    fixture_restart(f, (struct identity){.pid = FIXTURE_PID});
    struct program program = program_begin(f, "history", 0);
    uint32_t chart = heap_python(program.heap, "Chart", 0);
    struct container marks = heap_container(program.heap, "list");
    program.heap->objects.items[chart].flags |= OBJECT_COLLECTABLE;
    program.heap->objects.items[marks.object].flags |= OBJECT_COLLECTABLE;
    heap_link(program.heap, chart, chart, LINK_ATTRIBUTE, "me");
    heap_link(program.heap, chart, marks.object, LINK_ATTRIBUTE, "marks");
    FOR_EACH (program, step) {
        heap_append(program.heap, marks, heap_tensor(program.heap, program.forward, MIB).python,
                    program.append);
        if (step == steps_in_cycle)
            fixture_snapshot(f, NULL);
    }
    for (uint64_t birth = 1; birth < f->log.samples; birth++)
        log_record(&f->log, RECORD_COLLECTED, (uint64_t[]){program.forward, birth, MIB, 0}, 4);
    log_sample(&f->log);
    return fixture_report(f);
}

static void one_piece_of_garbage_explains_a_pile_only_if_that_goes_on_growing(void **state)
{
    only_leak(report_of_dropped_cycle(*state, STEPS / 3), "python", "awaiting_gc");
    only_leak(report_of_dropped_cycle(*state, STEPS - 1), "unknown", "unknown");
}

static void bytes_that_two_holders_share_are_counted_once(void **state)
{
    json_t *leaks = json_at(two_lists(*state, true), "leaks");
    int64_t total = 0;
    for (size_t i = 0; i < json_array_size(leaks); i++)
        total += number_at(json_array_get(leaks, i), "bytes");
    assert_about(total, STEPS * MIB);
}

static void a_second_holder_of_the_same_memory_is_named(void **state)
{
    json_t *leak = json_at(two_lists(*state, true), "leaks.0");
    assert_count_at(leak, "also_held_by", 1);
    json_t *other = json_at(leak, "also_held_by.0");
    assert_true(hop_with(leak, "name", "history") >= 0 ? hop_with(other, "name", "cache") >= 0
                                                       : hop_with(other, "name", "history") >= 0);
    assert_about(number_at(leak, "frees_bytes"), STEPS * MIB);
    fixture_restart(*state, (struct identity){.pid = 7});
    assert_count_at(two_lists(*state, false), "leaks.0.also_held_by", 0);
}

// Two instances of one Meter class, say.
static void a_graph_leak_is_not_hidden_by_a_plain_list_that_the_same_line_fills(void **state)
{
    struct program program = program_begin(*state, "history", 0);
    struct container plain = heap_container(program.heap, "list");
    uint32_t site = site_at(*state, SITE_TENSOR_DATA, 20);
    heap_link(program.heap, program.globals, plain.object, LINK_ITEM, "predictions");
    FOR_EACH (program, step) {
        keep(&program, loss_with_graph(&program, KIB).python);
        heap_append(program.heap, plain, heap_tensor(program.heap, site, 4 * KIB).python, program.append);
    }
    assert_true(hop_with(only_leak(report_of(&program), "saved_tensor", "rooted"), "name", "history") >= 0);
}

static void a_hook_cycle_blames_the_registration(void **state)
{
    struct program program = program_begin(*state, "history", 0);
    uint32_t registration = site_at(*state, SITE_MALLOC, HOOK);
    FOR_EACH (program, step) {
        struct tensor hidden = heap_tensor(program.heap, program.forward, MIB);
        uint32_t node = heap_node(program.heap, "ReluBackward0", 0);
        heap_point(program.heap, hidden.meta, node);
        heap_link(program.heap, heap_hook(program.heap, node, registration), hidden.python, LINK_REFERENCE,
                  NULL);
    }
    json_t *leak = only_leak(report_of(&program), "hook", "uncollectable_cycle");
    assert_true(json_is_true(json_at(leak, "only_saved_or_hook")));
    assert_true(hop_with(leak, "edge", "hook") >= 0);
    assert_number_at(leak, "culprit.line", HOOK);
}

static json_t *outputs_kept_on_ctx(struct fixture *f, const char *attribute)
{
    struct program program = program_begin(f, "history", 0);
    FOR_EACH (program, step) {
        struct tensor hidden = heap_tensor(program.heap, program.forward, MIB);
        uint32_t node = heap_node(program.heap, "PyNode", 0);
        heap_point(program.heap, hidden.meta, node);
        heap_link(program.heap, heap_ctx(program.heap, node), hidden.python, LINK_ATTRIBUTE, attribute);
    }
    return only_leak(report_of(&program), "ctx_attribute", "uncollectable_cycle");
}

static void a_ctx_cycle_blames_the_assignment(void **state)
{
    json_t *leak = outputs_kept_on_ctx(*state, "kept");
    assert_true(hop_with(leak, "name", "kept") >= 0);
    assert_number_at(leak, "culprit.line", SET_CTX);
}

static void without_evidence_there_is_no_culprit(void **state)
{
    assert_true(json_is_null(json_at(outputs_kept_on_ctx(*state, "set_elsewhere"), "culprit")));
}

static void a_history_that_grows_blames_the_link_between_steps(void **state)
{
    struct program program = program_begin(*state, "history", 0);
    uint32_t sum = site_at(*state, SITE_NODE, ACCUMULATE);
    uint32_t last = heap_node(program.heap, "AccumulateGrad", 0);
    FOR_EACH (program, step) {
        uint32_t node = heap_node(program.heap, "AddBackward0", sum);
        program.heap->objects.items[node].size += 512;
        log_change(program.heap->log, sum, 512, 0);
        heap_point(program.heap, node, last);
        last = node;
    }
    struct tensor total = heap_tensor(program.heap, 0, 4);
    heap_point(program.heap, total.meta, last);
    heap_link(program.heap, program.globals, total.python, LINK_ITEM, "total");
    json_t *leak = only_leak(report_of(&program), "graph", "rooted");
    assert_true(hop_with(leak, "name", "total") >= 0);
    assert_number_at(leak, "culprit.line", ACCUMULATE);
}

static void kept_slices_are_held_by_views(void **state)
{
    struct program program = program_begin(*state, "history", 0);
    FOR_EACH (program, step) {
        struct tensor slice = heap_tensor(program.heap, program.forward, MIB);
        program.heap->objects.items[slice.impl].elements = 10;
        keep(&program, slice.python);
    }
    assert_number_at(only_leak(report_of(&program), "view", "rooted"), "culprit.line", APPEND);
}

static void lost_blocks_blame_their_allocation(void **state)
{
    struct program program = program_begin(*state, "history", 0);
    uint32_t site = site_at(*state, SITE_MALLOC, LOSS);
    FOR_EACH (program, step)
        heap_add(program.heap, (struct heap_object){CLASS_BLOCK, .site = site, .size = MIB});
    json_t *leak = only_leak(report_of(&program), "native", "unreachable");
    assert_number_at(leak, "objects", STEPS);
    assert_number_at(leak, "culprit.line", LOSS);
}

static void a_path_has_at_most_40_hops(void **state)
{
    struct program program = program_begin(*state, "history", 0);
    uint32_t holder = program.globals;
    program.history = heap_container(program.heap, "list");
    for (int depth = 0; depth < 100; depth++) {
        const char *name = pool_format(&program.fixture->pool, "%c%c", 'a' + depth / 26, 'a' + depth % 26);
        uint32_t next = heap_python(program.heap, name, 0);
        heap_link(program.heap, holder, next, depth ? LINK_ATTRIBUTE : LINK_ITEM, name);
        holder = next;
    }
    heap_link(program.heap, holder, program.history.object, LINK_ATTRIBUTE, "deep");
    FOR_EACH (program, step)
        keep(&program, heap_tensor(program.heap, program.forward, MIB).python);
    json_t *leak = only_leak(report_of(&program), "python", "rooted");
    assert_in_range(json_array_size(json_at(leak, "path")), 3, 40);
    assert_true(hop_with(leak, "name", "aa") >= 0);
    assert_true(hop_with(leak, "name", "deep") >= 0);
}

// Blocks lose their stacks once their caller is busy, so a snapshot may have only this step's.
static void the_step_under_way_is_not_blamed_for_later_blocks_without_a_stack(void **state)
{
    enum { SNAPSHOT_STEP = 5 };
    struct program program = program_begin(*state, "history", 0);
    struct log *log = program.heap->log;
    uint32_t nameless = log_site(log, SITE_MALLOC, HOST_DEVICE, 0);
    uint32_t stack =
        heap_add(program.heap, (struct heap_object){CLASS_NATIVE_FRAME, OBJECT_ROOT, .type = ""});
    FOR_EACH (program, step) {
        if (step < SNAPSHOT_STEP)
            continue;
        uint32_t holder = stack;
        for (int half = 0; half < 2; half++) {
            uint32_t block = heap_add(
                program.heap, (struct heap_object){CLASS_BLOCK, .type = "", .site = nameless, .size = MIB});
            heap_point(program.heap, holder, block);
            holder = block;
            log_sample(log);
        }
        if (step == SNAPSHOT_STEP)
            fixture_snapshot(*state, NULL);
    }
    json_t *report = fixture_report(*state);
    assert_count_at(report, "leaks", 1);
    assert_count_at(report, "leaks.0.path", 0);
}

static json_t *one_graph_from(struct fixture *f, int kept_step)
{
    struct program program = program_begin(f, "history", 0);
    FOR_EACH (program, step)
        if (step == kept_step)
            heap_link(program.heap, program.globals, loss_with_graph(&program, MIB).python, LINK_ITEM,
                      "first_loss");
    return report_of(&program);
}

static void a_graph_that_outlives_its_step_is_pinned(void **state)
{
    json_t *report = one_graph_from(*state, 2);
    assert_text_at(report, "processes.0.verdict", "steady");
    assert_count_at(report, "pinned", 1);
    assert_text_at(report, "pinned.0.held_by", "saved_tensor");
    assert_about(number_at(report, "pinned.0.bytes"), MIB);
    assert_true(hop_with(json_at(report, "pinned.0"), "name", "first_loss") >= 0);
}

static void the_last_steps_graph_is_not_pinned(void **state)
{
    json_t *report = one_graph_from(*state, STEPS);
    assert_count_at(report, "pinned", 0);
    assert_count_at(report, "leaks", 0);
}

static void holders_are_found_by_shape_name_site_and_label(void **state)
{
    struct fixture *f = *state;
    struct program program = program_begin(f, "history", 0);
    heap_link(program.heap, program.globals, heap_tensor(program.heap, program.loss, MIB).python, LINK_ITEM,
              "small");
    fixture_snapshot(f, "early");
    heap_link(program.heap, program.globals, heap_tensor(program.heap, program.forward, 4 * MIB).python,
              LINK_ITEM, "large");
    fixture_snapshot(f, NULL);
    assert_true(
        hop_with(json_at(fixture_holders(f, (struct holder_query){0}), "holders.0"), "name", "large") >= 0);
    const struct holder_query queries[] = {
        {.shape = "262144"}, {.name = "small"}, {.site = "train.py:4"}, {.label = "early"}};
    for (size_t i = 0; i < COUNT_OF(queries); i++) {
        json_t *holder = json_at(fixture_holders(f, queries[i]), "holders.0");
        assert_true(hop_with(holder, "name", "small") >= 0);
        assert_about(number_at(holder, "bytes"), MIB);
    }
    assert_count_at(fixture_holders(f, (struct holder_query){.name = "absent"}), "holders", 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(kept_losses_hold_what_their_graphs_saved),
        FIXTURE_TEST(an_id_follows_the_cause_and_not_lines_ranks_or_sizes),
        FIXTURE_TEST(saved_tensors_leak_at_any_size),
        FIXTURE_TEST(small_plain_tensors_are_only_minor),
        FIXTURE_TEST(many_sites_behind_one_list_are_one_finding),
        FIXTURE_TEST(one_list_may_take_an_item_from_a_new_line_in_every_step),
        FIXTURE_TEST(one_site_behind_two_lists_is_two_findings_fastest_first),
        FIXTURE_TEST(a_holder_is_not_charged_for_one_that_has_gone_by_the_exit),
        FIXTURE_TEST(working_memory_that_has_gone_by_the_exit_is_no_second_leak),
        FIXTURE_TEST(one_piece_of_garbage_explains_a_pile_only_if_that_goes_on_growing),
        FIXTURE_TEST(bytes_that_two_holders_share_are_counted_once),
        FIXTURE_TEST(a_second_holder_of_the_same_memory_is_named),
        FIXTURE_TEST(a_graph_leak_is_not_hidden_by_a_plain_list_that_the_same_line_fills),
        FIXTURE_TEST(a_hook_cycle_blames_the_registration),
        FIXTURE_TEST(a_ctx_cycle_blames_the_assignment),
        FIXTURE_TEST(without_evidence_there_is_no_culprit),
        FIXTURE_TEST(a_history_that_grows_blames_the_link_between_steps),
        FIXTURE_TEST(kept_slices_are_held_by_views),
        FIXTURE_TEST(lost_blocks_blame_their_allocation),
        FIXTURE_TEST(a_path_has_at_most_40_hops),
        FIXTURE_TEST(the_step_under_way_is_not_blamed_for_later_blocks_without_a_stack),
        FIXTURE_TEST(a_graph_that_outlives_its_step_is_pinned),
        FIXTURE_TEST(the_last_steps_graph_is_not_pinned),
        FIXTURE_TEST(holders_are_found_by_shape_name_site_and_label),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#include "tests/unit/support/fixture.h"

// The kind of the edge between the nodes of two objects, or EDGE_KINDS if there is none.
static enum edge_kind kind_between(const struct graph *graph, uint32_t from, uint32_t to)
{
    EACH_EDGE (graph, graph->node_of[from], edge)
        if (edge->to == graph->node_of[to])
            return edge->kind;
    return EDGE_KINDS;
}

static enum reach reach_of(struct fixture *f, uint32_t object)
{
    struct graph graph = fixture_graph(f);
    return ownership_find(&f->pool, &graph).reach[graph.node_of[object]];
}

static unsigned cut_that_releases(struct fixture *f, uint32_t object)
{
    struct graph graph = fixture_graph(f);
    struct ownership ownership = ownership_find(&f->pool, &graph);
    ownership_cut(&f->pool, &graph, &ownership);
    return ownership.released_by[graph.node_of[object]];
}

static struct tensor global_tensor(struct fixture *f, const char *name, uint64_t bytes)
{
    struct tensor tensor = heap_tensor(&f->heap, 0, bytes);
    heap_link(&f->heap, heap_globals(&f->heap), tensor.python, LINK_ITEM, name);
    return tensor;
}

// The node behind a global `loss`.
static uint32_t rooted_node(struct fixture *f)
{
    uint32_t node = heap_node(&f->heap, "MulBackward0", 0);
    heap_point(&f->heap, global_tensor(f, "loss", 4).meta, node);
    return node;
}

static void a_tensor_is_one_node_and_its_storage_another(void **state)
{
    struct fixture *f = *state;
    struct tensor tensor = heap_tensor(&f->heap, 0, 4096);
    struct graph graph = fixture_graph(f);
    assert_int_equal(graph.count, 2);
    assert_int_equal(graph.node_of[tensor.python], graph.node_of[tensor.impl]);
    assert_int_equal(graph.node_of[tensor.meta], graph.node_of[tensor.impl]);
    assert_int_equal(node_bytes(&graph, graph.node_of[tensor.data]),
                     4096 + f->heap.objects.items[tensor.storage].size);
    assert_int_equal(kind_between(&graph, tensor.impl, tensor.data), EDGE_STORAGE);
    assert_int_equal(kind_between(&graph, tensor.python, tensor.impl), EDGE_KINDS);
}

static void an_instance_takes_in_its_dict_unless_that_is_shared(void **state)
{
    struct fixture *f = *state;
    uint32_t dict = heap_python(&f->heap, "dict", 0);
    uint32_t instance = heap_python(&f->heap, "Trainer", 0);
    struct container list = heap_container(&f->heap, "list");
    heap_link(&f->heap, instance, dict, LINK_ATTRIBUTE, "__dict__");
    heap_link(&f->heap, dict, list.object, LINK_ITEM, "history");
    struct graph graph = fixture_graph(f);
    assert_int_equal(graph.node_of[dict], graph.node_of[instance]);
    assert_int_equal(graph.node_of[list.store], graph.node_of[list.object]);
    assert_int_equal(kind_between(&graph, instance, list.object), EDGE_ATTRIBUTE);

    heap_link(&f->heap, heap_globals(&f->heap), dict, LINK_ITEM, "state");
    graph = fixture_graph(f);
    assert_int_not_equal(graph.node_of[dict], graph.node_of[instance]);
}

static void autograd_edges_get_their_meaning(void **state)
{
    struct fixture *f = *state;
    struct mock_heap *heap = &f->heap;
    struct tensor output = heap_tensor(heap, 0, 64);
    struct tensor saved = heap_tensor(heap, 0, 64);
    struct tensor weight = heap_tensor(heap, 0, 64);
    struct tensor grad = heap_tensor(heap, 0, 64);
    uint32_t node = heap_node(heap, "MulBackward0", 0);
    uint32_t accumulator = heap_node(heap, "AccumulateGrad", 0);
    uint32_t packed = heap_add(heap, (struct heap_object){.class = CLASS_SAVED_HOOKS});
    const struct {
        uint32_t from, to;
        enum link link;
        enum edge_kind kind;
    } edges[] = {{output.meta, node, LINK_POINTER, EDGE_GRAD_FN},
                 {node, saved.impl, LINK_POINTER, EDGE_SAVED},
                 {node, packed, LINK_POINTER, EDGE_SAVED},
                 {node, accumulator, LINK_POINTER, EDGE_NEXT_NODE},
                 {accumulator, weight.impl, LINK_POINTER, EDGE_VARIABLE},
                 {weight.meta, grad.impl, LINK_GRAD, EDGE_GRAD},
                 {output.meta, saved.impl, LINK_POINTER, EDGE_BASE}};
    for (size_t i = 0; i < COUNT_OF(edges); i++)
        heap_link(heap, edges[i].from, edges[i].to, edges[i].link, NULL);
    struct graph graph = fixture_graph(f);
    for (size_t i = 0; i < COUNT_OF(edges); i++)
        assert_int_equal(kind_between(&graph, edges[i].from, edges[i].to), edges[i].kind);
}

static void a_view_pins_a_storage_at_least_8_times_its_size(void **state)
{
    struct fixture *f = *state;
    struct tensor view = global_tensor(f, "row", 8 * MIB);
    f->heap.objects.items[view.impl].elements = MIB / sizeof(float);
    assert_int_equal(cut_that_releases(f, view.data), EDGE_VIEW);
    f->heap.objects.items[view.impl].elements++;
    assert_int_equal(cut_that_releases(f, view.data), NEVER_RELEASED);
}

static void a_module_holds_its_hooks_as_hooks(void **state)
{
    struct fixture *f = *state;
    uint32_t module = heap_python(&f->heap, "Linear", 0);
    uint32_t hooks = heap_python(&f->heap, "collections.OrderedDict", 0);
    heap_link(&f->heap, heap_globals(&f->heap), module, LINK_ITEM, "model");
    heap_link(&f->heap, module, hooks, LINK_ATTRIBUTE, "_forward_hooks");
    assert_int_equal(cut_that_releases(f, hooks), EDGE_HOOK);
}

static void each_cut_keeps_the_earlier_ones(void **state)
{
    struct fixture *f = *state;
    uint32_t node = rooted_node(f);
    struct tensor held = heap_tensor(&f->heap, 0, 64);
    heap_link(&f->heap, heap_hook(&f->heap, node, 0), held.python, LINK_REFERENCE, NULL);
    assert_int_equal(cut_that_releases(f, held.data), EDGE_HOOK);
    heap_link(&f->heap, heap_ctx(&f->heap, node), held.python, LINK_ATTRIBUTE, "input");
    assert_int_equal(cut_that_releases(f, held.data), EDGE_CTX);
    heap_point(&f->heap, node, held.impl);
    assert_int_equal(cut_that_releases(f, held.data), EDGE_SAVED);
    heap_link(&f->heap, global_tensor(f, "weight", 64).meta, held.impl, LINK_GRAD, NULL);
    assert_int_equal(cut_that_releases(f, held.data), EDGE_GRAD);
    heap_link(&f->heap, heap_globals(&f->heap), held.python, LINK_ITEM, "x");
    assert_int_equal(cut_that_releases(f, held.data), NEVER_RELEASED);
    assert_int_equal(cut_that_releases(f, node), EDGE_GRAD_FN);
}

static void what_has_an_unseen_owner_is_not_held_only_by_anything(void **state)
{
    struct fixture *f = *state;
    struct tensor saved = heap_tensor(&f->heap, 0, 64);
    f->heap.objects.items[saved.impl].unexplained = true;
    assert_int_equal(reach_of(f, saved.data), REACH_UNSEEN_HOLDER);
    heap_point(&f->heap, rooted_node(f), saved.impl);
    assert_int_equal(reach_of(f, saved.data), REACH_ROOTED);
    assert_int_equal(cut_that_releases(f, saved.data), NEVER_RELEASED);
}

static void a_cycle_through_a_hook_is_uncollectable_until_the_hook_is_cut(void **state)
{
    struct fixture *f = *state;
    struct tensor tensor = heap_tensor(&f->heap, 0, 64);
    uint32_t node = heap_node(&f->heap, "MulBackward0", 0);
    heap_point(&f->heap, tensor.meta, node);
    heap_link(&f->heap, heap_hook(&f->heap, node, 0), tensor.python, LINK_REFERENCE, NULL);
    assert_int_equal(reach_of(f, tensor.data), REACH_UNCOLLECTABLE);
    assert_int_equal(cut_that_releases(f, tensor.data), EDGE_HOOK);
}

static void a_python_cycle_only_awaits_the_collector(void **state)
{
    struct fixture *f = *state;
    struct tensor tensor = heap_tensor(&f->heap, 0, 64);
    uint32_t batch = heap_python(&f->heap, "Batch", 0);
    f->heap.objects.items[batch].flags |= OBJECT_COLLECTABLE;
    heap_link(&f->heap, batch, batch, LINK_ATTRIBUTE, "me");
    heap_link(&f->heap, batch, tensor.python, LINK_ATTRIBUTE, "x");
    assert_int_equal(reach_of(f, tensor.data), REACH_AWAITING_GC);
    assert_int_equal(cut_that_releases(f, tensor.data), NEVER_RELEASED);
}

static void a_lost_ring_of_native_blocks_is_unreachable(void **state)
{
    struct fixture *f = *state;
    uint32_t first = heap_add(&f->heap, (struct heap_object){CLASS_BLOCK, .size = 64});
    uint32_t second = heap_add(&f->heap, (struct heap_object){CLASS_BLOCK, .size = 64});
    heap_point(&f->heap, first, second);
    heap_point(&f->heap, second, first);
    assert_int_equal(reach_of(f, first), REACH_UNREACHABLE);
    assert_int_equal(reach_of(f, second), REACH_UNREACHABLE);
}

static void a_path_starts_from_the_users_name_even_if_a_librarys_is_nearer(void **state)
{
    struct fixture *f = *state;
    struct tensor tensor = heap_tensor(&f->heap, 0, 64);
    uint32_t library =
        heap_add(&f->heap, (struct heap_object){CLASS_GLOBALS, OBJECT_ROOT, "dict", .label = "logging"});
    uint32_t trainer = heap_python(&f->heap, "Trainer", 0);
    heap_link(&f->heap, library, tensor.python, LINK_ITEM, "cache");
    heap_link(&f->heap, heap_globals(&f->heap), trainer, LINK_ITEM, "trainer");
    heap_link(&f->heap, trainer, tensor.python, LINK_ATTRIBUTE, "best");
    struct graph graph = fixture_graph(f);
    struct ownership ownership = ownership_find(&f->pool, &graph);
    assert_int_equal(ownership_parent(&graph, ownership.via, graph.node_of[tensor.impl]),
                     graph.node_of[trainer]);
}

static void a_deep_library_frame_beats_a_pointer_in_the_interpreters_data(void **state)
{
    struct fixture *f = *state;
    uint32_t cache = heap_python(&f->heap, "Cache", 0);
    uint32_t data =
        heap_add(&f->heap, (struct heap_object){CLASS_STATIC, OBJECT_ROOT, .label = "_PyRuntime"});
    uint32_t frame = heap_add(&f->heap, (struct heap_object){CLASS_FRAME, OBJECT_ROOT, .label = "forward"});
    heap_point(&f->heap, data, cache);
    heap_link(&f->heap, frame, cache, LINK_LOCAL, "cache");
    struct graph graph = fixture_graph(f);
    struct detail *details = graph.snapshot->details.items;
    details[graph.snapshot->objects.items[data].detail].file = "/lib/libpython3.11.so.1.0";
    details[graph.snapshot->objects.items[frame].detail].length = 12; // its depth
    struct ownership ownership = ownership_find(&f->pool, &graph);
    assert_int_equal(ownership_parent(&graph, ownership.via, graph.node_of[cache]), graph.node_of[frame]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(a_tensor_is_one_node_and_its_storage_another),
        FIXTURE_TEST(an_instance_takes_in_its_dict_unless_that_is_shared),
        FIXTURE_TEST(autograd_edges_get_their_meaning),
        FIXTURE_TEST(a_view_pins_a_storage_at_least_8_times_its_size),
        FIXTURE_TEST(a_module_holds_its_hooks_as_hooks),
        FIXTURE_TEST(each_cut_keeps_the_earlier_ones),
        FIXTURE_TEST(what_has_an_unseen_owner_is_not_held_only_by_anything),
        FIXTURE_TEST(a_cycle_through_a_hook_is_uncollectable_until_the_hook_is_cut),
        FIXTURE_TEST(a_python_cycle_only_awaits_the_collector),
        FIXTURE_TEST(a_lost_ring_of_native_blocks_is_unreachable),
        FIXTURE_TEST(a_path_starts_from_the_users_name_even_if_a_librarys_is_nearer),
        FIXTURE_TEST(a_deep_library_frame_beats_a_pointer_in_the_interpreters_data),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

// Python's objects: first those that frames and modules lead to, then the rest of the collector's lists.
#include "preload/core/symbols.h"
#include "preload/core/table.h"
#include "preload/snapshot/cpython.h"
#include "preload/snapshot/maps.h"
#include "preload/snapshot/walk.h"

static ARRAY(object_id) queue;
static size_t next_in_queue, next_to_scan;
static uint16_t reached = MARK_REACHED; // until the roots are exhausted
static struct table wrapper_types;

// PyTorch's tp_traverse reports what the collector may act on, which is sometimes more than the object holds
// and sometimes nothing. Its wrappers' fields are read directly instead.
static bool is_torch_wrapper(uintptr_t object)
{
    const struct py_type *type = py_type_of(object);
    if (!(type->flags & TYPE_HEAP)) {
        uintptr_t first =
            type->basic_size == 24 || type->basic_size == 32 ? FIELD(uintptr_t, object, PY_HEADER) : 0;
        return graph_may_be_young(first) && OBJECT(graph_block_at(first))->class == CLASS_NODE;
    }
    uintptr_t answer = (uintptr_t)table_find(&wrapper_types, (uintptr_t)type, 0);
    if (!answer) {
        answer = 1 + (py_type_is(type, "torch._C.TensorBase") || py_type_is(type, "torch._C._TensorBase") ||
                      py_type_is(type, "torch._C._FunctionBase"));
        table_put(&wrapper_types, (uintptr_t)type, 0, (void *)answer);
    }
    return answer == 2;
}

static bool holds_nothing(const struct py_type *type)
{
    return !(type->flags & TYPE_HAS_GC) && (type->flags & (TYPE_INT | TYPE_BYTES | TYPE_STR) ||
                                            type == cpython.floating || type == cpython.code);
}

static object_id enlist(object_id id, uintptr_t address)
{
    struct object *object = OBJECT(id);
    object->self = address;
    object->class = CLASS_PYTHON;
    object->type = py_type_of(address)->name;
    object->references = FIELD(uint32_t, address, 0);
    object->marks |= MARK_COUNTED | reached;
    if (!holds_nothing(py_type_of(address)))
        ARRAY_ADD(queue, id);
    return id;
}

// Returns 0 for an old object that holds nothing, as it cannot matter.
static object_id discover(uintptr_t address, object_id met_in)
{
    object_id id = graph_may_be_young(address) ? graph_block_at(address) : 0;
    if (OBJECT(id)->class == CLASS_PYTHON_BUFFER && address - OBJECT(id)->address <= 2 * (uintptr_t)GC_HEADER)
        return enlist(id, address);
    if (id && OBJECT(id)->self == address && class_is_python_object(OBJECT(id)->class))
        return id;
    if (holds_nothing(py_type_of(address)))
        return 0;
    if ((id = graph_exactly(address)))
        return id;
    id = graph_add((struct object){.self = address, .other = reached ? met_in : 0});
    graph_register(id);
    return enlist(id, address);
}

// Between old objects that are plainly alive, the way by which each was first met is enough.
static void link_to(object_id holder, uintptr_t address, enum link link, bool owned)
{
    object_id id = discover(address, holder);
    if (!id)
        return;
    OBJECT(id)->seen += owned;
    if (OBJECT(holder)->marks & (MARK_YOUNG | MARK_DETAILED) ||
        (OBJECT(id)->marks & (MARK_YOUNG | MARK_REACHED)) != MARK_REACHED)
        graph_link(holder, id, link, RANK_CERTAIN, 0);
}

// Nearly every reference leads to a cache miss, so each waits here for a few others while its object is
// fetched.
static struct reference {
    uintptr_t address;
    object_id holder;
} waiting[32];
static size_t next_waiting;

static void follow_oldest_reference(uintptr_t unused)
{
    (void)unused;
    struct reference *slot = &waiting[next_waiting++ % COUNT_OF(waiting)];
    struct reference reference = *slot;
    slot->address = 0;
    __atomic_signal_fence(__ATOMIC_SEQ_CST); // it must be gone if following it faults
    if (reference.address)
        link_to(reference.holder, reference.address, LINK_REFERENCE, true);
}

static int visit(uintptr_t address, void *holder)
{
    __builtin_prefetch((const void *)address);
    graph_prefetch_slot(address);
    graph_prefetch_object(waiting[(next_waiting + COUNT_OF(waiting) / 2) % COUNT_OF(waiting)].address);
    follow_oldest_reference(0);
    waiting[(next_waiting - 1) % COUNT_OF(waiting)] =
        (struct reference){address, (object_id)(uintptr_t)holder};
    return 0;
}

static bool can_traverse(uintptr_t address)
{
    const struct py_type *type = py_type_of(address);
    return type->flags & TYPE_HAS_GC && type->traverse && (!type->is_gc || type->is_gc(address));
}

static void make_globals(uintptr_t dict, uint16_t marks)
{
    object_id id = dict ? discover(dict, 0) : 0;
    if (id) {
        OBJECT(id)->class = CLASS_GLOBALS;
        OBJECT(id)->marks |= marks;
    }
}

static void expand(uintptr_t id)
{
    uintptr_t address = OBJECT(id)->self;
    if (!FIELD(uint32_t, address, 0) || !can_traverse(address)) // the first: it is being freed
        return;
    if (is_torch_wrapper(address)) {
        OBJECT(id)->marks |= MARK_TORCH;
        const uintptr_t *dict = cpython.dict_place(address);
        visit(dict ? *dict : 0, (void *)id);
        return;
    }
    py_type_of(address)->traverse(address, visit, (void *)id);
    if (py_type_of(address) == cpython.module && reached)
        make_globals(FIELD(uintptr_t, address, PY_HEADER), MARK_ROOT);
}

static void catch_up(void)
{
    enum { AHEAD = 4 };
    while (next_in_queue < queue.count) {
        for (; next_in_queue < queue.count; next_in_queue++) {
            if (next_in_queue + AHEAD < queue.count)
                __builtin_prefetch((const void *)OBJECT(queue.items[next_in_queue + AHEAD])->self);
            guarded(expand, queue.items[next_in_queue]);
        }
        for (size_t i = 0; i < COUNT_OF(waiting); i++)
            guarded(follow_oldest_reference, 0);
    }
}

object_id python_objects_next(void)
{
    enum { AHEAD = 8 };
    catch_up();
    if (next_to_scan + AHEAD < queue.count)
        __builtin_prefetch((const void *)OBJECT(queue.items[next_to_scan + AHEAD])->self);
    return next_to_scan < queue.count ? queue.items[next_to_scan++] : 0;
}

static void add_frame(uintptr_t address)
{
    const py_frame *frame = (const py_frame *)address;
    object_id id =
        graph_add((struct object){.self = address, .marks = MARK_ROOT | MARK_DETAILED, .class = CLASS_FRAME});
    make_globals(FIELD(uintptr_t, frame, python.layout->frame_globals), MARK_ROOT | MARK_DETAILED);
    size_t count = py_local_count(frame_code(python.layout, frame));
    for (size_t i = 0; i < count; i++) {
        bool owned = false;
        uintptr_t value = py_local(frame, i, &owned);
        if (value)
            link_to(id, value, LINK_LOCAL, owned);
    }
}

static void add_thread(uintptr_t thread)
{
    const struct py_layout *layout = python.layout;
    object_id first = (object_id)graph.objects.count;
    for (const py_frame *frame = thread_top_frame(layout, (void *)thread); frame;
         frame = frame_previous(layout, frame))
        if (!frame_is_shim(layout, frame))
            guarded(add_frame, (uintptr_t)frame);
    for (object_id id = (object_id)graph.objects.count, depth = 0; id-- > first;)
        if (OBJECT(id)->class == CLASS_FRAME)
            OBJECT(id)->references = depth++;
}

// Fails if the thread that made the copy did not hold the GIL; modules are then found through the frames.
static void add_modules(uintptr_t unused)
{
    (void)unused;
    uintptr_t (*modules)(void) = symbol_in(python.object, "PyImport_GetModuleDict");
    object_id id = discover(modules(), 0);
    OBJECT(id)->marks |= MARK_ROOT;
}

static void add_collector_list(uintptr_t head)
{
    enum { FLAGS = 3 };
    uintptr_t at = FIELD(uintptr_t, head, 0) & ~(uintptr_t)FLAGS;
    if (!maps_find(at) || (FIELD(uintptr_t, at, 8) & ~(uintptr_t)FLAGS) != head)
        return;
    for (; at && at != head; at = FIELD(uintptr_t, at, 0) & ~(uintptr_t)FLAGS) {
        object_id id = discover(at + GC_HEADER, 0);
        OBJECT(id)->marks |= MARK_TRACKED;
    }
}

// The collector's own reasoning, on the objects that are not plainly alive: one that is referred to from
// outside the tracked objects is alive, and so is all that it leads to.

static object_id undecided(uintptr_t address)
{
    object_id id = address ? discover(address, 0) : 0;
    return (OBJECT(id)->marks & (MARK_TRACKED | MARK_REACHED | MARK_ALIVE)) == MARK_TRACKED ? id : 0;
}

static ARRAY(object_id) alive;

static int count_internal(uintptr_t address, void *context)
{
    (void)context;
    object_id id = undecided(address);
    OBJECT(id)->scratch++;
    return 0;
}

static int make_alive(uintptr_t address, void *context)
{
    (void)context;
    object_id id = undecided(address);
    if (id) {
        OBJECT(id)->marks |= MARK_ALIVE;
        ARRAY_ADD(alive, id);
    }
    return 0;
}

static void count_from(uintptr_t address)
{
    py_type_of(address)->traverse(address, count_internal, NULL);
}

static void spread_from(uintptr_t address)
{
    py_type_of(address)->traverse(address, make_alive, NULL);
}

static void imitate_collector(void)
{
    ARRAY(object_id) candidates = {0};
    for (object_id id = 1; id < graph.objects.count; id++)
        if ((OBJECT(id)->marks & (MARK_TRACKED | MARK_REACHED)) == MARK_TRACKED)
            ARRAY_ADD(candidates, id);
    for (size_t i = 0; i < candidates.count; i++)
        guarded(count_from, OBJECT(candidates.items[i])->self);
    for (size_t i = 0; i < candidates.count; i++)
        if (OBJECT(candidates.items[i])->references != OBJECT(candidates.items[i])->scratch)
            make_alive(OBJECT(candidates.items[i])->self, NULL);
    for (size_t i = 0; i < alive.count; i++)
        guarded(spread_from, OBJECT(alive.items[i])->self);
}

void python_objects_find(void)
{
    enum { NEXT_THREAD = 8, FIRST_LIST = 16, LAST_YOUNG_LIST = 32, LAST_LIST = 112 };
    cpython_find();
    uintptr_t (*main_interpreter)(void) = symbol_in(python.object, "PyInterpreterState_Main");
    uintptr_t (*first_thread)(uintptr_t) = symbol_in(python.object, "PyInterpreterState_ThreadHead");
    uintptr_t interpreter = python.is_initialized() ? main_interpreter() : 0;
    if (!interpreter)
        return;
    for (uintptr_t thread = first_thread(interpreter); maps_find(thread);
         thread = FIELD(uintptr_t, thread, NEXT_THREAD))
        guarded(add_thread, thread);
    guarded(add_modules, 0);
    catch_up();

    reached = 0;
    // The generations' list heads move a little between versions, and are easy to tell.
    for (size_t offset = FIRST_LIST; offset <= LAST_LIST; offset += 8)
        guarded(add_collector_list, interpreter + python.layout->interpreter_gc + offset);
    catch_up();
    // Asking a wrapper for its dict may have made one, which is in the youngest generation.
    for (size_t offset = FIRST_LIST; offset <= LAST_YOUNG_LIST; offset += 8)
        guarded(add_collector_list, interpreter + python.layout->interpreter_gc + offset);
    imitate_collector();
}

static const struct py_type *type_if_readable(uintptr_t address)
{
    return address % 8 == 0 && maps_find(address) ? py_type_of(address) : NULL;
}

// Only something whose own type is `type` can be trusted to have a type's flags.
static bool is_type(uintptr_t address)
{
    const struct py_type *metatype = type_if_readable(address);
    return type_if_readable((uintptr_t)metatype) == cpython.type && metatype && metatype->flags & TYPE_TYPE;
}

object_id python_object_in(object_id block, uintptr_t address)
{
    uintptr_t offset = address - OBJECT(block)->address;
    if (offset % GC_HEADER || offset > 2 * (uintptr_t)GC_HEADER || offset + PY_HEADER > OBJECT(block)->size ||
        FIELD(uint64_t, address, 0) - 1 >= 1U << 24 || !is_type(FIELD(uintptr_t, address, 8)))
        return 0;
    const struct py_type *type = py_type_of(address);
    bool fits = type->flags & TYPE_STR || offset + type->basic_size <= OBJECT(block)->size;
    return fits ? enlist(block, address) : 0;
}

bool python_buffer_is_spare(object_id block)
{
    return OBJECT(block)->size >= GC_HEADER + PY_HEADER && maps_find(OBJECT(block)->address) &&
           is_type(FIELD(uintptr_t, OBJECT(block)->address, GC_HEADER + 8));
}

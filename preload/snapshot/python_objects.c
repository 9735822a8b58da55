// Python's objects: first those that frames and modules lead to, then the rest of the collector's lists.
#include "preload/core/symbols.h"
#include "preload/core/table.h"
#include "preload/snapshot/cpython.h"
#include "preload/snapshot/inherited.h"
#include "preload/snapshot/maps.h"
#include "preload/snapshot/walk.h"

static ARRAY(object_id) queue, to_scan;
static size_t next_in_queue, next_to_scan;
static uint16_t reached;        // MARK_REACHED until the roots are exhausted
static object_id variables_end; // the old objects before it are frames' variables, and sys.modules
static struct table wrapper_types, added_frames;

// PyTorch's tp_traverse reports what the collector may act on, which is sometimes more than the object holds
// and sometimes nothing. Its wrappers' fields are read directly instead.
static bool is_torch_wrapper(uintptr_t object)
{
    const struct py_type *type = py_type_of(object);
    if (!(type->flags & TYPE_HEAP)) {
        size_t fields = type->basic_size - python.layout->header;
        uintptr_t first = fields == 8 || fields == 16 ? PY_FIELD(uintptr_t, object, PY_HEADER) : 0;
        return may_be_young(first) && SORT(block_at(first).id)->class == CLASS_NODE;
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

// The last answer for each sort of block nearly always serves again.
static struct recent_sort {
    uintptr_t type;
    uint32_t bare_and_offset, sort;
} recent[1024];

ALWAYS_INLINE uint32_t python_sort(uint32_t bare, const struct py_type *type, uintptr_t offset)
{
    uint32_t key = bare | offset << SORT_BITS;
    struct recent_sort *slot = &recent[(bare + ((uintptr_t)type >> 5)) % COUNT_OF(recent)];
    if (UNLIKELY(slot->type != (uintptr_t)type || slot->bare_and_offset != key)) {
        struct sort sort = graph.sorts.items[bare];
        sort.offset = offset;
        sort.class = CLASS_PYTHON;
        sort.type = type->name;
        sort.traits |= TRAIT_COUNTED;
        *slot = (struct recent_sort){(uintptr_t)type, key, graph_sort(&sort)};
    }
    return slot->sort;
}

ALWAYS_INLINE object_id enlist(struct found block, uintptr_t address)
{
    const struct py_type *type = py_type_of(address);
    bool is_leaf = holds_nothing(type);
    struct object *object = OBJECT(block.id);
    object->sort = python_sort(object->sort, type, address - block.address);
    object->marks |= reached;
    object_set_references(block.id, py_count(address));
    if (!is_leaf)
        ARRAY_ADD(queue, block.id);
    return block.id;
}

// Returns 0 for an old object that holds nothing, as it cannot matter, and for one that was left out.
static object_id discover(uintptr_t address, object_id met_in)
{
    struct found block = may_be_young(address) ? block_at(address) : (struct found){0};
    const struct sort *sort = SORT(block.id);
    if (sort->class == CLASS_PYTHON_BUFFER && address - block.address <= MOST_BEFORE_OBJECT)
        return enlist(block, address);
    if (block.address + sort->offset == address && class_is_python_object(sort->class))
        return block.id;
    if (holds_nothing(py_type_of(address)) || (inherited.passed && inherited_object_was_passed(address)))
        return 0;
    object_id id = old_exactly_at(address);
    if (id)
        return id;
    id = object_add(address, (struct block){0}, &(struct sort){0}, 0);
    OBJECT(id)->holder = reached ? met_in : 0;
    object_register(id);
    return enlist((struct found){id, address}, address);
}

object_id python_object_at(uintptr_t address)
{
    return discover(address, 0);
}

// Between old objects that are plainly alive, the way by which each was first met is enough, unless that is a
// variable, which may only borrow it.
static void link_to(object_id holder, uintptr_t address, enum link link, bool owned)
{
    object_id id = discover(address, holder);
    if (!id)
        return;
    if (owned)
        object_explain(id);
    if ((OBJECT(id)->marks & (MARK_YOUNG | MARK_REACHED)) == MARK_REACHED &&
        !(OBJECT(holder)->marks & (MARK_YOUNG | MARK_DETAILED)) &&
        (id >= variables_end || py_count(address) >= CROWD))
        return;
    if (py_count(address) < CROWD || !graph_has_edge_like(holder, id))
        graph_link(holder, id, link);
}

// Nearly every reference leads to several cache misses in a row. So references are followed in batches, and
// each miss is begun for the whole batch before any is waited for.
static struct batch {
    struct reference {
        uintptr_t address;
        object_id holder;
        bool is_storage; // of a dict or a list
        bool young;
    } references[64];
    size_t count;
    volatile size_t next; // so that after a fault the rest are followed
} batch;

static void prefetch_batch(uintptr_t unused)
{
    (void)unused;
    struct reference *end = batch.references + batch.count;
    for (struct reference *each = batch.references; each < end; each++) {
        each->young = may_be_young(each->address);
        if (each->young)
            prefetch_directory_at(each->address);
        else if (each->is_storage || holds_nothing(py_type_of(each->address)))
            each->address = 0;
        else
            prefetch_slot_at(each->address);
    }
    for (const struct reference *each = batch.references; each < end; each++) {
        if (each->young)
            prefetch_block_at(each->address);
        else if (each->address)
            prefetch_object_at(each->address);
    }
}

static void follow_rest_of_batch(uintptr_t unused)
{
    (void)unused;
    while (batch.next < batch.count) {
        const struct reference *each = &batch.references[batch.next++];
        if (each->address && each->is_storage)
            pointer_to_storage(each->holder, each->address);
        else if (each->address)
            link_to(each->holder, each->address, LINK_REFERENCE, true);
    }
}

static void follow_batch(void)
{
    guarded(prefetch_batch, 0);
    while (!guarded(follow_rest_of_batch, 0))
        continue;
    batch.count = batch.next = 0;
}

ALWAYS_INLINE void add_to_batch(struct reference reference)
{
    batch.references[batch.count++] = reference;
    if (batch.count == COUNT_OF(batch.references))
        follow_batch();
}

static int visit(uintptr_t address, void *holder)
{
    if (address) {
        __builtin_prefetch((const void *)address);
        add_to_batch((struct reference){address, .holder = (object_id)(uintptr_t)holder});
    }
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
        struct sort sort = *SORT(id);
        sort.class = CLASS_GLOBALS;
        object_set_sort(id, &sort);
        OBJECT(id)->marks |= marks;
    }
}

ALWAYS_INLINE void add_storage(object_id container, uintptr_t address)
{
    if (address)
        add_to_batch((struct reference){address, container, .is_storage = true});
}

static int count_visit(uintptr_t address, void *count)
{
    (void)address;
    ++*(size_t *)count;
    return 0;
}

// A dict whose keys are all strings does not show them to the collector. Those of a small one are names,
// which others hold too.
static void visit_string_keys(uintptr_t dict, uintptr_t id)
{
    enum { SMALL_DICT = 16 };
    size_t length = PY_FIELD(size_t, dict, PY_HEADER);
    size_t visits = 0;
    if (length <= SMALL_DICT ||
        !(OBJECT(id)->marks & MARK_YOUNG || may_be_young(PY_FIELD(uintptr_t, dict, PY_HEADER + 16))))
        return;
    cpython.dict->traverse(dict, count_visit, &visits);
    uintptr_t key = 0;
    uintptr_t value = 0;
    for (ptrdiff_t position = 0; visits <= length && cpython.dict_next(dict, &position, &key, &value);)
        visit(key, (void *)id);
}

static void add_if_suspended(uintptr_t frame_object);

static void expand(uintptr_t id)
{
    uintptr_t address = object_self(id);
    // A plain container points only at its own storage, which can be claimed now, while it is in the cache.
    const struct py_type *type = py_type_of(address);
    if (type == cpython.dict) {
        add_storage(id, PY_FIELD(uintptr_t, address, DICT_KEYS));
        add_storage(id, PY_FIELD(uintptr_t, address, DICT_VALUES));
    } else if (type == cpython.list) {
        add_storage(id, PY_FIELD(uintptr_t, address, LIST_ITEMS));
    } else if (type != cpython.tuple) {
        ARRAY_ADD(to_scan, id);
    }
    if (!py_raw_count(address) || !can_traverse(address)) // the first: it is being freed
        return;
    if (type == cpython.frame) {
        if (table_find(&added_frames, address, 0)) // in 3.10 a running frame is an object too
            return;
        add_if_suspended(address);
    }
    if (is_torch_wrapper(address)) {
        OBJECT(id)->marks |= MARK_TORCH;
        const uintptr_t *dict = py_dict_of(address);
        visit(dict ? *dict : 0, (void *)id);
        if (type->flags & TYPE_HEAP && may_be_young(py_type_object(type)))
            visit(py_type_object(type), (void *)id);
        return;
    }
    py_type_of(address)->traverse(address, visit, (void *)id);
    if (type->flags & TYPE_DICT)
        visit_string_keys(address, id);
    if (py_type_of(address) == cpython.module && reached)
        make_globals(PY_FIELD(uintptr_t, address, PY_HEADER), MARK_ROOT);
}

// The object's own memory must have arrived before it can say where its storage is.
ALWAYS_INLINE void prefetch_queue(void)
{
    enum { FAR = 16, NEAR = 8 };
    if (next_in_queue + FAR >= queue.count)
        return;
    __builtin_prefetch((const void *)object_self(queue.items[next_in_queue + FAR]));
    uintptr_t near = object_self(queue.items[next_in_queue + NEAR]);
    if (py_type_of(near) == cpython.dict || py_type_of(near) == cpython.list)
        __builtin_prefetch(
            PY_FIELD(const void *, near, py_type_of(near) == cpython.dict ? DICT_KEYS : LIST_ITEMS));
}

static void expand_rest_of_queue(uintptr_t unused)
{
    (void)unused;
    while (next_in_queue < queue.count) {
        object_id id = queue.items[next_in_queue++];
        __atomic_signal_fence(__ATOMIC_SEQ_CST); // it must be gone if it faults
        expand(id);
        prefetch_queue();
    }
}

static void catch_up(void)
{
    while (next_in_queue < queue.count || batch.count) {
        guarded(expand_rest_of_queue, 0);
        follow_batch();
    }
}

object_id python_objects_next(void)
{
    enum { AHEAD = 8 };
    catch_up();
    if (next_to_scan + AHEAD < to_scan.count)
        __builtin_prefetch((const void *)object_self(to_scan.items[next_to_scan + AHEAD]));
    if (next_to_scan < to_scan.count)
        return to_scan.items[next_to_scan++];
    ARRAY_RELEASE(queue);
    ARRAY_RELEASE(to_scan);
    next_in_queue = next_to_scan = 0;
    return 0;
}

static void add_frame(uintptr_t address)
{
    const py_frame *frame = (const py_frame *)address;
    object_id id = object_add(address, (struct block){0}, &(struct sort){.class = CLASS_FRAME},
                              MARK_ROOT | MARK_DETAILED);
    make_globals(FIELD(uintptr_t, frame, python.layout->frame_globals), MARK_ROOT | MARK_DETAILED);
    size_t count = py_local_count(frame_code(python.layout, frame));
    for (size_t i = 0; i < count; i++) {
        bool owned = false;
        uintptr_t value = py_local(frame, i, &owned);
        if (value)
            link_to(id, value, LINK_LOCAL, owned);
    }
}

// A frame that is on no thread's stack may have a stale link to the C stack, so only its own mapping is
// followed.
static void add_frames(const py_frame *top, const struct mapped *within)
{
    const struct py_layout *layout = python.layout;
    object_id first = (object_id)graph.objects.count;
    for (const py_frame *frame = top; frame; frame = frame_previous(layout, frame)) {
        if (within &&
            (maps_find((uintptr_t)frame) != within || table_find(&added_frames, (uintptr_t)frame, 0)))
            break;
        need_room(table_put(&added_frames, (uintptr_t)frame, 0, (void *)frame));
        if (!frame_is_shim(layout, frame))
            guarded(add_frame, (uintptr_t)frame);
    }
    for (object_id id = (object_id)graph.objects.count, depth = 0; id-- > first;)
        if (SORT(id)->class == CLASS_FRAME)
            object_set_sort(id, &(struct sort){.class = CLASS_FRAME, .length = depth++});
}

static void add_thread(uintptr_t thread)
{
    add_frames(thread_top_frame(python.layout, (void *)thread), NULL);
}

// A call that belongs to a thread, yet is on no thread's stack, is suspended, as a greenlet's is.
static void add_if_suspended(uintptr_t frame_object)
{
    const py_frame *frame = py_frame_in(frame_object);
    if (py_frame_is_threads(frame_object))
        add_frames(frame, maps_find((uintptr_t)frame));
}

bool python_buffer_is_frame(object_id block)
{
    struct found found = {block, object_address(block)};
    uintptr_t object = found.address + py_gc_links();
    return object_block(block).size >= py_gc_links() + python.layout->header &&
           py_type_of(object) == cpython.frame && python_object_in(found, object);
}

// Fails if the thread that made the copy did not hold the GIL; modules are then found through the frames.
static void add_modules(uintptr_t unused)
{
    (void)unused;
    uintptr_t (*modules)(void) = symbol_in(python.object, "PyImport_GetModuleDict");
    object_id id = discover(modules(), 0);
    OBJECT(id)->marks |= MARK_ROOT;
}

void python_objects_find(void)
{
    enum { NEXT_THREAD = 8 };
    reached = MARK_REACHED;
    memset(recent, 0, sizeof recent);
    added_frames = (struct table){0};
    uintptr_t (*first_thread)(uintptr_t) = symbol_in(python.object, "PyInterpreterState_ThreadHead");
    uintptr_t interpreter = python.is_initialized() ? python.main_interpreter() : 0;
    if (!interpreter)
        return;
    for (uintptr_t thread = first_thread(interpreter); maps_find(thread);
         thread = FIELD(uintptr_t, thread, NEXT_THREAD))
        guarded(add_thread, thread);
    guarded(add_modules, 0);
    variables_end = (object_id)graph.objects.count;
    catch_up();

    reached = 0;
    collector_find_tracked(interpreter, false);
    catch_up();
    collector_find_tracked(interpreter, true); // asking a wrapper for its dict may have made one
    collector_imitate();
}

static bool is_readable(uintptr_t address)
{
    return address % 8 == 0 && maps_find(address);
}

// Only something whose own type is `type` can be trusted to have a type's flags.
bool python_has_type(uintptr_t address)
{
    uintptr_t type = PY_FIELD(uintptr_t, address, PY_TYPE);
    uintptr_t metatype = is_readable(type) ? PY_FIELD(uintptr_t, type, PY_TYPE) : 0;
    return is_readable(metatype) && py_type_of(metatype) == cpython.type &&
           py_as_type(metatype)->flags & TYPE_TYPE;
}

static bool is_live_object(uintptr_t address)
{
    uint64_t count = python.layout->free_threaded ? py_count(address) : py_raw_count(address);
    return count - 1 < 1U << 24 && python_has_type(address);
}

object_id python_object_in(struct found block, uintptr_t address)
{
    uintptr_t offset = address - block.address;
    uint64_t size = object_block(block.id).size;
    if (offset % PRE_HEADER || offset > MOST_BEFORE_OBJECT || offset + python.layout->header > size ||
        !is_live_object(address))
        return 0;
    const struct py_type *type = py_type_of(address);
    bool fits = type->flags & TYPE_STR || offset + type->basic_size <= size;
    return fits ? enlist(block, address) : 0;
}

static bool looks_alive;

static void read_count_and_type(uintptr_t address)
{
    looks_alive = is_live_object(address);
}

bool python_buffer_is_object(object_id block)
{
    return object_block(block).size >= python.layout->header &&
           guarded(read_count_and_type, object_address(block)) && looks_alive;
}

bool python_buffer_is_spare(object_id block)
{
    uintptr_t object = object_address(block) + py_gc_links();
    return object_block(block).size >= py_gc_links() + python.layout->header &&
           maps_find(object_address(block)) && python_has_type(object) &&
           (py_gc_links() || !py_raw_count(object));
}

// Finds pointers by reading every word of an object. Any word may look like one by chance or be left over, so
// each edge gets a rank, and check.c decides.
#include "preload/snapshot/cpython.h"
#include "preload/snapshot/maps.h"
#include "preload/snapshot/walk.h"

enum { META_GRAD_END = 64, BARREN_WORDS = 32768 };

// What a word points at, if it could own it.
static object_id target_of(uintptr_t word, bool thorough)
{
    bool may_be_young = graph_may_be_young(word);
    if (!may_be_young && (!thorough || word % 8 || word < 0x10000 || word >> 47))
        return 0;
    object_id id = may_be_young ? graph_block_at(word) : 0;
    // A stand-in or unified device may keep its memory inside a host mapping.
    object_id exact = !id || OBJECT(id)->size >= PAGE ? graph_exactly(word) : 0;
    if (exact || !id)
        return exact;
    const struct object *object = OBJECT(id);
    if (object->marks & MARK_SHARED) {
        bool has_control_block = !(object->marks & MARK_CONTROL) && object->self == object->address;
        return word != object->address || has_control_block    ? 0
               : object->other && object->marks & MARK_CONTROL ? object->other
                                                               : id;
    }
    if (object->marks & MARK_COUNTED || object->class >= CLASS_TENSOR) {
        if (object->class != CLASS_PYTHON_BUFFER)
            return word == object->self ? id : 0;
        python_object_in(id, word);
    }
    // The allocator's own pointers to the next chunk fall in a block's last word.
    return word == object->address || word + 8 < object->address + object->size ? id : 0;
}

// A node copies scalars with their padding, and so with whatever pointers lay on the stack.
static bool may_own(object_id holder, object_id id)
{
    const struct object *target = OBJECT(id);
    enum object_class class = OBJECT(holder)->class;
    if (target->class == CLASS_META)
        return class == CLASS_TENSOR;
    if (target->class == CLASS_DATA)
        return class != CLASS_NODE;
    bool is_vector = target->class == CLASS_BLOCK && !(target->marks & MARK_COUNTED) && target->references;
    return !is_vector || class != CLASS_NODE || target->references == holder;
}

void pointer_consider(object_id holder, uintptr_t word, enum rank rank, enum link link, uint32_t name)
{
    object_id id = target_of(word, rank <= RANK_UNTYPED);
    if (!id || id == holder)
        return;
    // Only a pointer to the start says "owner".
    bool inner = word != OBJECT(id)->address && !(OBJECT(id)->marks & MARK_COUNTED) &&
                 OBJECT(id)->class != CLASS_PYTHON_BUFFER;
    graph_link(holder, id, link, rank < RANK_UNTYPED && (inner || !may_own(holder, id)) ? RANK_UNTYPED : rank,
               name);
}

// Three words of begin, end and capacity. What lies past the end is left over from removed items.
static void find_vectors(uintptr_t id)
{
    const uintptr_t *words = (const uintptr_t *)OBJECT(id)->self;
    size_t count = (OBJECT(id)->address + OBJECT(id)->size - OBJECT(id)->self) / 8;
    for (size_t i = 0; i + 2 < count && i < BARREN_WORDS; i++) {
        if (words[i] > words[i + 1] || words[i + 1] > words[i + 2] || !graph_may_be_young(words[i]))
            continue;
        struct object *items = OBJECT(graph_block_at(words[i]));
        if (items->address == words[i] && items->address + items->size == words[i + 2] &&
            items->size < UINT32_MAX && items->class <= CLASS_NATIVE) {
            items->scratch = (uint32_t)(words[i + 1] - words[i] + 1);
            items->marks |= OBJECT(id)->marks & MARK_TORCH;
            if (!(items->marks & MARK_COUNTED))
                items->references = id;
        }
    }
}

static void consider_from_meta(object_id meta, uintptr_t word, size_t offset)
{
    const struct object *target = OBJECT(target_of(word, false));
    if (target->class == CLASS_NODE && strstr(target->type, "14AccumulateGradE")) // grad_accumulator_ is weak
        return;
    bool grad = target->class == CLASS_TENSOR && offset < META_GRAD_END; // a view's base comes much later
    pointer_consider(meta, word, RANK_OWNER, grad ? LINK_GRAD : LINK_POINTER, 0);
}

// A storage may start anywhere in memory that something else allocated.
static void find_data(object_id storage, uintptr_t word)
{
    object_id data = graph_may_be_young(word) ? 0 : graph_block_at(word);
    if (data)
        graph_link(storage, data, LINK_POINTER, RANK_UNTYPED, 0);
}

static void scan_native(uintptr_t id)
{
    const struct object object = *OBJECT(id);
    size_t length = object.scratch ? object.scratch - 1 : object.address + object.size - object.self;
    enum rank rank = object.marks & MARK_TORCH ? RANK_OWNER : object.type ? RANK_TYPED : RANK_UNTYPED;
    uintptr_t twin = object.other ? OBJECT(object.other)->self : 0;
    size_t last_found = 0;
    // A long stretch without a pointer means an array of numbers.
    for (size_t offset = 0; offset + 8 <= length && offset - last_found < 8 * (size_t)BARREN_WORDS;
         offset += 8) {
        uintptr_t word = FIELD(uintptr_t, object.self, offset);
        if (word < 0x10000 || (word & ~(uintptr_t)1) == twin)
            continue;
        size_t edges = graph.edges.count;
        if (object.class == CLASS_META)
            consider_from_meta(id, word, offset);
        else
            pointer_consider(id, word, rank, LINK_POINTER, 0);
        if (object.class == CLASS_STORAGE && offset <= 24)
            find_data(id, word);
        last_found = graph.edges.count > edges ? offset : last_found;
    }
}

// A tensor, a storage or a node points back at its Python object, and which of the two owns the other changes
// with the version and with who else holds them. The analyzer treats them as one; only the counts must come
// out right.
static bool join_twins(object_id wrapper, object_id id)
{
    struct object *native = OBJECT(id);
    if (native->class != CLASS_TENSOR && native->class != CLASS_STORAGE && native->class != CLASS_NODE)
        return false;
    uintptr_t back = 0;
    for (uintptr_t at = native->self; at + 8 <= native->address + native->size && !back; at += 8)
        if ((FIELD(uintptr_t, at, 0) & ~(uintptr_t)1) == OBJECT(wrapper)->self)
            back = FIELD(uintptr_t, at, 0);
    if (!back || native->other)
        return back;
    bool both_count = !(native->marks & MARK_SHARED) && FIELD(int64_t, native->self, 8) < 0; // from 2.10 on
    bool flipped = !both_count && (back & 1 || strstr(native->type, "6PyNodeE"));
    native->other = wrapper;
    native->seen += !flipped;
    OBJECT(wrapper)->seen += flipped || (both_count && native->references > 1);
    graph_link(wrapper, id, LINK_TWIN, RANK_CERTAIN, 0);
    return true;
}

static void consider_from_python(object_id id, uintptr_t word, bool traversed)
{
    object_id target = target_of(word, !traversed);
    if (!target || (traversed && class_is_python_object(OBJECT(target)->class)) || join_twins(id, target))
        return;
    if (OBJECT(target)->class != CLASS_PYTHON_BUFFER) {
        pointer_consider(id, word, RANK_OWNER, LINK_POINTER, 0);
    } else if (!(OBJECT(target)->marks & MARK_CLAIMED)) {
        OBJECT(target)->marks |= MARK_CLAIMED;
        graph_link(id, target, LINK_POINTER, RANK_CERTAIN, 0);
    }
}

static void scan_python(uintptr_t id)
{
    const struct object object = *OBJECT(id);
    const struct py_type *type = py_type_of(object.self);
    if (!(type->flags & TYPE_HAS_GC) && type->flags & (TYPE_INT | TYPE_BYTES | TYPE_STR))
        return;
    bool traversed = type->flags & TYPE_HAS_GC && !(object.marks & MARK_TORCH);
    // Before the collector's header there may be a pointer to the attributes' values.
    for (uintptr_t at = object.address; object.address && at + GC_HEADER < object.self; at += 8)
        consider_from_python(id, FIELD(uintptr_t, at, 0) & ~(uintptr_t)3, true);
    // A static type is shorter than its metatype says.
    size_t size = type->flags & TYPE_TYPE && !(((const struct py_type *)object.self)->flags & TYPE_HEAP)
                      ? 0
                      : type->basic_size;
    const uintptr_t *dict = object.marks & MARK_TORCH ? cpython.dict_place(object.self) : NULL;
    for (uintptr_t at = object.self + PY_HEADER; at + 8 <= object.self + size; at += 8)
        if ((const uintptr_t *)at != dict && (!traversed || graph_may_be_young(FIELD(uintptr_t, at, 0))))
            consider_from_python(id, FIELD(uintptr_t, at, 0), traversed);
}

// A deque's blocks and an OrderedDict's nodes are lists, of which the owner holds only the ends.
static void follow_chain(uintptr_t edge_index)
{
    enum { ORDERED_NODE = 32, DEQUE_BLOCK = 528 };
    const struct edge edge = graph.edges.items[edge_index];
    uint64_t size = OBJECT(edge.to)->size;
    for (object_id id = edge.to; size == ORDERED_NODE || size == DEQUE_BLOCK;) {
        uintptr_t next = FIELD(uintptr_t, OBJECT(id)->address, size - 8);
        id = graph_block_at(next);
        if (OBJECT(id)->address != next || OBJECT(id)->size != size ||
            OBJECT(id)->class != CLASS_PYTHON_BUFFER || OBJECT(id)->marks & MARK_CLAIMED)
            return;
        OBJECT(id)->marks |= MARK_CLAIMED;
        graph_link(edge.from, id, LINK_POINTER, RANK_CERTAIN, 0);
    }
}

// How much of a running frame's value stack is in use is not recorded, and the rest is left over.
static void scan_frame(uintptr_t id)
{
    const py_frame *frame = (const py_frame *)OBJECT(id)->self;
    const py_object *code = frame_code(python.layout, frame);
    size_t locals = python.layout->frame_locals / 8;
    size_t stack = locals + py_local_count(code);
    for (size_t i = 0; i < stack + FIELD(int, code, python.layout->code_stack_size); i++) {
        uintptr_t word = FIELD(uintptr_t, frame, 8 * i);
        if ((i < locals || i >= stack) && class_is_python_object(OBJECT(target_of(word, true))->class))
            pointer_consider(id, word, RANK_UNTYPED, LINK_TEMPORARY, 0);
    }
}

static bool is_scanned(const struct object *object)
{
    return object->class < CLASS_PYTHON && object->class != CLASS_DATA && !(object->marks & MARK_OPAQUE);
}

void pointers_find_in_python(void)
{
    size_t first_edge = graph.edges.count;
    for (object_id id = 0; (id = python_objects_next());)
        guarded(scan_python, id);
    for (size_t i = first_edge, end = graph.edges.count; i < end; i++)
        if (OBJECT(graph.edges.items[i].to)->class == CLASS_PYTHON_BUFFER)
            guarded(follow_chain, i);
}

// Memory from Python's allocator that no object has claimed: a C module's structure, or a dead object on a
// free list.
static void scan_buffer(uintptr_t id)
{
    if (python_buffer_is_spare(id)) { // a collection empties the free lists
        OBJECT(id)->marks |= MARK_TRACKED;
        return;
    }
    for (size_t offset = 0; offset + 8 <= OBJECT(id)->size && offset < 8 * (size_t)BARREN_WORDS; offset += 8)
        pointer_consider(id, FIELD(uintptr_t, OBJECT(id)->address, offset), RANK_STACK, LINK_POINTER, 0);
}

void pointers_find(void)
{
    object_id known = (object_id)graph.objects.count;
    for (object_id id = 1; id < known; id++) {
        if (is_scanned(OBJECT(id)))
            guarded(find_vectors, id);
        else if (OBJECT(id)->class == CLASS_FRAME)
            guarded(scan_frame, id);
    }
    pointers_find_in_python(); // first, so that twins are known when their C++ halves are read
    for (object_id id = 1; id < known; id++)
        if (is_scanned(OBJECT(id)))
            guarded(scan_native, id);
    pointers_find_in_python();
    for (object_id id = 1; id < graph.blocks_end; id++)
        if (OBJECT(id)->class == CLASS_PYTHON_BUFFER && !(OBJECT(id)->marks & MARK_CLAIMED))
            guarded(scan_buffer, id);
}

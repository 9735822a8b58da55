// Finds pointers by reading every word of an object. Any word may look like one by chance or be left over, so
// each edge gets a rank, and check.c decides.
#include "preload/blocks/keepers.h"
#include "preload/snapshot/cpython.h"
#include "preload/snapshot/describe.h"
#include "preload/snapshot/maps.h"
#include "preload/snapshot/walk.h"

enum {
    FIRST_FIELD = 16, // after the vtable and the counts
    META_GRAD_END = 64,
    BARREN_WORDS = 32768
};

// What a word points at, if it could own it.
ALWAYS_INLINE struct found target_of(uintptr_t word, bool thorough)
{
    static const struct found none;
    bool young = may_be_young(word);
    if (!young && (!thorough || word % 8 || word < 0x10000 || word >> ARCH_ADDRESS_BITS))
        return none;
    struct found block = young ? block_at(word) : none;
    const struct sort *sort = SORT(block.id);
    // A stand-in or unified device may keep its memory inside a host mapping.
    object_id exact =
        young && (!block.id || object_block(block.id).size >= SMALL_PAGE) ? young_exactly_at(word) : 0;
    if (!exact && !block.id && thorough)
        exact = old_exactly_at(word);
    if (exact || !block.id)
        return (struct found){exact, word};
    if (sort->traits & TRAIT_SHARED) {
        bool has_control_block = !(sort->traits & TRAIT_CONTROL) && !sort->offset;
        object_id managed = type_managed_by(block.id);
        return word != block.address || has_control_block ? none
               : managed                                  ? (struct found){managed, word}
                                                          : block;
    }
    if (sort->traits & TRAIT_COUNTED || sort->class >= CLASS_TENSOR) {
        if (sort->class != CLASS_PYTHON_BUFFER)
            return word == block.address + sort->offset ? block : none;
        python_object_in(block, word);
    }
    // The allocator's own pointers to the next chunk fall in a block's last word.
    return word == block.address || word + 8 < object_end(block.id) ? block : none;
}

// A node copies scalars with their padding, and so with whatever pointers lay on the stack.
static bool may_own(object_id holder, object_id id)
{
    const struct sort *target = SORT(id);
    enum object_class class = SORT(holder)->class;
    if (target->class == CLASS_META)
        return class == CLASS_TENSOR;
    if (target->class == CLASS_DATA)
        return class != CLASS_NODE;
    bool is_vector = target->class == CLASS_BLOCK && !(target->traits & TRAIT_COUNTED) && target->length;
    return !is_vector || class != CLASS_NODE || OBJECT(id)->holder == holder;
}

static void suggest(object_id holder, uintptr_t word, struct found target, enum rank rank, enum link link,
                    uint32_t slot)
{
    if (!target.id || target.id == holder)
        return;
    // Only a pointer to the start says "owner".
    bool inner = word != target.address && !(SORT(target.id)->traits & TRAIT_COUNTED) &&
                 SORT(target.id)->class != CLASS_PYTHON_BUFFER;
    bool doubted = rank < RANK_UNTYPED && (inner || !may_own(holder, target.id));
    graph_suggest(holder, target.id, link, doubted ? RANK_UNTYPED : rank, slot);
}

bool pointer_could_own(uintptr_t word)
{
    return target_of(word, false).id;
}

void pointer_consider(object_id holder, uintptr_t word, enum rank rank, enum link link, uint32_t slot)
{
    suggest(holder, word, target_of(word, rank <= RANK_UNTYPED), rank, link, slot);
}

// Three words of begin, end and capacity. What lies past the end is left over from removed items.
static void find_vectors(uintptr_t id)
{
    const uintptr_t *words = (const uintptr_t *)object_self(id);
    size_t count = (object_end(id) - (uintptr_t)words) / 8;
    for (size_t i = 0; i + 2 < count && i < BARREN_WORDS; i++) {
        if (words[i + 2] - words[i] >= UINT32_MAX || words[i + 1] - words[i] > words[i + 2] - words[i] ||
            !may_be_young(words[i]))
            continue;
        struct found items = block_at(words[i]);
        struct sort sort = *SORT(items.id);
        if (items.address != words[i] || object_end(items.id) != words[i + 2] || sort.class > CLASS_NATIVE)
            continue;
        sort.length = (uint32_t)(words[i + 1] - words[i] + 1);
        object_set_sort(items.id, &sort);
        OBJECT(items.id)->marks |= OBJECT(id)->marks & MARK_TORCH;
        if (!(sort.traits & (TRAIT_COUNTED | TRAIT_CONTROL)))
            OBJECT(items.id)->holder = id;
    }
}

static void consider_from_meta(object_id meta, uintptr_t word, struct found found, size_t offset)
{
    const struct sort *target = SORT(found.id);
    if (target->class == CLASS_NODE && strstr(target->type, "14AccumulateGradE")) // grad_accumulator_ is weak
        return;
    bool grad = target->class == CLASS_TENSOR && offset < META_GRAD_END; // a view's base comes much later
    suggest(meta, word, found, RANK_OWNER, grad ? LINK_GRAD : LINK_POINTER, 0);
}

// A storage may start anywhere in memory that something else allocated.
static void find_data(object_id storage, uintptr_t word)
{
    object_id data = may_be_young(word) ? 0 : block_at(word).id;
    if (data)
        graph_suggest(storage, data, LINK_POINTER, RANK_UNTYPED, 0);
}

// A tensor's first field is its storage, and a storage's is its data. Those edges need no entry.
static bool link_first_field(object_id id, struct found target, uintptr_t word)
{
    enum object_class class = SORT(id)->class;
    bool fits = class == CLASS_TENSOR ? SORT(target.id)->class == CLASS_STORAGE
                                      : class == CLASS_STORAGE && SORT(target.id)->class == CLASS_DATA;
    if (!fits || word != target.address || OBJECT(target.id)->holder || !graph.large)
        return false;
    object_explain(target.id);
    graph_link(id, target.id, LINK_POINTER);
    return true;
}

// Whether a tensor is a small view depends on its elements, so a summary must not mix few with many. They are
// read now, while the tensor is in the cache.
static void note_elements(object_id tensor)
{
    struct sort sort = *SORT(tensor);
    sort.magnitude = magnitude(describe_tensor_elements(tensor));
    object_set_sort(tensor, &sort);
}

static void scan_native(uintptr_t id)
{
    const struct sort sort = *SORT(id);
    uintptr_t self = object_self(id);
    size_t length = sort.length ? sort.length - 1 : object_end(id) - self;
    enum rank rank = OBJECT(id)->marks & MARK_TORCH ? RANK_OWNER : sort.type ? RANK_TYPED : RANK_UNTYPED;
    uintptr_t twin = OBJECT(id)->marks & MARK_TWIN ? object_self(OBJECT(id)->holder) : 0;
    uintptr_t linked = 0;
    size_t last_found = 0;
    // A long stretch without a pointer means an array of numbers. A typed object starts with its vtable.
    for (size_t offset = sort.type && !sort.offset ? 8 : 0;
         offset + 8 <= length && offset - last_found < 8 * (size_t)BARREN_WORDS; offset += 8) {
        uintptr_t word = FIELD(uintptr_t, self, offset);
        if (word - 0x10000 >= (uintptr_t)1 << ARCH_ADDRESS_BITS || (word & ~(uintptr_t)1) == twin ||
            word == linked)
            continue;
        size_t edges = graph.edges.count;
        struct found target = target_of(word, true);
        if (offset == FIRST_FIELD && link_first_field(id, target, word))
            linked = word;
        else if (target.id && sort.class == CLASS_META)
            consider_from_meta(id, word, target, offset);
        else if (target.id)
            suggest(id, word, target, rank, LINK_POINTER, 0);
        if (sort.class == CLASS_STORAGE && offset >= FIRST_FIELD && offset <= FIRST_FIELD + 8)
            find_data(id, word);
        last_found = graph.edges.count > edges ? offset : last_found;
    }
    if (sort.class == CLASS_TENSOR && graph.large)
        note_elements(id);
}

// A tensor, a storage or a node points back at its Python object, and which of the two owns the other changes
// with the version and with who else holds them. The analyzer treats them as one; only the counts must come
// out right.
static bool join_twins(object_id wrapper, object_id id)
{
    const struct sort *native = SORT(id);
    if (native->class != CLASS_TENSOR && native->class != CLASS_STORAGE && native->class != CLASS_NODE)
        return false;
    uintptr_t self = object_self(id);
    uintptr_t back = 0;
    for (uintptr_t at = self, end = object_end(id), wanted = object_self(wrapper); at + 8 <= end && !back;
         at += 8)
        if ((FIELD(uintptr_t, at, 0) & ~(uintptr_t)1) == wanted)
            back = FIELD(uintptr_t, at, 0);
    if (!back || OBJECT(id)->marks & MARK_TWIN)
        return back;
    bool both_count = !(native->traits & TRAIT_SHARED) && FIELD(int64_t, self, 8) < 0; // from 2.10 on
    bool flipped =
        !both_count && (back & 1 || (native->class == CLASS_NODE && strstr(native->type, "6PyNodeE")));
    if (!flipped)
        object_explain(id);
    if (flipped || (both_count && FIELD(uint32_t, self, 8) > 1))
        object_explain(wrapper);
    if (OBJECT(id)->marks & MARK_UNLISTED)
        graph_suggest(OBJECT(id)->holder, id, LINK_POINTER, RANK_CERTAIN, 0);
    OBJECT(id)->marks = (OBJECT(id)->marks & ~MARK_UNLISTED) | MARK_TWIN;
    OBJECT(id)->holder = 0;
    graph_link(wrapper, id, LINK_TWIN);
    return true;
}

static void claim(object_id owner, object_id buffer)
{
    OBJECT(buffer)->marks |= MARK_CLAIMED;
    object_explain(buffer);
    graph_link(owner, buffer, LINK_POINTER);
}

// A deque's blocks and an OrderedDict's nodes are lists, of which the owner holds only the ends.
static ARRAY(object_id) chain_ends;

static void consider_from_python(object_id id, uintptr_t word, bool traversed)
{
    struct found target = target_of(word, !traversed);
    enum object_class class = SORT(target.id)->class;
    if (!target.id || (traversed && class_is_python_object(class)) || join_twins(id, target.id))
        return;
    if (class != CLASS_PYTHON_BUFFER) {
        suggest(id, word, target, RANK_OWNER, LINK_POINTER, 0);
    } else if (!(OBJECT(target.id)->marks & MARK_CLAIMED)) {
        claim(id, target.id);
        uint64_t size = object_block(target.id).size;
        if (size == ORDERED_NODE || size == DEQUE_BLOCK)
            ARRAY_ADD(chain_ends, target.id);
    }
}

// A structure in C may hide a list, a string or bytes from the collector, as StringIO and BytesIO do. Their
// count says whether a pointer to them is yet to be found. Small structures are many, so only their young
// ones are sought.
static void find_hidden_objects(object_id id, uintptr_t self, const struct py_type *type)
{
    enum { LEAST_SIZE = 64, LARGE_SIZE = 96 };
    size_t size = type->basic_size - python.shift;
    if (size < LEAST_SIZE || type == cpython.function || type == cpython.set || type->flags & TYPE_TYPE ||
        py_frame_in(self))
        return;
    for (uintptr_t at = self + python.layout->header; at + 8 <= self + type->basic_size; at += 8) {
        uintptr_t word = FIELD(uintptr_t, at, 0);
        object_id hidden = target_of(word, size >= LARGE_SIZE).id;
        if (SORT(hidden)->class == CLASS_PYTHON && object_unexplained(hidden) &&
            (py_type_of(word) == cpython.list || py_type_of(word)->flags & (TYPE_STR | TYPE_BYTES)))
            graph_suggest(id, hidden, LINK_REFERENCE, RANK_UNTYPED, 0);
    }
}

static void scan_python(uintptr_t id)
{
    uintptr_t address = object_address(id);
    uintptr_t self = address + SORT(id)->offset;
    const struct py_type *type = py_type_of(self);
    if (!(type->flags & TYPE_HAS_GC) && type->flags & (TYPE_INT | TYPE_BYTES | TYPE_STR))
        return;
    bool is_torch = OBJECT(id)->marks & MARK_TORCH;
    bool traversed = type->flags & TYPE_HAS_GC && !is_torch;
    // Before the collector's header there may be a pointer to the attributes' values.
    for (uintptr_t at = address; at + py_gc_links() < self; at += 8)
        if (may_be_young(FIELD(uintptr_t, at, 0)))
            consider_from_python(id, FIELD(uintptr_t, at, 0) & ~(uintptr_t)3, true);
    // A static type is shorter than its metatype says.
    size_t size = type->flags & TYPE_TYPE && !(py_as_type(self)->flags & TYPE_HEAP) ? 0 : type->basic_size;
    const uintptr_t *dict = is_torch ? py_dict_of(self) : NULL;
    // A subclass shows the collector only what it adds to a base that shows nothing, such as NumPy's array.
    const struct py_type *base = type;
    while (base && base->flags & TYPE_HAS_GC)
        base = py_base_of(base);
    uintptr_t unseen_end = self + (!traversed ? size : base ? base->basic_size : 0);
    for (uintptr_t at = self + python.layout->header; at + 8 <= self + size; at += 8)
        if ((const uintptr_t *)at != dict && (at < unseen_end || may_be_young(FIELD(uintptr_t, at, 0))))
            consider_from_python(id, FIELD(uintptr_t, at, 0), at >= unseen_end);
    if (traversed)
        find_hidden_objects(id, self, type);
}

void pointer_to_storage(object_id container, uintptr_t word)
{
    object_id id = block_at(word).id;
    if (SORT(id)->class == CLASS_PYTHON_BUFFER && !(OBJECT(id)->marks & MARK_CLAIMED))
        claim(container, id);
}

static void follow_chain(uintptr_t end)
{
    uint64_t size = object_block(end).size;
    for (uintptr_t at = object_address(end);;) {
        at = FIELD(uintptr_t, at, size - 8);
        struct found next = may_be_young(at) ? block_at(at) : (struct found){0};
        if (next.address != at || SORT(next.id)->class != CLASS_PYTHON_BUFFER ||
            OBJECT(next.id)->marks & MARK_CLAIMED || object_block(next.id).size != size)
            return;
        claim(OBJECT(end)->holder, next.id);
    }
}

// How much of a running frame's value stack is in use is not recorded, and the rest is left over.
static void scan_frame(uintptr_t id)
{
    const py_frame *frame = (const py_frame *)object_self(id);
    const py_object *code = frame_code(python.layout, frame);
    size_t locals = python.layout->frame_locals / 8;
    size_t stack = locals + py_local_count(code);
    for (size_t i = 0; i < stack + FIELD(int, code, python.layout->code_stack_size); i++) {
        uintptr_t word = FIELD(uintptr_t, frame, 8 * i);
        if ((i < locals || i >= stack) && class_is_python_object(SORT(target_of(word, true).id)->class))
            pointer_consider(id, word, RANK_UNTYPED, LINK_TEMPORARY, 0);
    }
}

static bool is_scanned(const struct sort *sort)
{
    return sort->class < CLASS_PYTHON && sort->class != CLASS_DATA && !(sort->traits & TRAIT_OPAQUE);
}

void pointers_find_in_python(void)
{
    for (object_id id = 0; (id = python_objects_next());)
        guarded(scan_python, id);
    for (size_t i = 0; i < chain_ends.count; i++)
        guarded(follow_chain, chain_ends.items[i]);
    ARRAY_RELEASE(chain_ends);
}

// Memory from Python's allocator that no object has claimed: a C module's structure, or a dead object on a
// free list.
static void scan_buffer(uintptr_t id)
{
    if (python_buffer_is_frame(id))
        return;
    if (python_buffer_is_spare(id)) { // a collection empties the free lists
        OBJECT(id)->marks |= MARK_TRACKED;
        return;
    }
    for (size_t offset = 0, size = object_block(id).size;
         offset + 8 <= size && offset < 8 * (size_t)BARREN_WORDS; offset += 8)
        pointer_consider(id, FIELD(uintptr_t, object_address(id), offset), RANK_BUFFER, LINK_POINTER, 0);
}

static void link_keepers(void)
{
    for (size_t i = 0; i < keepers.count; i++) {
        object_id keeper = block_at(keepers.items[i].object).id;
        object_id kept = young_exactly_at(keepers.items[i].key);
        if (keeper && kept)
            graph_suggest(keeper, kept, LINK_POINTER, RANK_CERTAIN, 0);
    }
}

void pointers_find(void)
{
    link_keepers();
    object_id known = (object_id)graph.objects.count;
    for (object_id id = 1; id < known; id++) {
        if (is_scanned(SORT(id))) {
            prefetch_object_ahead(id);
            guarded(find_vectors, id);
        } else if (SORT(id)->class == CLASS_FRAME) {
            guarded(scan_frame, id);
        }
    }
    pointers_find_in_python(); // first, so that twins are known when their C++ halves are read
    for (object_id id = 1; id < known; id++) {
        if (is_scanned(SORT(id))) {
            prefetch_object_ahead(id);
            guarded(scan_native, id);
        }
    }
    pointers_find_in_python();
    for (object_id id = 1; id < addresses.blocks_end; id++)
        if (SORT(id)->class == CLASS_PYTHON_BUFFER && !(OBJECT(id)->marks & MARK_CLAIMED))
            guarded(scan_buffer, id);
}

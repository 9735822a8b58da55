// tp_traverse says what an object refers to, but not by which name.
#include "preload/core/symbols.h"
#include "preload/core/text.h"
#include "preload/snapshot/cpython.h"
#include "preload/snapshot/describe.h"
#include "preload/snapshot/guard.h"
#include "preload/snapshot/output.h"

enum { LONGEST_NAME = 80 };

// By written object: how the current holder refers to it.
struct naming {
    object_id holder;
    uint32_t name, variable;
    uint8_t link;
};
static ARRAY(struct naming) namings;
static object_id holder;

uint32_t describe_string(uintptr_t string)
{
    char text[LONGEST_NAME];
    if (!string || !(py_type_of(string)->flags & TYPE_STR))
        return 0;
    python_string((const py_object *)string, text, sizeof text);
    return output_string(text);
}

// Null if the object is not written.
static struct naming *naming_at(uintptr_t address)
{
    struct found block = may_be_young(address) ? block_at(address) : (struct found){0};
    object_id id = block.address + SORT(block.id)->offset == address ? block.id : old_exactly_at(address);
    return address && OBJECT(id)->marks & MARK_KEPT ? &namings.items[OBJECT(id)->number] : NULL;
}

// Returns where to put the name, or null if the object is not written or already has one.
static uint32_t *naming_of(uintptr_t address, enum link link)
{
    struct naming *naming = naming_at(address);
    if (!naming || naming->holder == holder)
        return NULL;
    *naming = (struct naming){holder, 0, naming->variable, link};
    return &naming->name;
}

static void name_attribute(uintptr_t value, const char *name)
{
    uint32_t *place = naming_of(value, LINK_ATTRIBUTE);
    if (place)
        *place = output_string(name);
}

static uint32_t key_name(uintptr_t key)
{
    int overflow = 0;
    long number = py_type_of(key)->flags & TYPE_INT ? cpython.as_long(key, &overflow) : -1;
    if (number < 0)
        return describe_string(key);
    char digits[24];
    struct text text = TEXT_IN(digits);
    text_add_number(&text, number, 10);
    return output_string(digits);
}

static void name_items(uintptr_t dict, enum link link)
{
    uintptr_t key = 0;
    uintptr_t value = 0;
    for (ptrdiff_t position = 0; cpython.dict_next(dict, &position, &key, &value);) {
        uint32_t *place = naming_of(value, link);
        if (place)
            *place = key_name(key);
        naming_of(key, LINK_KEY);
    }
}

static void name_locals(const py_frame *frame)
{
    const py_object *code = frame_code(python.layout, frame);
    for (size_t i = 0, count = py_local_count(code); i < count; i++) {
        bool owned = false;
        uint32_t *place = naming_of(py_local(frame, i, &owned), LINK_LOCAL);
        if (place)
            *place = describe_string(py_local_name(code, i));
    }
}

// These getters only return a field. Any other might run the user's code, or take a lock.
static bool is_plain_getter(const char *name)
{
    static const char *const names[] = {"to_save",
                                        "non_differentiable",
                                        "dirty_tensors",
                                        "saved_for_forward",
                                        "_backward_hooks",
                                        "_post_accumulate_grad_hooks",
                                        "__traceback__",
                                        "__context__",
                                        "__cause__",
                                        "tb_next",
                                        "base"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (!strcmp(name, names[i]))
            return true;
    return false;
}

static bool has_plain_getters(const struct py_type *type)
{
    return text_starts_with(type->name, "torch._C._") || !strcmp(type->name, "torch._C.TensorBase") ||
           !strcmp(type->name, "BaseException") || !strcmp(type->name, "traceback") ||
           !strcmp(type->name, "numpy.ndarray");
}

static void name_fields(uintptr_t object)
{
    enum { MEMBER_OBJECT = 6, MEMBER_SLOT = 16 };
    py_break_lock(object);
    for (const struct py_type *type = py_type_of(object); type; type = py_base_of(type)) {
        for (const struct py_member *member = type->members; member && member->name; member++)
            if (member->type == MEMBER_OBJECT || member->type == MEMBER_SLOT)
                name_attribute(FIELD(uintptr_t, object, member->offset), member->name);
        for (const struct py_getter *getter = has_plain_getters(type) ? type->getters : NULL;
             getter && getter->name; getter++)
            if (is_plain_getter(getter->name))
                name_attribute(getter->get(object, getter->closure), getter->name);
    }
}

// Attributes are stored in a dict, or from 3.11 on in the object itself, until a dict is asked for.
static void name_instance_attributes(uintptr_t object)
{
    const uintptr_t *dict = py_dict_of(object);
    if (!dict || !*dict)
        return;
    name_attribute(*dict, "__dict__");
    name_items(*dict, LINK_ATTRIBUTE);
}

// A context's node shows each value, and then the variable that has it.
static int name_by_variable(uintptr_t object, void *previous)
{
    const struct py_type *type = py_type_of(object);
    bool is_variable = !strcmp(type->name, "_contextvars.ContextVar") && !strcmp(type->members->name, "name");
    uint32_t *place = is_variable ? naming_of(*(uintptr_t *)previous, LINK_ITEM) : NULL;
    if (place)
        *place = describe_string(FIELD(uintptr_t, object, type->members->offset));
    *(uintptr_t *)previous = object;
    return 0;
}

static void name_references(uintptr_t object)
{
    if (py_type_of(object)->flags & TYPE_DICT)
        name_items(object, LINK_ITEM);
    else if (!strcmp(py_type_of(object)->name, "hamt_bitmap_node"))
        py_type_of(object)->traverse(object, name_by_variable, &(uintptr_t){0});
    else if (py_frame_in(object))
        name_locals(py_frame_in(object));
    name_fields(object);
}

static void name_frame(uintptr_t frame)
{
    name_locals((const py_frame *)frame);
}

void describe_edges_from(object_id id)
{
    holder = id;
    if (SORT(id)->class == CLASS_FRAME) {
        guarded(name_frame, object_self(id));
    } else if (class_is_python_object(SORT(id)->class)) {
        guarded(name_references, object_self(id));
        guarded(name_instance_attributes, object_self(id));
    }
}

struct wording describe_edge(const struct edge *edge)
{
    const struct naming *naming = &namings.items[OBJECT(edge->to)->number];
    bool named = naming->holder == edge->from && edge->link != LINK_TWIN && edge->link != LINK_TEMPORARY;
    return named ? (struct wording){naming->link, naming->name} : (struct wording){edge->link, edge->slot};
}

static void name_cells(uintptr_t function)
{
    uintptr_t cells =
        py_type_of(function) == cpython.function ? PY_FIELD(uintptr_t, function, FUNCTION_CLOSURE) : 0;
    const py_object *code = cells ? PY_FIELD(const py_object *, function, FUNCTION_CODE) : NULL;
    for (size_t i = 0; cells && i < py_length(cells); i++) {
        struct naming *cell = naming_at(py_tuple_item(cells, i));
        if (cell)
            cell->variable =
                describe_string(py_local_name(code, py_local_count(code) - py_length(cells) + i));
    }
}

uint32_t describe_cell(object_id cell)
{
    return namings.items[OBJECT(cell)->number].variable;
}

// Asking for an instance's dict allocates, which must not start a collection.
static void stop_collector(uintptr_t unused)
{
    (void)unused;
    int (*disable)(void) = symbol_in(python.object, "PyGC_Disable");
    disable();
}

void describe_names_start(const object_id *written, uint32_t count)
{
    ARRAY_RESERVE(namings, count);
    if (python.object)
        guarded(stop_collector, 0);
    for (uint32_t i = 0; i < count; i++)
        if (SORT(written[i])->class == CLASS_PYTHON)
            guarded(name_cells, object_self(written[i]));
}

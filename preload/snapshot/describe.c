#include "preload/snapshot/describe.h"

#include "preload/core/symbols.h"
#include "preload/snapshot/cpython.h"
#include "preload/snapshot/guard.h"
#include "preload/snapshot/output.h"
#include "preload/stacks/code.h"
#include "schemas/library_paths.h"

#include <limits.h>

enum { SET_USED = 24, DEQUE_MOST = 64, CACHE_MOST = 96 };

static struct description *current;

static void label(uint32_t string)
{
    current->label = string;
    current->flags |= string ? OBJECT_LABELLED : 0;
}

static void place_in_python(uintptr_t file, int line)
{
    char path[PATH_MAX];
    python_string((const py_object *)file, path, sizeof path);
    current->frame_kind = FRAME_PYTHON;
    current->file = output_string(path);
    current->place = line > 0 ? (uint64_t)line : 0;
    current->user = code_file_is_users(path);
    current->flags |= OBJECT_PLACED;
}

static void describe_frame(const py_frame *frame)
{
    const py_object *code = frame_code(python.layout, frame);
    label(describe_string(FIELD(uintptr_t, code, python.layout->code_name)));
    place_in_python(FIELD(uintptr_t, code, python.layout->code_file),
                    code_expression_at(code, code_offset(code, frame_position(python.layout, frame))).line);
}

static void describe_function(uintptr_t function)
{
    uintptr_t code = PY_FIELD(uintptr_t, function, FUNCTION_CODE);
    char name[256]; // its last part matters most
    python_string(PY_FIELD(const py_object *, function, FUNCTION_QUALIFIED_NAME), name, sizeof name);
    label(output_string(name));
    place_in_python(FIELD(uintptr_t, code, python.layout->code_file),
                    FIELD(int, code, python.layout->code_first_line));
}

// The value under a short name, if its type has this flag; otherwise 0.
static uintptr_t dict_value(uintptr_t dict, const char *wanted, unsigned long type_flag)
{
    uintptr_t key = 0;
    uintptr_t value = 0;
    for (ptrdiff_t position = 0; dict && cpython.dict_next(dict, &position, &key, &value);) {
        char name[16] = "";
        if (py_type_of(key)->flags & TYPE_STR && py_type_of(value)->flags & type_flag)
            python_string((const py_object *)key, name, sizeof name);
        if (!strcmp(name, wanted))
            return value;
    }
    return 0;
}

static void describe_globals(uintptr_t dict)
{
    uintptr_t name = dict_value(dict, "__name__", TYPE_STR);
    if (name)
        label(describe_string(name));
    uintptr_t file = dict_value(dict, "__file__", TYPE_STR);
    if (file)
        place_in_python(file, 0);
}

static void sized(uint64_t length, int64_t most)
{
    current->length = length;
    current->most = most > 0 ? (uint64_t)most : 0;
    current->flags |= OBJECT_SIZED;
}

static void describe_container(uintptr_t object, uint32_t length_at, int64_t most)
{
    sized(PY_FIELD(size_t, object, length_at), most);
    current->length_at = length_at + python.shift;
}

static void describe_queue(uintptr_t queue)
{
    const uintptr_t *dict = py_dict_of(queue);
    uintptr_t most = dict_value(dict ? *dict : 0, "maxsize", TYPE_INT);
    most = most ? most : dict_value(dict ? *dict : 0, "_maxsize", TYPE_INT); // asyncio's
    if (most)
        sized(0, cpython.as_long(most, &(int){0}));
}

static void describe_python(uintptr_t object)
{
    const struct py_type *type = py_type_of(object);
    if (type->flags & (TYPE_LIST | TYPE_DICT))
        describe_container(object, PY_HEADER, 0);
    else if (type->flags & TYPE_TUPLE)
        sized(py_length(object), 0);
    else if (type->flags & TYPE_TYPE)
        label(output_string(py_as_type(object)->name));
    else if (!(type->flags & TYPE_HAS_GC))
        describe_array(object, current);
    else if (type == cpython.set)
        describe_container(object, SET_USED, 0);
    else if (type == cpython.function)
        describe_function(object);
    else if (type == cpython.method && py_type_of(PY_FIELD(uintptr_t, object, PY_HEADER)) == cpython.function)
        describe_function(PY_FIELD(uintptr_t, object, PY_HEADER));
    else if (py_frame_in(object))
        describe_frame(py_frame_in(object));
    else if (py_type_is(type, "collections.deque"))
        describe_container(object, PY_HEADER, PY_FIELD(int64_t, object, DEQUE_MOST));
    else if (py_type_is(type, "functools._lru_cache_wrapper"))
        sized(0, PY_FIELD(int64_t, object, CACHE_MOST));
    else if (py_type_is(type, "Queue"))
        describe_queue(object);
}

static void place_in_module(uintptr_t address)
{
    struct object_extent extent;
    if (!address || !object_at((const void *)address, &extent))
        return;
    const char *path = code_module_path(extent.object);
    current->frame_kind = FRAME_NATIVE;
    current->file = output_string(path);
    current->place = address - extent.object->l_addr;
    current->user = !python.is_program && !path_is_library(path);
    current->flags |= OBJECT_PLACED;
}

static void describe_unguarded(uintptr_t id)
{
    enum object_class class = SORT(id)->class;
    uintptr_t self = object_self(id);
    if (class == CLASS_FRAME)
        sized(SORT(id)->length, 0);
    if (class == CLASS_TENSOR)
        describe_tensor(id, current);
    else if (class == CLASS_FRAME)
        describe_frame((const py_frame *)self);
    else if (class == CLASS_GLOBALS)
        describe_globals(self);
    else if (class == CLASS_PYTHON && py_type_of(self) == cpython.cell)
        label(describe_cell(id));
    else if (class == CLASS_PYTHON)
        describe_python(self);
    else if (class == CLASS_STATIC || class == CLASS_NATIVE_FRAME)
        place_in_module(self);
}

void describe(object_id id, struct description *description)
{
    description->flags = description->length_at = 0;
    current = description;
    guarded(describe_unguarded, id);
}

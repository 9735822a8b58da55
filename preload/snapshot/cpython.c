#include "preload/snapshot/cpython.h"

#include "preload/core/symbols.h"
#include "preload/snapshot/maps.h"

struct cpython cpython;

enum { FREE_NAMES_3_10 = 80, CELL_NAMES_3_10 = 88 };

static const struct py_type *type_named(const char *symbol)
{
    return py_as_type((uintptr_t)symbol_in(python.object, symbol));
}

void cpython_find(void)
{
    const struct link_map *object = python.object;
    cpython = (struct cpython){.type = type_named("PyType_Type"),
                               .module = type_named("PyModule_Type"),
                               .code = type_named("PyCode_Type"),
                               .floating = type_named("PyFloat_Type"),
                               .function = type_named("PyFunction_Type"),
                               .method = type_named("PyMethod_Type"),
                               .frame = type_named("PyFrame_Type"),
                               .cell = type_named("PyCell_Type"),
                               .set = type_named("PySet_Type"),
                               .dict = type_named("PyDict_Type"),
                               .integer = type_named("PyLong_Type"),
                               .string = type_named("PyUnicode_Type"),
                               .list = type_named("PyList_Type"),
                               .tuple = type_named("PyTuple_Type"),
                               .generator = type_named("PyGen_Type"),
                               .coroutine = type_named("PyCoro_Type"),
                               .async_generator = type_named("PyAsyncGen_Type"),
                               .dict_place = symbol_in(object, "_PyObject_GetDictPtr"),
                               .dict_next = symbol_in(object, "PyDict_Next"),
                               .as_long = symbol_in(object, "PyLong_AsLongAndOverflow")};
}

void py_break_lock(uintptr_t object)
{
    struct py_free_header *header = (void *)object;
    if (python.layout->free_threaded && header->mutex)
        header->mutex = 0;
}

const uintptr_t *py_dict_of(uintptr_t object)
{
    py_break_lock(object);
    return cpython.dict_place(object);
}

bool py_type_is(const struct py_type *type, const char *name)
{
    while (type && strcmp(type->name, name) != 0)
        type = py_base_of(type);
    return type;
}

size_t py_local_count(const py_object *code)
{
    size_t count = py_length(FIELD(uintptr_t, code, python.layout->code_local_names));
    if (python.layout->minor == 10)
        count += py_length(FIELD(uintptr_t, code, CELL_NAMES_3_10)) +
                 py_length(FIELD(uintptr_t, code, FREE_NAMES_3_10));
    return count;
}

uintptr_t py_local_name(const py_object *code, size_t index)
{
    const size_t tuples[] = {python.layout->code_local_names, CELL_NAMES_3_10, FREE_NAMES_3_10};
    for (size_t i = 0; i < (python.layout->minor == 10 ? COUNT_OF(tuples) : 1); i++) {
        uintptr_t names = FIELD(uintptr_t, code, tuples[i]);
        if (index < py_length(names))
            return py_tuple_item(names, index);
        index -= py_length(names);
    }
    return 0;
}

uintptr_t py_local(const py_frame *frame, size_t index, bool *owned)
{
    enum { TAG = 3, SMALL_INT = 3 };
    uintptr_t slot = FIELD(uintptr_t, frame, python.layout->frame_locals + 8 * index);
    *owned = !(slot & TAG);
    return (slot & TAG) == SMALL_INT ? 0 : slot & ~(uintptr_t)TAG;
}

static bool is_generator(const struct py_type *type)
{
    return type == cpython.generator || type == cpython.coroutine || type == cpython.async_generator;
}

bool py_frame_is_threads(uintptr_t object)
{
    uintptr_t frame = (uintptr_t)py_frame_in(object);
    uintptr_t generator = frame - python.layout->generator_frame;
    return frame - object > cpython.frame->basic_size && maps_find(frame) &&
           !(maps_find(generator) && is_generator(py_type_of(generator)));
}

const py_frame *py_frame_in(uintptr_t object)
{
    enum { FRAME_DATA = 24, STATE_BEFORE_FRAME = 5 };
    const struct py_type *type = py_type_of(object);
    bool old = python.layout->minor == 10;
    if (type == cpython.frame)
        return old ? (const py_frame *)object : PY_FIELD(const py_frame *, object, FRAME_DATA);
    if (old || !is_generator(type))
        return NULL;
    bool finished = FIELD(int8_t, object, python.layout->generator_frame - STATE_BEFORE_FRAME) >=
                    python.layout->generator_finished;
    return finished ? NULL : (const py_frame *)(object + python.layout->generator_frame);
}

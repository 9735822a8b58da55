#include "preload/python/runtime.h"

#include "preload/core/settings.h"
#include "preload/core/symbols.h"
#include "preload/core/text.h"
#include "preload/core/warn.h"
#include "preload/python/layout_check.h"

#include <string.h>

struct py_runtime python;
__thread const void *python_lasting_state;
static __thread struct object_extent
    interpreter; // empty but in the first thread of the interpreter's program

// tests/recorder/test_python_layout.py checks these against the interpreter's own headers.
// clang-format off
static const struct py_layout layouts[] = {
//   version    hdr  thread   frame                      generator  code                            string     tuple gc        bytecode
    {10, false, 16,  24, -1,  32, 24, 96,  0, 352, 48,    0,  1,  104, 112, 40, 120,   0,  72, 32,  2, 48, 72,  24,  616, 200,  0,   0},
    {11, false, 16,  56,  8,  32, 48, 56,  0,  72,  8,   80,  1,  112, 120, 72, 136, 184,  96, 68,  2, 48, 72,  24,  648, 200,  0,   0},
    {12, false, 16,  56,  0,   0,  8, 56, 70,  72, 24,   72,  1,  112, 120, 68, 136, 192,  96, 64,  2, 40, 56,  24,  112, 200,  0,   0},
    {13, false, 16,  72, -1,   0,  8, 56, 70,  72, 24,   72,  1,  112, 120, 68, 136, 200,  96, 64,  2, 40, 56,  24, 7400, 200,  0,   0},
    {14, false, 16,  72, -1,   0,  8, 56, 74,  80, 24,   72,  1,  112, 120, 68, 136, 208,  96, 64,  2, 40, 56,  32, 7408, 192,  0,   0},
    {15, false, 16,  72, -1,   0,  8, 56, 74,  80, 24,   72,  5,  112, 120, 68, 136, 208,  96, 64,  2, 40, 56,  32, 7400, 112,  0,   0},
    {13, true,  32,  72, -1,   0,  8, 56, 70,  72, 24,   88,  1,  128, 136, 84, 152, 216, 112, 80,  2, 56, 72,  40, 7400, 200,  0,   0},
    {14, true,  32,  72, -1,   0,  8, 56, 78,  80, 24,   88,  1,  128, 136, 84, 152, 232, 112, 80,  8, 56, 72,  48, 7408, 192, 72, 224},
    {15, true,  32,  72, -1,   0,  8, 56, 78,  80, 24,   88,  5,  128, 136, 84, 152, 232, 112, 80,  8, 56, 72,  48, 7400, 112, 72, 224},
};
// clang-format on

static const struct py_layout *find_layout(const struct link_map *object)
{
    // Py_GetVersion formats a string, which a malloc hook must not do; Py_Version came with 3.11.
    const unsigned long *version = symbol_in(object, "Py_Version");
    int minor = version ? (int)(*version >> 16) - 0x300 : symbol_in(object, "PyGC_Disable") ? 10 : 0;
    bool free_threaded = symbol_in(object, "_Py_DecRefShared");
    if (symbol_in(object, "_Py_NegativeRefcount")) // a debug build
        return NULL;
    for (size_t i = 0; i < COUNT_OF(layouts); i++)
        if (layouts[i].minor == minor && layouts[i].free_threaded == free_threaded &&
            layout_fits(&layouts[i], object))
            return &layouts[i];
    return NULL;
}

static bool is_interpreter(const struct link_map *object, void *unused)
{
    (void)unused;
    return symbol_in(object, "PyGILState_GetThisThreadState");
}

void python_find(void)
{
    const struct link_map *object = object_find(is_interpreter, NULL);
    if (!object)
        return;
    python.object = object;
    python.is_program = settings.argc && strstr(text_file_name(settings.argv[0]), "python");
    python.traceback_type = symbol_in(object, "PyTraceBack_Type");
    python.int_type = symbol_in(object, "PyLong_Type");
    python.int_value = symbol_in(object, "PyLong_AsLong");
    python.is_initialized = symbol_in(object, "Py_IsInitialized");
    python.thread_state = symbol_in(object, "PyGILState_GetThisThreadState");
    python.holds_gil = symbol_in(object, "PyGILState_Check");
    python.main_interpreter = symbol_in(object, "PyInterpreterState_Main");
    python.get_allocator = symbol_in(object, "PyMem_GetAllocator");
    python.set_allocator = symbol_in(object, "PyMem_SetAllocator");
    if (python.is_program && SYS(SYS_gettid) == SYS(SYS_getpid))
        object_at(python.thread_state, &interpreter);
    const struct py_layout *layout = find_layout(object);
    python.shift = layout ? layout->header - PY_HEADER : 0;
    RELEASE(python.layout, layout);
    if (!layout)
        warn_blind(
            BLIND_TO_PYTHON,
            "Python's frames and objects cannot be read, as this is not a release build of CPython 3.10 to "
            "3.15: growth and native sites are reported, but no Python lines and no holders");
}

// From 3.11 on, the first thread's state is one of the interpreter's static variables.
const void *python_ask_for_thread_state(void)
{
    const void *state = python.thread_state();
    if ((uintptr_t)state >= interpreter.start && (uintptr_t)state < interpreter.end)
        python_lasting_state = state;
    return state;
}

static size_t encode_utf8(uint32_t code, char *out)
{
    if (code >= 0xdc80 && code <= 0xdcff) // a byte of a file name that was not UTF-8
        code -= 0xdc00;
    else if (code >= 0x80) {
        size_t length = code < 0x800 ? 2 : code < 0x10000 ? 3 : 4;
        for (size_t i = length - 1; i; i--, code >>= 6)
            out[i] = (char)(0x80 | (code & 0x3f));
        out[0] = (char)(0xf00 >> length | code);
        return length;
    }
    out[0] = (char)code;
    return 1;
}

void python_string(const py_object *string, char *text, size_t capacity)
{
    enum { COMPACT = 8, ASCII = 16 };
    const struct py_layout *layout = python.layout;
    size_t length = FIELD(size_t, string, layout->header);
    uint32_t state = FIELD(uint32_t, string, layout->header + 16) >> layout->string_kind_bit;
    uint32_t width = state & 7;
    uintptr_t data = !(state & COMPACT)
                         ? FIELD(uintptr_t, string, layout->compact_data)
                         : (uintptr_t)string + (state & ASCII ? layout->ascii_data : layout->compact_data);
    size_t used = 0;
    for (size_t i = 0; data && i < length && used + 5 < capacity; i++) {
        uint32_t code = width == 1   ? FIELD(uint8_t, data, i)
                        : width == 2 ? FIELD(uint16_t, data, 2 * i)
                                     : FIELD(uint32_t, data, 4 * i);
        used += encode_utf8(code, text + used);
    }
    text[used] = 0;
}

// The interpreter in this process, if any: its functions, and where it keeps what has no function.
#pragma once

#include "preload/core/sys.h"

#include <stddef.h>

struct link_map;
typedef struct py_object py_object;
typedef struct py_frame py_frame; // a PyFrameObject in 3.10, later a _PyInterpreterFrame

// Offsets in CPython's private structures, which are fixed within a minor version. 0 means "has none".
struct py_layout {
    int minor;
    bool free_threaded;
    uint16_t header; // sizeof(PyObject)
    uint16_t thread_frame;
    int16_t cframe_frame; // the current frame in a _PyCFrame, or -1 if the thread state holds it directly
    uint16_t frame_code, frame_previous, frame_instruction, frame_owner, frame_locals, frame_globals;
    uint16_t generator_frame, generator_finished; // the second is the least such state, not an offset
    uint16_t code_file, code_name, code_first_line, code_lines, code_instructions;
    uint16_t code_local_names, code_stack_size;
    uint16_t string_kind_bit, ascii_data, compact_data;
    uint16_t tuple_items, interpreter_gc, gc_collecting;
    uint16_t frame_bytecode, code_bytecodes; // a free-threaded build has a copy of the code for each thread
};

enum { DEQUE_BLOCK = 528, ORDERED_NODE = 32 }; // bytes; the second is an entry of an OrderedDict

struct py_allocator {
    void *context;
    void *(*malloc)(void *context, size_t size);
    void *(*calloc)(void *context, size_t count, size_t size);
    void *(*realloc)(void *context, void *block, size_t size);
    void (*free)(void *context, void *block);
};

struct py_runtime {
    const struct link_map *object;  // null in a process without Python
    const struct py_layout *layout; // null if the version is unknown
    size_t shift;                   // see PY_FIELD
    bool is_program;                // the executable is the interpreter, not a program that embeds one
    const void *traceback_type, *int_type;
    long (*int_value)(const py_object *number);
    int (*is_initialized)(void);
    void *(*thread_state)(void);
    int (*holds_gil)(void);
    uintptr_t (*main_interpreter)(void);
    void (*get_allocator)(int domain, struct py_allocator *allocator);
    void (*set_allocator)(int domain, struct py_allocator *allocator);
};
extern struct py_runtime python;

// Looks for an interpreter among the objects loaded now.
void python_find(void);

// The first thread's state, once it is known to last as long as the process.
extern __thread const void *python_lasting_state;
const void *python_ask_for_thread_state(void);

// The calling thread's, or null.
ALWAYS_INLINE const void *python_thread_state(void)
{
    return LIKELY(python_lasting_state) ? python_lasting_state : python_ask_for_thread_state();
}

// Offsets in objects are written as they are with the GIL. Without it, the header is longer by `shift`.
#define PY_FIELD(type, object, offset) FIELD(type, object, python.shift + (offset))

enum { PY_TYPE = 8, PY_HEADER = 16 };

// Whether the collector is at work, on whatever thread.
static inline bool python_is_collecting(void)
{
    // Another thread may finalize the interpreter between the two calls.
    uintptr_t interpreter = python.layout && python.is_initialized() ? python.main_interpreter() : 0;
    return interpreter && FIELD(volatile int, interpreter,
                                python.layout->interpreter_gc + python.layout->gc_collecting) == 1;
}

// Copies a str as UTF-8, cut to fit. Needs no GIL.
void python_string(const py_object *string, char *text, size_t capacity);

"""The recorder is built without Python's headers, so its table of offsets is checked against them here."""

import json
import re
from pathlib import Path

import pytest

from tests.recorder.interpreters import interpreters
from tests.recorder.sources import names_on
from tests.support import ROOT, checked, compile_c, run

# Prints each field of struct py_layout, and in capitals the snapshot's constants.
PROBE = r"""
#define Py_BUILD_CORE 1
#include <Python.h>
#include <frameobject.h>
#include <stddef.h>
#include <internal/pycore_interp.h>
#include <internal/pycore_gc.h>
#if PY_MINOR_VERSION >= 11
#include <internal/pycore_frame.h>
#endif
#if PY_MINOR_VERSION >= 14
#include <internal/pycore_interpframe_structs.h>
#endif

#define SHOW(name, value) printf(#name " %d\n", (int)(value))
#define AT(name, type, member) SHOW(name, offsetof(type, member))
#define IN(name, type, member) SHOW(name, offsetof(type, member) + 16 - sizeof(PyObject)) // as for PY_FIELD

static int kind_bit(void)
{
    PyASCIIObject string;
    unsigned state;
    memset(&string, 0, sizeof string);
    string.state.kind = 1;
    memcpy(&state, &string.state, sizeof state);
    return __builtin_ctz(state);
}

int main(void)
{
    SHOW(header, sizeof(PyObject));
    AT(thread_dict, PyThreadState, dict);
#if PY_MINOR_VERSION == 10
    AT(thread_frame, PyThreadState, frame);
    SHOW(cframe_frame, -1);
    AT(frame_code, PyFrameObject, f_code);
    AT(frame_previous, PyFrameObject, f_back);
    AT(frame_instruction, PyFrameObject, f_lasti);
    AT(frame_locals, PyFrameObject, f_localsplus);
    AT(frame_globals, PyFrameObject, f_globals);
    SHOW(generator_frame, 0);
    SHOW(generator_finished, FRAME_RETURNED);
    AT(BYTECODE_3_10, PyCodeObject, co_code);
    AT(FREE_NAMES_3_10, PyCodeObject, co_freevars);
    AT(CELL_NAMES_3_10, PyCodeObject, co_cellvars);
    SHOW(code_instructions, 0);
    AT(code_local_names, PyCodeObject, co_varnames);
#else
#if PY_MINOR_VERSION <= 12
    AT(thread_frame, PyThreadState, cframe);
    AT(cframe_frame, _PyCFrame, current_frame);
    AT(frame_code, _PyInterpreterFrame, f_code);
    AT(frame_instruction, _PyInterpreterFrame, prev_instr);
#else
    AT(thread_frame, PyThreadState, current_frame);
    SHOW(cframe_frame, -1);
    AT(frame_code, _PyInterpreterFrame, f_executable);
    AT(frame_instruction, _PyInterpreterFrame, instr_ptr);
#endif
    AT(frame_previous, _PyInterpreterFrame, previous);
    AT(frame_locals, _PyInterpreterFrame, localsplus);
    AT(frame_globals, _PyInterpreterFrame, f_globals);
    AT(generator_frame, PyGenObject, gi_iframe);
    SHOW(STATE_BEFORE_FRAME, offsetof(PyGenObject, gi_iframe) - offsetof(PyGenObject, gi_frame_state));
    IN(FRAME_DATA, PyFrameObject, f_frame);
#if PY_MINOR_VERSION >= 15
    SHOW(generator_finished, FRAME_CLEARED);
#else
    SHOW(generator_finished, FRAME_COMPLETED);
#endif
    AT(code_instructions, PyCodeObject, co_code_adaptive);
    AT(code_local_names, PyCodeObject, co_localsplusnames);
#endif
#if PY_MINOR_VERSION >= 12
    AT(frame_owner, _PyInterpreterFrame, owner);
#else
    SHOW(frame_owner, 0);
#endif
    AT(code_file, PyCodeObject, co_filename);
    AT(code_name, PyCodeObject, co_name);
    AT(code_first_line, PyCodeObject, co_firstlineno);
    AT(code_lines, PyCodeObject, co_linetable);
    AT(code_stack_size, PyCodeObject, co_stacksize);
    SHOW(string_kind_bit, kind_bit());
    SHOW(ascii_data, sizeof(PyASCIIObject));
    SHOW(compact_data, sizeof(PyCompactUnicodeObject));
    AT(tuple_items, PyTupleObject, ob_item);
    AT(interpreter_gc, PyInterpreterState, gc);
    AT(gc_collecting, struct _gc_runtime_state, collecting);

#if defined(Py_GIL_DISABLED) && PY_MINOR_VERSION >= 14
    AT(frame_bytecode, _PyInterpreterFrame, tlbc_index);
    AT(code_bytecodes, PyCodeObject, co_tlbc);
    AT(FIRST_COPY, _PyCodeArray, entries);
#else
    SHOW(frame_bytecode, 0);
    SHOW(code_bytecodes, 0);
#endif
#ifdef Py_GIL_DISABLED
    SHOW(GC_BIT_TRACKED, _PyGC_BITS_TRACKED);
    SHOW(GC_BIT_FROZEN, _PyGC_BITS_FROZEN);
    _Static_assert(offsetof(PyObject, ob_mutex) == 10 && offsetof(PyObject, ob_gc_bits) == 11 &&
                   offsetof(PyObject, ob_ref_local) == 12 && offsetof(PyObject, ob_ref_shared) == 16 &&
                   _Py_REF_SHARED_SHIFT == 2, "struct py_free_header");
#endif

    IN(PY_TYPE, PyObject, ob_type);
    IN(FUNCTION_QUALIFIED_NAME, PyFunctionObject, func_qualname);
    IN(FUNCTION_CODE, PyFunctionObject, func_code);
    IN(FUNCTION_CLOSURE, PyFunctionObject, func_closure);
    IN(LIST_ITEMS, PyListObject, ob_item);
    IN(DICT_KEYS, PyDictObject, ma_keys);
    IN(DICT_VALUES, PyDictObject, ma_values);
    IN(SET_USED, PySetObject, used);
    AT(NEXT_THREAD, PyThreadState, next);
    IN(PY_HEADER, PyMethodObject, im_func);
    IN(type_flags, PyTypeObject, tp_flags);
    IN(type_is_gc, PyTypeObject, tp_is_gc);
}
"""

DESCRIBE = """
import json, sys, sysconfig
free_threaded = bool(sysconfig.get_config_var("Py_GIL_DISABLED"))
print(json.dumps([sys.version_info.minor, free_threaded, sysconfig.get_path("include")]))
"""


def recorded_layouts():
    """The rows of the table, by (minor version, free-threaded), each as {field: offset}."""
    struct = re.search(r"struct py_layout \{(.*?)\};", (ROOT / "preload/python/runtime.h").read_text(), re.S)[1]
    fields = re.findall(r"(\w+)[,;]", re.sub(r"//.*", "", struct))
    table = re.search(r"layouts\[\] = \{(.*?)\n\};", (ROOT / "preload/python/runtime.c").read_text(), re.S)[1]
    rows = [dict(zip(fields, json.loads(f"[{row}]"), strict=True)) for row in re.findall(r"\{(.*?)\}", table)]
    return {(row.pop("minor"), row.pop("free_threaded")): row for row in rows}


def walks_constants():
    text = "".join(path.read_text() for part in ("snapshot", "python") for path in ROOT.glob(f"preload/{part}/*.[ch]"))
    return {name: int(value) for name, value in re.findall(r"\b([A-Z][A-Z_0-9]+) = (\d+)\b", text)}


def test_every_supported_version_has_a_row():
    rows = {(minor, False) for minor in range(10, 16)} | {(minor, True) for minor in range(13, 16)}
    assert rows <= recorded_layouts().keys()


@pytest.mark.parametrize("python", interpreters())
@pytest.mark.parametrize("free_threaded", [False, True])
def test_the_table_agrees_with_the_headers(python, free_threaded, tmp_path):
    described = run([python, "-c", DESCRIBE])
    if described.returncode:
        pytest.skip(f"{python} does not run")  # a version manager's shim
    minor, is_free_threaded, include = json.loads(described.stdout)
    if free_threaded != is_free_threaded and (is_free_threaded or minor < 13):  # the same headers serve both builds
        pytest.skip(f"{python} has no such build")
    if not Path(include, "internal/pycore_interp.h").exists():
        pytest.skip(f"{python} is installed without its headers")
    build = ["-DPy_GIL_DISABLED=1"] * free_threaded
    probe = compile_c(PROBE, tmp_path, "-O0", "-w", f"-I{include}", f"-I{include}/internal/mimalloc", *build)
    actual = {name: int(value) for name, value in map(str.split, checked(run([probe])).stdout.splitlines())}
    recorded = recorded_layouts()[minor, free_threaded]
    assert recorded == {field: actual[field] for field in recorded}
    constants = {name: value for name, value in actual.items() if name.isupper()}
    assert constants == {name: walks_constants()[name] for name in constants}
    assert (actual["type_flags"], actual["type_is_gc"]) == (168, 328)  # as types.h asserts


# What has no header is checked by what it shows.
HOLDS = """
import collections, gc
def stream():
    block = bytearray(300_000)
    yield
class Knot:
    def __init__(self):
        self.block, self.me = bytearray(200_000), self
gc.disable()
streams, ring = [], collections.deque(maxlen=1000)
for step in range(60):
    streams.append(stream())
    next(streams[-1])
    ring.append(bytearray(100_000))
    Knot()
"""


@pytest.mark.parametrize("python", interpreters())
def test_generators_rings_and_garbage_are_read(python, trace):
    described = run([python, "-c", DESCRIBE])
    if described.returncode:
        pytest.skip(f"{python} does not run")
    (trace.directory.parent / "holds.py").write_text(HOLDS)
    checked(trace.record([python, "holds.py"]))
    report = trace.report()
    assert [(names_on(leak)[1], leak["reach"]) for leak in report["leaks"]][1:] == [("me", "awaiting_gc")]
    assert {"streams", "block"} <= set(names_on(report["leaks"][0]))
    assert [(names_on(kept)[1], kept["why_kept"]) for kept in report["kept"]] == [("ring", "bounded")]


# Free-threaded Python runs each thread on its own copy of the bytecode, and they go on during a snapshot.
THREADS = """
import threading
kept = []
def serve():
    for request in range(300):
        scratch = [{"n": str(n)} for n in range(50)]
        kept.append(bytes(50_000) + b"!")
threads = [threading.Thread(target=serve) for _ in range(4)]
for thread in threads:
    thread.start()
for thread in threads:
    thread.join()
"""


@pytest.mark.parametrize("python", interpreters())
def test_threads_have_their_lines_and_holders(python, trace):
    described = run([python, "-c", DESCRIBE])
    if described.returncode or not json.loads(described.stdout)[1]:
        pytest.skip(f"{python} is not free-threaded")
    (trace.directory.parent / "threads.py").write_text(THREADS)
    checked(trace.record([python, "threads.py"]))
    leak = trace.report()["leaks"][0]
    assert (leak["sites"][0]["line"], leak["culprit"]["line"], leak["reach"]) == (7, 7, "rooted")
    assert "kept" in names_on(leak)


# It has the symbols of CPython 3.12, but its objects have another header.
UNFORESEEN = """
#include <stdlib.h>
const unsigned long Py_Version = 0x030c00f0;
long PyBaseObject_Type[64] = {[4] = 48}, PyTuple_Type[64], PyCode_Type[64], PyGen_Type[64];
void *PyGILState_GetThisThreadState(void) { return NULL; }
int Py_IsInitialized(void) { return 0; }
int main(void) { free(malloc(100)); }
"""


def test_an_interpreter_that_does_not_fit_its_row_gets_a_warning(trace, tmp_path):
    checked(trace.record([compile_c(UNFORESEEN, tmp_path, "-rdynamic")]))
    [process] = trace.report()["processes"]
    assert any("frames and objects cannot be read" in warning for warning in process["warnings"])

"""A PyTorch whose calls do not reach a needed hook prevents a pass. A small library stands in for it."""

import re

import pytest

from tests.support import ROOT, checked, compile_c

ROWS = re.findall(r"^HOOK\((\w+), (\w+)\)", (ROOT / "preload/torch/hooks.def").read_text(), re.MULTILINE)
NEEDED = re.findall(r'{"(\w+)", "[^"]+", "libtorch_cpu"', (ROOT / "preload/torch/check.c").read_text())
# One name for each hook is enough, and optional hooks are left out.
NAMES = {"alloc_cpu": "_ZN3c109alloc_cpuEm"} | {hook: name for hook, name in ROWS if hook in NEEDED}

STEADY = """
#include <dlfcn.h>
#include <stdlib.h>
#include "leaktrace.h"
int main(int argc, char **argv) {
    void *library = dlopen(argv[1], RTLD_LAZY);
    for (int step = 0; step < 50; step++, leaktrace_step())
        free(malloc(100));
    return !library;
}
"""


def gate_on(trace, folder, names, *flags):
    source = "".join(f"void {name}(void) {{}} void call{name}(void) {{ {name}(); }}\n" for name in names.values())
    library = compile_c(source, folder, "-shared", "-fPIC", *flags, name="libtorch_cpu.so")
    checked(trace.record([compile_c(STEADY, folder, "-ldl"), library]))
    return trace.tool("gate")


@pytest.mark.parametrize("binding", ["lazy", "now"])
def test_one_name_of_each_needed_hook_is_enough(trace, tmp_path, binding):
    checked(gate_on(trace, tmp_path, NAMES, f"-Wl,-z,{binding}"))


def test_a_renamed_function_is_named(trace, tmp_path):
    gate = gate_on(trace, tmp_path, NAMES | {"on_backward": NAMES["on_backward"] + "i"})
    assert gate.returncode == 2
    assert "Engine::execute" in trace.tool("report").stdout
    assert [doubt["kind"] for doubt in trace.report()["processes"][0]["doubts"]] == ["hook_missing"]


def test_a_library_that_binds_to_itself_prevents_a_pass(trace, tmp_path):
    assert gate_on(trace, tmp_path, NAMES, "-Wl,-Bsymbolic").returncode == 2

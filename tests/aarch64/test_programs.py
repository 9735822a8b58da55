"""C, Python and PyTorch under qemu-user."""

import json
import sys
from types import SimpleNamespace

import pytest

from tests.aarch64.emulation import cross_compile, wrap
from tests.recorder.sources import names_on
from tests.recorder.test_python_layout import HOLDS
from tests.support import ROOT, checked

sys.path.insert(0, str(ROOT / "tests/acceptance"))
import matrix
import score
import traced
from traced import Trace


@pytest.fixture(autouse=True)
def patience(monkeypatch):
    """Importing PyTorch alone takes many seconds under emulation."""
    run = traced.run
    monkeypatch.setattr(traced, "run", lambda command, cwd, env=None, timeout=None: run(command, cwd, env, 1200))


LOSES = """
#include <leaktrace.h>
#include <stdlib.h>
void *kept[100];
__attribute__((noinline)) char *reserve(size_t size) { char *block = malloc(size); *block = 1; return block; }
__attribute__((noinline)) void lose(void) { reserve(100000)[1] = 1; }
int main(void)
{
    for (int step = 0; step < 50; step++) {
        lose();
        kept[step] = calloc(1, 60000);
        leaktrace_step();
    }
    leaktrace_snapshot("last");
}
"""


@pytest.mark.parametrize("protection", ["none", "standard"])
def test_a_c_program_has_its_stacks_and_holders(emulated, tmp_path, protection):
    program = cross_compile(LOSES, tmp_path, f"-mbranch-protection={protection}")
    trace = Trace(emulated, tmp_path / "trace")
    checked(trace.record([wrap(tmp_path / "run", program)]))
    report = trace.report()
    lost, kept = report["leaks"]
    assert (lost["reach"], lost["bytes_per_step"]) == ("unreachable", pytest.approx(100000, rel=0.05))
    assert all(f'"{function}"' in json.dumps(report) for function in ("reserve", "lose", "main"))
    assert (kept["reach"], "kept" in names_on(kept)) == ("rooted", True)


# qemu-user only pretends to have larger pages: the program is told of them, and its mappings are so aligned.
@pytest.mark.parametrize("page", [4096, 65536])
def test_a_python_program_has_its_holders(emulated, tmp_path, page):
    (tmp_path / "holds.py").write_text(HOLDS)
    trace = Trace(emulated, tmp_path / "trace")
    checked(trace.record([emulated / "python", "holds.py"], {"QEMU_PAGESIZE": str(page)}))
    leaks = trace.report()["leaks"]
    assert {"streams", "block"} <= set(names_on(leaks[0]))
    assert [(names_on(leak)[1], leak["reach"]) for leak in leaks[1:]] == [("me", "awaiting_gc")]


FOUNDING = sorted((ROOT / "tests/acceptance/founding").glob("*.py"))


@pytest.mark.parametrize("case", FOUNDING, ids=lambda case: case.stem)
def test_a_founding_case_is_diagnosed(emulated, case, tmp_path):
    faults, culprit = score.score(case, SimpleNamespace(python=emulated / "python", build=emulated), "2.10.0", tmp_path)
    assert faults == []
    assert culprit in ("right", "")


@pytest.mark.parametrize(("mechanism", "shape"), [("loss_list", "five_steps"), ("hook_each_call", "five_steps")])
def test_a_leak_of_the_matrix_fails_and_its_fix_passes(emulated, mechanism, shape, tmp_path):
    pair = matrix.HERE / "mechanisms" / f"{mechanism}.py", matrix.HERE / "shapes" / f"{shape}.py"
    options = SimpleNamespace(python=emulated / "python", build=emulated)
    assert matrix.judge(options, *pair, tmp_path) == ("right", "right", "passes")

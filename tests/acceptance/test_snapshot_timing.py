"""The holder is the same wherever in a step, or in the run, the snapshot falls."""

import sys

import pytest

from tests.recorder.sources import line_of, names_on
from tests.support import checked

HISTORY = """
import ctypes, os, sys, torch
cell = torch.nn.Linear(256, 256)
state = torch.zeros(256, 256)
def end_at(place):
    if step == 19 and place == sys.argv[1]:
        ctypes.CDLL(None).leaktrace_snapshot(b"end")
        os._exit(0)
def advance(old):
    new = torch.tanh(cell(old))
    end_at("in_a_call")
    return new
def layer(old):
    return advance(old)
def model(old):
    return layer(old)
for step in range(20):
    noise = torch.rand(4)
    state = model(state)
    end_at("between_steps")
"""


@pytest.mark.parametrize("place", ["in_a_call", "between_steps"])
def test_a_history_is_held_by_the_name_that_lasts(trace, tmp_path, place):
    (program := tmp_path / "program.py").write_text(HISTORY)
    checked(trace.record([sys.executable, program, place]))
    (leak,) = trace.report()["leaks"]
    assert "state" in names_on(leak)


SNAPSHOT = """
import ctypes, threading, torch
def snapshot():
    ctypes.CDLL(None).leaktrace_snapshot(b"only")
"""


def report_from_one_snapshot(source, trace):
    """As if no other had been affordable, which is so in a worker or beside a large heap."""
    (trace.directory.parent / "program.py").write_text(source)
    checked(trace.record([sys.executable, "program.py"]))
    (process,) = trace.report()["processes"]
    files = sorted(trace.directory.glob("*.ltsnap"), key=lambda path: int(path.suffixes[-2][1:]))
    for snapshot, path in zip(process["snapshots"], files, strict=True):
        if snapshot["label"] != "only":
            path.unlink()
    return trace.report()


def test_an_early_snapshot_explains_a_long_run(trace):
    source = f"""{SNAPSHOT}
bank = []
for step in range(3000):
    batch = torch.rand(8192)
    bank.append(batch)  # culprit
    if step == 5:
        snapshot()
"""
    (leak,) = report_from_one_snapshot(source, trace)["leaks"]
    assert "bank" in names_on(leak)
    assert leak["culprit"]["line"] == line_of(source, "# culprit")

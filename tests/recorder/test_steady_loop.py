"""A loop that has stopped growing is recorded more cheaply. A leak that starts later must lose nothing by that."""

import sys

import pytest

from tests.recorder.sources import line_of, names_on
from tests.support import checked

PROGRAM = """\
import torch

model = torch.nn.Linear(8, 8)
history = []
for step in range(400):
    loss = model(torch.ones(4, 8)).sum()
    loss.backward()
    if step >= 50:
        history.extend({kept} for _ in range(16))  # leak
"""


@pytest.mark.parametrize("kept", ["bytes(1800)", "torch.zeros(450)"])
def test_a_leak_that_starts_late_has_its_site(kept, trace, tmp_path):
    (tmp_path / "train.py").write_text(PROGRAM.format(kept=kept))
    checked(trace.record([sys.executable, tmp_path / "train.py"]))
    (leak,) = trace.report()["leaks"]
    assert "history" in names_on(leak)
    assert leak["sites"][0]["line"] == leak["culprit"]["line"] == line_of(PROGRAM, "# leak")


# With this many parameters, zero_grad() makes enough small blocks to pass for the start of a step.
DEEP = """\
import os
import torch

model = torch.nn.Sequential(*(torch.nn.Sequential(torch.nn.Linear(8, 8), torch.nn.BatchNorm1d(8)) for _ in range(12)))
optimizer = torch.optim.SGD(model.parameters(), lr=0.01, momentum=0.9)
inputs = torch.randn(4, 8)
history = []
for step in range(120):
    optimizer.zero_grad()
    loss = model(inputs).sum()
    loss.backward()
    optimizer.step()
    if step == 3:
        early = bytes(step + 1000)  # early
    if step == 30:
        late = bytes(step + 1000)  # late
    if step >= {leak_from}:
        history.append(torch.zeros(25_000))  # leak
os._exit(0)
"""


def record_deep(trace, tmp_path, leak_from):
    (tmp_path / "train.py").write_text(DEEP.format(leak_from=leak_from))
    checked(trace.record([sys.executable, tmp_path / "train.py"]))
    report = trace.report()
    return report, report["processes"][0]


def test_a_deep_model_becomes_steady_with_few_snapshots(trace, tmp_path):
    _, process = record_deep(trace, tmp_path, leak_from=1000)
    assert (process["steps"], process["verdict"]) == (120, "steady")
    assert 1 <= len(process["snapshots"]) <= 2
    lines = {entry["line"] for entry in process["live_at_end"] if entry["file"] == str(tmp_path / "train.py")}
    assert line_of(DEEP, "# early") in lines and line_of(DEEP, "# late") not in lines


def test_steps_that_passed_while_steady_still_count(trace, tmp_path):
    report, process = record_deep(trace, tmp_path, leak_from=55)
    (leak,) = report["leaks"]
    assert process["steps"] == 120
    assert leak["culprit"]["line"] == line_of(DEEP, "# leak")


SMALL_MODEL = """\
import torch

layers = []
for _ in range(8):
    layers.append(torch.nn.Linear(8, 8))
model = torch.nn.Sequential(*layers)
for _ in range(40):
    model(torch.ones(4, 8)).sum().backward()
"""


def test_building_a_small_model_costs_no_snapshot(trace, tmp_path):
    (tmp_path / "train.py").write_text(SMALL_MODEL)
    checked(trace.record([sys.executable, tmp_path / "train.py"]))
    (process,) = trace.report()["processes"]
    assert process["snapshots"] and min(each["step"] for each in process["snapshots"]) >= 3


HEALTHY = """\
import torch

layers = []
for _ in range(8):
    layers.append(torch.nn.Linear(512, 512))
model = torch.nn.Sequential(*layers)
optimizer = torch.optim.SGD(model.parameters(), lr=0.01, momentum=0.9)
for _ in range(20):
    optimizer.zero_grad()
    loss = model(torch.ones(4, 512)).sum()
    loss.backward()
    optimizer.step()
"""


def test_a_healthy_run_takes_one_snapshot(trace, tmp_path):
    (tmp_path / "train.py").write_text(HEALTHY)
    checked(trace.record([sys.executable, tmp_path / "train.py"]))
    # Those that were given up for a later one have used a number too.
    assert [path.suffixes[-2] for path in trace.directory.glob("*.ltsnap")] == [".1"]


HANDED_OVER = """\
import queue, threading, torch

made, log = queue.Queue(2), []
def consume():
    while (views := made.get()) is not None:
        views[0].sum()
consumer = threading.Thread(target=consume)
consumer.start()
for step in range(3000):
    made.put(torch.ones(8).split(2))
    if {leaks}:
        log.append(bytes(360 + step % 2))
made.put(None)
consumer.join()
"""


@pytest.mark.parametrize("leaks", [False, True])
def test_young_blocks_count_only_if_they_last_whoever_frees_them(trace, tmp_path, leaks):
    (tmp_path / "train.py").write_text(HANDED_OVER.format(leaks=leaks))
    checked(trace.record([sys.executable, tmp_path / "train.py"]))
    report = trace.report()
    timeline = report["processes"][0]["devices"][0]["timeline"]
    (first_step, _, first), (last_step, _, last) = timeline[-40], timeline[-2]
    assert (last - first) / (last_step - first_step) == pytest.approx(400 * leaks, abs=40)
    assert any("log" in names_on(finding) for finding in report["minor"]) == leaks


RECURRENT = """\
import torch

cell = torch.nn.LSTMCell(16, 16)
for step in range(120):
    state = None
    for _ in range(60):
        state = cell(torch.ones(4, 16), state)  # makes the graph
    state[0].sum().backward()
del state
"""


def test_no_event_is_lost_when_a_sample_falls_in_a_large_graph(trace):
    checked(trace.record([sys.executable, "-c", RECURRENT]))
    (process,) = trace.report()["processes"]
    assert process["complete"] and process["verdict"] == "steady"
    line = line_of(RECURRENT, "# makes the graph")
    assert sum(each["blocks"] for each in process["live_at_end"] if each["line"] == line) < 500

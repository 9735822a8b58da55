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


def test_the_batch_being_built_does_not_hold_later_steps(trace):
    source = f"""{SNAPSHOT}
kept = []
def sample(index):
    if (step, index) == (0, 8):
        snapshot()
    return torch.rand(8192)
for step in range(20):
    batch = [sample(index) for index in range(10)]
    kept.append(batch)
    loss = torch.ones(4, requires_grad=True).sum()
    loss.backward()
"""
    (leak,) = report_from_one_snapshot(source, trace)["leaks"]
    assert leak["held_by"] == "unknown"
    assert leak["culprit"] is None


@pytest.mark.parametrize("start", ["torch.zeros(())", "0.0"])
def test_a_history_is_found_where_the_first_step_had_none_to_read(trace, start):
    source = f"""{SNAPSHOT}
layer = torch.nn.Linear(256, 256)
averages = {{"loss": {start}}}
for step in range(60):
    loss = layer(torch.rand(64, 256)).mean()
    old = averages["loss"] * 0.9
    new = loss * 0.1
    averages["loss"] = old + new  # culprit
    if step == 20:
        snapshot()
"""
    (leak,) = report_from_one_snapshot(source, trace)["leaks"]
    assert [hop["edge"] for hop in leak["path"] if hop["break"]] == ["grad_fn"]
    assert leak["culprit"]["line"] == line_of(source, "# culprit")


def test_a_result_that_waits_in_a_slower_thread_belongs_to_the_history(trace):
    source = f"""{SNAPSHOT}
layer = torch.nn.Linear(512, 512)
total = torch.zeros(512)
has_result, may_go_on = threading.Semaphore(0), threading.Event()
def serve(is_slow):
    global total
    scores = torch.tanh(layer(torch.rand(256, 512)))
    if is_slow:
        has_result.release()
        may_go_on.wait()
    total = total + scores.sum(0)  # culprit
for step in range(60):
    if step in (3, 4):
        threading.Thread(target=serve, args=(True,)).start()
        has_result.acquire()
    serve(False)
    if step == 4:
        snapshot()
        may_go_on.set()
"""
    (leak,) = report_from_one_snapshot(source, trace)["leaks"]
    assert "total" in names_on(leak)
    assert leak["culprit"]["line"] == line_of(source, "# culprit")


def test_a_graph_is_not_pinned_by_the_backward_passes_of_other_threads(trace):
    source = f"""{SNAPSHOT}
cell = torch.nn.Linear(128, 128)
in_step = threading.Barrier(3)
def train(offset):
    state = torch.zeros(64, 128)
    for step in range(120):
        state = torch.tanh(cell(state))
        if step % 20 == offset:
            torch.autograd.grad(state.sum(), [cell.weight])
            state = state.detach()
        if (step, offset) == (58, 0):
            snapshot()
        in_step.wait()
threads = [threading.Thread(target=train, args=(offset,)) for offset in (0, 6, 12)]
for thread in threads:
    thread.start()
for thread in threads:
    thread.join()
"""
    report = report_from_one_snapshot(source, trace)
    assert (report["leaks"], report["pinned"]) == ([], [])


ONE_AFTER_ANOTHER = """
corpus = bytes(40 << 20)
def first():
    chunks = []
    for _ in range(8):
        chunks.append(bytearray(600_000))
def second():
    rows = []
    for _ in range(4):
        rows.append(bytearray(400_000))
first()
second()
"""


def test_a_snapshot_is_not_given_up_for_a_later_one_that_lacks_its_pile(trace, tmp_path):
    (program := tmp_path / "program.py").write_text(ONE_AFTER_ANOTHER)
    checked(trace.record([sys.executable, program]))
    report = trace.report()
    assert any("chunks" in names_on(finding) for finding in report["leaks"] + report["kept"])


DROPPED_AS_GARBAGE = """
import torch
torch.nn.Linear(2, 2)(torch.ones(2))
class Job:
    def __init__(self):
        self.itself, self.packets = self, []
    def step(self):
        self.packets.append(bytearray(100_000))
def work(steps):
    job = Job()
    for _ in range(steps):
        job.step()
work(16)
work(2)
"""


def test_a_second_look_that_comes_too_late_does_not_replace_the_first(trace, tmp_path):
    (program := tmp_path / "program.py").write_text(DROPPED_AS_GARBAGE)
    checked(trace.record([sys.executable, program]))
    (leak,) = trace.report()["leaks"]
    assert "packets" in names_on(leak)


def test_a_method_that_is_wrapped_again_and_again_is_held_by_its_attribute(trace):
    source = f"""{SNAPSHOT}
model = torch.nn.Linear(8, 1)
optimizer = torch.optim.SGD(model.parameters(), 0.1)
def add_noise(module, noise, depth):
    inner = module.forward
    def forward(batch):
        if (step, depth) == (440, 435):
            snapshot()
        return inner(batch) + 0 * noise[0]
    module.forward = forward  # culprit
for step in range(500):
    if step >= 400:
        add_noise(model, torch.randn(16384), step)
    model(torch.ones(8)).sum().backward()
    optimizer.step()
"""
    (leak,) = report_from_one_snapshot(source, trace)["leaks"]
    assert leak["culprit"]["line"] == line_of(source, "# culprit")

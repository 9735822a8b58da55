"""The unit in which growth is given, and when other work counts as going on."""

import sys

import pytest

from tests.evidence.checks import record
from tests.recorder.sources import names_on
from tests.support import checked, compile_c, leaktrace


def test_an_optimizers_steps_are_the_unit_beside_longer_loops(trace):
    checked(record(trace, "long_loop.py"))
    report = trace.report()
    (process,), (leak,) = report["processes"], report["leaks"]
    assert process["steps"] == leak["steps"] == 20 and "history" in names_on(leak)
    assert leak["bytes_per_step"] == pytest.approx(4 * 64 * 1024, rel=0.05)


def test_under_pytest_a_step_is_a_test_however_often_each_repeats(trace, tmp_path):
    (tmp_path / "test_sums.py").write_text(
        "import pytest, torch\n"
        "@pytest.mark.parametrize('rounds', range(8))\n"
        "def test_sums(rounds):\n"
        "    for _ in range(5 * rounds + 1):\n"
        "        assert torch.ones(64).sum() == 64\n"
    )
    checked(trace.record([sys.executable, "-B", "-m", "pytest", "-p", "no:cacheprovider", tmp_path / "test_sums.py"]))
    assert trace.report()["processes"][0]["steps"] == 8


@pytest.mark.parametrize("runner", ["unittest", "pytest"])
def test_each_test_of_a_test_case_is_one_step(trace, tmp_path, runner):
    tests = "".join(
        f"    def test_{number}(self):\n"
        f"        for _ in range({20 * number + 1}):\n"
        "            self.assertEqual(torch.ones(64).sum(), 64)\n"
        for number in range(7)
    )
    (tmp_path / "test_sums.py").write_text(f"import unittest, torch\nclass Sums(unittest.TestCase):\n{tests}")
    checked(trace.record([sys.executable, "-B", "-m", runner, "test_sums.py"], cwd=tmp_path))
    assert trace.report()["processes"][0]["steps"] == 7


def test_calls_are_counted_through_a_decorator_and_a_rare_leak_says_how_rare(trace):
    checked(record(trace, "failing_records.py"))
    report = trace.report()
    (process,), (leak,) = report["processes"], report["leaks"]
    assert process["steps"] == 90 and leak["repeats"]["count"] == 10
    runs = leak["repeats"]["out_of"]
    text = checked(trace.tool("report")).stdout
    assert 80 <= runs <= 90 and f"10 times in {runs} runs" in text and "once a step" not in text


WAITS = """
from concurrent.futures import ThreadPoolExecutor
results = []
with ThreadPoolExecutor(2) as pool:
    for _ in range(120):
        future = pool.submit(bytearray, 100_000)
        results.append(future.result())
"""
QUEUES = """
import queue
def fill(jobs):
    for _ in range(120):
        jobs.put(None)
fill(queue.Queue())
"""


@pytest.mark.parametrize("program", [WAITS, QUEUES], ids=["waits", "queues"])
def test_a_statement_that_begins_by_taking_a_lock_counts_once(trace, program):
    checked(trace.record([sys.executable, "-c", program]))
    assert trace.report()["processes"][0]["steps"] == pytest.approx(120, abs=1)


PRINTS = """
import torch
weight = torch.ones(1, requires_grad=True)
for x in range(30):
    (weight * x).square().backward()
    print("grad:", x / 3, x / 7, weight.grad.item())
"""
PARSES = """
import csv, io
text = "id,price\\n" + "1,2.5\\n" * 1500
def parse(text):
    rows = list(csv.DictReader(io.StringIO(text)))
    return len(rows)
for shard in range(20):
    parse(text + str(shard))
"""


@pytest.mark.parametrize(("program", "steps"), [(PRINTS, 30), (PARSES, 20)], ids=["prints", "parses"])
def test_a_loop_inside_a_call_does_not_multiply_the_steps(trace, tmp_path, program, steps):
    (tmp_path / "job.py").write_text(program)
    checked(trace.record([sys.executable, tmp_path / "job.py"]))
    assert trace.report()["processes"][0]["steps"] == steps


AWAITS = """
import asyncio
kept = []
async def fetch():
    for _ in range(3):
        await asyncio.sleep(0)
    return bytearray(100_000)
async def main():
    for _ in range(60):
        kept.append(await fetch())
asyncio.run(main())
"""


def test_a_resumed_await_is_no_new_step(trace, tmp_path):
    (tmp_path / "job.py").write_text(AWAITS)
    checked(trace.record([sys.executable, tmp_path / "job.py"]))
    report = trace.report()
    assert report["processes"][0]["steps"] == report["leaks"][0]["steps"] == 60


POOL = """
import multiprocessing, zlib
corpus = []
for n in range(60):
    corpus.append(bytes([n]) * 200_000)
def checksum(n):
    return zlib.crc32(corpus[n % 60].upper())
with multiprocessing.get_context("fork").Pool(2) as pool:
    pool.map(checksum, range(400))
"""


def test_data_that_was_loaded_has_stopped_once_forked_workers_go_through_it(trace):
    checked(trace.record([sys.executable, "-c", POOL]))
    report = trace.report()
    assert report["leaks"] == [] and [each["why_kept"] for each in report["kept"]] == ["levelled_off"]


GARBAGE = """
import gc, torch
gc.set_threshold(1_000_000)
class Request:
    def __init__(self):
        self.image, self.itself = torch.ones(256, 1024), self
for step in range(60):
    Request()
    if step == 50:
        gc.collect()
"""


def test_large_garbage_fails_though_one_collection_came_near_the_end(trace):
    checked(trace.record([sys.executable, "-c", GARBAGE]))
    assert [leak["reach"] for leak in trace.report()["leaks"]] == ["awaiting_gc"]


SHORT_TRAINING = """
import torch
rows = []
for _ in range(20):
    rows.append(torch.ones(256, 1024))
model = torch.nn.Linear(1024, 1)
optimizer = torch.optim.SGD(model.parameters(), 0.1)
for row in rows[:2]:
    model(row).sum().backward()
    optimizer.step()
"""


def test_data_that_was_loaded_has_stopped_however_short_the_training(trace):
    checked(trace.record([sys.executable, "-c", SHORT_TRAINING]))
    report = trace.report()
    assert report["leaks"] == [] and report["processes"][0]["verdict"] == "undecided"


BUSY_AT_EXIT = """
#include <stdlib.h>
#include <string.h>
void *kept[30];
static void save_logs(void) { for (int i = 0; i < 400; i++) free(memset(malloc(100000), 1, 100000)); }
int main(void) {
    atexit(save_logs);
    for (int i = 0; i < 30; i++)
        kept[i] = memset(malloc(400000), 1, 400000);
}
"""


def test_an_exit_handlers_loop_does_not_excuse_a_native_leak(trace, tmp_path):
    checked(trace.record([compile_c(BUSY_AT_EXIT, tmp_path)]))
    assert [leak["repeats"]["count"] for leak in trace.report()["leaks"]] == [30]


TWO_OPTIMIZERS = """
import torch
weights = [torch.ones(4, requires_grad=True) for _ in range(2)]
first, second = (torch.optim.SGD([each], 0.1) for each in weights)
for _ in range(10):
    sum(weights).sum().backward()
    first.step()
    second.step()
"""


def test_two_optimizers_share_their_first_step_too(trace):
    checked(trace.record([sys.executable, "-c", TWO_OPTIMIZERS]))
    assert trace.report()["processes"][0]["steps"] == 10


CYCLES = """
import gc, sys
gc.set_threshold(int(sys.argv[1]))
for step in range(60):
    record = {"payload": bytes(100_000)}
    record["itself"] = record
"""


@pytest.mark.parametrize(("threshold", "status"), [("0", 1), ("700", 0)])
def test_a_threshold_of_0_turns_the_collector_off(trace, threshold, status):
    checked(trace.record([sys.executable, "-c", CYCLES, threshold]))
    assert trace.tool("gate").returncode == status


def record_script(trace, source, **options):
    (trace.directory.parent / "program.py").write_text(source)
    checked(trace.record([sys.executable, "-B", "program.py"], **options))
    return trace.report()


CHARTS = """
def subplots(count):
    axes = []
    for number in range(count):
        axes.append([str(tick) * 200 for tick in range(1000)])
    return axes
"""
JOB = "import json, charts\nfigures = []\nfor step in range(40):\n    json.dumps(list(range(5000)))\n"


@pytest.mark.parametrize(("indent", "leaks"), [("", 0), ("    ", 1)], ids=["once", "in_each_step"])
def test_what_one_call_of_a_library_builds_is_no_pile(trace, tmp_path, indent, leaks):
    site = tmp_path / "site-packages"
    (site / "charts-1.0.dist-info").mkdir(parents=True)
    (site / "charts-1.0.dist-info" / "RECORD").write_text("charts.py,,\n")
    (site / "charts.py").write_text(CHARTS)
    report = record_script(trace, f"{JOB}{indent}figures.append(charts.subplots(8))\n", env={"PYTHONPATH": site})
    assert (len(report["leaks"]), report["processes"][0]["steps"]) == (leaks, 40)


COUNTED_TWICE = """
import json, queue
jobs = queue.Queue()
for step in range(30):
    text = json.dumps(list(range(5000)))
    jobs.put(text)
    words = text.split()
    jobs.get()
    joined = " ".join(words)
"""


def test_statements_that_are_counted_twice_do_not_double_the_steps(trace):
    assert record_script(trace, COUNTED_TWICE)["processes"][0]["steps"] == 30


TWO_FOLDS = """
import time
for step in range(50):
    scratch = bytearray(100_000)
kept = []
for fold in range(2):
    kept.append(b"x" * (80 << 20))
    time.sleep(0.3)
"""


def test_two_large_repeats_count_while_the_second_has_no_holder_yet(trace):
    (process,) = record_script(trace, TWO_FOLDS)["processes"]
    assert [doubt["kind"] for doubt in process["doubts"]] == ["two_large_repeats"]


def test_the_gate_waits_for_what_the_command_left_running(tmp_path):
    (tmp_path / "job.py").write_text("for step in range(50):\n    scratch = bytearray(100_000)\n")
    leak = "import time\ntime.sleep(0.5)\nkept = []\nfor step in range(30):\n    kept.append(bytearray(100_000))\n"
    (tmp_path / "leak.py").write_text(leak)
    command = f"{sys.executable} job.py; {sys.executable} leak.py >/dev/null 2>&1 &"
    done = leaktrace("gate", "--", "sh", "-c", command, cwd=tmp_path)
    assert done.returncode == 1 and "`kept`" in done.stderr


ENDS_AT_ONCE = """
import asyncio
class Job:
    def __init__(self):
        self.pending = []
    def step(self):
        self.pending.append([f"{row:8}" * 100 for row in range(100)])
async def answer(job):
    job.step()
async def serve():
    job = Job()
    for _ in range(250):
        await asyncio.gather(*[answer(job) for _ in range(4)])
asyncio.run(serve())
Job().step()
"""


def test_a_pile_that_rose_until_it_was_freed_has_not_stopped(trace, tmp_path):
    (program := tmp_path / "program.py").write_text(ENDS_AT_ONCE)
    checked(trace.record([sys.executable, program]))
    (leak,) = trace.report()["leaks"]
    assert "pending" in names_on(leak) and "asyncio" not in leak["advice"]


ENLARGED_IN_PLACE = """
import array
orders = [bytes(20_000) for _ in range(16)]
readings = array.array("d")
def step():
    block = bytes(100_000)
    readings.frombytes(block)
while orders:
    order = orders.pop()
    step()
"""


def test_a_buffer_that_realloc_enlarges_shows_in_a_short_run(trace, tmp_path):
    (program := tmp_path / "program.py").write_text(ENLARGED_IN_PLACE)
    checked(trace.record([sys.executable, program]))
    assert "readings" in names_on(trace.report()["leaks"][0])


TWO_CALLERS = """
lines, text = [], ("word " * 80 + "\\n") * 200
def step():
    lines.extend(text.splitlines())
for _ in range(8):
    step()
    step()
"""


def test_a_loop_inside_a_call_is_no_repeat_under_any_caller(trace, tmp_path):
    (program := tmp_path / "program.py").write_text(TWO_CALLERS)
    checked(trace.record([sys.executable, program]))
    assert trace.report()["leaks"][0]["repeats"]["count"] == 16


GOES_IDLE = """
import time
kept = []
def tick():
    return bytearray(1000)
for moment in range(230):
    if moment < 200:
        kept.append(bytes(100_000))
    else:
        time.sleep(0.05)
        note = bytearray(600)
    if moment % 60 == 0 or moment >= 210:
        tick()
"""


def test_an_idle_servers_timer_is_not_credited_with_the_last_requests_work(trace, tmp_path):
    (program := tmp_path / "program.py").write_text(GOES_IDLE)
    checked(trace.record([sys.executable, program]))
    assert ["kept" in names_on(leak) for leak in trace.report()["leaks"]] == [True]


RENDERS = """
import jinja2
kept = []
for request in range(40):
    kept.append(bytes(100_000))
print(len(jinja2.Template("{% for row in rows %}<td>{{ row }}</td>{% endfor %}" * 200).render(rows=range(5))))
"""


def test_a_librarys_loops_that_write_a_report_do_not_excuse_a_leak(trace):
    checked(trace.record([sys.executable, "-c", RENDERS]))
    (leak,) = trace.report()["leaks"]
    assert "kept" in names_on(leak) and leak["steps"] == 40


RECURSION = """
assets = [bytearray(60_000) for _ in range(30)]
def visit(low, high):
    if high - low == 1:
        return len(bytearray(100_000))
    middle = (low + high) // 2
    return visit(low, middle) + visit(middle, high)
visit(0, 200)
"""


def test_a_recursion_is_work_with_steps(trace):
    checked(trace.record([sys.executable, "-c", RECURSION]))
    report = trace.report()
    assert report["leaks"] == [] and report["processes"][0]["steps"] == pytest.approx(200, abs=1)


TRIALS = """
import torch
models = [torch.nn.Linear(4, 4) for _ in range(5)]
optimizers = [torch.optim.SGD(model.parameters(), 0.1) for model in models]
for round in range(2):
    for model, optimizer in zip(models, optimizers):
        for _ in range(3):
            model(torch.ones(4)).sum().backward()
            optimizer.step()
"""


def test_optimizers_that_take_turns_at_training_share_no_step(trace):
    checked(trace.record([sys.executable, "-c", TRIALS]))
    assert trace.report()["processes"][0]["steps"] == 30


ONE_FOR_EACH_PARAMETER = """
import torch
parameters = [torch.ones(8, requires_grad=True) for _ in range(40)]
optimizers = [torch.optim.SGD([parameter], 0.01) for parameter in parameters]
for step in range(20):
    sum(parameter.sum() for parameter in parameters).backward()
    for optimizer in optimizers:
        optimizer.step()
"""


def test_any_number_of_optimizers_share_a_step(trace):
    checked(trace.record([sys.executable, "-c", ONE_FOR_EACH_PARAMETER]))
    assert trace.report()["processes"][0]["steps"] == 20


@pytest.mark.parametrize("steps", [12, 400])
def test_a_loop_whose_statements_all_have_loops_of_their_own_is_counted(steps, trace, tmp_path):
    (tmp_path / "rounds.py").write_text(
        f"for step in range({steps}):\n"
        "    for part in range(step % 3 + 1):\n"
        "        block = bytearray(100_000)\n"
        "    words = [str(number) for number in range(40)]\n"
    )
    checked(trace.record([sys.executable, tmp_path / "rounds.py"]))
    assert trace.report()["processes"][0]["steps"] == steps


def test_a_call_that_repeats_within_itself_is_one_run(trace, tmp_path):
    (tmp_path / "blob.py").write_text(
        "import pickle, numpy\n"
        "blob = pickle.dumps([])\n"
        "for step in range(200):\n"
        "    state = pickle.loads(blob); state.append(numpy.ones(8192))\n"
        "    blob = pickle.dumps(state[-80:])\n"
    )
    checked(trace.record([sys.executable, tmp_path / "blob.py"]))
    assert trace.report()["processes"][0]["steps"] == 200


CHECKPOINTS = """
import torch
model, checkpoints = torch.nn.Linear(1024, 512), []
for epoch in range(4):
    for batch in range(30):
        model(torch.randn(8, 1024)).sum().backward()
    checkpoints.append(model.weight.detach().clone())
"""


def test_what_is_kept_once_an_epoch_is_not_said_to_be_once_a_step(trace, tmp_path):
    (tmp_path / "epochs.py").write_text(CHECKPOINTS)
    checked(trace.record([sys.executable, tmp_path / "epochs.py"]))
    (leak,) = trace.report()["leaks"]
    assert leak["own_steps"] and "once a step" not in leaktrace("report", trace.directory).stdout


IMAGE_POOL = """
import random, torch
pool = []
for step in range(300):
    for image in torch.randn(8, 8192).relu().sigmoid().tanh().abs().sqrt():
        image = image.clone()
        pool.append(image)
        random.choice(pool)
"""


def test_a_loop_whose_other_lines_make_no_tensors_is_counted_in_low_detail(trace):
    checked(trace.record([sys.executable, "-c", IMAGE_POOL]))
    (leak,) = trace.report()["leaks"]
    assert leak["repeats"]["count"] == pytest.approx(2400, rel=0.05)


PRIOR = """
import torch
class Uniform(torch.distributions.Uniform):
    def __init__(self, low, high):
        super().__init__(low, high)
def prior():
    return Uniform(0.0, 1.0)
def simulate(value):
    for index in range(1500):
        value = value + index
for step in range(40):
    distribution = prior()
    value = distribution.sample()
    simulate(value)
"""


def test_a_callee_that_is_counted_too_often_does_not_multiply_the_steps(trace, tmp_path):
    (tmp_path / "prior.py").write_text(PRIOR)
    checked(trace.record([sys.executable, tmp_path / "prior.py"]))
    assert trace.report()["processes"][0]["steps"] == 40


BY_HAND = """
import torch
model, window = torch.nn.Linear(4, 1), []
for step in range(600):
    batch = torch.randn(1536, 4)
    window.append(batch)
    model.zero_grad()
    model(batch).mean().backward()
    for parameter in model.parameters():
        parameter.data.add_(-0.1 * parameter.grad)
for _ in range(10):
    print(model(torch.ones(4)).item())
"""


def test_a_short_loop_does_not_excuse_a_leak_in_training_without_an_optimizer(trace, tmp_path):
    (tmp_path / "by_hand.py").write_text(BY_HAND)
    checked(trace.record([sys.executable, tmp_path / "by_hand.py"]))
    assert trace.tool("gate").returncode == 1


LATE = """
import torch
model, averages = torch.nn.Sequential(*[torch.nn.Linear(64, 64) for _ in range(5)]), []
optimizer = torch.optim.AdamW(model.parameters())
for step in range(1500):
    model(torch.ones(64)).sum().backward()
    optimizer.step()
    if step >= 1200 and step % 5 == 0:
        averages.append({name: value.clone() for name, value in model.state_dict().items()})
"""


def test_the_steps_before_a_leak_do_not_dilute_its_rate(trace, tmp_path):
    (tmp_path / "late.py").write_text(LATE)
    checked(trace.record([sys.executable, tmp_path / "late.py"]))
    (leak,) = trace.report()["leaks"]
    assert leak["bytes_per_step"] == pytest.approx(65 * 64 * 4, rel=0.2)

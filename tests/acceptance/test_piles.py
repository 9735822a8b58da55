"""What a repeated statement keeps is a pile, however its holders are named and whatever a snapshot catches."""

import shutil
import sys

import pytest

from tests.acceptance.test_holders import leak_of
from tests.recorder.sources import names_on
from tests.support import checked

PILES = {
    "modules": """
import sys, types
for step in range(60):
    plugin = sys.modules[f"rule_{step}"] = types.ModuleType(f"rule_{step}")
    exec("TABLE = bytearray(100_000)", plugin.__dict__)
""",
    "results": """
import types, numpy
results = types.SimpleNamespace()
for step in range(60):
    spectrum = numpy.ones(12_500)
    setattr(results, f"run_{step}", spectrum)
""",
    "blobs": """
import os, time
def reduce(state, action):
    return {**state, "blobs": state["blobs"] | {action["id"]: action["data"]}}
def serve():
    state = {"blobs": {}}
    for step in range(60):
        action = {"id": str(step), "data": os.urandom(100_000)}
        state = reduce(state, action)
        time.sleep(0.005)
serve()
""",
    "fileobj": """
import gzip, io, os
sink = gzip.GzipFile(fileobj=io.BytesIO(), mode="w", compresslevel=1)
for step in range(60):
    sink.write(os.urandom(100_000))
""",
    "sink": """
import io, os, zipfile
sink = io.BytesIO()
archive = zipfile.ZipFile(sink, "w")
for step in range(60):
    archive.writestr(f"{step}.bin", os.urandom(100_000))
""",
    "shards": """
import os
shards = [bytearray() for _ in range(48)]
for step in range(60):
    packet = os.urandom(100_000)
    shards[step % 48] += packet
""",
    "rawdata": """
import html.parser
parser, size = html.parser.HTMLParser(), 100_000
parser.feed("<script>")
for step in range(60):
    parser.feed("x" * size)
""",
}


@pytest.mark.parametrize("holder", PILES)
def test_a_pile_has_its_holder_and_its_size(holder, trace):
    leak = leak_of(PILES[holder], trace)
    assert holder in names_on(leak)
    assert leak["bytes"] == pytest.approx(60 * 100_000, rel=0.15)
    assert "chain" not in leak["advice"]


def test_a_list_of_all_objects_does_not_hide_a_chain(trace):
    source = """
import collections, functools, gc, time, xml.dom.minidom
class Client:
    send = len
def signed(send, key):
    @functools.wraps(send)
    def inner():
        return len(key)
    return inner
def fold(state, step):
    state["client"].send = signed(state["client"].send, bytearray(100_000))
    return {**state, "step": step}
final = functools.reduce(fold, range(40), {"client": Client()})
time.sleep(1)  # or the next snapshot replaces the one under way
xml.dom.minidom.parseString("<suite>" + "<case name='x'/>" * 300 + "</suite>").toprettyxml()
collections.Counter(map(type, gc.get_objects()))
"""
    leak = leak_of(source, trace)
    assert "send" in names_on(leak) and leak["frees_bytes"] > leak["snapshot_bytes"] / 2


def test_bounded_queues_side_by_side_are_bounded(trace):
    source = """
import collections
class Environment:
    def __init__(self):
        self.frames = collections.deque(maxlen=100)
environments, kept = [Environment() for _ in range(8)], []
for step in range(60):
    kept.append(bytes(50_000))
    for environment in environments:
        environment.frames.append(bytearray(20_000))
"""
    assert "kept" in names_on(leak_of(source, trace))


RENEWALS = {
    "copied": "entries = [copy.deepcopy(entry) for entry in entries]",
    "pickled": "entries = pickle.loads(pickle.dumps(entries))",
    "joined": 'entries = [b"".join(entries)]',
    "swept": "del entries[:4]",
}


@pytest.mark.parametrize("steps", [48, 200])
@pytest.mark.parametrize("renewal", RENEWALS)
def test_a_list_that_is_renewed_now_and_then_is_not_emptied(renewal, steps, trace):
    source = f"""
import copy, pickle
entries = []
for step in range(1, {steps + 1}):
    entries.append(bytearray(100_000))
    if step % 8 == 0:
        {RENEWALS[renewal]}
"""
    assert "entries" in names_on(leak_of(source, trace))


def test_a_temporary_that_grows_with_a_pile_is_no_second_leak(trace):
    source = """
import os, pickle
session = pickle.dumps([])
def serve():
    global session
    data = pickle.loads(session)
    data.append(os.urandom(30_000))
    session = pickle.dumps(data)
for step in range(40):
    serve()
"""
    assert "session" in names_on(leak_of(source, trace))


@pytest.mark.parametrize("count", [12, 60])
def test_exit_callbacks_are_one_holder_however_few(count, trace):
    source = f"""
import atexit
class Writer:
    def __init__(self):
        self.buffers = {{"pending": bytearray(500_000)}}
        atexit.register(self.close)
    def close(self):
        pass
for step in range({count}):
    Writer()
"""
    leak = leak_of(source, trace)
    assert (leak["cause"], leak["culprit"]["line"]) == ("atexit", 6)


def test_a_backlog_fails_in_a_short_run(trace):
    source = """
import collections
backlog = collections.deque()
for step in range(16):
    backlog.extend([bytearray(80_000), bytearray(80_000)])
    backlog.popleft()
"""
    assert "backlog" in names_on(leak_of(source, trace))


def test_of_two_holders_that_one_line_fills_only_the_one_that_gets_longer_leaks(trace):
    source = """
import random, time
recent, by_step = [], {}
def observe():
    return bytearray(65_536)
for step in range(250):
    recent.append(observe())
    by_step[step] = observe()
    if len(recent) > 40:
        recent.pop(random.randrange(40))
    time.sleep(0.005)  # lengths are followed only once a snapshot has been written
"""
    assert "by_step" in names_on(leak_of(source, trace))


def test_a_quick_loop_that_few_samples_see_is_work(trace):
    source = """
shards = []
for number in range(24):
    shards.append(bytearray(1_000_000))
def draw():
    return len(bytearray(80_000))
for epoch in range(4):
    for _ in range(4):
        draw()
"""
    (trace.directory.parent / "program.py").write_text(source)
    checked(trace.record([sys.executable, "program.py"]))
    assert [found["why_kept"] for found in trace.report()["kept"]] == ["levelled_off"]


def test_the_generator_of_a_loop_is_a_holder(trace):
    source = """
import os, torch
def batches():
    seen = []
    while True:
        seen.append(torch.randn(256, 512))
        yield seen[-1]
model = torch.nn.Linear(512, 4)
for step, batch in zip(range(10), batches()):
    model(batch).mean().backward()
os._exit(0)
"""
    assert "seen" in names_on(leak_of(source, trace))


def test_a_pile_whose_owner_became_garbage_afterwards_is_no_garbage(trace):
    source = """
import ctypes, time
class Store:
    def __init__(self):
        self.itself, self.uploads = self, []
def serve():
    store = Store()
    for step in range(14):
        store.uploads.append(bytes(100_000))
serve()
time.sleep(1)  # or the next snapshot replaces the one under way
ctypes.CDLL(None).leaktrace_snapshot(b"after")
"""
    assert "uploads" in names_on(leak_of(source, trace))


SUITE = """
import torch, unittest
SEEN = []
class Net(torch.nn.Module):
    def forward(self, x):
        SEEN.append(x * 2)
        return (torch.ones(%d) * 2).sum()
class Tests(unittest.TestCase):
"""


@pytest.mark.parametrize("temporary", [1, 1 << 24])
def test_a_model_that_each_test_calls_once_leaks_though_the_suite_ends_in_exit(temporary, trace):
    tests = "".join(f"    def test_{number}(self):\n        Net()(torch.randn(256, 256))\n" for number in range(20))
    leak = leak_of(SUITE % temporary + tests + "unittest.main()\n", trace)
    assert "SEEN" in names_on(leak) and leak["repeats"]["count"] == pytest.approx(20, abs=1)


UNEVEN_SUITE = """
import torch, unittest, weakref
def use(model):
    weakref.finalize(model, model.zero_grad)
    model(torch.randn(2, model.in_features))
def large():
    return torch.nn.Linear(2048, 2048)
class Tests(unittest.TestCase):
"""


def test_two_large_items_do_not_hide_the_many_small_ones(trace):
    models = ["large()" if number in (10, 11) else "torch.nn.Linear(128, 128)" for number in range(30)]
    tests = "".join(f"    def test_{number:02}(self):\n        use({model})\n" for number, model in enumerate(models))
    leak = leak_of(UNEVEN_SUITE + tests + "unittest.main()\n", trace)
    assert leak["repeats"]["count"] == pytest.approx(30, abs=2)


BY_USER = """
import collections, random, string, sys
random.seed(sys.argv[1])
users = ["".join(random.choices(string.ascii_lowercase, k=8)) for _ in range(int(sys.argv[1]))]
by_user = collections.defaultdict(list)
for step in range(600):
    by_user[random.choice(users)].append(bytes(40_000))
"""


def test_lists_under_keys_that_are_data_are_one_leak_with_one_id(trace, tmp_path):
    (program := tmp_path / "program.py").write_text(BY_USER)
    ids = set()
    for users in ("3", "20", "21", "60"):
        shutil.rmtree(trace.directory, ignore_errors=True)
        checked(trace.record([sys.executable, program, users]))
        (leak,) = trace.report()["leaks"]
        assert "by_user" in names_on(leak) and leak["also_held_by"] == []
        assert leak["repeats"]["count"] == pytest.approx(600, rel=0.1)
        ids.add(leak["id"])
    assert len(ids) == 1


QUEUE = """
import asyncio, sys
async def main():
    waiting = asyncio.Queue(int(sys.argv[1]))
    for _ in range(120):
        await waiting.put(bytearray(65_536))
asyncio.run(main())
"""


@pytest.mark.parametrize(("maxsize", "leaks"), [("300", 0), ("0", 1)])
def test_an_asyncio_queue_that_is_still_filling_has_its_bound(maxsize, leaks, trace):
    checked(trace.record([sys.executable, "-c", QUEUE, maxsize]))
    report = trace.report()
    assert len(report["leaks"]) == leaks
    assert [each["why_kept"] for each in report["kept"]] == ["bounded"] * (1 - leaks)

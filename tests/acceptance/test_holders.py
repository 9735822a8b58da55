"""Culprits and holders in programs without PyTorch, where one statement is easily taken for another."""

import sys

import pytest

from tests.recorder.sources import line_of, names_on
from tests.support import checked, compile_c

PROGRAMS = {
    "a_number_is_added_first": """
log = []
for step in range(60):
    block = bytearray(100_000)
    log.append(step)
    log.append({"block": block})  # culprit
""",
    "another_class_has_the_same_attribute": """
class Small:
    def note(self, value):
        self.seen.append(value)
class Large:
    def __init__(self):
        self.seen = []
    def note(self, value):
        self.seen.append(value)  # culprit
meter = Large()
for step in range(60):
    meter.note(bytearray(100_000))
""",
    "someone_elses_timer": """
import asyncio
async def main():
    for step in range(60):
        block = bytearray(100_000)
        asyncio.get_running_loop().call_later(900, len, block)  # culprit
        await asyncio.sleep(0.001)
asyncio.run(main())
""",
    "a_chain_behind_a_ring": """
import collections
class Frame:
    def __init__(self):
        self.pixels, self.before = bytearray(100_000), None
recent = collections.deque([Frame()], maxlen=4)
for step in range(60):
    frame = Frame()
    frame.before = recent[-1]  # culprit
    recent.append(frame)
""",
    "a_chain_whose_newest_links_fill_a_ring": """
import collections
class Node:
    def __init__(self, before):
        self.pixels = bytearray(100_000)
        self.before = before  # culprit
recent, last = collections.deque(maxlen=8), None
for step in range(100):
    last = Node(last)
    recent.append(last)
""",
    "a_heavy_key_on_a_record": """
class Record:
    def __init__(self):
        self.score, self.notes = 0, {}
def objective(record):
    data = bytearray(100_000)
    record.notes["data"] = data  # culprit
    return len(data)
records = []
for step in range(60):
    records.append(Record())
    records[-1].score = objective(records[-1])
print(min(record.score for record in records))
""",
    "a_heavy_attribute_on_a_record": """
class Result:
    pass
def run(results):
    result = Result()
    result.score = 1.5
    result.image = bytearray(100_000)  # culprit
    results.append(result)
results = []
for step in range(60):
    run(results)
print(sum(result.score for result in results))
""",
    "records_that_should_have_gone": """
class Request:
    pass
active = {}
for step in range(60):
    request = Request()
    active[step] = request  # culprit
    request.output = bytearray(100_000)
print(sorted(active))
""",
    "a_task_that_waits_for_ever": """
import asyncio
async def watch(payload, closed):
    await closed.wait()
async def main():
    closed = asyncio.Event()
    for step in range(300):
        payload = bytearray(100_000)
        asyncio.create_task(watch(payload, closed))  # culprit
        await asyncio.sleep(0)
asyncio.run(main())
""",
    "a_task_that_sleeps": """
import asyncio
async def heartbeat(session):
    while True:
        await asyncio.sleep(900)
async def main():
    for step in range(60):
        session = bytearray(100_000)
        asyncio.ensure_future(heartbeat(session))  # culprit
        await asyncio.sleep(0.001)
asyncio.run(main())
""",
    "a_thread_that_waits_for_ever": """
import threading, time
class Monitor(threading.Thread):
    def __init__(self):
        super().__init__(daemon=True)
        self.samples = bytearray(100_000)
    def start(self):
        super().start()  # culprit
    def run(self):
        threading.Event().wait()
for step in range(60):
    Monitor().start()
    time.sleep(0.002)
""",
    "a_timer_for_each_request": """
import threading, time
for step in range(60):
    timer = threading.Timer(900, len, [bytearray(100_000)])
    timer.daemon = True
    timer.start()  # culprit
    time.sleep(0.002)
""",
    "a_cache_without_brackets": """
import functools
@functools.cache  # culprit
def load(key):
    return bytearray(100_000)
for step in range(60):
    load(step)
""",
}


def leak_of(source, trace):
    (trace.directory.parent / "program.py").write_text(source)
    checked(trace.record([sys.executable, "program.py"]))
    (leak,) = trace.report()["leaks"]
    return leak


@pytest.mark.parametrize("name", PROGRAMS)
def test_the_culprit_adds_what_leaks(name, trace):
    leak = leak_of(PROGRAMS[name], trace)
    assert leak["culprit"]["line"] == line_of(PROGRAMS[name], "# culprit")
    assert not {"_active", "_ready"} & {name for held in [leak, *leak["also_held_by"]] for name in names_on(held)}


def test_a_list_that_its_owner_hides_from_the_collector_has_a_holder(trace):
    source = """
import io
log = io.StringIO()
for step in range(60):
    log.write(str(step) * 50_000)
"""
    assert "log" in names_on(leak_of(source, trace))


ARENA = """
#include <stdlib.h>
#include <string.h>
static struct chunk { struct chunk *before; size_t size, used; char data[]; } *last;
char *result(size_t size) {
    if (!last || last->used + size > last->size) {
        size_t room = last ? 2 * last->size : size;
        struct chunk *chunk = malloc(sizeof *chunk + room);
        *chunk = (struct chunk){last, room, 0};
        last = chunk;
    }
    return memset(last->data + (last->used += size) - size, 1, size);
}
"""


def test_an_arena_that_doubles_is_held_by_the_list_of_its_results(trace):
    compile_c(ARENA, trace.directory.parent, "-shared", "-fPIC", name="libarena.so")
    source = """
import ctypes
arena = ctypes.CDLL("./libarena.so")
arena.result.restype = ctypes.c_void_p
results = []
for step in range(250):
    results.append((ctypes.c_char * 200_000).from_address(arena.result(200_000)))
    sum(len(str(number)) for number in range(200))
"""
    assert "results" in names_on(leak_of(source, trace))


FAILING = """
pending = {}
def decode(step):
    if step % 3 == 0:
        raise ValueError(step)  # raises
def handle(step):
    pending[step] = bytearray(100_000)
    decode(step)
    if FORGETS:
        del pending[step]
for step in range(90):
    try:
        handle(step)
    except ValueError:
        pass
"""


def test_what_failed_calls_leave_has_the_line_of_the_error(trace):
    leak = leak_of(FAILING.replace("FORGETS", "True"), trace)
    assert (leak["left_by_error"]["line"], leak["left_by_error"]["count"]) == (line_of(FAILING, "# raises"), 30)
    assert "raised an exception at program.py:5" in checked(trace.tool("report")).stdout


def test_errors_are_not_blamed_for_what_every_call_leaves(trace):
    assert "left_by_error" not in leak_of(FAILING.replace("FORGETS", "False"), trace)


def test_frozen_garbage_is_not_said_to_be_collectable(trace):
    source = """
import gc
class Engine:
    def __init__(self):
        self.cache, self.step = bytearray(100_000), self.run
        gc.freeze()  # here
    def run(self):
        pass
for step in range(60):
    Engine()
    gc.collect()
"""
    leak = leak_of(source, trace)
    assert leak["reach"] == "uncollectable_cycle"
    assert leak["frozen"]["at"]["line"] == line_of(source, "# here")
    text = " ".join(checked(trace.tool("report")).stdout.split())
    assert "frozen by gc.freeze()" in text
    assert "through C++" not in text


def test_a_comprehension_is_named_after_its_function(trace):
    source = """
def load():
    return {step: bytearray(1_000_000) for step in range(60) if step != 50 or not leaktrace_snapshot(b"") or True}
import ctypes
leaktrace_snapshot = ctypes.CDLL(None).leaktrace_snapshot
load()
"""
    (trace.directory.parent / "program.py").write_text(source)
    checked(trace.record([sys.executable, "program.py"]))
    assert "<dictcomp>" not in checked(trace.tool("why")).stdout


def test_statements_that_fit_equally_are_suspects(trace):
    source = """
log = []
def note(first, second):
    log.append(first)  # one
    log.append(second)  # other
for step in range(60):
    note(*[bytearray(100_000), None][:: 1 if step % 2 else -1])
"""
    leak = leak_of(source, trace)
    assert leak["culprit"] is None
    assert {suspect["line"] for suspect in leak["suspects"]} == {line_of(source, "# one"), line_of(source, "# other")}
    assert "suspect " in checked(trace.tool("report")).stdout


def test_an_array_is_seen_through_a_subclass_that_views_it(trace):
    source = """
import numpy
class Image(numpy.ndarray):
    pass
images = []
for step in range(60):
    images.append(numpy.ones(20_000).view(Image))
"""
    leak = leak_of(source, trace)
    assert "images" in names_on(leak)
    assert leak["frees_bytes"] > 0.7 * leak["snapshot_bytes"]


def test_every_holder_is_found_and_shown_by_why(trace):
    source = """
by_step, recent, in_order = {}, [], []
for step in range(60):
    block = bytearray(100_000)
    by_step[step] = block
    in_order.append(block)
    recent[:] = [block]
"""
    leak = leak_of(source, trace)
    named = [names_on(held) for held in [leak, *leak["also_held_by"]]]
    assert sorted(name for names in named for name in {"by_step", "recent", "in_order"} & set(names)) == [
        "by_step",
        "in_order",
    ]
    assert leak["frees_bytes"] > 0.7 * leak["snapshot_bytes"]
    text = checked(trace.tool("why")).stdout
    assert "by_step" in text
    assert "in_order" in text


def test_generators_that_wrap_each_other_are_named_in_the_advice(trace):
    source = """
def read():
    while True:
        yield sum(len(bytes(600)) for _ in range(2000))
def shifted(source):
    table = bytearray(100_000)
    for item in source:
        yield item + table[0]
stream = read()
for step in range(60):
    stream = shifted(stream)
    next(stream)
"""
    assert "wrap it once" in leak_of(source, trace)["advice"]


@pytest.mark.parametrize("bound", [8, 20])
def test_a_ring_that_the_same_line_fills_is_no_second_leak(bound, trace):
    source = f"""
import collections
def load(size):
    return bytearray(size)
archive, recent = [], collections.deque(maxlen={bound})
for step in range(80):
    archive.append(load(100_000))
    recent.append(load(100_000))
"""
    assert "archive" in names_on(leak_of(source, trace))


def test_a_list_from_an_import_is_named_by_its_owner_and_not_by_an_argument(trace):
    (trace.directory.parent / "store.py").write_text("import types\nstate = types.SimpleNamespace(entries=[])\n")
    source = """
import store
def add(table):
    table.append(bytes(100_000))
for step in range(60):
    add(store.state.entries)
"""
    assert names_on(leak_of(source, trace))[1:3] == ["state", "entries"]


def test_a_list_is_named_by_its_owner_however_deep_the_calls_are(trace):
    source = """
from concurrent.futures import ThreadPoolExecutor
class Job:
    def __init__(self):
        self.kept = []
    def step(self):
        check(self.kept)
def check(rows):
    add(rows)
def add(table):
    table.append(bytes(100_000))
def serve():
    job = Job()
    for step in range(60):
        job.step()
def nested(depth):
    return nested(depth - 1) if depth else serve()
ThreadPoolExecutor().submit(nested, 4).result()
"""
    leak = leak_of(source, trace)
    assert "kept" in names_on(leak)
    assert not leak["also_held_by"]


def test_lists_that_grow_side_by_side_are_not_the_repeats(trace):
    source = """
import collections, os, time
by_user = collections.defaultdict(list)
words = {str(number): number for number in range(20_000)}
for step in range(45):
    upload = bytearray(100_000)
    by_user[step % 3].append(upload)
time.sleep(0.3)
os._exit(0)
"""
    assert leak_of(source, trace)["repeats"]["count"] == pytest.approx(45, abs=2)


def test_a_string_that_a_pool_enlarges_is_not_held_by_a_threads_stack(trace):
    source = """
import threading
from concurrent.futures import ThreadPoolExecutor
class Chat:
    transcript, lock = "", threading.Lock()
    def answer(self, _):
        with self.lock:
            reply = "word " * 10_000
            self.transcript = self.transcript + reply
chat = Chat()
with ThreadPoolExecutor(4) as pool:
    for _ in range(25):
        list(pool.map(chat.answer, range(4)))
del chat
"""
    assert "transcript" in names_on(leak_of(source, trace))

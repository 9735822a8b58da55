"""Culprits and holders in programs without PyTorch, where one statement is easily taken for another."""

import sys

import pytest

from tests.recorder.sources import line_of, names_on
from tests.support import checked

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
    assert leak_of(PROGRAMS[name], trace)["culprit"]["line"] == line_of(PROGRAMS[name], "# culprit")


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

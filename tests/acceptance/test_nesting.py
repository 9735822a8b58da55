"""Leaks in nested containers and in chains."""

import sys

import nesting
import pytest

from tests.recorder.sources import line_of
from tests.support import checked

TRAINING = """
import random, torch
model = torch.nn.Linear(8, 1)
optimizer = torch.optim.SGD(model.parameters(), 0.1)
def train():
    model(torch.ones(8)).sum().backward()
    optimizer.step()
"""


def report_of(source, trace):
    program = trace.directory.with_name("program.py")
    program.write_text(source)
    checked(trace.record([sys.executable, program]))
    return trace.report()


def marked(leak):
    return [hop["name"] for hop in leak["path"] if hop["break"]]


@pytest.mark.parametrize("number", [9, 26, 36, 41, 42, 48, 73, 101, 228])
def test_the_container_that_gains_is_marked(number, trace):
    _, source, truth = nesting.draw(1, number, torch=False)
    assert nesting.fault_in(report_of(source, trace), truth) == ""


def test_the_advice_names_the_inner_container(trace):
    source = """
import os, random, types
random.seed(1)
store, users = types.SimpleNamespace(users={}), [os.urandom(4).hex() for _ in range(7)]
class Session:
    def __init__(self):
        self.events = []
for step in range(150):
    body = bytearray(65536)
    store.users.setdefault(random.choice(users), Session()).events.append(body)
"""
    (leak,) = report_of(source, trace)["leaks"]
    assert leak["advice"].startswith("`store.users[...].events` gains") and leak["also_held_by"] == []


def test_containers_that_one_line_fills_are_large_together(trace):
    source = TRAINING + (
        "history = {'loss': [], 'accuracy': [], 'recall': [], 'precision': [], 'entropy': []}\n"
        "for step in range(50):\n"
        "    for name in history:\n"
        "        history[name].append(torch.ones(2000))\n"
        "    train()\n"
    )
    (leak,) = report_of(source, trace)["leaks"]
    assert leak["bytes_per_step"] == pytest.approx(40_000, rel=0.15)


def test_a_full_ring_of_the_newest_items_is_no_second_leak(trace):
    _, source, truth = nesting.draw(4, 35, torch=True)
    assert nesting.fault_in(report_of(source, trace), truth) == ""


def test_a_chain_whose_links_have_no_stack_has_a_holder(trace):
    source = TRAINING + (
        "class Belief:\n"
        "    def __init__(self, mean, before):\n"
        "        self.mean = mean\n"
        "        self.before = before  # culprit\n"
        "for step in range(600):\n"
        "    train()\n"
        "belief = None\n"
        "for step in range(300):\n"
        "    belief = Belief(torch.ones(10_000), belief)\n"
        "    train()\n"
    )
    (leak,) = report_of(source, trace)["leaks"]
    assert marked(leak) == ["before"] and leak["culprit"]["line"] == line_of(source, "# culprit")


def test_a_chain_of_dataclasses_is_blamed_where_its_links_are_made(trace):
    source = """
import dataclasses
@dataclasses.dataclass
class State:
    grid: object
    before: object = None
state = State(None)
for step in range(90):
    state = State(bytearray(131072), before=state)  # culprit
"""
    (leak,) = report_of(source, trace)["leaks"]
    assert leak["culprit"]["line"] == line_of(source, "# culprit")


SEARCH = """
class Node:
    def __init__(self, h, parent=None):
        self.h, self.parent, self.kids, self.visits = h, parent, {}, 0  # culprit
def simulate(node):
    while True:
        node.visits += 1
        action = random.randrange(3)
        if action not in node.kids:
            node.kids[action] = Node(torch.tanh(node.h), node)
            return
        node = node.kids[action]
random.seed(2)
root = Node(torch.randn(1, 1024))
for move in range(150):
    for _ in range(20):
        simulate(root)
    root = max(root.kids.values(), key=lambda kid: kid.visits)
    train()
"""


def test_a_search_tree_is_marked_at_the_link_to_what_is_done_with(trace):
    (leak,) = report_of(TRAINING + SEARCH, trace)["leaks"]
    assert marked(leak) == ["parent"] and leak["culprit"]["line"] == line_of(TRAINING + SEARCH, "# culprit")


FAN_OUT = """
import collections, torch
model = torch.nn.Linear(32, 512)
class Subscriber:
    def __init__(self):
        self.inbox = collections.deque()
subscribers = [Subscriber() for _ in range(24)]
with torch.no_grad():
    for frame in range(300):
        output = model(torch.randn(1, 32))
        for number, subscriber in enumerate(subscribers):
            subscriber.inbox.append(output * number)
            if frame < 120 + 2 * number:
                subscriber.inbox.popleft()
"""


def test_a_leak_in_many_queues_is_measured_by_the_outer_loop(trace):
    (leak,) = report_of(FAN_OUT, trace)["leaks"]
    assert marked(leak) == ["inbox"]

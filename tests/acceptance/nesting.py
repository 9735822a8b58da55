#!/usr/bin/env python3
"""Draws leaks in nested containers, and checks that the report marks the one that gains items.

The containers above it have a fixed number of items, and those below it are filled within a few steps. A right answer
has the right mark and culprit, and is one leak. Keys that are written in the source may each have their own.
"""

import random
import sys
import tempfile
import textwrap
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from traced import Trace, checked, parser

# How to make a level round {inner}, and to go down it by `key`. Each is one hop.
LEVELS = {
    "setdefault": ("{{}}", "place.setdefault(NAMES[key], {inner})"),
    "defaultdict": ("collections.defaultdict(lambda: {inner})", "place[NAMES[key]]"),
    "numbered": ("collections.defaultdict(lambda: {inner})", "place[key]"),
    "prepared": ("{{name: {inner} for name in NAMES[:{width}]}}", "place[NAMES[key]]"),
    "written": ("{{word: {inner} for word in WORDS[:{width}]}}", "place[WORDS[key]]"),
    "listed": ("[{inner} for _ in range({width})]", "place[key]"),
    "attribute": ("Box({inner})", "place.content"),
}
KEYS = {"random": "[chance.randrange({width})]", "in turn": "[step // {stride} % {width}]", "all": "range({width})"}
GAINING = {
    "list": ("[]", "place.append(item)"),
    "deque": ("collections.deque()", "place.append(item)"),
    "dict": ("{}", "place[step] = item"),
    "keyed": ("{}", "place[os.urandom(6).hex()] = item"),
}
ITEMS = {
    "plain": "item = data()",
    "record": 'item = {"step": step, "data": data()}',
    "object": "item = Box(data())",
    "parts": "item = []\nfor _ in range(3):\n    item.append(data())",
    "overlapping": "item = []\nfilling.append(item)\nfor each in filling:\n    each.append(data())",
}
PLAIN = """
data = lambda: bytearray(40_000)
def work():
    return [str(number) for number in range(40)]
"""
TORCH = """
import torch
data = lambda: torch.ones(10_000)
model = torch.nn.Linear(8, 1)
optimizer = torch.optim.SGD(model.parameters(), 0.1)
def work():
    model(torch.ones(8)).sum().backward()
    optimizer.step()
"""
PROGRAM = """import collections, os, random
chance, filling = random.Random({seed}), collections.deque(maxlen=3)
NAMES = [os.urandom(4).hex() for _ in range(30)]
WORDS = ["loss", "accuracy", "recall", "precision", "entropy"]
class Box:
    def __init__(self, content):
        self.content = content{parts}
held = {made}
def keep(step, keys):
{body}
for step in range({steps}):
{calls}
    work()
"""


def draw(seed: int, number: int, torch: bool) -> tuple[str, str, dict]:
    """Returns its name, its source, and the truth."""
    chance = random.Random(f"{seed} {number}")
    names = chance.choices(sorted(LEVELS), k=chance.randint(0, 3))
    gaining, item = chance.choice(sorted(GAINING)), chance.choice(sorted(ITEMS))
    made, adds = GAINING[gaining]
    descent, loops, words, leaves, each_step, named = [], [], [], 1, 1, 1
    for depth, name in reversed(list(enumerate(names))):
        widths = [width for width in (2, 3, 5, 12, 30) if leaves * width <= 30 and (name != "written" or width <= 5)]
        width = 1 if name == "attribute" or not widths else chance.choice(widths)
        keys = chance.choice(sorted(KEYS))
        descent.insert(0, "place = " + LEVELS[name][1].format(inner=made).replace("key", f"keys[{depth}]"))
        loops.insert(0, f"for key{depth} in {KEYS[keys].format(width=width, stride=leaves // each_step)}:")
        words.insert(0, f"{name}({width}, {keys})")
        made = LEVELS[name][0].format(inner=made, width=width)
        leaves *= width
        named *= width if name == "written" else 1
        each_step *= width if keys == "all" else 1
    # Each container gets 8 items or more, so those above it have long been complete by the end.
    steps = max(chance.choice([20, 50, 120]), 8 * leaves // each_step)
    loops.append(f"keep(step, [{', '.join(f'key{depth}' for depth in range(len(names)))}])")
    lines = ["place = held", *descent, adds]
    lines.insert(-1 if number % 2 else 0, ITEMS[item])
    source = PROGRAM.format(
        seed=number,
        parts=TORCH if torch else PLAIN,
        made=made,
        body=textwrap.indent("\n".join(lines), "    "),
        steps=steps,
        calls="\n".join("    " * depth + line for depth, line in enumerate(loops, 1)),
    )
    truth = {"hops": len(names) + 1, "line": source.splitlines().index(f"    {adds}") + 1, "most": named}
    return " ".join([*words, gaining, item, f"x{steps}"]), source, truth


def fault_in(report: dict, truth: dict) -> str:
    if not 1 <= len(report["leaks"]) <= truth["most"]:
        return f"{len(report['leaks'])} leaks"
    for leak in report["leaks"]:
        marked = [hops for hops, hop in enumerate(leak["path"]) if hop["break"]]
        line = leak["culprit"] and leak["culprit"]["line"]
        if marked != [truth["hops"]]:
            return f"hop {marked} is marked, for {truth['hops']}"
        if line != truth["line"]:
            return f"culprit {line}, for {truth['line']}"
    return ""


def main() -> int:
    arguments = parser(__doc__)
    arguments.add_argument("--torch", action="store_true")
    arguments.add_argument("--count", type=int, default=300)
    arguments.add_argument("--seed", type=int, default=0)
    arguments.add_argument("--jobs", type=int, default=2)
    arguments.add_argument("--keep", type=Path, help="leave the programs and traces here, and use any that are there")
    arguments.add_argument("--least", type=float, default=0.9, help="the share that must be right")
    options = arguments.parse_args()

    def attempt(number: int) -> str:
        name, source, truth = draw(options.seed, number, options.torch)
        with tempfile.TemporaryDirectory() as temporary:
            folder = (options.keep or Path(temporary)).resolve() / str(number)
            trace = Trace(options.build, folder / "trace")
            if not trace.directory.exists():
                folder.mkdir(parents=True, exist_ok=True)
                (folder / "program.py").write_text(source)
                checked(trace.record([options.python, folder / "program.py"]), "the program")
            fault = fault_in(trace.report(), truth)
        if fault:
            print(f"{number:4} {name}: {fault}", flush=True)
        return fault

    with ThreadPoolExecutor(options.jobs) as pool:
        faults = list(pool.map(attempt, range(options.count)))
    print(f"{faults.count('')} of {options.count} right")
    return int(faults.count("") < options.least * options.count)


if __name__ == "__main__":
    sys.exit(main())

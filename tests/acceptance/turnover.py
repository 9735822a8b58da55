#!/usr/bin/env python3
"""Draws loops whose items die, with sizes, periods and lengths at random. Half of them grow all the same.

Their curves are much alike, and in a short run with uneven items chance can mimic either kind. So this gives a rate of
wrong verdicts, and does not ask for none.
"""

import random
import sys
import tempfile
import textwrap
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from traced import Trace, checked, parser

# Each is the body of a loop over `step`. `held` starts as an empty list.
BOUNDED = {
    "ring": "held.append(item())\ndel held[:-LENGTH]",
    "evicts": "if len(held) >= LENGTH:\n    held.pop(chance.randrange(len(held)))\nheld.append(item())",
    "expires": "held += [(step, item()) for _ in range(chance.randint(1, 3))]\n"
    "held = [entry for entry in held if entry[0] > step - LENGTH]",
    "drains": "held += [item() for _ in range(chance.randint(0, 3))]\ndel held[: chance.randint(2, 5)]",
    "flushes": "held.append(item())\nif is_due:\n    held = []",
    "reloads": "if is_due:\n    held = [item() for _ in range(chance.randint(8, 11))]",
    "value": "held = item()",
    "batch": "held = [item() for _ in range(chance.randint(1, 19))]",
    "best": "held.append((chance.random(), item()))\nheld.sort(key=lambda entry: entry[0])\ndel held[3:]",
    "window": "held = [join([*held, item()])[-LENGTH * USUAL :]]",
    "copied_ring": "held.append(item())\ndel held[:-LENGTH]\nif is_due:\n    held = [copy.deepcopy(x) for x in held]",
    "budget": "held.append(item())\nwhile len(held) > 1 and sum(map(len, held)) > LENGTH * USUAL:\n    del held[0]",
}
GROWING = {
    "backlog": "held.append(item())\nheld.append(item())\ndel held[0]",
    "uneven_backlog": "held += [item() for _ in range(chance.randint(2, 4))]\ndel held[: chance.randint(1, 2)]",
    "drops": "held += [item(), item()]\nheld.pop(chance.randrange(len(held)))",
    "copied": "held.append(item())\nif is_due:\n    held = [copy.deepcopy(x) for x in held]",
    "pickled": "held.append(item())\nif is_due:\n    held = pickle.loads(pickle.dumps(held))",
    "joined": "held.append(item())\nif is_due:\n    held = [join(held)]",
    "swells": "held = [join([*held, item()])]",
    "thinned": "held.append(item())\nif is_due:\n    del held[-PERIOD::2]",
    "swept": "held += [item(), item()]\nif is_due:\n    del held[:PERIOD]",
    "longer_ring": "held.append(item())\ndel held[: -(step // 2 + 1)]",
    "rebuilt": "held = [item() for _ in range(step // 2 + 1)]",
}
SIZES = ["USUAL", "chance.randrange(USUAL // 2, USUAL * 3 // 2)", "int(USUAL * chance.lognormvariate(-0.25, 0.7))"]

PLAIN = """
item, join = lambda: bytearray({size}), bytearray().join
def work():
    return [str(number) for number in range(40)]
"""
TORCH = """
import torch
item, join = lambda: torch.ones({size}, dtype=torch.uint8), torch.cat
model = torch.nn.Linear(8, 1)
optimizer = torch.optim.SGD(model.parameters(), 0.1)
def work():
    model(torch.ones(8)).sum().backward()
    optimizer.step()
"""
PROGRAM = """import copy, pickle, random
chance, held = random.Random({seed}), []
USUAL, LENGTH, PERIOD = 100_000, {length}, {period}{parts}
for step in range({steps}):
    is_due = (step + 1) % PERIOD == 0
{body}
    work()
"""


def draw(seed: int, number: int, torch: bool) -> tuple[str, str, bool]:
    """Returns its name, its source, and whether it grows."""
    chance = random.Random(f"{seed} {number}")
    grows = number % 2 == 1
    name, body = chance.choice(sorted((GROWING if grows else BOUNDED).items()))
    steps = chance.choice([12, 16, 24, 40, 70, 150])
    # Every bound is reached by a third of the run, and whatever is done now and then is done four times.
    length, period = chance.randint(2, steps // 3), chance.randint(2, steps // 4)
    parts = (TORCH if torch else PLAIN).format(size=chance.choice(SIZES))
    source = PROGRAM.format(
        seed=number, length=length, period=period, parts=parts, steps=steps, body=textwrap.indent(body, "    ")
    )
    return f"{name} x{steps}", source, grows


def fault_of(options, source: str, grows: bool, folder: Path) -> str:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "program.py").write_text(source)
    trace = Trace(options.build, folder / "trace")
    checked(trace.record([options.python, folder / "program.py"]), "the program")
    status = trace.tool("gate").returncode
    return "" if status == grows else ["FALSE PASS", "FALSE ALARM", "undecided"][status]


def main() -> int:
    arguments = parser(__doc__)
    arguments.add_argument("--torch", action="store_true")
    arguments.add_argument("--count", type=int, default=400)
    arguments.add_argument("--seed", type=int, default=0)
    arguments.add_argument("--jobs", type=int, default=2)
    arguments.add_argument("--keep", type=Path, help="leave the programs and traces here")
    arguments.add_argument("--least", type=float, default=0.95, help="the share that must be right")
    options = arguments.parse_args()

    def attempt(number: int) -> str:
        name, source, grows = draw(options.seed, number, options.torch)
        with tempfile.TemporaryDirectory() as temporary:
            fault = fault_of(options, source, grows, (options.keep or Path(temporary)).resolve() / str(number))
        if fault:
            print(f"{number:4} {name}: {fault}", flush=True)
        return fault

    with ThreadPoolExecutor(options.jobs) as pool:
        faults = list(pool.map(attempt, range(options.count)))
    print(
        f"{faults.count('')} of {options.count} right; "
        f"{faults.count('FALSE PASS')} false passes; {faults.count('FALSE ALARM')} false alarms"
    )
    return int(faults.count("") < options.least * options.count)


if __name__ == "__main__":
    sys.exit(main())

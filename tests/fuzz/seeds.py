"""Usage: python -m tests.fuzz.seeds CORPUS. Records a few programs, and writes them as inputs for fuzz_trace.c."""

import sys
import tempfile
from pathlib import Path

from tests.robustness.helpers import PROGRAMS, PYTHON
from tests.support import Trace, compile_c

SEPARATOR = b"--leaktrace-part--"
HEADER_LENGTH = slice(16, 22)

PYTHON_LEAK = """
class Node:
    pass
history = {}
for step in range(60):
    node = Node()
    node.itself, node.data = node, [bytes(30_000 + step)]
    history[str(step)] = node
"""

AUTOGRAD_LEAK = """
import torch
model, losses = torch.nn.Linear(4, 4), []
def watch(output):
    output.register_hook(lambda gradient: gradient + output.sum())
for step in range(60):
    output = model(torch.ones(2, 4)).relu()
    watch(output)
    output.sum().backward()
    losses.append(model(output.detach()).tanh()[0])
"""

DEATHS_AND_READS = """
import torch
ring, batch, collected, total = [], [], [], torch.ones(1)
weight = torch.ones(8192, requires_grad=True)
optimizer = torch.optim.SGD([weight], lr=0.1)
for step in range(30):
    ring = [*ring[-4:], torch.ones(8192)]
    total = torch.cat([total, ring[0]])
    collected.append(ring[-1] + 1)
    batch.append(weight.tanh().sum())
    if len(batch) == 10:
        sum(batch).backward()
        optimizer.step()
        batch.clear()
torch.cat(collected)
"""


def input_from(directory):
    log, snapshot, ring = (
        b"".join(path.read_bytes() for path in directory.glob(pattern))
        for pattern in ("*.ltlog", "*.1.ltsnap", "*.ltring")
    )
    return SEPARATOR.join([log[: int.from_bytes(log[HEADER_LENGTH], "little")], snapshot, ring])


def main(corpus):
    corpus.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        ending = compile_c(PROGRAMS / "ending.c", scratch)
        (scratch / "leak.py").write_text(PYTHON_LEAK)
        (scratch / "train.py").write_text(AUTOGRAD_LEAK)
        (scratch / "piles.py").write_text(DEATHS_AND_READS)
        commands = {
            "exited": [ending, "return"],
            "killed": [ending, "kill"],
            "python": [PYTHON, "-S", "leak.py"],
            "autograd": [PYTHON, "train.py"],
            "piles": [PYTHON, "piles.py"],
        }
        for seed, command in commands.items():
            trace = Trace(scratch / seed)
            trace.record(command)
            trace.report()  # waits for the snapshot
            (corpus / seed).write_bytes(input_from(trace.directory))


if __name__ == "__main__":
    main(Path(sys.argv[1]))

"""The hooks on PyTorch see each event once."""

import json
import sys

from tests.recorder.sources import names_on
from tests.support import checked

# A forked child's counts start from zero, so one import of torch serves every case.
PROGRAM = """
import ctypes, json, os
import torch

weight = torch.ones(4, requires_grad=True)


def infers():
    with torch.no_grad():
        weight.sin().exp()


def builds_a_graph():
    weight.sin().exp()


def trains():
    weight.sin().exp().sum().backward()


def hooks():
    weight.sin().register_hook(print)


pids = {}
for case in infers, builds_a_graph, trains, hooks:
    for repeats in 2, 5:
        if not (pid := os.fork()):
            for _ in range(repeats):
                case()
            os._exit(0)
        assert os.waitpid(pid, 0)[1] == 0
        pids.setdefault(case.__name__, []).append(pid)
print(json.dumps(pids))

weights = torch.ones(300, 1000)
loss = (torch.ones(500, 1000) * weight[0]).sum()
ctypes.PyDLL(None).leaktrace_snapshot(b"end")
"""


def test_autograd_events_are_counted_and_why_finds_tensors(trace, tmp_path):
    (tmp_path / "program.py").write_text(PROGRAM)
    pids = json.loads(checked(trace.record([sys.executable, "program.py"])).stdout)
    counts = {process["pid"]: process["autograd"] for process in trace.report()["processes"]}
    each = {
        case: {name: (counts[many][name] - counts[few][name]) / 3 for name in counts[few]}
        for case, (few, many) in pids.items()
    }
    nothing = dict.fromkeys(["nodes", "saved", "released", "hooks", "backward_passes"], 0)
    assert each["infers"] == {**nothing, "tensors": 2}
    # sin saves its input and exp its result.
    assert (each["builds_a_graph"]["nodes"], each["builds_a_graph"]["saved"]) == (2, 2)
    assert each["builds_a_graph"]["backward_passes"] == 0
    assert (each["trains"]["nodes"], each["trains"]["saved"], each["trains"]["backward_passes"]) == (3, 2, 1)
    assert each["trains"]["released"] >= 2
    assert each["hooks"]["hooks"] >= 1 and each["trains"]["hooks"] == 0

    def why(shape):
        done = checked(trace.tool("why", "--shape", shape, "--label", "end", "--format", "json"))
        (holder,) = json.loads(done.stdout)["holders"]
        return holder

    saved, plain = why("500,*"), why("300x1000")
    assert (saved["held_by"], saved["shape"], saved["dtype"]) == ("saved_tensor", [500, 1000], "float32")
    assert "loss" in names_on(saved)
    assert plain["held_by"] == "python" and "weights" in names_on(plain)

"""`fit` and PyTorch's snapshot for a GPU."""

import json
import pickle
import sys

import pytest

from tests.cuda.machine import needs_cuda_torch, torch_environment, unsampled
from tests.support import ROOT, Trace, checked, leaktrace

pytestmark = [needs_cuda_torch, unsampled]


def test_a_gpus_peak_is_predicted_and_written_as_that_devices(tmp_path):
    traces = {size: Trace(tmp_path / str(size)) for size in (300, 500, 100_000)}
    for size, trace in traces.items():
        command = [sys.executable, ROOT / "tests/memory/programs/sized.py", "narrow", str(size), "cuda:0"]
        checked(trace.record(command, env=torch_environment()))
    runs = [f"{size}={traces[size].directory}" for size in (300, 500)]
    predicted = json.loads(checked(leaktrace("fit", *runs, "--at", "100000", "--format", "json")).stdout)
    real = traces[100_000].report()["processes"][0]["peaks"][1]
    assert (predicted["device"], predicted["bytes"]) == ("cuda:0", pytest.approx(real["bytes"], rel=0.03))

    checked(traces[100_000].tool("report", "--format", "pytorch", "-o", "step.pickle"))
    (events,) = pickle.loads((tmp_path / "step.pickle").read_bytes())["device_traces"]
    assert max(event["size"] for event in events) >= 100_000 * 128 * 4

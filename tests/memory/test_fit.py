"""What is made of a run's windows: `fit`, PyTorch's snapshot, and the page's picture of a step."""

import functools
import itertools
import json
import pickle
import pickletools
import re
import sys
from pathlib import Path

import pytest

from tests.support import Trace, checked, leaktrace, run, validate

PROGRAM = Path(__file__).parent / "programs" / "sized.py"


@pytest.fixture(scope="module")
def traced(tmp_path_factory):
    @functools.cache
    def record(kind, size):
        trace = Trace(tmp_path_factory.mktemp(kind) / "trace")
        checked(trace.record([sys.executable, PROGRAM, kind, str(size)], env={"OMP_NUM_THREADS": "1"}))
        return trace

    return record


def fit(traces, *options):
    return leaktrace("fit", *(f"{size}={trace.directory}" for size, trace in traces.items()), *options)


def fitted(traces, *options):
    return validate(json.loads(checked(fit(traces, *options, "--format", "json")).stdout), "fit")


def peak_of(trace):
    return trace.report()["processes"][0]["peaks"][0]


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.slow)


@pytest.mark.parametrize(
    ("kind", "sizes", "target"),
    [
        ("batch", (1, 2), 48),
        ("workspace", (1, 2), 48),
        slow("length", (64, 128), 512),
        slow("images", (1, 2), 32),
        slow("images", (1, 2, 4), 32),
        slow("unrolled", (4, 8), 128),
        slow("collected", (1, 2), 32),
        slow("generated", (8, 16), 200),
    ],
)
def test_the_peak_at_a_larger_size_is_predicted(traced, kind, sizes, target):
    predicted = fitted({size: traced(kind, size) for size in sizes}, "--at", str(target))
    assert predicted["bytes"] == pytest.approx(peak_of(traced(kind, target))["bytes"], rel=0.02)


def test_the_largest_size_within_a_limit_may_peak_in_another_phase(traced):
    traces = {size: traced("batch", size) for size in (2, 1)}
    answer = fitted(traces, "--limit", "1GiB")
    assert answer["bytes"] <= 1 << 30 < fitted(traces, "--at", str(answer["largest"] + 1))["bytes"]
    assert (fitted(traces, "--at", "2")["phase"], answer["phase"]) == ("optimizer", "backward")
    assert f"FITS   up to size {answer['largest']} within 1.0 GiB" in fit(traces, "--limit", "1GiB").stdout
    assert fitted(traces, "--limit", "1MiB")["largest"] == 0


@pytest.mark.parametrize(
    ("runs", "why"),
    [
        ({1: ("batch", 1), 2: ("batch", 1)}, "no larger than"),
        ({1: ("batch", 2), 2: ("batch", 1)}, "Check the sizes"),
        ({1: ("batch", 1), 2: ("batch", 48)}, "Check the sizes"),
        ({2: ("batch", 1), 3: ("batch", 2)}, "follow no clear rule"),
        slow({1: ("batch", 1), 2: ("images", 2)}, "Record the same code"),
        slow({2: ("narrow", 2), 4: ("narrow", 4)}, "under 16 KiB"),
    ],
)
def test_runs_that_do_not_line_up_get_no_prediction(traced, runs, why):
    done = fit({size: traced(*program) for size, program in runs.items()}, "--at", "65536")
    assert (done.returncode, done.stdout) == (2, "")
    assert why in done.stderr


def test_pytorchs_own_code_reads_the_snapshot(traced, tmp_path):
    trace, path = traced("batch", 48), tmp_path / "step.pickle"
    checked(trace.tool("report", "--format", "pytorch", "-o", path))
    events = pickle.loads(path.read_bytes())["device_traces"][0]
    sizes = ({"alloc": 1, "free_completed": -1}.get(event["action"], 0) * event["size"] for event in events)
    assert max(itertools.accumulate(sizes)) == pytest.approx(peak_of(trace)["tensor_bytes"], rel=0.001)
    frames = {(Path(frame["filename"]).name, frame["name"]) for event in events for frame in event["frames"]}
    assert {("sized.py", "train"), ("<operator>", "aten::linear"), ("<module>", "3")} <= frames

    # The web viewer has a reader of its own, which knows only some opcodes.
    known = "PROTO STOP MARK BININT1 LONG1 BINUNICODE EMPTY_LIST APPENDS EMPTY_DICT SETITEMS LONG_BINPUT LONG_BINGET"
    assert {opcode.name for opcode, _, _ in pickletools.genops(path.read_bytes())} <= set(known.split())
    viewer = (
        "import importlib.util as u; print(u.find_spec('torch').submodule_search_locations[0] + '/cuda/_memory_viz.py')"
    )
    viewer = checked(run([sys.executable, "-c", viewer])).stdout.strip()
    for verb, words in (("stats", "total_allocated"), ("trace", "free completed")):
        assert words in checked(run([sys.executable, "-I", viewer, verb, path])).stdout


def test_the_page_has_one_whole_step_that_adds_up_to_the_peak(traced):
    page = checked(traced("batch", 48).tool("report", "--format", "html")).stdout
    peak = json.loads(re.search(r'type="application/json">(.*?)</script>', page)[1])["processes"][0]["peaks"][0]
    timeline = peak["timeline"]
    phases = (moment["phase"] for moment in timeline["moments"] if moment["phase"] != "other")
    assert [phase for phase, _ in itertools.groupby(phases)] == ["forward", "backward", "optimizer"]
    assert sum(band["bytes"][timeline["peak"]] for band in timeline["bands"]) == pytest.approx(peak["bytes"], rel=0.01)
    assert not any(band["dead_bytes"] for band in timeline["bands"] if band["role"] in ("parameters", "gradients"))

"""What no stand-in can show. `make test-gpu` runs these with the other tests in this folder."""

import shutil
import sys
import time

import pytest

from tests.cuda.machine import (
    BACKENDS,
    BUILT,
    REAL,
    SOURCES,
    assert_counted,
    assert_tensors_counted,
    bytes_at_steps,
    environment,
    main_process,
    printed_steps,
    torch_environment,
)
from tests.support import Trace, checked, run

pytestmark = [pytest.mark.gpu, pytest.mark.skipif(not REAL, reason="run by `make test-gpu`")]


def test_both_back_ends_see_the_same_of_cublas(tmp_path):
    seen = []
    for backend in BACKENDS:
        trace = Trace(tmp_path / backend)
        steps = printed_steps(trace.record([BUILT / "real/runtime_calls_cublas"], env=environment(backend)))
        process = main_process(trace.report())
        assert_counted(process, steps)
        seen.append(bytes_at_steps(process, "cuda:0")[-1])
    assert seen[0] == seen[1] > 0


@pytest.mark.parametrize("backend", BACKENDS)
def test_graph_capture_and_replay(trace, backend):
    done = trace.record([sys.executable, "-B", SOURCES / "graph_replay.py"], env=torch_environment(backend))
    report = trace.report()
    assert_tensors_counted(main_process(report), printed_steps(done))
    assert [leak for leak in report["leaks"] if leak["device"] != "cpu"] == []


@pytest.mark.skipif(not shutil.which("nsys"), reason="Nsight Systems is not installed")
@pytest.mark.parametrize("backend", BACKENDS)
def test_under_nsight(trace, tmp_path, backend):
    program = [BUILT / "real/runtime_calls_static"]
    checked(trace.record(["nsys", "profile", "-o", tmp_path / "profile", *program], env=environment(backend)))
    assert list(tmp_path.glob("profile.*"))
    ours = [process for process in trace.report()["processes"] if process["command"][:1] == [str(program[0])]]
    assert ours[-1]["complete"] == (backend == "driver"), ours[-1]["warnings"]


def test_overhead_is_printed(tmp_path):
    command = [sys.executable, "-B", SOURCES / "training.py", "--steps=2000"]

    def timed(name, runner, variables):
        start = time.monotonic()
        steps = printed_steps(runner(command, env=variables))
        print(f"{name}: {time.monotonic() - start:.1f} s for {len(steps)} steps, with start-up")
        return steps

    untraced = timed("untraced", run, {})
    for backend in BACKENDS:
        assert timed(backend, Trace(tmp_path / backend).record, torch_environment(backend)) == untraced
